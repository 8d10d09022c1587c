"""The cross of decade and genre, both counted from the history and learned."""

import numpy as np

from features.histories import ALL, LIKES
from features.profiles import SMALLEST_SHARE, at_era_and_genres, era_genre_tables, profile_bag
from features.sets import Columns, Context, Cross, FeatureSet


def compute(context: Context) -> Columns:
    shares = era_genre_tables(context, context.histories.weights[:, ALL])
    yield "share", np.log(SMALLEST_SHARE + at_era_and_genres(context, shares))


SET = FeatureSet(
    name="era_genre",
    side="wide",
    label="Era × genre",
    description="Counts how much you watch of this genre from this decade, "
    "and learns which eras go with which genres.",
    reason="You watch this kind of film from its decade",
    compute=compute,
    crosses=(Cross("liked_era_x_genre", "era", "genre", profile_bag("era", LIKES)),),
    default=False,
)
