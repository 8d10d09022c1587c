"""What a run has to beat: popularity, and EASE (Steck, 2019) on a recency-weighted history."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array

from features.log import RatingLog

EASE_RIDGE = 600.0
EASE_MEMORY = 5.0  # places back at which a rating's weight falls to 1/e
MAX_SIDE = 4000  # of the one square matrix that EASE inverts
CHUNK_CELLS = 4_000_000

Scores = Callable[[csr_array], np.ndarray]  # histories [Q, movies] to scores [Q, movies]


def table(log: RatingLog, movie_count: int, memory: float | None = None) -> csr_array:
    """[users, movies]: 1 for each rating, or with a `memory` a weight that decays with places back."""
    back = np.repeat(log.starts[1:], log.lengths) - 1 - np.arange(len(log.movies))
    values = np.exp(-np.minimum(back / memory, 30)) if memory and log.dated else np.ones(len(back))
    return csr_array(
        (values.astype(np.float32), log.movies, log.starts), (log.user_count, movie_count), copy=True
    )


def popularity(training: RatingLog, movie_count: int) -> Scores:
    counts = np.bincount(training.movies, minlength=movie_count).astype(np.float32)
    return lambda histories: np.tile(counts, (histories.shape[0], 1))


def ease(training: RatingLog, movie_count: int, ridge: float = EASE_RIDGE) -> Scores:
    """With P = inv(X'X + ridge I), the scores of unrated movies are -H P / diag(P).

    With few users P comes exactly from a users x users inverse. With many, only the most-rated movies score.
    """
    ratings = table(training, movie_count)
    if training.user_count <= min(MAX_SIDE, movie_count):
        kernel = inv(
            (ratings @ ratings.T).toarray() + np.float32(ridge) * np.eye(training.user_count, dtype="f4")
        )
        solved = np.ascontiguousarray((ratings.T @ kernel).T)
        diagonal = 1 - (ratings * solved).sum(axis=0)
        return lambda histories: (histories @ ratings.T).toarray() @ solved / diagonal
    head = np.argsort(-ratings.sum(axis=0), kind="stable")[:MAX_SIDE]
    ratings, gram = ratings[:, head], np.float32(ridge) * np.eye(len(head), dtype=np.float32)
    for first in range(0, training.user_count, MAX_SIDE):
        block = ratings[first : first + MAX_SIDE].toarray()
        gram += block.T @ block
    precision = inv(gram, overwrite_a=True, assume_a="pos")
    weights = np.ascontiguousarray(-precision / np.diag(precision))

    def scores(histories: csr_array) -> np.ndarray:
        result = np.full(histories.shape, -1e9, np.float32)
        result[:, head] = histories[:, head] @ weights
        return result

    return scores


def top_lists(scores: Scores, histories: csr_array, n: int) -> np.ndarray:
    """[Q, n]: each history's best unrated movies, and -1 where the catalogue runs out."""
    users, movies = histories.shape
    lists, keep, step = np.full((users, n), -1), min(n, movies), max(1, CHUNK_CELLS // movies)
    for first in range(0, users, step):
        chunk = histories[first : first + step]
        losses = -scores(chunk)
        losses[chunk.nonzero()] = np.inf
        for row, loss in enumerate(losses, first):
            best = np.flatnonzero((loss <= np.partition(loss, keep - 1)[keep - 1]) & (loss < np.inf))
            best = best[np.argsort(loss[best], kind="stable")][:keep]
            lists[row, : len(best)] = best
    return lists


def baseline_lists(
    training: RatingLog, known: RatingLog, users: np.ndarray, movie_count: int, n: int
) -> dict[str, np.ndarray]:
    """Each baseline's lists for some users, [users, n] movie indices."""
    histories = table(known, movie_count, EASE_MEMORY)[users]
    fits = {"popularity": popularity, "EASE with recency": ease}
    return {name: top_lists(fit(training, movie_count), histories, n) for name, fit in fits.items()}
