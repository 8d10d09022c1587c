"""Liked genre x candidate genre."""

from collections.abc import Iterable

import numpy as np

from features.bags import profile_bag
from features.histories import DISLIKES, LIKES, VIEW_NAMES
from features.profiles import devotion, genre_affinities
from features.sets import Context, Cross, FeatureSet


def compute(context: Context) -> Iterable[np.ndarray]:
    yield from context.shared(genre_affinities)[:DISLIKES]
    yield context.dot(context.once(devotion)[:, None], context.catalogue.fields["genre"].holds)[0]


SET = FeatureSet(
    name="liked_genres",
    side="wide",
    label="Liked genre × genre",
    description="Matches the movie's genres with those you like, and learns which genres lead to which.",
    reason="Its genres go with the ones you like",
    columns=(*VIEW_NAMES[:DISLIKES], "devotion"),
    # Few people in a ratings log like just one genre, so training alone underrates what it says of them.
    bounds={"devotion": (3.0, np.inf)},
    compute=compute,
    crosses=(Cross("liked_genre_x_genre", "genre", "genre", profile_bag("genre", LIKES)),),
)
