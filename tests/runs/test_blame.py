"""A fault of the program or the machine is never reported as damage to a run."""

import numpy as np
import pytest

import recsys
from recsys.errors import RecsysError
from recsys.runs import archive, store
from recsys.runs.run import open_run
from recsys.task import TASKS, get_task


def save(task):
    store.save_run(get_task(task).record_class(), {"part": {"values": np.zeros(3)}}, name="whole")


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("load", [recsys.load_run, open_run])
def test_an_intact_run_that_cannot_be_built_is_to_be_kept(task, load):
    save(task)
    with pytest.raises(RecsysError, match=r"its file is intact.*keep the run") as caught:
        load("whole")
    assert isinstance(caught.value.__cause__, KeyError)


def test_lack_of_memory_is_not_damage(monkeypatch):
    def fail(*arguments):
        raise MemoryError

    save("movielens")
    monkeypatch.setattr(archive, "_array", fail)
    with pytest.raises(MemoryError):
        store.read_run("whole")
