"""A weight for each categorical value: one-hot encoding, as a lookup."""

from typing import Any

import numpy as np

from features.clicks.sets import ClickSet, Rows, Tensor, Training, counted_categories
from features.sets import Arrays


def fit(training: Training, earlier: Arrays) -> Arrays:
    first = len(training.vocabulary.start)
    return {"first": np.array(first, np.int32), "size": np.array(len(training.vocabulary) - first)}


def compute(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    return rows.categories - arrays["first"]


SET = ClickSet(
    name="values",
    side="wide",
    label="Single values",
    description="A weight for each value of each categorical column. Rare and unseen values share one.",
    needs="categorical",
    fit=fit,
    compute=compute,
    table=True,
    counted=counted_categories,
)
