"""The movie task as the shared code sees it, and the record of a movie run. Importing it loads no NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from recsys.datasets.movies.reading import OPTIONS, Reading
from recsys.errors import Notify
from recsys.runs.record import DIVERGED, DataSummary, Details, Metrics, Result, RunRecord, describe_estimate
from recsys.task import DataEntry, Flags, Retrainer, Task, TaskName
from recsys.text import counted

if TYPE_CHECKING:
    from features.sets import FeatureSet
    from recsys.experiments.compare import Comparison
    from recsys.experiments.scoreboard import Scoreboard
    from recsys.experiments.search import Search
    from recsys.movies.config import MovieConfig
    from recsys.movies.run import MovieRun
    from recsys.progress import Reporter

Horizon = Literal["visit", "sitting"]
VISIT: Horizon = "visit"  # what someone will like when they come back
SITTING: Horizon = "sitting"  # what follows right now
HORIZON_LABELS: dict[Horizon, str] = {VISIT: "next visit", SITTING: "same sitting"}

TOP = 10  # the length of the lists that are measured
NDCG, RECALL, HIT_RATE = f"ndcg@{TOP}", f"recall@{TOP}", f"hit@{TOP}"
COVERAGE, NOVELTY, RMSE = "coverage", "novelty", "rmse"
POPULARITY = "popularity"  # the baseline that lists the most-rated movies
MIN_USERS = 10  # Most users score 0 under both of two models, so a handful gives no usable interval.
MIN_RETURNING_USERS = 50  # with fewer, the next visit decides too little to lead a run's figures
BLOW_UP = 10  # times the loss that training settles at; a sound first epoch is within about twice that
SITTING_NDCG = f"{SITTING}_{NDCG}"  # stands beside the next visit's figures
VISIT_NDCG = f"{VISIT}_{NDCG}"  # stands beside the sitting's, where too few users come back

METRIC_LABELS = {
    NDCG: "NDCG@10",
    RECALL: "Recall@10",
    HIT_RATE: "Hit rate@10",
    COVERAGE: "Coverage",
    NOVELTY: "Novelty",
    RMSE: "RMSE",
    SITTING_NDCG: "NDCG@10, same sitting",
    VISIT_NDCG: "NDCG@10, next visit",
}
GLOSSARY = """
- **NDCG@10** is 1 when a user's held-out likes fill the top of their list, and 0 when none is in it.
- The figures are for the **next visit**, the ten ratings after a break of a day or more, where enough users
  come back. Otherwise, or where they say so, they are for the **same sitting**: each user's last ten ratings.
- **Recall@10** is the share of those likes in the list, and **hit rate** the share of users with any.
- **Coverage** is the share of the catalogue in anyone's list. **Novelty** rises with less-seen movies.
- **RMSE** is the error of the predicted stars, always on the same sitting. Lower is better.
- The baselines are the most-rated movies (**popularity**) and **EASE**, a linear model of which movies are
  liked together: plain, and **with recency**, which counts the latest ratings most.
"""


@dataclass(frozen=True, kw_only=True)
class RatingsSummary(DataSummary):
    """`scale` is the top of the file's rating scale. `fallback` marks a stand-in for a failed download.

    `implicit` data has likes and no stars. `options` are those of the `Reading` that it was read with.
    """

    ratings: int = 0
    users: int = 0
    movies: int = 0
    scale: float = 5.0
    fallback: bool = False
    implicit: bool = False
    version: str = ""  # of the dataset's files; runs of format 1 have none
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def reading(self) -> Reading:
        """What reads more ratings as these were read."""
        return Reading.of(**self.options).over(Reading(None if self.implicit else (0.0, self.scale)))


@dataclass(frozen=True)
class Measurement:
    """A run's figures on one horizon, and which ratings of how many users they come from."""

    metrics: Metrics
    baselines: dict[str, Metrics]
    measured_on: str
    measured_users: int


@dataclass(frozen=True, kw_only=True)
class MovieDetails(Details):
    points: int = 0  # training examples
    inputs: list[str] = field(default_factory=list)  # the network's, each as "set/column"
    horizon: Horizon = SITTING  # the one that the record's own metrics are for
    measured_on: str = ""  # which ratings were held out for it
    measured_users: int = 0
    others: dict[Horizon, dict[str, Any]] = field(default_factory=dict)  # the other's `Measurement`, as JSON
    shortlist: int = 0  # candidates that are scored for one list


@dataclass(frozen=True, kw_only=True)
class MovieRecord(RunRecord):
    """The record of a movie run."""

    unmeasured_hint: ClassVar[str] = "No held-out rating is a like: check the ratings' scale."

    task: TaskName = "movielens"
    data: RatingsSummary = field(default_factory=RatingsSummary)
    details: MovieDetails = field(default_factory=MovieDetails)

    @property
    def split(self) -> str | None:
        return self.config.get("split")

    @property
    def measurements(self) -> dict[Horizon, Measurement]:
        """The figures on each horizon that the run serves, the leading one first."""
        details = self.details
        leading = Measurement(self.metrics, self.baselines, details.measured_on, details.measured_users)
        return {details.horizon: leading} | {
            name: Measurement(**each) for name, each in details.others.items()
        }

    @property
    def horizon_notice(self) -> str:
        if VISIT in self.measurements:
            return ""
        return (
            f"Run {self.name!r} comes from an earlier version, and its lists continue a sitting. "
            "Retraining adds lists for the next visit."
        )

    @property
    def data_title(self) -> str:
        return f"{self.data.name} ({self.data.ratings:,} ratings)"

    @property
    def horizon(self) -> Horizon:
        return self.details.horizon

    @property
    def method(self) -> str:
        return self.results[0].method

    @property
    def results(self) -> list[Result]:
        results = []
        for horizon, each in self.measurements.items():
            method = (
                f"Measured on the {HORIZON_LABELS[horizon]}, that is {each.measured_on}: "
                f"{counted(each.measured_users, 'user')}."
            )
            if horizon == VISIT != self.horizon:
                method += f" It takes {MIN_RETURNING_USERS} to lead the figures and decide a verdict."
            # The sitting's table has these. Its error of the stars is the one that holds every user.
            elsewhere = (SITTING_NDCG, RMSE) if horizon == VISIT else ()
            figures = _without(each.metrics, elsewhere)
            baselines = {name: _without(theirs, elsewhere) for name, theirs in each.baselines.items()}
            measured = each.measured_users or horizon == self.horizon
            results.append(Result(method, figures if measured else {}, baselines, horizon))
        return results

    @property
    def unlike_a_retrain(self) -> str:
        return "The run comes from an earlier version" if self.horizon_notice else super().unlike_a_retrain

    def measured_like(self, other: Self) -> bool:
        return super().measured_like(other) and self.details.horizon == other.details.horizon

    @property
    def why_no_verdict(self) -> str:
        if (users := self.details.measured_users) >= MIN_USERS:
            return ""
        return (
            f"Run {self.name!r} was measured on {users} users, and a verdict needs {MIN_USERS}. "
            "Train on a dataset with more users."
        )

    def obstacle(self, other: Self) -> str:
        ours, theirs = self.data.reading, other.data.reading
        is_namesake = self.data_title == other.data_title and self.data.fingerprint != other.data.fingerprint
        if is_namesake and (ours.scale, ours.liked) != (theirs.scale, theirs.liked):
            return (
                "they differ in the scale of the ratings or in what is a like, so their figures mean "
                "different things. Train both with the same options."
            )
        if (reason := super().obstacle(other)) or self.split == other.split:
            return reason
        return (
            f"they were measured on different splits, {other.split!r} and {self.split!r}. "
            "Train both on one split."
        )

    def _divergence(self) -> str:
        """The wide side keeps the lists fair after the deep side has blown up, so only the curve shows it."""
        training = [epoch["train_loss"] for epoch in self.details.curve]
        losses = (sorted(training)[:-1], [epoch["validation_loss"] for epoch in self.details.curve])
        settled = max(min((loss for loss in each if loss and loss > 0), default=0) for each in losses)
        if not settled or max(training) <= BLOW_UP * settled:
            return ""
        return (
            f"{DIVERGED}: its training loss reached {max(training):,.0f}, against {settled:,.1f} otherwise. "
            "Lower the learning rate."
        )

    def _failure_to_learn(self) -> str:
        if diverged := self._divergence():
            return diverged
        sitting = self.measurements[SITTING]  # It has the most users, so the narrowest intervals.
        recall, ndcg = sitting.metrics[RECALL], sitting.metrics[NDCG]
        chance = min(TOP / self.data.movies, 1.0)
        if not recall["low"] > chance:
            return (
                f"It shows no sign of learning: its recall is {describe_estimate(recall)}, and "
                f"random lists get {chance:.3f}. Lower the learning rate, or add feature sets or ratings."
            )
        # If a baseline beats popularity, the ratings hold tastes and this model is merely weak. A split by
        # time measures mostly newcomers, for whom popularity is hard to beat on any data.
        popular, models = (
            sitting.baselines[POPULARITY][NDCG]["value"],
            (sitting.metrics, *sitting.baselines.values()),
        )
        if self.split != "time" and not any(each[NDCG]["low"] > popular for each in models):
            return (
                f"It shows no sign of learning tastes: its NDCG is {describe_estimate(ndcg)}, "
                f"the most rated movies get {popular:.3f}, and no baseline beats them either. Check the user "
                "and movie columns, or add ratings."
            )
        return ""


def _without(metrics: Metrics, names: Sequence[str]) -> Metrics:
    return {name: value for name, value in metrics.items() if name not in names}


class MovieTask(Task["MovieRun"]):
    """Top-N lists from ratings."""

    name = "movielens"
    label = "Movies"
    purpose = "Recommend movies"
    data_help = (
        "A folder or zip of ratings, a dataset in the workspace, or a MovieLens edition. "
        "Default: ml-latest-small"
    )
    table_flags: ClassVar[Flags] = {
        "movies": ("FILE", "The movies' table, in place of one in the data. Further columns are fields"),
        "users": ("FILE", "The users' table, in place of one in the data. Its columns are fields"),
    }
    reading_flags = OPTIONS
    runs_hold_data = True
    record_class = MovieRecord

    headline = NDCG
    paired_over = "users"
    metric_labels = METRIC_LABELS
    horizon_labels = HORIZON_LABELS
    glossary = GLOSSARY

    job = "recsys.movies.reuse:retrain"
    warm_up = ("recsys.movies.reuse:prepare",)

    @property
    def config_class(self) -> type[MovieConfig]:
        from recsys.movies.config import MovieConfig

        return MovieConfig

    @property
    def run_class(self) -> type[MovieRun]:
        from recsys.movies.run import MovieRun

        return MovieRun

    def feature_sets(self) -> Sequence[FeatureSet]:
        from features.layout import movie_sets

        return movie_sets()

    def list_data(self) -> list[DataEntry]:
        from recsys.datasets.movies.editions import BUNDLED, EDITIONS
        from recsys.datasets.movies.load import list_datasets

        kept, about = list_datasets(), {name: edition.description for name, edition in EDITIONS.items()}
        about[BUNDLED] = "The 2016 edition of MovieLens Small, which comes with the install"
        return [DataEntry(name, name in kept, about.get(name, "")) for name in dict.fromkeys([*kept, *about])]

    def add_data(self, path: Path, name: str | None, replace: bool, notify: Notify, **options: Any) -> str:
        from recsys.datasets.movies.load import add_dataset

        return add_dataset(path, name, replace=replace, notify=notify, **options)

    def remove_data(self, name: str) -> Path | None:
        from recsys.datasets.movies.load import remove_dataset

        return remove_dataset(name)

    def train(self, **arguments: Any) -> MovieRun:
        from recsys.movies.training import train_movielens

        return train_movielens(**arguments)

    def retrainer(self, run: MovieRun, data: str | Path | None) -> Retrainer[MovieRun]:
        from recsys.movies.experiments import retrainer

        return retrainer(run, data)

    def compare(self, a: MovieRun, b: MovieRun) -> Comparison:
        from recsys.movies.experiments import compare_movies

        return compare_movies(a, b)

    def evaluate(
        self, runs: Mapping[str, MovieRun], data: Any, report: Reporter, **options: Any
    ) -> Scoreboard:
        from recsys.movies.new_ratings import score_movies

        return score_movies(runs, data, report, **options)

    def search(
        self, data: Any, base: MovieRun | None, settings: dict[str, Any], report: Reporter, **options: Any
    ) -> AbstractContextManager[Search]:
        from recsys.movies.tuning import search_movies

        return nullcontext(search_movies(data, base, settings, report, **options))

    def to_keras(self, run: MovieRun) -> Any:
        from recsys.movies.export import movies_in_keras

        return movies_in_keras(run)

    def export(self, run: MovieRun, folder: Path) -> None:
        from recsys.movies.export import export_movies

        export_movies(run, folder)


MOVIES = MovieTask()
