"""Recently rated movies x candidate."""

from collections.abc import Iterable

import numpy as np

from features.sets import Context, FeatureSet
from features.statistics.session_knn import AFTER_LATEST, AFTER_RECENT, COLUMNS


def compute(context: Context) -> Iterable[np.ndarray]:
    return *AFTER_LATEST.columns(context), *AFTER_RECENT.columns(context)


def credit(context: Context, weights: np.ndarray) -> np.ndarray:
    latest, recent = np.split(weights, 2)
    return AFTER_LATEST.credit(context, latest) + AFTER_RECENT.credit(context, recent)


SET = FeatureSet(
    name="recent_movies",
    side="wide",
    label="Recent movies × candidate",
    description="Counts what other people went on to rate after the movies that you rated last.",
    columns=tuple(f"{view} {column}" for view in ("latest", "recent") for column in COLUMNS),
    compute=compute,
    credit=credit,
    needs=(AFTER_LATEST.statistic, AFTER_RECENT.statistic),
)
