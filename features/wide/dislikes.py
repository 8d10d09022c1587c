"""Disliked history x candidate.

People rate what lies near what they rated, liked or not, so training alone would answer one star for a
horror film with more horror. These columns' weights are capped below zero: they can only lower a score.
"""

import numpy as np

from features.histories import DISLIKES
from features.profiles import genre_affinities
from features.sets import Columns, Context, FeatureSet
from features.statistics.taste import RATED_TOGETHER, affinities


def compute(context: Context) -> Columns:
    weight = context.histories.totals[:, DISLIKES, None]
    likeness = context.shared(affinities, RATED_TOGETHER)[DISLIKES]
    cosine = likeness / context.of_candidates(context[RATED_TOGETHER]["norms"])
    yield "audience", weight * np.maximum(cosine, 0) ** 2
    yield "genres", context.shared(genre_affinities)[DISLIKES]


SET = FeatureSet(
    name="dislikes",
    side="wide",
    label="Disliked movies × candidate",
    description="Lowers movies that share an audience or genres with those you rated under 2.5 stars.",
    compute=compute,
    bounds={"audience": (-np.inf, -14.0), "genres": (-np.inf, -2.0)},
    needs=(RATED_TOGETHER,),
)
