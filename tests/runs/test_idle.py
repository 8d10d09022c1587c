"""What a worker does while it waits for a job."""

import pytest

from recsys.movies import ahead


@pytest.mark.parametrize("gpu", [True, False])
def test_an_idle_worker_takes_no_training_step_on_a_gpu(gpu, workspace, monkeypatch):
    fits = []
    monkeypatch.setattr(ahead, "_ready", {})
    monkeypatch.setattr(ahead, "has_gpu", lambda: gpu)
    monkeypatch.setattr(ahead, "fit_movies", lambda *arguments: fits.append(arguments))
    ahead.prepare()
    assert (list(ahead._ready), len(fits)) == (["builder"], 0 if gpu else 1)
