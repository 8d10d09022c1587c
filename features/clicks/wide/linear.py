"""A weight for each scaled numeric column."""

from features.clicks.scaling import fit_scaling, scaled
from features.clicks.sets import ClickSet

SET = ClickSet(
    name="linear",
    side="wide",
    label="Linear numbers",
    description="One weight for each scaled numeric column, as in a plain logistic regression.",
    needs="numeric",
    fit=fit_scaling,
    compute=scaled,
    default=False,
)
