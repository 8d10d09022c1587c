"""Movie statistics."""

from features.sets import Columns, Context, FeatureSet
from features.statistics.popularity import POPULARITY, TRAIT_NAMES, candidate_traits


def compute(context: Context) -> Columns:
    return zip(TRAIT_NAMES, context.shared(candidate_traits), strict=True)


SET = FeatureSet(
    name="movie_stats",
    side="deep",
    label="Movie statistics",
    description="How many people rated and liked the movie, its mean rating and its year.",
    reason="Its audience, reception and age count in its favour",
    compute=compute,
    needs=(POPULARITY,),
)
