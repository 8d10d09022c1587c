"""Which ratings are held out for each horizon, and how lists are scored on them.

These cuts are made before `recsys train` sees the data, so they are apart from those that a run makes to
measure itself.
"""

import numpy as np
import pandas as pd

from features.columns import CUT, MOVIE, USER
from features.log import RatingLog
from recsys.movies import metrics

HELD_OUT = 10
MIN_RATINGS = 20  # of a user whose sitting is held out
ROUNDS = 3  # of the next visit: a user is cut once each at their first, middle and last break


def sitting_ends(log: RatingLog) -> np.ndarray:
    """[users]: the row at which each user's known ratings end. The last ten are held out."""
    return log.starts[1:] - np.where(log.lengths >= MIN_RATINGS, HELD_OUT, 0)


def visit_ends(log: RatingLog, user_ids: pd.Index, round_number: int) -> np.ndarray:
    """[users]: the same for one round of the next visit. Users with no usable break stay whole.

    A hash of the id says in which round a user is cut where, so that every round has all three kinds of cut.
    """
    owners = log.users[log.returns]
    usable = np.minimum(log.returns - log.starts[owners], log.starts[owners + 1] - log.returns) >= HELD_OUT
    users, firsts, counts = np.unique(owners[usable], return_index=True, return_counts=True)
    ids = user_ids.astype(np.int64) if user_ids.str.fullmatch("[0-9]{1,18}").all() else user_ids
    offsets = (pd.util.hash_array(ids.to_numpy()[users]) % ROUNDS).astype(int)
    ends = log.starts[1:].copy()
    ends[users] = log.returns[usable][firsts + (counts - 1) * ((offsets + round_number) % ROUNDS) // 2]
    return ends


def cut_at(log: RatingLog, ends: np.ndarray) -> tuple[RatingLog, RatingLog]:
    """The known ratings, and the ten that follow each user's end. Any later ones are in neither."""
    past = np.arange(len(log.movies)) - ends[log.users]
    return log.where(past < 0), log.where((past >= 0) & (past < HELD_OUT))


def score(lists: pd.DataFrame, held_out: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
    """Each user's metrics. Lists that break the rules fail, and a user with no list scores 0."""
    if len(lists.merge(seen)) or lists.duplicated([USER, MOVIE]).any():
        raise RuntimeError("A list repeats a movie, or holds one that its user has rated.")
    return metrics.per_user(lists, held_out)


def over_rounds(values: pd.Series) -> metrics.Estimate:
    """The mean of the rounds' means, from values indexed by cut and user.

    A user's rounds are not independent, so the 95% interval takes users as the draws (a clustered error).
    """
    rounds = values.groupby(CUT)
    residuals = (values - rounds.transform("mean")) / rounds.transform("size") / rounds.ngroups
    by_user = residuals.groupby(USER).sum()
    return metrics.estimate(rounds.mean().mean() + len(by_user) * by_user)
