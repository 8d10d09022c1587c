"""The stars that a small regression on the history expects, term by term."""

from features.histories import LATEST, RECENT, VIEW_NAMES
from features.sets import Columns, Context, FeatureSet
from features.statistics.stars import EXPECTED_STARS, residuals, terms

PRIOR_WEIGHT = 0.5  # shrinks the mean surprise of a few ratings


def compute(context: Context) -> Columns:
    expected = terms(context)
    yield from expected._asdict().items()
    yield "total", sum(expected, start=0 * expected.taste)
    for view in (LATEST, RECENT):
        weights = context.histories.decays[:, view]
        surprise = (weights * context.once(residuals)).sum(axis=1) / (weights.sum(axis=1) + PRIOR_WEIGHT)
        yield f"{VIEW_NAMES[view]} surprise", surprise[:, None]


SET = FeatureSet(
    name="expected_stars",
    side="wide",
    label="Expected stars",
    description="How others rate the movie, how generous you are, "
    "and how you rate movies of its genres, age and audience.",
    reason="You tend to rate films like it highly",
    compute=compute,
    needs=(EXPECTED_STARS,),
    needs_stars=True,
)
