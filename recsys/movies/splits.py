"""Puts ratings in order, and chooses the ones that a run is measured on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from features.columns import MOVIE, RATING, TIME, USER
from features.log import RatingLog
from recsys.errors import RecsysError

HELD_OUT = 10
MIN_RATINGS = 20
FEW_USERS = 10
TIME_CUT = 0.75
MAX_MEASURED_USERS = 10_000


def rating_log(ratings: pd.DataFrame) -> RatingLog:
    """A dataset's ratings by user, then time. User and movie indices are the categoricals' codes.

    Files list ratings that share a second by movie id, an order that a model could learn: a hash breaks it.
    """
    users, movies = (ratings[column].cat.codes.to_numpy() for column in (USER, MOVIE))
    times = ratings[TIME].to_numpy(np.int64) if TIME in ratings else np.zeros(len(ratings), np.int64)
    pairs = pd.DataFrame({column: _hashable(ratings[column]) for column in (USER, MOVIE)}, copy=False)
    order = np.lexsort((pd.util.hash_pandas_object(pairs, index=False).to_numpy(), times, users))
    starts = np.r_[0, np.cumsum(np.bincount(users, minlength=len(ratings[USER].cat.categories)))]
    stars = ratings[RATING].to_numpy(np.float32)
    return RatingLog(starts, movies[order].astype(np.int32), stars[order], times[order])


def _hashable(ids: pd.Series) -> np.ndarray | pd.Series:
    """Numeric ids as numbers, so that the order is the one that pandas gives on reading the same file."""
    labels = ids.cat.categories
    return (
        labels.astype(np.int64).to_numpy()[ids.cat.codes]
        if labels.str.fullmatch("[0-9]{1,18}").all()
        else ids
    )


@dataclass(frozen=True)
class Split:
    """`training` may be learned from. `known` is what is known of a user when their `held_out` is guessed."""

    training: RatingLog
    known: RatingLog
    held_out: RatingLog
    description: str

    @property
    def users(self) -> np.ndarray:
        """The indices of the users who are measured."""
        return np.flatnonzero(self.held_out.lengths)


def split(log: RatingLog, kind: str = "latest") -> Split:
    """Hold out each user's last ten ratings. Under "time", also train on nothing after one date."""
    sizes = np.where(log.lengths >= MIN_RATINGS, HELD_OUT, 0)
    description = f"the last {HELD_OUT} ratings of each user who has {MIN_RATINGS} or more"
    if np.count_nonzero(sizes) < FEW_USERS:
        sizes = np.minimum(log.lengths // 3, HELD_OUT)
        description = f"the last third of each user's ratings, up to {HELD_OUT}"
    early = np.ones(len(log.times), bool)
    if kind == "time":
        if not log.dated:
            raise RecsysError(
                "A split by time needs dates, and these ratings have none. Use the split 'latest'."
            )
        cut = int(np.quantile(log.times, TIME_CUT))
        early = log.times <= cut
        sizes[log.where(~early).lengths < sizes] = 0
        description += (
            f", where they follow {np.datetime64(cut, 's').astype('M8[D]')}, the last day trained on"
        )
    if len(measured := np.flatnonzero(sizes)) > MAX_MEASURED_USERS:
        sizes[np.random.default_rng(0).permutation(measured)[MAX_MEASURED_USERS:]] = 0
        description += f", for {MAX_MEASURED_USERS:,} such users drawn at random"
    held = np.arange(len(log.movies)) >= np.repeat(log.starts[1:] - sizes, log.lengths)
    known = log.where(~held)
    return Split(known if early.all() else log.where(early & ~held), known, log.where(held), description)
