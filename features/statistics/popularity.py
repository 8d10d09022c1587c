"""How often, and how well, each movie is rated."""

import numpy as np

from features.catalogue import Catalogue
from features.log import LIKED, NEUTRAL, RatingLog
from features.sets import Arrays, Context, Statistic

PRIOR_RATINGS = 5  # a mean is taken as if this many neutral ratings had been given too
LOG_COUNT, MEAN, YEAR, LOG_LIKES = range(4)  # the columns of "traits"
TRAIT_NAMES = ("log count", "mean", "year", "log likes")


def fit(log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
    counts = np.bincount(log.movies, minlength=len(catalogue))
    likes = np.bincount(log.movies[log.stars >= LIKED], minlength=len(catalogue))
    mean = np.bincount(log.movies, log.stars - NEUTRAL, len(catalogue)) / (counts + PRIOR_RATINGS)
    traits = [np.log1p(counts * scale), mean, (catalogue.years - 2000) / 10, np.log1p(likes * scale)]
    return {"counts": (counts * scale).astype(np.float32), "traits": np.stack(traits, 1, dtype=np.float32)}


POPULARITY = Statistic("popularity", fit)


def candidate_traits(context: Context) -> np.ndarray:
    """[4, Q, C]: each trait of each candidate."""
    return np.ascontiguousarray(context.of_candidates(context[POPULARITY]["traits"]).transpose(2, 0, 1))


def history_traits(context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Each trait's mean and standard deviation over each view, [Q, 6, 4] each. An empty view has zeros."""
    histories = context.histories
    traits = context[POPULARITY]["traits"].take(histories.movies, axis=0)
    total = histories.totals[..., None] + 1e-20
    mean = histories.weights @ traits / total
    return mean, np.sqrt(np.maximum(histories.weights @ traits**2 / total - mean**2, 0) + 0.01)
