"""What a run has to beat: popularity, plain EASE on likes, and EASE on a recency-weighted history."""

from collections.abc import Callable

import numpy as np

from features.log import LIKED, RatingLog, spans
from features.statistics import ease
from recsys.movies.options import best_first
from recsys.movies.task import POPULARITY

MAX_SIDE = 4000  # of the one square matrix that EASE inverts
CHUNK_CELLS = 4_000_000
PLAIN_RIDGE, RECENCY_RIDGE = 400.0, 600.0
MEMORY = 5.0  # places back at which a rating's weight falls to 1/e

# From a log and some histories in it, as users and the rows where they end, to scores [histories, movies].
Scorer = Callable[[RatingLog, np.ndarray, np.ndarray], np.ndarray]


def popularity(training: RatingLog, movie_count: int) -> Scorer:
    counts = np.bincount(training.movies, minlength=movie_count).astype(np.float32)
    return lambda log, users, ends: np.tile(counts, (len(users), 1))


def ease_scorer(
    training: RatingLog, movie_count: int, ridge: float, likes_only: bool, memory: float = np.inf
) -> Scorer:
    """EASE on who rated what, or on who liked what. A history's ratings fade with `memory`."""
    counted = training.where(training.stars >= LIKED) if likes_only else training
    ratings = ease.table(np.ones(len(counted.movies)), counted.movies, counted.starts, movie_count)
    solved = ease.solve(ratings, ridge, MAX_SIDE, MAX_SIDE)

    def scores(log: RatingLog, users: np.ndarray, ends: np.ndarray) -> np.ndarray:
        history, rows = spans(log.starts[users], ends)
        weights = np.exp(-np.minimum((ends[history] - 1 - rows) * log.dated / memory, 30))
        weights *= log.stars[rows] >= LIKED if likes_only else 1
        starts = np.r_[0, np.cumsum(ends - log.starts[users])]
        values, codes = ease.scores(solved, ease.table(weights, log.movies[rows], starts, movie_count))
        return values.take(codes, axis=1)

    return scores


def fit_baselines(training: RatingLog, movie_count: int) -> dict[str, Scorer]:
    return {
        POPULARITY: popularity(training, movie_count),
        "EASE": ease_scorer(training, movie_count, PLAIN_RIDGE, likes_only=True),
        "EASE with recency": ease_scorer(
            training, movie_count, RECENCY_RIDGE, likes_only=False, memory=MEMORY
        ),
    }


def top_lists(
    scorer: Scorer, log: RatingLog, users: np.ndarray, ends: np.ndarray, movie_count: int, n: int
) -> np.ndarray:
    """[histories, n]: each history's best unrated movies, and -1 where the catalogue runs out."""
    lists, step = np.full((len(users), n), -1, np.int32), max(1, CHUNK_CELLS // movie_count)
    for first in range(0, len(users), step):
        chunk = slice(first, first + step)
        for row, scores in enumerate(np.ascontiguousarray(scorer(log, users[chunk], ends[chunk])), first):
            scores[log.movies[log.starts[users[row]] : ends[row]]] = -np.inf
            best = best_first(scores, n)
            best = best[scores[best] > -np.inf]
            lists[row, : len(best)] = best
    return lists
