"""A history summed up by genre, year and title, as the sets compare or cross it with the candidate."""

from collections.abc import Callable

import numpy as np

from features.catalogue import YEAR_KERNEL
from features.histories import ALL, LIKES, RECENT
from features.log import LIKED, NEUTRAL
from features.sets import Bag, Context

MOVIES_IN_A_BAG = 8
SHORTEST_VIEW = 1e-9  # added to a view's length, as it may be empty
FAINTEST_IN_A_BAG = 1e-6  # products of smaller weights can be denormal, which processors are slow at
SMALLEST_SHARE = 0.01  # added to a share before its log is taken
PRIOR_LIKES = 1.5  # a genre's share of the likes is taken as if this many other movies had been liked too
PRIOR_RATINGS = 2  # a person's mean is taken as if this many neutral ratings had been given too
FAINT_WEIGHT = 0.001  # a rating that weighs less than this starts no series
SHELF = np.arange(-6, 7)  # places along the alphabet of titles, where the films of a series stand together
SHELF_KERNEL = (1000 / (1 + np.abs(SHELF) / 2) ** 2).astype(np.float32)


def profiles(context: Context, field: str) -> np.ndarray:
    """[Q, 6, tokens]: the weighted mean of the tokens in each view of a history."""
    return context.histories.pooled(context.catalogue.fields[field].vectors)


def genre_affinities(context: Context) -> np.ndarray:
    """[6, Q, C]: the candidate's genres dotted with each view's, from 0 to 1."""
    return context.dot_tokens(context.once(profiles, "genre"), context.catalogue.fields["genre"])


def devotion(context: Context) -> np.ndarray:
    """[Q, genres]: near 0 for a mixed taste, and towards 1 for a genre that many likes all share."""
    histories, genre = context.histories, context.catalogue.fields["genre"]
    likes = ((histories.stars >= LIKED) & histories.present).astype(np.float32)[:, None]
    shares = (likes @ genre.holds.take(histories.movies, axis=0))[:, 0] / (likes.sum(axis=2) + PRIOR_LIKES)
    return (np.maximum(shares - genre.shares, 0) / (1.01 - genre.shares)) ** 3


def year_profiles(context: Context) -> np.ndarray:
    """[3, Q, years]: the log of how much of the latest, recent and all ratings lies around each year."""
    histories, count = context.histories, len(YEAR_KERNEL)
    weights = histories.weights[:, : ALL + 1]
    cells = (
        np.arange(weights.shape[0] * 3).reshape(-1, 3, 1) * count
        + context.catalogue.year_codes[histories.movies][:, None]
    )
    shares = np.bincount(cells.ravel(), weights.ravel(), weights.shape[0] * 3 * count).astype(np.float32)
    return (
        np.log(SMALLEST_SHARE + shares.reshape(-1, count) @ YEAR_KERNEL)
        .reshape(-1, 3, count)
        .transpose(1, 0, 2)
    )


def shelf_rows(context: Context) -> np.ndarray:
    """[Q, places]: how much of the recent ratings lies around each place in the alphabet of titles."""
    histories, size = context.histories, len(context.catalogue)
    rows = np.zeros((len(histories.movies), size + SHELF[-1]), np.float32)  # spare places take both ends
    query, place = np.nonzero(histories.weights[:, RECENT] > FAINT_WEIGHT)
    around = context.catalogue.shelf[histories.movies[query, place], None] + SHELF
    weights = histories.weights[query, RECENT, place, None] * SHELF_KERNEL
    np.add.at(rows.reshape(-1), (around + query[:, None] * rows.shape[1]).ravel(), weights.ravel())
    return rows


def usual_stars(context: Context) -> np.ndarray:
    """[Q, 1]: a history's mean rating without its dislikes, as a difference from neutral."""
    histories = context.histories
    total = ((histories.stars - NEUTRAL) * histories.kept).sum(axis=1, keepdims=True)
    return total / (histories.kept.sum(axis=1, keepdims=True) + PRIOR_RATINGS)


def era_genre_tables(context: Context, weights: np.ndarray) -> np.ndarray:
    """[Q, eras, genres]: the sum of `weights` [Q, L] over the history's movies of each era and genre."""
    fields, movies = context.catalogue.fields, context.histories.movies
    eras = fields["era"].vectors.take(movies, axis=0) * weights[..., None]
    return eras.transpose(0, 2, 1) @ fields["genre"].vectors.take(movies, axis=0)


def at_era_and_genres(context: Context, tables: np.ndarray) -> np.ndarray:
    """[Q, C]: tables [Q, eras, genres] read at each candidate's era and over its genres."""
    era, genre = (context.catalogue.fields[name] for name in ("era", "genre"))
    if not context.span:
        return np.einsum("qcg,qcg->qc", context.pick(tables, era.token), context.of_candidates(genre.vectors))
    by_code = (tables @ genre.matrix.T).reshape(len(tables), -1)
    return context.pick(by_code, era.token * len(genre.matrix) + genre.codes)


def profile_bag(field: str, view: int) -> Callable[[Context], Bag]:
    """Every token of a small field, weighted by its share of one view."""

    def bag(context: Context) -> Bag:
        return Bag(context.once(profiles, field)[:, view])

    return bag


def heaviest_movies(context: Context, field: str, views: np.ndarray, size: int) -> Bag:
    """So many movies of each history as weigh most in the last of its `views` [Q, V, L], and have a token.

    Among those that weigh the same the most-rated come first. The bag is [Q, V, size], of unit length.
    """
    tokens = context.catalogue.fields[field].token[context.histories.movies]
    views = views * (tokens >= 0)[:, None]
    if tokens.shape[1] > size:
        order = np.lexsort((tokens, -views[:, -1]), axis=1)[:, :size]
        tokens, views = np.take_along_axis(tokens, order, 1), np.take_along_axis(views, order[:, None], 2)
    ids, weights = np.zeros((len(tokens), size), np.int32), np.zeros((*views.shape[:2], size), np.float32)
    ids[:, : tokens.shape[1]] = tokens * (views[:, -1] > 0)
    weights[..., : tokens.shape[1]] = views / (np.linalg.norm(views, axis=2, keepdims=True) + SHORTEST_VIEW)
    weights[weights < FAINTEST_IN_A_BAG] = 0
    return Bag(weights, ids)


def liked_movie_bag(context: Context) -> Bag:
    """The latest liked movies that are rated often enough to have a token, all weighing the same."""
    bag = heaviest_movies(context, "movie", context.histories.weights[:, LIKES, None], MOVIES_IN_A_BAG)
    used = np.sign(bag.weights[:, 0])
    return Bag(used / np.sqrt(np.maximum(used.sum(axis=1, keepdims=True), 1)), bag.ids)


def constant_bag(context: Context) -> Bag:
    """The one token that every history holds, which makes a cross a plain bias."""
    return Bag(np.ones((len(context.histories.movies), 1), np.float32))
