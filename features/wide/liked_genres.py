"""Liked genre x candidate genre."""

from collections.abc import Iterable

import numpy as np

from features.bags import profile_bag
from features.histories import DISLIKES, LIKES, VIEW_NAMES
from features.profiles import genre_affinities
from features.sets import Context, Cross, FeatureSet


def compute(context: Context) -> Iterable[np.ndarray]:
    return context.shared(genre_affinities)[:DISLIKES]


SET = FeatureSet(
    name="liked_genres",
    side="wide",
    label="Liked genre × genre",
    description="Matches the movie's genres with those you like, and learns which genres lead to which.",
    reason="Its genres go with the ones you like",
    columns=VIEW_NAMES[:DISLIKES],
    compute=compute,
    crosses=(Cross("liked_genre_x_genre", "genre", "genre", profile_bag("genre", LIKES)),),
)
