"""A few cheap signals for every movie at once. They choose what is worth a closer look, never a rank."""

import numpy as np

from features.histories import DISLIKES, LIKES, RECENT
from features.profiles import profiles, year_profiles
from features.sets import Context
from features.statistics.passages import AFTER_LATEST, AFTER_RECENT, AROUND_LIKES, FLOOR
from features.statistics.popularity import POPULARITY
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
    catalogue, traits = context.catalogue, context[POPULARITY]["traits"]
    genre, years = catalogue.facets["genre"], context.once(year_profiles)[0]
    now, then = context[TIMELINE]["before"][periods_before(context, np.array([730]))[:, 0]]
    tastes = context.once(directions, RATED_TOGETHER)[0]
    genres = context.once(profiles, "genre")[0]
    signals = np.empty((12, len(catalogue)), np.float32)
    for row, passages in zip(signals, PASSAGES, strict=False):
        np.add(passages.votes(context)[0], FLOOR, out=row)
    np.add(now - then, np.float32(1), out=signals[3])
    np.log(signals[:4], out=signals[:4])
    signals[4] = context[RATED_TOGETHER]["vectors"] @ (tastes[RECENT] + tastes[LIKES])
    signals[5] = (genre.matrix @ (genres[RECENT] + genres[LIKES])).take(genre.codes)
    signals[6] = (genre.matrix @ genres[DISLIKES]).take(genre.codes)
    signals[7] = years.sum(axis=1).take(catalogue.year_codes)
    signals[8] = np.clip(ages(context, catalogue.years)[0], -1, 0.5)
    signals[9:] = traits.T[[0, 1, 3]]
    return signals
