"""The movie's own bias."""

from features.profiles import constant_bag
from features.sets import Columns, Context, Cross, FeatureSet
from features.statistics.popularity import LOG_COUNT, MEAN, POPULARITY, candidate_traits


def compute(context: Context) -> Columns:
    traits = context.shared(candidate_traits)
    yield "log count", traits[LOG_COUNT]
    yield "mean", traits[MEAN]


SET = FeatureSet(
    name="movie_bias",
    side="wide",
    label="The movie's own bias",
    description="A head start for movies that are widely seen or well rated, the same for everyone.",
    reason="It does well with most people",
    compute=compute,
    crosses=(Cross("movie_bias", "always", "movie", constant_bag),),
    needs=(POPULARITY,),
)
