"""Time and trend. Every count stops strictly before the history's "now"."""

from collections.abc import Iterable

import numpy as np

from features.sets import Context, FeatureSet
from features.statistics.timeline import TIMELINE, ages, periods_before

WINDOWS = np.array([60, 365, 1500, 100_000])  # days; the last is all time
WINDOW_NAMES = ("60 days", "a year", "four years", "all time")


def compute(context: Context) -> Iterable[np.ndarray]:
    timeline, periods = context[TIMELINE], periods_before(context, WINDOWS)[..., None]
    before = timeline["before"].take(periods * len(context.catalogue) + context.candidates).astype(np.float32)
    ratings = (before[0] - before[1:]) * timeline["scale"]
    everyone = timeline["everyone"][periods].astype(np.float32)
    everyone = (everyone[0] - everyone[1:]) * timeline["scale"]
    yield from np.log(1 + ratings)
    yield from np.log(1 + everyone[1::2])
    expected = everyone[:-1] * ((ratings[-1] + 0.3) / (everyone[-1] + 100))
    yield from np.log((1 + ratings[:-1]) / (1 + expected))
    age = ages(context, context.of_candidates(context.catalogue.years))
    yield np.log(1 + np.maximum(age, 0))
    yield np.clip(age, -1, 1.5)


SET = FeatureSet(
    name="trend",
    side="deep",
    label="Time and trend",
    description="How much the movie was being rated at the time, whether that was rising, "
    "and how new it was.",
    reason="People were watching it at the time",
    columns=(
        *(f"ratings in {window}" for window in WINDOW_NAMES),
        *(f"everyone's in {window}" for window in WINDOW_NAMES[1::2]),
        *(f"rise in {window}" for window in WINDOW_NAMES[:-1]),
        "log age",
        "out yet",
    ),
    compute=compute,
    needs=(TIMELINE,),
    needs_dates=True,
)
