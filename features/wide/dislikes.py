"""Disliked history x candidate.

People rate what lies near what they rated, liked or not, so training alone would answer one star for a
horror film with more horror. These columns' weights are capped below zero: they can only lower a score.
"""

from collections.abc import Iterable

import numpy as np

from features.histories import DISLIKES
from features.profiles import genre_affinities
from features.sets import Context, FeatureSet
from features.statistics.taste import RATED_TOGETHER, affinities


def compute(context: Context) -> Iterable[np.ndarray]:
    weight = context.histories.totals[:, DISLIKES, None]
    likeness = context.shared(affinities, RATED_TOGETHER)[DISLIKES]
    cosine = likeness / context.of_candidates(context[RATED_TOGETHER]["norms"])
    yield weight * np.maximum(cosine, 0) ** 2
    yield context.shared(genre_affinities)[DISLIKES]


SET = FeatureSet(
    name="dislikes",
    side="wide",
    label="Disliked movies × candidate",
    description="Lowers movies that share an audience or genres with those you rated under 2.5 stars.",
    columns=("audience", "genres"),
    compute=compute,
    bounds={"audience": (-np.inf, -14.0), "genres": (-np.inf, -2.0)},
    needs=(RATED_TOGETHER,),
)
