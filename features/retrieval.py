"""Retrieval features: cheap signals for every movie at once, for candidate generation and hard negatives."""

from typing import NamedTuple

import numpy as np

from features.catalogue import YEARS
from features.histories import DISLIKES, LIKES, RECENT
from features.profiles import devotion, profiles, shelf_rows, year_profiles
from features.sets import Context
from features.statistics.ease import EASE, z_scores
from features.statistics.popularity import LOG_COUNT, POPULARITY
from features.statistics.session_knn import AFTER_LATEST, AFTER_RECENT, AROUND_LIKES, FLOOR
from features.statistics.taste import RATED_TOGETHER, directions
from features.statistics.timeline import TIMELINE, ages, periods_before

NEIGHBOURS = (AFTER_LATEST, AFTER_RECENT, AROUND_LIKES)
NEEDS = (POPULARITY, RATED_TOGETHER, TIMELINE, *(each.statistic for each in NEIGHBOURS))
SAMPLING_NEEDS = (POPULARITY, AFTER_RECENT.statistic, AROUND_LIKES.statistic)
TREND_DAYS = np.array([730])
POPULARITY_POWER, PRIOR_RATINGS = 0.9, 0.3
POPULARITY_MASS = 24  # about as much as the votes add up to
LIKED_VOTES_SHARE = 0.25  # the long windows cast about four times the votes of the others
DEVOTION_WEIGHT = 4
# A score may bend at each of these log counts, which are taken in so many steps to a unit.
COUNT_KNOTS, COUNT_STEPS = np.arange(2, 9, dtype=np.float32)[:, None], 20
AROUND_RELEASE = (-1, 0.5)  # years from the start of a movie's year, over which it comes out


class Signals(NamedTuple):
    """Some features of every movie, for Q histories."""

    values: np.ndarray  # [features, Q or 1, codes]
    codes: np.ndarray | None  # [movies]; None if each movie has values of its own


def plausibility(context: Context) -> np.ndarray:
    """[Q, movies], positive: a rough chance that each movie is rated next, for drawing hard negatives."""
    popular = (context[POPULARITY]["counts"] + PRIOR_RATINGS) ** POPULARITY_POWER
    chances = AFTER_RECENT.votes(context) + AROUND_LIKES.votes(context) * LIKED_VOTES_SHARE
    chances += popular * (POPULARITY_MASS / popular.sum())
    return chances


def retrieval_features(context: Context) -> list[Signals]:
    """Features for the whole catalogue. Those of a movie's genres, year or title are given by code."""
    catalogue, genre = context.catalogue, context.catalogue.fields["genre"]
    now, then = context[TIMELINE]["before"][periods_before(context, TREND_DAYS)]
    tastes, genres = context.once(directions, RATED_TOGETHER), context.once(profiles, "genre")
    own = np.empty((6, *now.shape), np.float32)
    for rows, neighbours in zip(own, NEIGHBOURS, strict=False):
        np.add(neighbours.votes(context), FLOOR, out=rows)
    own[3], own[4] = now - then, now
    own[3:5] += 1
    np.log(own[:5], out=own[:5])
    np.matmul(tastes[:, RECENT] + tastes[:, LIKES], context[RATED_TOGETHER]["vectors"].T, out=own[5])
    liked = genres[:, RECENT] + genres[:, LIKES] + DEVOTION_WEIGHT * context.once(devotion)
    age, years = ages(context, YEARS.astype(np.float32)), context.once(year_profiles).sum(axis=0)
    groups: list[tuple[np.ndarray, np.ndarray | None]] = [
        (own, None),
        (context[POPULARITY]["traits"].T[:, None], None),
        (np.log(1 + context.once(shelf_rows))[None], catalogue.shelf),
        (np.array([liked, genres[:, DISLIKES]]) @ genre.matrix.T, genre.codes),
        (
            np.array([years, np.log(1 + np.maximum(age, 0)), np.clip(age, *AROUND_RELEASE)]),
            catalogue.year_codes,
        ),
    ]
    if EASE.name in context.statistics:
        z, codes = context.once(z_scores)
        groups.append((np.arcsinh(z), codes))
    cosines = own[5] / context[RATED_TOGETHER]["norms"]
    groups.append((np.array([cosines, np.maximum(cosines, 0) ** 2]), None))
    steps = (context[POPULARITY]["traits"][:, LOG_COUNT] * COUNT_STEPS).astype(np.intp)
    log_counts = np.arange(steps.max() + 1, dtype=np.float32) / COUNT_STEPS
    groups.append((np.maximum(log_counts - COUNT_KNOTS, 0)[:, None].repeat(len(now), axis=1), steps))
    return [Signals(*each) for each in groups]
