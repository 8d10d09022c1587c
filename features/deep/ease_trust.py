"""EASE's scores as inputs of the network, which can then learn for whom and for which movies they hold."""

from features.sets import FeatureSet
from features.wide import ease

SET = FeatureSet(
    name="ease_trust",
    side="deep",
    label="Whole history, in context",
    description="Lets the network decide how far your whole history counts, "
    "given its length and the movie's age and audience.",
    reason=ease.SET.reason,
    compute=ease.compute,
    needs=ease.SET.needs,
)
