"""Liked movie x candidate: the cross of the Wide&Deep paper, both counted and learned."""

from features.profiles import liked_movie_bag
from features.sets import Cross, FeatureSet
from features.statistics.session_knn import AROUND_LIKES

SET = FeatureSet(
    name="liked_movies",
    side="wide",
    label="Liked movie × candidate",
    description="Remembers which movies go with the ones you liked, "
    "by counting and by a weight for each pair.",
    compute=AROUND_LIKES.columns,
    reason="People who share your likes often watch it",
    crosses=(Cross("liked_movie_x_movie", "movie", "movie", liked_movie_bag, sparse=True),),
    needs=(AROUND_LIKES.statistic,),
)
