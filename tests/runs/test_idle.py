"""What a worker does while it waits for a job."""

import pytest

from recsys.movies import reuse


@pytest.mark.parametrize("gpu", [True, False])
def test_an_idle_worker_takes_no_training_step_on_a_gpu(gpu, workspace, monkeypatch):
    fits = []
    monkeypatch.setattr(reuse, "_ready", {})
    monkeypatch.setattr("recsys.model.backend.HAS_GPU", gpu)
    monkeypatch.setattr(reuse, "fit_movies", lambda *arguments: fits.append(arguments))
    reuse.prepare()
    assert (list(reuse._ready), len(fits)) == (["builder"], 0 if gpu else 1)
