"""A few cheap signals for every movie at once. They choose what is worth a closer look, never a rank."""

import numpy as np

from features.histories import DISLIKES, LIKES, RECENT
from features.profiles import devotion, profiles, shelf_rows, year_profiles
from features.sets import Context
from features.statistics.passages import AFTER_LATEST, AFTER_RECENT, AROUND_LIKES, FLOOR
from features.statistics.popularity import LOG_COUNT, LOG_LIKES, MEAN, POPULARITY
from features.statistics.taste import RATED_TOGETHER, directions
from features.statistics.timeline import TIMELINE, ages, periods_before

PASSAGES = (AFTER_LATEST, AFTER_RECENT, AROUND_LIKES)
NEEDS = (POPULARITY, RATED_TOGETHER, TIMELINE, *(passages.statistic for passages in PASSAGES))
SAMPLING_NEEDS = (POPULARITY, AFTER_RECENT.statistic, AROUND_LIKES.statistic)
POPULARITY_POWER = 0.9


def plausibility(context: Context) -> np.ndarray:
    """[Q, movies], positive: a rough chance that each movie is rated next, for drawing hard negatives."""
    popular = (context[POPULARITY]["counts"] + 0.3) ** POPULARITY_POWER
    chances = AFTER_RECENT.votes(context) + AROUND_LIKES.votes(context) / 4
    chances += popular * (24 / popular.sum())  # about as much as the votes add up to
    return chances


def sketch(context: Context) -> np.ndarray:
    """[signals, movies] for one history."""
    catalogue, genre = context.catalogue, context.catalogue.facets["genre"]
    now, then = context[TIMELINE]["before"][periods_before(context, np.array([730]))[:, 0]]
    tastes, genres = context.once(directions, RATED_TOGETHER)[0], context.once(profiles, "genre")[0]
    age = ages(context, catalogue.years)[0]
    signals = np.empty((15, len(catalogue)), np.float32)
    for row, passages in zip(signals, PASSAGES, strict=False):
        np.multiply(passages.votes(context)[0], 1 / FLOOR, out=row)
    signals[3], signals[4] = now - then, now
    np.maximum(age, 0, out=signals[5])
    signals[6] = context.once(shelf_rows)[0].take(catalogue.shelf)
    signals[:7] += 1
    np.log(signals[:7], out=signals[:7])
    np.matmul(context[RATED_TOGETHER]["vectors"], tastes[RECENT] + tastes[LIKES], out=signals[7])
    signals[8] = (genre.matrix @ (genres[RECENT] + genres[LIKES] + 4 * context.once(devotion)[0])).take(
        genre.codes
    )
    signals[9] = (genre.matrix @ genres[DISLIKES]).take(genre.codes)
    signals[10] = context.once(year_profiles)[0].sum(axis=1).take(catalogue.year_codes)
    np.minimum(np.maximum(age, -1), 0.5, out=signals[11])
    for row, trait in zip(signals[12:], (LOG_COUNT, MEAN, LOG_LIKES), strict=True):
        row[:] = context[POPULARITY]["traits"][:, trait]
    return signals
