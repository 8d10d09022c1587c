"""Taste embeddings: movies that the same people rate point the same way.

Features use only dot products. The axes of an SVD differ between folds, but its angles do not.
"""

import numpy as np

from features.catalogue import Catalogue
from features.log import LIKED, RatingLog
from features.sets import Arrays, Context, Statistic
from features.statistics import ease

WIDTH = 64
SPARE_WIDTH = 16
POWER_STEPS = 2
USER_PRIOR, USER_POWER = 5.0, -0.25  # a rating weighs less when its user has given many
MOVIE_PRIOR, MOVIE_POWER = 3.0, -0.2  # and when its movie has many
SOFT_RANK = 8  # directions weaker than this one are shrunk, as ridge regression would
SHORT = 0.01  # added to a vector's length, so that a barely rated movie resembles nothing much


def embed(log: RatingLog, movie_count: int) -> np.ndarray:
    """[movies, WIDTH] from a randomised SVD of who rated what. A movie with no ratings is all zeros.

    A training takes about twenty of these. scikit-learn's needs twice the time, and half a second to import.
    """
    vectors = np.zeros((movie_count, WIDTH), np.float32)
    if not len(log.movies):
        return vectors
    counts = np.bincount(log.movies, minlength=movie_count)
    values = ((log.lengths + USER_PRIOR) ** USER_POWER)[log.users] * ((counts + MOVIE_PRIOR) ** MOVIE_POWER)[
        log.movies
    ]
    table = ease.table(values, log.movies, log.starts, movie_count)
    basis = np.random.default_rng(0).standard_normal((log.user_count, WIDTH + SPARE_WIDTH), np.float32)
    for _ in range(POWER_STEPS):
        basis = table @ (table.T @ basis)
        basis = basis @ _whitening(basis)[1]
    loadings = table.T @ basis
    strengths, turn = _whitening(loadings)
    strengths, turn = strengths[:WIDTH], turn[:, :WIDTH]
    shrink = np.sqrt(strengths / (strengths + strengths[: SOFT_RANK + 1][-1]))
    vectors[:, : len(strengths)] = loadings @ (turn * shrink.astype(np.float32))
    return vectors


def _whitening(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A block's squared singular values, largest first, and the map that makes its columns orthonormal."""
    precise = block.astype(np.float64)
    values, axes = np.linalg.eigh(precise.T @ precise)
    real = np.flatnonzero(values > values[-1] * 1e-10)[::-1]
    return values[real], (axes[:, real] / np.sqrt(values[real])).astype(np.float32)


def _fit_rated(log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
    vectors = embed(log.at_most(catalogue.budget.counted_ratings), len(catalogue))
    return {"vectors": vectors, "norms": np.linalg.norm(vectors, axis=1) + SHORT}


def _fit_liked(log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
    return _fit_rated(log.where(log.stars >= LIKED), catalogue, scale)


RATED_TOGETHER = Statistic("rated_together", _fit_rated)
LIKED_TOGETHER = Statistic("liked_together", _fit_liked)


def history_vectors(context: Context, statistic: Statistic) -> np.ndarray:
    """[Q, L, WIDTH]"""
    return context[statistic]["vectors"].take(context.histories.movies, axis=0)


def directions(context: Context, statistic: Statistic) -> np.ndarray:
    """[Q, 6, WIDTH]: where each view of a history points, at unit length or 0."""
    pooled = context.histories.weights @ context.once(history_vectors, statistic)
    return pooled / (np.sqrt(np.einsum("qvd,qvd->qv", pooled, pooled))[..., None] + 1e-9)


def affinities(context: Context, statistic: Statistic) -> np.ndarray:
    """[6, Q, C]: each view's direction dotted with each candidate's vector."""
    return context.dot(context.once(directions, statistic), context[statistic]["vectors"])
