"""Comparing two movie runs user by user, and retraining one for an ablation.

Both runs must hold out the same ratings. Their catalogues may differ in the movies that no one rated.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from features.columns import GENRES, MOVIE, RANK, RATING, TITLE, USER, YEAR
from features.log import LIKED
from recsys.errors import NotFoundError, RecsysError
from recsys.experiments.compare import Comparison, Difference, own_figures
from recsys.movies import metrics
from recsys.movies.evaluation import Evaluation
from recsys.movies.run import MovieRun
from recsys.movies.task import (
    MIN_USERS,
    MOVIES,
    NDCG,
    RECALL,
    RMSE,
    SITTING,
    SITTING_NDCG,
    VISIT,
    VISIT_NDCG,
    Horizon,
)
from recsys.progress import Reporter
from recsys.runs.run import Run
from recsys.task import Retrainer

GROUP, USERS, HIT = "group", "users", "hit"
HISTORY_GROUPS = 4
POPULARITY_GROUPS = ("Little known", "Known", "Widely seen")


@dataclass(frozen=True, eq=False)
class MovieComparison(Comparison):
    """Two movie runs. `evaluations` are the saved lists of a and b that were paired, if any could be."""

    a: MovieRun
    b: MovieRun
    evaluations: tuple[Evaluation, Evaluation] | None = None
    horizon: Horizon | None = None

    @cached_property
    def by_history_length(self) -> pd.DataFrame:
        if not self.evaluations or self.by_user.empty:
            return pd.DataFrame()
        return _by_history_length(self.by_user["a"], self.by_user["b"], self.evaluations[0].history_lengths)

    @cached_property
    def by_popularity(self) -> pd.DataFrame:
        if not self.evaluations or self.by_user.empty:
            return pd.DataFrame()
        return _by_popularity(*_with_common_ids(*self.evaluations))

    def lists(self, user: object) -> tuple[pd.DataFrame, pd.DataFrame]:
        if not (self.evaluations and self.horizon):
            return super().lists(user)
        user = self.a.user_id(user)
        if user not in self.evaluations[0].history_lengths.index:
            held_out = self.a.record.measurements[self.horizon].measured_on
            raise NotFoundError(
                f"User {user} was not measured: the runs held out {held_out}. Choose another user.", USER
            )
        first, second = (
            marked_list(evaluation, user).merge(run.movies[[MOVIE, TITLE, YEAR, GENRES]])
            for run, evaluation in zip((self.a, self.b), self.evaluations, strict=True)
        )
        ours, theirs = first[MOVIE].astype(str), second[MOVIE].astype(str)
        return first.assign(shared=ours.isin(theirs)), second.assign(shared=theirs.isin(ours))

    def _grounds(self) -> str:
        if self.size < MIN_USERS:
            return f"a verdict needs {MIN_USERS} measured users, and there are {self.size}"
        return super()._grounds()

    def _settings(self, run: Run) -> dict[str, str]:
        """Adds the inputs of the feature sets that both runs have, which show an edit to such a set."""
        own, other = (self.a, self.b) if run is self.a else (self.b, self.a)
        shared = {name.split("/")[0] for name in other.record.details.inputs}
        inputs = [name for name in own.record.details.inputs if name.split("/")[0] in shared]
        return super()._settings(run) | {f"input {name}": "on" for name in inputs}


def compare_movies(a: MovieRun, b: MovieRun) -> MovieComparison:
    """Judge run b against run a, from the lists that they saved when they were measured.

    The verdict is on the next visit if that leads both runs' figures, and otherwise on the same sitting.
    """
    horizon = VISIT if a.record.horizon == b.record.horizon == VISIT else SITTING
    own = own_figures(*(run.record.measurements[horizon].metrics for run in (a, b)))
    unpaired = replace(MovieComparison.unpaired(a, b), differences=own, horizon=horizon)
    if unpaired.obstacle:
        return unpaired
    evaluations = a.evaluations[horizon], b.evaluations[horizon]
    common = _with_common_ids(*evaluations)
    if not common[0].held_out.equals(common[1].held_out):
        return replace(unpaired, obstacle="they held out different ratings. Train both again.")
    first, second = (each.per_user() for each in common)
    paired = {str(name): paired_t(first[name], second[name]) for name in first}
    other, name = (SITTING, SITTING_NDCG) if horizon == VISIT else (VISIT, VISIT_NDCG)
    beside = {}
    if all(other in run.evaluations for run in (a, b)):
        scores = [run.evaluations[other].per_user()[NDCG] for run in (a, b)]
        if len(scores[0]) >= MIN_USERS:
            beside[name] = paired_t(*scores)
    return replace(
        unpaired,
        differences=own | paired | beside,
        beside=(*beside, RMSE) if a.has_stars and b.has_stars else tuple(beside),
        size=len(first),
        by_user=pd.DataFrame({"a": first[NDCG], "b": second[NDCG]}),
        evaluations=evaluations,
    )


def paired_t(a: pd.Series, b: pd.Series) -> Difference:
    """From each user's figure under both models, indexed alike. Student's t on the differences."""
    from scipy.special import stdtrit

    gaps = b - a
    margin = stdtrit(len(gaps) - 1, 0.975) * gaps.sem() if len(gaps) >= MIN_USERS else np.nan
    return Difference(*map(float, (a.mean(), b.mean(), gaps.mean() - margin, gaps.mean() + margin)))


def retrainer(run: MovieRun, data: str | Path | None) -> Retrainer[MovieRun]:
    """Trains on the run's own ratings. The features are counted once, for all the variants."""
    from recsys.movies.dataset import dataset_of
    from recsys.movies.reuse import SharedBuilder

    if data is not None:
        raise RecsysError(f"Run {run.name!r} holds its own ratings. Leave the data out.", "data")
    dataset, builder = dataset_of(run), SharedBuilder(run.ranker.model.layout)

    def train(changes: dict[str, Any], report: Reporter) -> MovieRun:
        settings = run.record.config | changes
        return MOVIES.train(data=dataset, save=False, builder=builder, report=report, **settings)

    return train


def _with_common_ids(a: Evaluation, b: Evaluation) -> tuple[Evaluation, Evaluation]:
    """One unrated movie called "x1" makes all of a catalogue's ids text. The other's then become text too."""
    if a.movie_ids.dtype == b.movie_ids.dtype:
        return a, b
    first, second = (replace(each, movie_ids=each.movie_ids.astype(str).astype(object)) for each in (a, b))
    return first, second


def _by_history_length(a: pd.Series, b: pd.Series, lengths: pd.Series) -> pd.DataFrame:
    """A figure for each user under both runs, in up to four groups of about equal size, shortest first."""
    lengths = lengths[a.index]
    groups = np.ceil(lengths.rank(method="max", pct=True) * HISTORY_GROUPS)
    return pd.DataFrame(
        {GROUP: _ratings(members), USERS: len(members)}
        | paired_t(a[members.index], b[members.index]).as_row()
        for _, members in lengths.groupby(groups)
    )


def _by_popularity(a: Evaluation, b: Evaluation) -> pd.DataFrame:
    """Recall among the held-out likes of each band of popularity, and the bands' shares of the lists.

    Each band of movies holds about a third of the training ratings. Equally popular movies share a band.
    """
    counts = a.movie_counts.combine_first(b.movie_counts).astype(int)
    ratings_by_count = counts.groupby(counts).sum()
    middles = (ratings_by_count.cumsum() - ratings_by_count / 2) / counts.sum()
    bands = counts.map((middles * len(POPULARITY_GROUPS)).astype(int))
    lists, held, rows = (a.lists(), b.lists()), a.held_out, []
    for band, members in counts.groupby(bands):
        wanted = held[held[MOVIE].map(bands) == band]
        first, second = (metrics.per_user(each, wanted)[RECALL] for each in lists)
        shares = [(each[MOVIE].map(bands) == band).mean() for each in lists]
        rows.append(
            {GROUP: f"{POPULARITY_GROUPS[band]} ({_ratings(members)})", USERS: len(first)}
            | paired_t(first, second).as_row()
            | {"share_of_lists_a": shares[0], "share_of_lists_b": shares[1]}
        )
    return pd.DataFrame(rows)


def marked_list(evaluation: Evaluation, user: object) -> pd.DataFrame:
    """One user's latest saved list: rank, movieId, their held-out rating of it (or NaN), and hit."""
    listed, held = evaluation.of_user(user)
    marked = listed.merge(held, how="left")[[RANK, MOVIE, RATING]]
    return marked.assign(**{HIT: marked[RATING] >= LIKED})


def _ratings(counts: pd.Series) -> str:
    fewest, most = counts.min(), counts.max()
    return f"{fewest:,} ratings" if fewest == most else f"{fewest:,} to {most:,} ratings"
