"""Is run b better than run a? The answer comes from what both saved when they were measured.

A run's live lists have seen its held-out ratings, so nothing here asks a run to recommend or predict.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd

from features.columns import GENRES, MOVIE, TITLE, USER, YEAR
from recsys.errors import NotFoundError, RecsysError
from recsys.experiments import paired
from recsys.experiments.paired import Difference, Verdict
from recsys.movies import metrics, slices
from recsys.movies.saved import Evaluation

HEADLINE = {"movielens": metrics.NDCG, "criteo": "auc"}
UNIT = {"movielens": "users", "criteo": "held-out rows"}
METRIC_LABELS = {
    metrics.NDCG: "NDCG@10",
    metrics.RECALL: "Recall@10",
    metrics.HIT_RATE: "Hit rate@10",
    metrics.COVERAGE: "Coverage",
    metrics.NOVELTY: "Novelty",
    metrics.RMSE: "RMSE",
    "auc": "AUC",
    "log_loss": "Log loss",
    "calibration": "Calibration",
    "calibration_error": "Calibration error",
}
SIDES = ("wide", "deep")
PHRASES = {"better": "better than", "worse": "worse than", "not distinguishable": "not distinguishable from"}


class Run(Protocol):
    """A loaded run of either task. `record` is its RunRecord."""

    @property
    def name(self) -> str: ...
    @property
    def record(self) -> Any: ...


class RankingRun(Run, Protocol):
    @property
    def evaluation(self) -> Evaluation: ...
    @property
    def movies(self) -> pd.DataFrame: ...
    def user_id(self, user: object) -> int | str: ...


class ScoringRun(Run, Protocol):
    @property
    def held_out(self) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Comparison:
    """Run b against run a: every difference is b's figure less a's, and the verdict is on b.

    `size` users or rows were paired. `obstacle` says why none could be; the figures are then each run's own.
    """

    a: Run
    b: Run
    differences: Mapping[str, Difference]
    size: int = 0
    obstacle: str = ""
    by_user: pd.DataFrame = field(default_factory=pd.DataFrame)  # "a" and "b": NDCG, indexed by userId

    @property
    def metric(self) -> str:
        """The one figure that the verdict rests on."""
        return HEADLINE[self.a.record.task]

    @property
    def headline(self) -> Difference:
        return self.differences[self.metric]

    @property
    def verdict(self) -> Verdict:
        return "not comparable" if self.obstacle else self.headline.verdict

    @property
    def summary(self) -> str:
        """The verdict and its grounds, as plain text."""
        a, b, gap = self.a.name, self.b.name, self.headline
        if self.obstacle:
            return f"Runs {b!r} and {a!r} are not comparable: {self.obstacle}"
        start = f"Run {b!r} is {PHRASES[self.verdict]} {a!r}"
        if np.isnan(gap.low):
            return f"{start}: a verdict needs {paired.MIN_USERS} measured users, and there are {self.size}."
        return (
            f"{start}: {METRIC_LABELS[self.metric]} is {gap.b:.4f} against {gap.a:.4f}, a difference of "
            f"{gap.value:+z.4f} (95% interval {gap.low:+.4f} to {gap.high:+.4f}, paired over "
            f"{self.size:,} {UNIT[self.a.record.task]})."
        )

    @property
    def settings(self) -> pd.DataFrame:
        """setting, a and b, as text, for each setting that differs. A feature set is "on" or "off"."""
        first, second = _settings(self.a.record, self.b.record), _settings(self.b.record, self.a.record)
        rows = [(name, first.get(name, "off"), second.get(name, "off")) for name in first | second]
        return pd.DataFrame([row for row in rows if row[1] != row[2]], columns=["setting", "a", "b"])

    @property
    def metrics(self) -> pd.DataFrame:
        """metric, a, b, difference, low and high. Coverage, novelty and RMSE have no paired interval."""
        table = pd.DataFrame({"metric": name} | gap.as_row() for name, gap in self.differences.items())
        return table.assign(difference=np.nan) if self.obstacle else table

    @cached_property
    def by_history_length(self) -> pd.DataFrame:
        """NDCG by how many ratings a user had. Empty for click runs and for runs that are not comparable."""
        if self.by_user.empty:
            return pd.DataFrame()
        lengths = cast(RankingRun, self.a).evaluation.history_lengths
        return slices.by_history_length(self.by_user["a"], self.by_user["b"], lengths)

    @cached_property
    def by_popularity(self) -> pd.DataFrame:
        """Recall by how many ratings a movie had. Empty whenever `by_history_length` is."""
        return pd.DataFrame() if self.by_user.empty else slices.by_popularity(*_evaluations(self.a, self.b))

    def lists(self, user: object) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One user's saved list under a and under b.

        Columns: rank, movieId, rating (held out, or NaN), hit, title, year, genres, shared (in both lists).
        """
        if self.obstacle or self.a.record.task != "movielens":
            raise RecsysError("Only movie runs that were measured alike have lists to put side by side.")
        runs = cast(tuple[RankingRun, RankingRun], (self.a, self.b))
        user = runs[0].user_id(user)
        if user not in runs[0].evaluation.history_lengths.index:
            raise NotFoundError(
                f"User {user} was not measured: the runs held out {self.a.record.details['measured_on']}. "
                "Choose another user.",
                USER,
            )
        first, second = (
            slices.marked_list(run.evaluation, user).merge(run.movies[[MOVIE, TITLE, YEAR, GENRES]])
            for run in runs
        )
        ours, theirs = first[MOVIE].astype(str), second[MOVIE].astype(str)
        return first.assign(shared=ours.isin(theirs)), second.assign(shared=theirs.isin(ours))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by title. Some may be empty."""
        legend = f"a is {self.a.name!r}, b is {self.b.name!r}"
        return {
            f"Settings that differ ({legend})": self.settings,
            f"Metrics ({legend})": self.metrics,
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
            "paired": self.size,
            **self.metrics.set_index("metric").loc[self.metric].to_dict(),
        } | {name: getattr(self, name).to_dict("records") for name in tables}


def compare(run_a: Run, run_b: Run) -> Comparison:
    """Judge `run_b` against `run_a`. Runs of different tasks are an error."""
    a, b = run_a.record, run_b.record
    if a.task != b.task:
        raise RecsysError(
            f"Run {run_a.name!r} is a {a.task} run and {run_b.name!r} a {b.task} run. Choose two of one task."
        )
    own = {
        name: Difference(*(_number(each.metrics[name]["value"]) for each in (a, b)))
        for name in a.metrics
        if name in b.metrics
    }
    if reason := obstacle(a, b):
        return Comparison(run_a, run_b, own, obstacle=reason)
    return (_over_users if a.task == "movielens" else _over_rows)(run_a, run_b, own)


def obstacle(a: Any, b: Any) -> str:
    """Why two RunRecords of one task cannot be paired, with the remedy, or "" if they can."""
    if a.data["fingerprint"] != b.data["fingerprint"] and not _one_table(a.data, b.data):
        return (
            f"they were measured on different data, {describe_data(b)} and {describe_data(a)}. "
            "Train both on the same data."
        )
    if (first := a.config.get("split")) != (second := b.config.get("split")):
        return f"they were measured on different splits, {second!r} and {first!r}. Train both on one split."
    return ""


def describe_data(record: Any) -> str:
    """A RunRecord's dataset and its size, such as "ml-latest-small (100,836 ratings)"."""
    unit = "ratings" if record.task == "movielens" else "rows"
    return f"{record.data['name']} ({record.data[unit]:,} {unit})"


def _one_table(a: Mapping[str, Any], b: Mapping[str, Any]) -> bool:
    """Whether two click runs read one table in two ways: a fingerprint covers only the columns in use."""
    return a.get("columns") != b.get("columns") and all(
        a[fact] == b[fact] for fact in ("name", "rows", "clicks", "label")
    )


def _over_users(run_a: Run, run_b: Run, own: dict[str, Difference]) -> Comparison:
    evaluations = _evaluations(run_a, run_b)
    if not evaluations[0].held_out.equals(evaluations[1].held_out):
        return Comparison(run_a, run_b, own, obstacle="they held out different ratings. Train both again.")
    first, second = (each.per_user() for each in evaluations)
    differences = {str(name): paired.over_users(first[name], second[name]) for name in first}
    by_user = pd.DataFrame({"a": first[metrics.NDCG], "b": second[metrics.NDCG]})
    return Comparison(run_a, run_b, own | differences, len(by_user), by_user=by_user)


def _over_rows(run_a: Run, run_b: Run, own: dict[str, Difference]) -> Comparison:
    first, second = (cast(ScoringRun, run).held_out for run in (run_a, run_b))
    rows = first.merge(second, on="row", suffixes=("_a", "_b"))
    if rows["label_a"].nunique() < 2 or not rows["label_a"].equals(rows["label_b"]):
        reason = "they held out different rows. Train both on the same table, without a warm start."
        return Comparison(run_a, run_b, own, obstacle=reason)
    columns = (rows[name].to_numpy() for name in ("label_a", "probability_a", "probability_b"))
    return Comparison(run_a, run_b, paired.over_rows(*columns), len(rows))


def _evaluations(a: Run, b: Run) -> tuple[Evaluation, Evaluation]:
    first, second = cast(RankingRun, a).evaluation, cast(RankingRun, b).evaluation
    if first.movie_ids.dtype == second.movie_ids.dtype:
        return first, second
    return slices.with_text_ids(first), slices.with_text_ids(second)


def settings_of(record: Any) -> dict[str, str]:
    """A RunRecord's settings as text, apart from its data and feature sets."""
    settings = {name: value for name, value in record.config.items() if name not in SIDES}
    settings["warm_start"] = record.details.get("warm_start") or "none"
    return {name: _text(value) for name, value in settings.items()}


def _settings(record: Any, other: Any) -> dict[str, str]:
    """What is off is absent. The inputs of the sets that both runs have show an edit to one of those."""
    sets = {f"{side} set {name}": "on" for side in SIDES for name in record.config[side]}
    theirs = {name.split("/")[0] for name in other.details.get("inputs", ())}
    inputs = {
        f"input {name}": "on" for name in record.details.get("inputs", ()) if name.split("/")[0] in theirs
    }
    return {"data": describe_data(record)} | sets | inputs | settings_of(record)


def _text(value: Any, joint: str = ", ") -> str:
    if isinstance(value, list | tuple):
        return joint.join(_text(each, " x ") for each in value) or "none"
    return "default" if value is None else str(value)


def _number(value: float | None) -> float:
    return np.nan if value is None else value
