"""Puts ratings in order, and chooses the ones that a run is measured on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from features.columns import MOVIE, RATING, TIME, USER
from features.log import RatingLog, spans
from recsys.errors import RecsysError
from recsys.movies.task import SITTING, VISIT, Horizon

HELD_OUT = 10
MIN_RATINGS = 20
FEW_USERS = 10
TIME_CUT = 0.75
MAX_MEASURED_USERS = 10_000
MAX_VISITS = 3  # of one user that are measured
MAX_WITHHELD = 0.25  # of a history, for the sake of any visit but the last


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
class Cuts:
    """At cut i, user `users[i]` is known up to row `ends[i]` of the log, and the next `sizes[i]` are guessed.

    `numbers` counts a user's cuts back from their latest, which is 0.
    """

    users: np.ndarray
    ends: np.ndarray
    sizes: np.ndarray
    numbers: np.ndarray
    description: str

    @property
    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The cut and the row of each held-out rating."""
        return spans(self.ends, self.ends + self.sizes)


@dataclass(frozen=True)
class Split:
    """`training` may be learned from. It holds nothing of a user from their earliest cut on."""

    log: RatingLog
    training: RatingLog
    cuts: dict[Horizon, Cuts]


def split(log: RatingLog, kind: str = "latest") -> Split:
    """Hold out each user's last ratings and last visits. Under "time", train on nothing after one date."""
    trained = measurable = np.ones(len(log.times), bool)
    note = ""
    if kind == "time":
        if not log.dated:
            raise RecsysError(
                "A split by time needs dates, and these ratings have none. Use the split 'latest'."
            )
        last_day = int(np.quantile(log.times, TIME_CUT))
        trained, measurable = log.times <= last_day, log.times > last_day
        note = f", where they follow {np.datetime64(last_day, 's').astype('M8[D]')}, the last day trained on"
    cuts = {
        SITTING: _sampled(_last_ratings(log, measurable), note, MAX_MEASURED_USERS),
        VISIT: _sampled(_last_visits(log, measurable), note, MAX_MEASURED_USERS // MAX_VISITS),
    }
    ends = log.starts[1:].copy()
    for each in cuts.values():
        np.minimum.at(ends, each.users, each.ends)
    return Split(log, log.where(trained & (np.arange(len(trained)) < ends[log.users])), cuts)


def _last_ratings(log: RatingLog, measurable: np.ndarray) -> Cuts:
    sizes = np.where(log.lengths >= MIN_RATINGS, HELD_OUT, 0)
    description = f"the last {HELD_OUT} ratings of each user who has {MIN_RATINGS} or more"
    if np.count_nonzero(sizes) < FEW_USERS:
        sizes = np.minimum(log.lengths // 3, HELD_OUT)
        description = f"the last third of each user's ratings, up to {HELD_OUT}"
    users = np.flatnonzero(sizes)
    users = users[measurable[log.starts[users + 1] - sizes[users]]]
    return Cuts(users, log.starts[users + 1] - sizes[users], sizes[users], np.zeros_like(users), description)


def _last_visits(log: RatingLog, measurable: np.ndarray) -> Cuts:
    """Each user's latest returns that have `HELD_OUT` ratings on both sides, and that do not overlap."""
    users = log.users[log.returns]
    before, after = log.returns - log.starts[users], log.starts[users + 1] - log.returns
    usable = (before >= HELD_OUT) & measurable[log.returns]
    limit, found = log.starts[1:], []
    for number in range(MAX_VISITS):
        usable &= log.returns + HELD_OUT <= limit[users]
        limit = np.zeros_like(limit)
        np.maximum.at(limit, users[usable], log.returns[usable])
        found.append((limit[limit > 0], np.full(np.count_nonzero(limit), number)))
        usable &= after <= MAX_WITHHELD * (before + after)
    ends, numbers = np.concatenate(found, axis=1)
    order = np.argsort(ends)
    description = (
        f"the {HELD_OUT} ratings after a break of a day or more, at up to {MAX_VISITS} breaks of each user"
    )
    return Cuts(
        log.users[ends[order]], ends[order], np.full(len(ends), HELD_OUT), numbers[order], description
    )


def _sampled(cuts: Cuts, note: str, limit: int) -> Cuts:
    """The cuts of at most `limit` users, with `note` added to their description."""
    users = np.unique(cuts.users)
    if len(users) > limit:
        users = np.random.default_rng(0).permutation(users)[:limit]
        note += f", for {limit:,} such users drawn at random"
    kept = np.isin(cuts.users, users)
    return Cuts(
        cuts.users[kept], cuts.ends[kept], cuts.sizes[kept], cuts.numbers[kept], cuts.description + note
    )
