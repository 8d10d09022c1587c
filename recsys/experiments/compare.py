"""Is run b better than run a? The answer comes from what both saved when they were measured.

The runs are paired over the same users or rows. That removes what they have in common (some users are easy
for any model), so the interval is far narrower than their own intervals suggest. A run's live lists have
seen its held-out ratings, so nothing here asks a run to recommend or predict.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from recsys.errors import RecsysError
from recsys.runs.record import SIDES, Metrics, RunRecord
from recsys.runs.run import Run
from recsys.task import Task, get_task, metric_label, on_horizon

Verdict = Literal["better", "worse", "not distinguishable", "not comparable"]
PHRASES = {"better": "better than", "worse": "worse than", "not distinguishable": "not distinguishable from"}


@dataclass(frozen=True)
class Difference:
    """Model b's figure less model a's. `low` and `high` are NaN where there is no interval."""

    a: float
    b: float
    low: float = np.nan
    high: float = np.nan

    @property
    def value(self) -> float:
        return self.b - self.a

    @property
    def verdict(self) -> Verdict:
        """On b, for a figure where more is better."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "not distinguishable"

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.low)

    def as_row(self) -> dict[str, float]:
        return {"a": self.a, "b": self.b, "difference": self.value, "low": self.low, "high": self.high}

    def describe(self, metric: str, paired: str) -> str:
        """Both figures and the interval, as a clause. `paired` is such as "600 users"."""
        interval = (
            f"95% interval {self.low:+.4f} to {self.high:+.4f}, paired over {paired}"
            if self.has_interval
            else f"with no interval from only {paired}"
        )
        return (
            f"{metric_label(metric)} is {self.b:.4f} against {self.a:.4f}, "
            f"a difference of {self.value:+z.4f} ({interval})"
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """Run b against run a: every difference is b's figure less a's, and the verdict is on b.

    The verdict rests on `metric`, paired over `size` of `paired_over`, such as 600 "users". `obstacle` says
    why nothing could be paired; the figures are then each run's own. The breakdowns are empty unless the
    task pairs users and fills them in.

    `horizon` is the one that the figures are for, if the task has several. `beside` names the differences
    that are reported next to the verdict, because a change may trade them against `metric`. Those that have
    an interval get a verdict of their own, so more must be better in them.
    """

    a: Run
    b: Run
    metric: str
    paired_over: str
    differences: Mapping[str, Difference]
    size: int = 0
    obstacle: str = ""
    by_user: pd.DataFrame = field(default_factory=pd.DataFrame)  # `metric` under "a" and "b", by userId
    horizon: str | None = None
    beside: tuple[str, ...] = ()

    @classmethod
    def unpaired(cls, a: Run, b: Run) -> Self:
        """Each run's own figures, and any obstacle that their records show. Tasks start from this."""
        task, own = get_task(a.record.task), own_figures(a.record.metrics, b.record.metrics)
        return cls(a, b, task.headline, task.paired_over, own, obstacle=a.record.obstacle(b.record))

    @property
    def headline(self) -> Difference:
        return self.differences[self.metric]

    @property
    def verdict(self) -> Verdict:
        return "not comparable" if self.obstacle else self.headline.verdict

    @property
    def summary(self) -> str:
        """The verdict and its grounds, as plain text."""
        a, b = self.a.name, self.b.name
        if self.obstacle:
            return f"Runs {b!r} and {a!r} are not comparable: {self.obstacle}"
        sentences = [f"Run {b!r} is {PHRASES[self.verdict]} {a!r}: {self._grounds()}."]
        for name in self.beside:
            if np.isfinite((gap := self.differences[name]).value):
                judged = f", {gap.verdict}" if gap.has_interval else ""
                sentences.append(f"{metric_label(name)}: {gap.b:.4f} against {gap.a:.4f}{judged}.")
        return " ".join(sentences)

    @property
    def on_horizon(self) -> str:
        """Such as " on the next visit", or ""."""
        return on_horizon(self.a.record.task, self.horizon)

    @property
    def settings(self) -> pd.DataFrame:
        """setting, a and b, as text, for each setting that differs. A feature set is "on" or "off"."""
        first, second = self._settings(self.a), self._settings(self.b)
        rows = [(name, first.get(name, "off"), second.get(name, "off")) for name in first | second]
        return pd.DataFrame([row for row in rows if row[1] != row[2]], columns=["setting", "a", "b"])

    @property
    def metrics(self) -> pd.DataFrame:
        """metric, a, b, difference, low and high. Coverage, novelty and RMSE have no paired interval."""
        names = dict.fromkeys([self.metric, *self.beside, *self.differences])
        table = pd.DataFrame({"metric": name} | self.differences[name].as_row() for name in names)
        return table.assign(difference=np.nan) if self.obstacle else table

    @property
    def by_history_length(self) -> pd.DataFrame:
        """The headline metric by how many ratings a user had."""
        return pd.DataFrame()

    @property
    def by_popularity(self) -> pd.DataFrame:
        """Recall by how many ratings a movie had."""
        return pd.DataFrame()

    def lists(self, user: object) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One user's saved list under a and under b.

        Columns: rank, movieId, rating (held out, or NaN), hit, title, year, genres, shared (in both lists).
        """
        raise RecsysError("Only movie runs that were measured alike have lists to put side by side.")

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by title. Some may be empty."""
        legend = f"a is {self.a.name!r}, b is {self.b.name!r}"
        return {
            f"Settings that differ ({legend})": self.settings,
            f"Metrics{self.on_horizon} ({legend})": self.metrics,
            "NDCG@10 by history length": self.by_history_length,
            "Recall@10 by movie popularity": self.by_popularity,
        }

    def as_dict(self) -> dict[str, Any]:
        """Everything but the users' lists. `winner` is the better run's name, or None."""
        tables = ("settings", "metrics", "by_history_length", "by_popularity")
        return {
            "run_a": self.a.name,
            "run_b": self.b.name,
            "verdict": self.verdict,
            "winner": {"better": self.b.name, "worse": self.a.name}.get(self.verdict),
            "summary": self.summary,
            "metric": self.metric,
            "horizon": self.horizon,
            "paired": self.size,
            **self.metrics.set_index("metric").loc[self.metric].to_dict(),
        } | {name: getattr(self, name).to_dict("records") for name in tables}

    def _grounds(self) -> str:
        return self.headline.describe(self.metric, f"{self.size:,} {self.paired_over}{self.on_horizon}")

    def _settings(self, run: Run) -> dict[str, str]:
        """A run's data, feature sets and settings. Sets that are off are left out."""
        record = run.record
        sets = {f"{side} set {name}": "on" for side in SIDES for name in record.config[side]}
        return {"data": record.data_title} | sets | settings_of(record)


def compare(run_a: Run, run_b: Run) -> Comparison:
    """Judge `run_b` against `run_a`. Runs of different tasks are an error."""
    return task_of([run_a, run_b]).compare(run_a, run_b)


def task_of(runs: Sequence[Run]) -> Task[Any]:
    """The task that some runs share, or an error that names two that differ."""
    first = runs[0]
    if other := next((run for run in runs if run.record.task != first.record.task), None):
        raise RecsysError(
            f"Run {first.name!r} is a {first.record.task} run and {other.name!r} a {other.record.task} run. "
            "Choose runs of one task."
        )
    return get_task(first.record.task)


def own_figures(a: Metrics, b: Metrics) -> dict[str, Difference]:
    """The metrics that two runs have in common, side by side and with no interval."""
    return {name: Difference(_number(a[name]["value"]), _number(b[name]["value"])) for name in a if name in b}


def settings_of(record: RunRecord) -> dict[str, str]:
    """A run's settings as text, less its data and feature sets. One that it predates has its default."""
    defaults = {name: each.default for name, each in get_task(record.task).config_class.model_fields.items()}
    settings = {name: value for name, value in (defaults | record.config).items() if name not in SIDES}
    settings["warm_start"] = record.details.warm_start or "none"
    return {name: as_text(value) for name, value in settings.items()}


def as_text(value: Any, joint: str = ", ") -> str:
    """A setting's value as people read it."""
    if isinstance(value, list | tuple):
        return joint.join(as_text(each, " x ") for each in value) or "none"
    return "default" if value is None else str(value)


def _number(value: float | None) -> float:
    return np.nan if value is None else value
