"""Liked genre x candidate genre."""

import numpy as np

from features.bags import profile_bag
from features.histories import DISLIKES, LIKES, VIEW_NAMES
from features.profiles import devotion, genre_affinities
from features.sets import Columns, Context, Cross, FeatureSet


def compute(context: Context) -> Columns:
    yield from zip(VIEW_NAMES[:DISLIKES], context.shared(genre_affinities), strict=False)
    holds = context.catalogue.fields["genre"].holds
    yield "devotion", context.dot(context.once(devotion)[:, None], holds)[0]


SET = FeatureSet(
    name="liked_genres",
    side="wide",
    label="Liked genre × genre",
    description="Matches the movie's genres with those you like, and learns which genres lead to which.",
    reason="Its genres go with the ones you like",
    # Few people in a ratings log like just one genre, so training alone underrates what it says of them.
    bounds={"devotion": (3.0, np.inf)},
    compute=compute,
    crosses=(Cross("liked_genre_x_genre", "genre", "genre", profile_bag("genre", LIKES)),),
)
