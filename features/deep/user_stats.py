"""User statistics, including the user's mean rating by genre and era."""

from collections.abc import Iterable

import numpy as np

from features.histories import RECENT
from features.log import NEUTRAL
from features.profiles import at_era_and_genres, era_genre_tables, profiles, usual_stars
from features.sets import Context, FeatureSet
from features.statistics.popularity import POPULARITY, TRAIT_NAMES, history_traits

PRIOR_RATINGS = 2


def compute(context: Context) -> Iterable[np.ndarray]:
    histories, usual = context.histories, context.once(usual_stars)
    yield np.log1p(histories.length)[:, None]
    yield histories.dated[:, None]
    yield (context.once(profiles, "genre")[:, RECENT] ** 2).sum(axis=1, keepdims=True)
    for moment in context.once(history_traits):
        yield from moment[:, RECENT, :3].T[..., None]
    counts = era_genre_tables(context, histories.kept)
    sums = era_genre_tables(context, (histories.stars - NEUTRAL - usual) * histories.kept)
    yield at_era_and_genres(context, sums / (counts + PRIOR_RATINGS))
    by_genre = sums.sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + PRIOR_RATINGS)
    yield context.dot(by_genre, context.catalogue.fields["genre"].vectors)[0]


SET = FeatureSet(
    name="user_stats",
    side="deep",
    label="User statistics",
    description="Your mean rating for this genre in this era, "
    "and how long, mainstream and varied your history is.",
    reason="It suits the way you rate",
    columns=(
        "log length",
        "dated",
        "genre focus",
        *(f"{moment} of {trait}" for moment in ("mean", "spread") for trait in TRAIT_NAMES[:3]),
        "stars for genre and era",
        "stars for genre",
    ),
    compute=compute,
    needs=(POPULARITY,),
)
