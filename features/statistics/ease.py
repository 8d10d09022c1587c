"""EASE (Steck, 2019): a linear model that predicts each movie's column of the ratings from all the others.

With X the users x movies table and P = inv(X'X + ridge I), a history h scores its unrated movies by

    -h P / diag(P)  =  h X' inv(X X' + ridge I) X / d,   where d = ridge diag(P)

The second form inverts a users x users matrix, so with few users it is exact for any catalogue. With many,
the first form is solved for the most-rated movies, and the others score 0.
"""

from typing import Any, NamedTuple

import numpy as np

from features.catalogue import Catalogue
from features.histories import LIKES
from features.log import NEUTRAL, RatingLog
from features.sets import Arrays, Context, Statistic, timeless

RIDGE = 300.0
MAX_USERS = 1500  # for the form that inverts a users x users matrix
BLOCK = 4000  # users that are added to X'X at a time
SPARSE_COST = 300  # dense multiplications that take as long as one in a sparse product
FEW = 6  # vectors
PRIOR_RATINGS = 2  # a person's mean is taken as if this many neutral ratings had been given too
USUAL_GRADE, GRADE_PER_STAR, GRADES = 0.5, 0.62, (-0.4, 1.5)
LIFETIME, LATELY = range(2)  # the two weightings of a history
WEIGHTING_NAMES = ("lifetime", "lately")

Table = Any  # a SciPy CSR array


def table(values: np.ndarray, movies: np.ndarray, starts: np.ndarray, movie_count: int) -> Table:
    """A sparse table whose row i holds the `values` and `movies` at `starts[i]:starts[i + 1]`."""
    from scipy.sparse import csr_array

    return csr_array(
        (np.asarray(values, np.float32), np.asarray(movies, np.int32), np.asarray(starts, np.int32)),
        (len(starts) - 1, movie_count),
    )


def solve(ratings: Table, ridge: float, max_users: int, max_movies: int) -> Arrays:
    """The arrays that `scores` reads, in whichever form suits a users x movies table."""
    users, movies = ratings.shape
    if users <= min(max_users, movies):
        by_movie = ratings.T.tocsr()
        kernel = np.linalg.inv((ratings @ by_movie).toarray() + np.float32(ridge) * np.eye(users, dtype="f4"))
        diagonal = 1 - (by_movie * (by_movie @ kernel)).sum(axis=1)
        stored = {"values": by_movie.data, "users": by_movie.indices, "starts": by_movie.indptr}
        return stored | {"kernel": kernel, "diagonal": diagonal.astype(np.float32)}
    from scipy.linalg import inv

    counts = np.bincount(ratings.indices, ratings.data != 0, movies)
    head = np.argsort(-counts, kind="stable")[: min(max_movies, max(np.count_nonzero(counts), 1))]
    gram = _gram(ratings[:, head]) + np.float32(ridge) * np.eye(len(head), dtype=np.float32)
    precision = inv(gram, overwrite_a=True, assume_a="pos")
    return {"head": head, "weights": np.ascontiguousarray(-precision / np.diag(precision))}


def _gram(ratings: Table) -> np.ndarray:
    """X'X, by whichever of the sparse and the dense product is less work."""
    users, movies = ratings.shape
    if SPARSE_COST * np.square(np.diff(ratings.indptr), dtype=float).sum() < users * movies**2:
        return (ratings.T @ ratings).toarray()
    gram = np.zeros((movies, movies), np.float32)
    for first in range(0, users, BLOCK):
        block = ratings[first : first + BLOCK].toarray()
        gram += block.T @ block
    return gram


class Scores(NamedTuple):
    """Scores for every movie. The movies that are not covered share one last code, which scores 0."""

    values: np.ndarray  # [..., codes]
    codes: np.ndarray  # [movies]


def scores(solved: Arrays, histories: Table, users: np.ndarray | None = None) -> Scores:
    """[Q, codes] for a table of Q histories. Only the scores of unrated movies mean anything.

    `users` names each history's own row of the solved table, or -1. Among few users that row would explain
    the history best and predict nothing, so it is taken out by a rank-one update.
    """
    count, size = histories.shape
    if (head := solved.get("head")) is not None:
        result, codes = np.zeros((count, len(head) + 1), np.float32), np.full(size, len(head))
        codes[head] = np.arange(len(head))
        result[:, :-1] = histories[:, head].tocsc() @ solved["weights"]  # By column, each row is read once.
        return Scores(result, codes)
    kernel = solved["kernel"]
    by_movie = table(solved["values"], solved["users"], solved["starts"], len(kernel))
    # A product of two sparse tables would take longer.
    neighbours = _times(by_movie.T, histories.toarray(order="F")) @ kernel
    if users is not None:
        known = np.flatnonzero(users >= 0)
        own = users[known]
        neighbours[known] -= (neighbours[known, own] / kernel[own, own])[:, None] * kernel[own]
    result = _times(by_movie, neighbours)
    result /= solved["diagonal"]
    return Scores(result, np.arange(size))


def _times(sparse: Table, vectors: np.ndarray) -> np.ndarray:
    """[Q, rows]: a sparse table times each of Q vectors. SciPy is quicker with few if they come singly."""
    return np.array([sparse @ each for each in vectors]) if len(vectors) <= FEW else (sparse @ vectors.T).T


def grades(stars: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """What each rating says for its movie: about 1 for a like, and below 0 for a dislike.

    Stars are measured from halfway between neutral and the mean of the rating's owner, one of `count` people.
    """
    lean = np.bincount(owners, stars - NEUTRAL, count) / (
        np.bincount(owners, minlength=count) + PRIOR_RATINGS
    )
    return np.clip(USUAL_GRADE + GRADE_PER_STAR * (stars - NEUTRAL - lean[owners] / 2), *GRADES)


def _fit(log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
    if not len(log.movies):
        return {}
    log = log.at_most(catalogue.budget.counted_ratings)
    values = grades(log.stars, log.users, log.user_count)
    ratings = table(values, log.movies, log.starts, len(catalogue))
    return solve(ratings, RIDGE / scale, MAX_USERS, catalogue.budget.ease_movies)


EASE = Statistic("ease", _fit)


@timeless
def z_scores(context: Context) -> Scores:
    """[2, Q, codes]: the scores from a whole history, and from it with older ratings fading.

    Each is divided by its root mean square over the catalogue, in which rated movies count as 0.
    """
    histories, size = context.histories, len(context.catalogue)
    count, (owners, movies, stars) = len(histories.length), histories.lifetimes
    if not context[EASE]:
        return Scores(np.zeros((len(WEIGHTING_NAMES), count, 1), np.float32), np.zeros(size, int))
    values, ends = grades(stars, owners, count), np.cumsum(histories.length)
    row, back = np.nonzero(histories.present)
    latest = ends[row] - 1 - back
    weighted = table(
        np.r_[values, values[latest] * histories.decays[row, LIKES, back]],
        np.r_[movies, movies[latest]],
        np.r_[0, ends, ends[-1] + np.cumsum(histories.present.sum(axis=1))],
        size,
    )
    result, codes = scores(context[EASE], weighted, np.tile(histories.users, 2))
    result = result.reshape(len(WEIGHTING_NAMES), count, -1)
    result[:, owners, codes[movies]] = 0
    result /= np.sqrt(np.einsum("wqm,wqm->wq", result, result) / size)[..., None] + np.float32(1e-6)
    return Scores(result, codes)


def candidate_z_scores(context: Context) -> np.ndarray:
    """[2, Q, C]: `z_scores` at the candidates."""
    return context.pick_each(*context.once(z_scores))
