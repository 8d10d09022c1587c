"""What the runs of every task have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from recsys.errors import RecsysError, opening_run
from recsys.runs import store
from recsys.runs.record import Metrics, RunRecord
from recsys.task import Task, get_task

Parts = Mapping[str, dict[str, np.ndarray]]


class Run(ABC):
    """A trained run: its record, and its arrays by part and key.

    The model is built on first use. A run whose feature sets have since been edited can no longer score,
    but what it saved when it was measured can still be compared.
    """

    task: ClassVar[Task[Any]]

    def __init__(self, record: RunRecord, arrays: Parts) -> None:
        if record.task != self.task.name:
            raise RecsysError(
                f"Run {record.name!r} is a {record.task} run. "
                f"Choose a {self.task.name} run from `recsys runs`.",
                "run",
            )
        self.record, self.arrays = record, arrays

    @classmethod
    def load(cls, name: str | None = None) -> Self:
        """The run of that name, or the task's active run, with its model built."""
        record, arrays = store.read_run(store.choose_run(name, cls.task.name))
        with opening_run(record.name):
            run = cls(record, arrays)
            run.check_model()
        return run

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, data={self.record.data.name!r})"

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def metrics(self) -> Metrics:
        """Each metric's "value", "low" and "high" on the held-out data."""
        return self.record.metrics

    @property
    def baselines(self) -> dict[str, Metrics]:
        """The same metrics for each baseline."""
        return self.record.baselines

    @abstractmethod
    def check_model(self) -> None:
        """Build the model now, so that a run which cannot score fails here."""

    def to_keras(self) -> Any:
        """A `keras.Model` with a copy of the weights, which gives the run's scores for its `keras_inputs`."""
        return self.task.to_keras(self)

    def warm_up(self) -> None:
        """Do now what would otherwise slow the first request."""
        self.check_model()


def open_run(name: str) -> Run:
    """The run of that name, of any task, without building its model."""
    record, arrays = store.read_run(name)
    with opening_run(record.name):
        return get_task(record.task).run_class(record, arrays)
