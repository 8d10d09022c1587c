"""The whole history x the candidate, counted by EASE."""

import numpy as np

from features.sets import Columns, Context, FeatureSet
from features.statistics.ease import EASE, WEIGHTING_NAMES, candidate_z_scores


def compute(context: Context) -> Columns:
    for weighting, values in zip(WEIGHTING_NAMES, context.shared(candidate_z_scores), strict=True):
        yield weighting, values
        yield f"log {weighting}", np.arcsinh(values)


SET = FeatureSet(
    name="ease",
    side="wide",
    label="Whole history × candidate",
    description="Weighs every rating you have given, likes for and dislikes against, "
    "by what it says of this movie among other people (EASE).",
    reason="People whose taste resembles yours liked it",
    compute=compute,
    needs=(EASE,),
)
