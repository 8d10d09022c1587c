"""Recently rated movies x candidate."""

from features.sets import Columns, Context, FeatureSet
from features.statistics.session_knn import AFTER_LATEST, AFTER_RECENT


def compute(context: Context) -> Columns:
    yield from AFTER_LATEST.columns(context)
    yield from AFTER_RECENT.columns(context)


SET = FeatureSet(
    name="recent_movies",
    side="wide",
    label="Recent movies × candidate",
    description="Counts what other people went on to rate after the movies that you rated last.",
    compute=compute,
    reason="People often watch it soon after your latest films",
    needs=(AFTER_LATEST.statistic, AFTER_RECENT.statistic),
)
