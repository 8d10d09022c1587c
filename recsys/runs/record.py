"""A run's record: its settings, data and results, without its arrays. Each task extends these classes.

The names of their fields are the keys of `run.json`, so renaming one needs a new format.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self, get_type_hints

from recsys.task import TaskName, metric_label

Estimate = dict[str, float]  # "value", and "low" and "high" for its 95% interval
Metrics = dict[str, Estimate]

SIDES = ("wide", "deep")
DIVERGED = "It diverged"
WARM_STARTED = "The run had a warm start"


class SuspectRunWarning(UserWarning):
    """A run was saved that diverged, learned nothing or could not be measured."""


class Result(NamedTuple):
    """A run's figures and its baselines', under a sentence on what was held out."""

    method: str
    metrics: Metrics
    baselines: dict[str, Metrics]
    horizon: str | None = None


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    """The data that a run learned from. `notices` are sentences on how they were read and measured."""

    name: str = ""
    fingerprint: str = ""
    generated: bool = False
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Details:
    """How training went. `curve` has each epoch's losses, and `warm_start` names the run it started from.

    `labels` has the feature sets' labels by name, where the task's declared sets may not tell them.
    """

    curve: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    warm_start: str | None = None
    seconds: float = 0.0
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RunRecord(ABC):
    """All that is known of a run without loading its arrays.

    `config` holds the settings as JSON, and `baselines` each baseline's metrics. The store sets `name`,
    `created` (ISO 8601, UTC) and `id`, which survives a rename and changes when the run is replaced.
    """

    unmeasured_hint: ClassVar[str] = "Check the data."

    task: TaskName
    config: dict[str, Any] = field(default_factory=dict)
    data: DataSummary
    metrics: Metrics = field(default_factory=dict)
    baselines: dict[str, Metrics] = field(default_factory=dict)
    details: Details
    name: str = ""
    created: str = ""
    id: str = ""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Read `run.json`. Keys that a later version added are skipped, and absent ones take defaults."""
        kinds = get_type_hints(cls)
        nested = {name: _from_known_keys(kinds[name], stored[name]) for name in ("data", "details")}
        return _from_known_keys(cls, stored | nested)

    @property
    def wide(self) -> tuple[str, ...]:
        """The names of the run's wide feature sets."""
        return tuple(self.config["wide"])

    @property
    def deep(self) -> tuple[str, ...]:
        """The names of the run's deep feature sets."""
        return tuple(self.config["deep"])

    @property
    def suspect(self) -> str:
        """Why the run should not be trusted, as sentences, or "" if its figures give no reason."""
        values = {name: estimate["value"] for name, estimate in self.metrics.items()}
        if missing := [name for name, value in values.items() if value is None or not math.isfinite(value)]:
            names = ", ".join(map(metric_label, missing))
            return f"It could not be measured: there is no figure for {names}. {self.unmeasured_hint}"
        try:
            return self._failure_to_learn()
        except (LookupError, TypeError, ValueError, ArithmeticError):
            return ""  # Listings ask this of every file, and one that lacks the figures must not break them.

    @property
    @abstractmethod
    def data_title(self) -> str:
        """The dataset and its size, such as "ml-latest-small (100,836 ratings)"."""

    @property
    @abstractmethod
    def method(self) -> str:
        """What was held out to measure the run, as a sentence."""

    @property
    def horizon(self) -> str | None:
        """Which of the task's horizons `metrics` are for, if it has any."""
        return None

    @property
    def results(self) -> list[Result]:
        """The figures of each way in which the run was measured, the leading one first."""
        return [Result(self.method, self.metrics, self.baselines)]

    @property
    def horizon_notice(self) -> str:
        """What to tell someone who asks for a horizon that the run lacks, or "" if it has them all."""
        return ""

    @property
    def unlike_a_retrain(self) -> str:
        """Why training with the run's data and settings would give another model, as a clause, or ""."""
        return WARM_STARTED if self.details.warm_start else ""

    @property
    def why_no_verdict(self) -> str:
        """Why no comparison with this run can reach a verdict, with the remedy, or "" if one can."""
        return ""

    def obstacle(self, other: Self) -> str:
        """Why this run's results cannot be paired with another's, with the remedy, or "" if they can."""
        if self._same_data(other):
            return ""
        return (
            f"they were measured on different data, {other.data_title} and {self.data_title}. "
            "Train both on the same data."
        )

    def measured_like(self, other: Self) -> bool:
        """Whether the two records' metrics can stand in one table."""
        return not self.obstacle(other)

    def _same_data(self, other: Self) -> bool:
        return self.data.fingerprint == other.data.fingerprint

    @abstractmethod
    def _failure_to_learn(self) -> str:
        """Why the run did no better than a guess that needs no learning, given its own intervals, or "".

        A run that is merely worse than another run, or than a baseline that learns, passes.
        """


def describe_estimate(estimate: Estimate) -> str:
    """Such as "0.123 (0.110 to 0.140)"."""
    return f"{estimate['value']:.3f} ({estimate['low']:.3f} to {estimate['high']:.3f})"


def _from_known_keys(kind: Any, stored: dict[str, Any]) -> Any:
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored})
