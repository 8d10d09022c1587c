"""Numeric columns as scaled inputs of the deep side."""

from typing import Any

import numpy as np

from features.clicks.scaling import fit_scaling, quantiles, scaled
from features.clicks.sets import ClickSet, Rows, Tensor
from features.sets import Arrays

UNIFORM_STD = 12**-0.5  # the standard deviation of a quantile, which is uniform on [0, 1]


def compute(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    """The standard scaling adds each number's standardised quantile, and whether it is missing."""
    if arrays["scaling"] != "standard":
        return scaled(xp, arrays, rows)
    missing = xp.where(xp.isnan(rows.numbers), np.float32(1), np.float32(0))
    ranks = (quantiles(xp, arrays, rows) - 0.5) / UNIFORM_STD
    return xp.concatenate([scaled(xp, arrays, rows), ranks, missing], axis=1)


SET = ClickSet(
    name="numerics",
    side="deep",
    label="Scaled numbers",
    description="Each numeric column on a log scale and as a quantile, and whether it is missing.",
    needs="numeric",
    fit=fit_scaling,
    compute=compute,
)
