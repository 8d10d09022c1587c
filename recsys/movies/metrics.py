"""How good top-10 lists are. Lists and held-out ratings are tidy tables, and a held-out like is a hit."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from features.columns import CUT, MOVIE, RANK, RATING, USER
from features.log import LIKED
from recsys.movies.task import COVERAGE, HIT_RATE, NDCG, NOVELTY, RECALL, TOP
from recsys.runs.record import Estimate

Z_95 = 1.96
RESAMPLES = 40


def per_user(lists: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """NDCG, recall and hit rate at 10, indexed by user, for each user who liked a held-out movie.

    `lists` has userId, movieId and rank from 1; `held_out` has userId, movieId and rating. If both have a
    column cut, each cut has a list of its own, and a user's figure is the mean over their cuts.
    """
    keys = [USER, CUT] if CUT in lists and CUT in held_out else [USER]
    liked = held_out.loc[held_out[RATING] >= LIKED, [*keys, MOVIE]]
    found = liked.merge(lists.loc[lists[RANK] <= TOP, [*keys, MOVIE, RANK]], how="left")
    by_list = (1 / np.log2(found[RANK].astype(float) + 1)).groupby([found[key] for key in keys])
    likes, hits = by_list.size(), by_list.count()
    ideal = np.cumsum(1 / np.log2(np.arange(TOP) + 2))[np.minimum(likes.to_numpy(), TOP) - 1]
    figures = pd.DataFrame({NDCG: by_list.sum() / ideal, RECALL: hits / likes, HIT_RATE: (hits > 0) * 1.0})
    return figures.groupby(USER).mean()


def estimate(values: pd.Series) -> Estimate:
    """A mean over users with its 95% interval. NaN where there are too few users to tell."""
    return _around(values.mean(), values.sem())


def _around(value: float, error: float) -> Estimate:
    return {"value": float(value), "low": float(value - Z_95 * error), "high": float(value + Z_95 * error)}


def summarise(lists: pd.DataFrame, held_out: pd.DataFrame, audience: pd.Series) -> dict[str, Estimate]:
    """Every metric of some lists. `audience` is the share of users who rated each movie, by movieId.

    Coverage is the share of the catalogue that appears in a list. Novelty is the mean of -log2(audience).
    """
    top = lists[lists[RANK] <= TOP]
    scores = {str(name): estimate(values) for name, values in per_user(top, held_out).items()}
    surprise = -np.log2(top[MOVIE].map(audience).astype(float))
    return scores | {
        COVERAGE: _coverage(top, len(audience)),
        NOVELTY: estimate(surprise.groupby(top[USER]).mean()),
    }


def _coverage(top: pd.DataFrame, catalogue_size: int) -> Estimate:
    """Resampling users always loses movies, so it gives the interval's width but not its middle."""
    (users, names), (movies, listed) = pd.factorize(top[USER]), pd.factorize(top[MOVIE])
    drawn = np.random.default_rng(0).poisson(1, (RESAMPLES, len(names))) > 0
    deviation = np.std([len(np.unique(movies[chosen[users]])) for chosen in drawn])
    return _around(len(listed) / catalogue_size, float(deviation) / catalogue_size)


def rating_error(errors: Mapping[int, np.ndarray]) -> Estimate:
    """The root mean squared error over all users' errors, with an interval that treats users as the draws."""
    squares = pd.Series([np.square(each).sum() for each in errors.values()], dtype=float)
    sizes = pd.Series([len(each) for each in errors.values()], dtype=float)
    mean = (squares / sizes.mean()).mean()
    squared = _around(mean, ((squares - mean * sizes) / sizes.mean()).sem())
    return {name: float(np.sqrt(np.maximum(value, 0))) for name, value in squared.items()}
