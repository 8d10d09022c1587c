"""Movie statistics."""

from collections.abc import Iterable

import numpy as np

from features.sets import Context, FeatureSet
from features.statistics.popularity import POPULARITY, TRAIT_NAMES, candidate_traits


def compute(context: Context) -> Iterable[np.ndarray]:
    return context.shared(candidate_traits)


SET = FeatureSet(
    name="movie_stats",
    side="deep",
    label="Movie statistics",
    description="How many people rated and liked the movie, its mean rating and its year.",
    reason="Its age and reputation suit you",
    columns=TRAIT_NAMES,
    compute=compute,
    needs=(POPULARITY,),
)
