"""The movie task as the shared code sees it, and the record of a movie run. Importing it loads no NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from recsys.runs.record import DataSummary, Details, RunRecord, describe_estimate
from recsys.task import DataEntry, Retrainer, Task, TaskName

if TYPE_CHECKING:
    from features.sets import FeatureSet
    from recsys.experiments.compare import Comparison
    from recsys.movies.config import MovieConfig
    from recsys.movies.run import MovieRun

LIST_LENGTH = 10
NDCG, RECALL, POPULARITY = f"ndcg@{LIST_LENGTH}", f"recall@{LIST_LENGTH}", "popularity"
MIN_USERS = 10  # Most users score 0 under both of two models, so the spread of a handful means nothing.

METRIC_LABELS = {
    NDCG: "NDCG@10",
    RECALL: "Recall@10",
    "hit@10": "Hit rate@10",
    "coverage": "Coverage",
    "novelty": "Novelty",
    "rmse": "RMSE",
}
GLOSSARY = """
- **NDCG@10** is 1 when a user's held-out likes fill the top of their list, and 0 when none is in it.
- **Recall@10** is the share of those likes in the list, and **hit rate** the share of users with any.
- **Coverage** is the share of the catalogue in anyone's list. **Novelty** rises with less-seen movies.
- **RMSE** is the error of the predicted stars. Lower is better.
"""


@dataclass(frozen=True, kw_only=True)
class RatingsSummary(DataSummary):
    """`scale` is the top of the file's rating scale. `fallback` marks a stand-in for a failed download."""

    ratings: int = 0
    users: int = 0
    movies: int = 0
    scale: float = 5.0
    fallback: bool = False


@dataclass(frozen=True, kw_only=True)
class MovieDetails(Details):
    points: int = 0  # training examples
    inputs: list[str] = field(default_factory=list)  # the network's, each as "set/column"
    measured_on: str = ""  # which ratings were held out
    measured_users: int = 0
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
    def data_title(self) -> str:
        return f"{self.data.name} ({self.data.ratings:,} ratings)"

    @property
    def method(self) -> str:
        return f"Measured on {self.details.measured_on}: {self.details.measured_users:,} users."

    @property
    def why_no_verdict(self) -> str:
        if (users := self.details.measured_users) >= MIN_USERS:
            return ""
        return (
            f"Run {self.name!r} was measured on {users} users, and a verdict needs {MIN_USERS}. "
            "Train on a dataset with more users."
        )

    def obstacle(self, other: Self) -> str:
        if (reason := super().obstacle(other)) or self.split == other.split:
            return reason
        return (
            f"they were measured on different splits, {other.split!r} and {self.split!r}. "
            "Train both on one split."
        )

    def _failure_to_learn(self) -> str:
        chance = min(LIST_LENGTH / self.data.movies, 1.0)
        if not self.metrics[RECALL]["low"] > chance:
            return (
                f"It shows no sign of learning: its recall is {describe_estimate(self.metrics[RECALL])}, and "
                f"random lists get {chance:.3f}. Lower the learning rate, or add feature sets or ratings."
            )
        # If a baseline beats popularity, the ratings hold tastes and this model is merely weak. A split by
        # time measures mostly newcomers, for whom popularity is hard to beat on any data.
        popular, models = self.baselines[POPULARITY][NDCG]["value"], (self.metrics, *self.baselines.values())
        if self.split != "time" and not any(each[NDCG]["low"] > popular for each in models):
            return (
                f"It shows no sign of learning tastes: its NDCG is {describe_estimate(self.metrics[NDCG])}, "
                f"the most rated movies get {popular:.3f}, and no baseline beats them either. Check the user "
                "and movie columns, or add ratings."
            )
        return ""


class MovieTask(Task["MovieRun"]):
    """Top-N lists from ratings."""

    name = "movielens"
    label = "Movies"
    purpose = "Recommend movies"
    data_help = (
        "A folder or zip of ratings, a dataset in the workspace, or a MovieLens edition. "
        "Default: ml-latest-small"
    )
    runs_hold_data = True
    record_class = MovieRecord

    headline = NDCG
    paired_over = "users"
    metric_labels = METRIC_LABELS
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
        from features.registry import movie_sets

        return movie_sets()

    def list_data(self) -> list[DataEntry]:
        from recsys.datasets.movies.editions import BUNDLED, EDITIONS
        from recsys.datasets.movies.load import list_datasets

        kept, about = list_datasets(), {name: edition.description for name, edition in EDITIONS.items()}
        about[BUNDLED] = "The 2016 edition of MovieLens Small, which comes with the install"
        return [DataEntry(name, name in kept, about.get(name, "")) for name in dict.fromkeys([*kept, *about])]

    def add_data(self, path: Path, name: str | None, replace: bool) -> str:
        from recsys.datasets.movies.load import add_dataset

        return add_dataset(path, name, replace=replace)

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

    def export(self, run: MovieRun, folder: Path) -> None:
        from recsys.movies.export import export_movies

        export_movies(run, folder)


MOVIES = MovieTask()
