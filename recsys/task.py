"""What a task provides to the code that both tasks share, and where each task is found.

Listing runs needs the tasks, so a task's module imports NumPy, pandas and its model only inside methods.
"""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from recsys.errors import Notify, RecsysError

if TYPE_CHECKING:
    from recsys.config import DeclaredSet, RunConfig
    from recsys.experiments.compare import Comparison
    from recsys.experiments.scoreboard import Scoreboard
    from recsys.experiments.search import Search
    from recsys.progress import Reporter
    from recsys.runs.record import RunRecord
    from recsys.runs.run import Run

TaskName = Literal["movielens", "criteo"]
TASKS: dict[TaskName, str] = {"movielens": "recsys.movies.task:MOVIES", "criteo": "recsys.clicks.task:CLICKS"}
DEFAULT_TASK: TaskName = "movielens"
TRIALS, MAX_TRIALS = 20, 1000  # in a search for settings

R = TypeVar("R", bound="Run")
# Trains a run again, unsaved, on the same data and with these settings changed.
Retrainer = Callable[[dict[str, Any], "Reporter"], R]


class DataEntry(NamedTuple):
    name: str
    in_workspace: bool
    description: str = ""


# Keywords that are also flags, each with its placeholder and its meaning.
Flags = Mapping[str, tuple[str, str]]


class Task(ABC, Generic[R]):
    """One kind of prediction. `R` is the class of its runs."""

    name: TaskName
    label: str  # a heading, such as "Movies"
    purpose: str  # what its runs do, such as "Recommend movies"
    data_help: str  # what `--data` may name
    table_flags: ClassVar[Flags] = {}  # further tables that training and `add_data` take
    reading_flags: ClassVar[Flags] = {}  # how to read the data, for those two and `evaluate`
    runs_hold_data: bool  # whether another run can be trained on a run's own copy of its data
    record_class: type[RunRecord]

    headline: str  # the metric that orders a leaderboard
    paired_over: str  # what a comparison pairs, unless it says otherwise
    metric_labels: Mapping[str, str]
    horizon_labels: Mapping[Any, str] = {}  # how far ahead its runs look, if in several ways
    glossary: str  # what the metrics mean, in Markdown

    # Functions that a background worker imports, as "module:name".
    job: str
    warm_up: tuple[str, ...] = ()

    @property
    @abstractmethod
    def config_class(self) -> type[RunConfig]:
        """The settings of its runs."""

    @property
    @abstractmethod
    def run_class(self) -> type[R]:
        """The class that serves its runs."""

    @abstractmethod
    def feature_sets(self) -> Sequence[DeclaredSet]:
        """Every feature set that a run may choose."""

    def check_flags(self, options: Mapping[str, Any]) -> None:
        """Fail on an option for the data that this task does not have."""
        known = [*self.table_flags, *self.reading_flags]
        if unknown := [name for name in options if name not in known]:
            remedy = f"Choose from: {', '.join(known)}." if known else "Leave it out."
            raise RecsysError(f"The {self.name} task has no option {unknown[0]}. {remedy}", unknown[0])

    def recognises(self, path: Path) -> bool:
        """Whether a file is plainly this task's data. What no task recognises goes to the default task."""
        return False

    @abstractmethod
    def list_data(self) -> list[DataEntry]:
        """What `--data` can name."""

    @abstractmethod
    def add_data(self, path: Path, name: str | None, replace: bool, notify: Notify, **options: Any) -> str:
        """Check some data, keep a copy in the workspace, and return the name that it goes by."""

    def settings_for(self, name: str) -> dict[str, str]:
        """The settings without which training on the workspace's data of that name may fail."""
        return {}

    @abstractmethod
    def remove_data(self, name: str) -> Path | None:
        """Remove the workspace's copy. Returns where it was moved, if it may be the user's only one."""

    @abstractmethod
    def train(self, **arguments: Any) -> R:
        """Train a run. The arguments are those of the task's public training function."""

    @abstractmethod
    def retrainer(self, run: R, data: str | Path | None) -> Retrainer[R]:
        """What trains an ablation's variants. `data` says where the run's data are, if they have moved."""

    @abstractmethod
    def compare(self, a: R, b: R) -> Comparison:
        """Judge run b against run a. The task chooses, for this pair, the metric and what is paired."""

    @abstractmethod
    def evaluate(self, runs: Mapping[str, R], data: Any, report: Reporter, **options: Any) -> Scoreboard:
        """Score runs, given by name, on the rows of some data that none of them has learned from."""

    @abstractmethod
    def search(
        self, data: Any, base: R | None, settings: dict[str, Any], report: Reporter, **options: Any
    ) -> AbstractContextManager[Search]:
        """The data, ready for trials. The first has `settings` over those of `base`, or over the defaults."""

    @abstractmethod
    def to_keras(self, run: R) -> Any:
        """A run as a `keras.Model` with the same scores."""

    @abstractmethod
    def export(self, run: R, folder: Path) -> None:
        """Write a run as a TensorFlow SavedModel."""


def get_task(name: TaskName) -> Task[Any]:
    """The task of that name, or an error that lists the tasks."""
    if name not in TASKS:
        raise RecsysError(f"There is no task {name!r}. Choose {' or '.join(TASKS)}.")
    return pkgutil.resolve_name(TASKS[name])


def all_tasks() -> list[Task[Any]]:
    return [get_task(name) for name in TASKS]


def on_horizon(task: TaskName, horizon: str | None, before: str = " ") -> str:
    """Such as " on the next visit", or "" for a task that has no horizons."""
    label = get_task(task).horizon_labels.get(horizon)
    return f"{before}on the {label}" if label else ""


def metric_label(metric: str) -> str:
    """A metric's name as people write it, such as "NDCG@10"."""
    return next((task.metric_labels[metric] for task in all_tasks() if metric in task.metric_labels), metric)
