"""User statistics, including the user's mean rating by genre and era."""

import numpy as np

from features.histories import RECENT
from features.log import NEUTRAL
from features.profiles import at_era_and_genres, era_genre_tables, profiles, usual_stars
from features.sets import Columns, Context, FeatureSet
from features.statistics.popularity import LOG_LIKES, POPULARITY, TRAIT_NAMES, history_traits

PRIOR_RATINGS = 2  # a mean is taken as if this many usual ratings had been given too


def compute(context: Context) -> Columns:
    histories, usual = context.histories, context.once(usual_stars)
    yield "log length", np.log1p(histories.length)[:, None]
    yield "dated", histories.dated[:, None]
    yield "genre focus", (context.once(profiles, "genre")[:, RECENT] ** 2).sum(axis=1, keepdims=True)
    for moment, values in zip(("mean", "spread"), context.once(history_traits), strict=True):
        for place, trait in enumerate(TRAIT_NAMES[:LOG_LIKES]):
            yield f"{moment} of {trait}", values[:, RECENT, place, None]
    counts = era_genre_tables(context, histories.kept)
    sums = era_genre_tables(context, (histories.stars - NEUTRAL - usual) * histories.kept)
    yield "stars for genre and era", at_era_and_genres(context, sums / (counts + PRIOR_RATINGS))
    by_genre = sums.sum(axis=1, keepdims=True) / (counts.sum(axis=1, keepdims=True) + PRIOR_RATINGS)
    yield "stars for genre", context.dot_tokens(by_genre, context.catalogue.fields["genre"])[0]


SET = FeatureSet(
    name="user_stats",
    side="deep",
    label="User statistics",
    description="Your mean rating for this genre in this era, "
    "and how long, mainstream and varied your history is.",
    reason="It suits your viewing habits",
    compute=compute,
    needs=(POPULARITY,),
)
