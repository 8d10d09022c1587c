"""A few cheap signals for every movie at once. They choose what is worth a closer look, never a rank."""

import numpy as np

from features.catalogue import YEARS
from features.histories import DISLIKES, LIKES, RECENT
from features.profiles import devotion, profiles, shelf_rows, year_profiles
from features.sets import Context
from features.statistics.popularity import POPULARITY
from features.statistics.session_knn import AFTER_LATEST, AFTER_RECENT, AROUND_LIKES, FLOOR
from features.statistics.taste import RATED_TOGETHER, directions
from features.statistics.timeline import TIMELINE, ages, periods_before

PASSAGES = (AFTER_LATEST, AFTER_RECENT, AROUND_LIKES)
NEEDS = (POPULARITY, RATED_TOGETHER, TIMELINE, *(passages.statistic for passages in PASSAGES))
SAMPLING_NEEDS = (POPULARITY, AFTER_RECENT.statistic, AROUND_LIKES.statistic)
TREND_DAYS = np.array([730])
POPULARITY_POWER = 0.9


def plausibility(context: Context) -> np.ndarray:
    """[Q, movies], positive: a rough chance that each movie is rated next, for drawing hard negatives."""
    popular = (context[POPULARITY]["counts"] + 0.3) ** POPULARITY_POWER
    chances = AFTER_RECENT.votes(context) + AROUND_LIKES.votes(context) / 4
    chances += popular * (24 / popular.sum())  # about as much as the votes add up to
    return chances


def retrieval_features(context: Context) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """One history's signals in groups: [signals, codes], and each movie's code, or None if it has its own."""
    catalogue, genre = context.catalogue, context.catalogue.fields["genre"]
    now, then = (context[TIMELINE]["before"][row] for row in periods_before(context, TREND_DAYS)[:, 0])
    tastes, genres = context.once(directions, RATED_TOGETHER)[0], context.once(profiles, "genre")[0]
    own = np.empty((6, len(catalogue)), np.float32)
    for row, passages in zip(own, PASSAGES, strict=False):
        np.add(passages.votes(context)[0], FLOOR, out=row)
    own[3], own[4] = now - then, now
    own[3:5] += 1
    np.log(own[:5], out=own[:5])
    np.matmul(context[RATED_TOGETHER]["vectors"], tastes[RECENT] + tastes[LIKES], out=own[5])
    liked = genres[RECENT] + genres[LIKES] + 4 * context.once(devotion)[0]
    age, years = ages(context, YEARS.astype(np.float32))[0], context.once(year_profiles)[0].sum(axis=1)
    return [
        (own, None),
        (context[POPULARITY]["traits"].T, None),
        (np.log(1 + context.once(shelf_rows)), catalogue.shelf),
        (np.array([liked, genres[DISLIKES]]) @ genre.matrix.T, genre.codes),
        (
            np.array([years, np.log(1 + np.maximum(age, 0)), np.minimum(np.maximum(age, -1), 0.5)]),
            catalogue.year_codes,
        ),
    ]
