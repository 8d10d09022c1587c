"""Liked genre x candidate genre."""

from features.histories import DISLIKES, LIKES, VIEW_NAMES
from features.profiles import devotion, genre_affinities, profile_bag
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
    compute=compute,
    crosses=(Cross("liked_genre_x_genre", "genre", "genre", profile_bag("genre", LIKES)),),
)
