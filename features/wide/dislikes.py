"""Disliked history x candidate: how much the candidate shares with the movies that someone disliked."""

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
    description="Learns what it means to share an audience or genres with movies you rated under 2.5 stars.",
    compute=compute,
    needs=(RATED_TOGETHER,),
    needs_stars=True,
    default=False,
)
