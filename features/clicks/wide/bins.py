"""A weight for each quantile bin of each numeric column."""

from typing import Any

import numpy as np

from features.clicks.sets import ClickSet, Rows, Tensor, Training
from features.sets import Arrays


def fit(training: Training, earlier: Arrays) -> Arrays:
    vocabulary = training.vocabulary
    bins, row = np.unique(vocabulary.bins(training.bins)[: len(vocabulary.start)], return_inverse=True)
    return earlier or {"row": row.astype(np.int32), "size": np.array(len(bins))}


def compute(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    return xp.take(arrays["row"], rows.ranges, axis=0)


SET = ClickSet(
    name="bins",
    side="wide",
    label="Binned numbers",
    description="A weight for each quantile bin of each numeric column, and one for a missing number.",
    needs="numeric",
    fit=fit,
    compute=compute,
    table=True,
)
