"""Time and trend. Every count stops strictly before the history's "now"."""

import numpy as np

from features.sets import Columns, Context, FeatureSet
from features.statistics.timeline import TIMELINE, ages, periods_before

WINDOWS = {"60 days": 60, "a year": 365, "four years": 1500, "all time": 100_000}  # days
PRIOR_RATINGS, PRIOR_TOTAL = 0.3, 100  # smooth a movie's share of all ratings
AROUND_RELEASE = (-1, 1.5)  # years from the start of a movie's year, over which it comes out


def compute(context: Context) -> Columns:
    timeline = context[TIMELINE]
    periods = periods_before(context, np.array(list(WINDOWS.values())))
    before = context.of_rows(timeline["before"], periods).astype(np.float32)
    all_before = timeline["everyone"][periods, None].astype(np.float32)
    ratings, everyone = (
        dict(zip(WINDOWS, (counts[0] - counts[1:]) * timeline["scale"], strict=True))
        for counts in (before, all_before)
    )
    for window in WINDOWS:
        yield f"ratings in {window}", np.log(1 + ratings[window])
    for window in ("a year", "all time"):
        yield f"everyone's in {window}", np.log(1 + everyone[window])
    usual_share = (ratings["all time"] + PRIOR_RATINGS) / (everyone["all time"] + PRIOR_TOTAL)
    for window in ("60 days", "a year", "four years"):
        yield f"rise in {window}", np.log((1 + ratings[window]) / (1 + everyone[window] * usual_share))
    age = ages(context, context.of_candidates(context.catalogue.years))
    yield "log age", np.log(1 + np.maximum(age, 0))
    yield "out yet", np.clip(age, *AROUND_RELEASE)


SET = FeatureSet(
    name="trend",
    side="deep",
    label="Time and trend",
    description="How much the movie was being rated at the time, whether that was rising, "
    "and how new it was.",
    reason="People were watching it at the time",
    compute=compute,
    needs=(TIMELINE,),
    needs_dates=True,
)
