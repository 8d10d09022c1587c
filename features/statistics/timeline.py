"""When each movie was rated, so that a feature can count ratings strictly before a moment."""

import numpy as np

from features.catalogue import Catalogue
from features.log import DAY, RatingLog
from features.sets import Arrays, Context, Statistic

PERIODS = 400
YEAR = 365.25 * DAY


def fit(log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
    """Row p of "before" [PERIODS + 1, movies] counts each movie's ratings in the periods before p."""
    start, end = log.period[0], log.period[1] + 1
    period = (np.clip(log.times, start, end - 1) - start) * PERIODS // (end - start)
    most = np.bincount(log.movies, minlength=1).max()
    before = np.zeros((PERIODS + 1, len(catalogue)), np.min_scalar_type(most))
    np.add.at(before.reshape(-1), (period + 1) * len(catalogue) + log.movies, before.dtype.type(1))
    for row in range(PERIODS):
        before[row + 1] += before[row]
    everyone = np.r_[0, np.cumsum(np.bincount(period, minlength=PERIODS))]
    return {
        "before": before,
        "everyone": everyone,
        "span": np.array([start, end]),
        "scale": np.array(scale, "f4"),
    }


TIMELINE = Statistic("timeline", fit)


def moments(context: Context) -> np.ndarray:
    """[Q] seconds: each history's "now", which is never past the last day that was counted."""
    return np.minimum(context.histories.now, context[TIMELINE]["span"][1])


def periods_before(context: Context, days: np.ndarray) -> np.ndarray:
    """[1 + windows, Q]: the last whole period before now, then where each window of `days` starts."""
    start, end = context[TIMELINE]["span"]
    length = (end - start) / PERIODS
    now = np.floor((moments(context) - start) * PERIODS / (end - start))
    back = np.ceil(np.append(0, days) * DAY / length)
    return np.maximum(now - back[:, None], 0).astype(np.intp)


def ages(context: Context, years: np.ndarray) -> np.ndarray:
    """How many years before each history's "now" each of `years` began: [Q, ...]."""
    return (1970 + moments(context)[:, None] / YEAR).astype(np.float32) - years
