"""A learned vector for each frequent value. A column's other values share its first row."""

from typing import Any

import numpy as np

from features.clicks.sets import ClickSet, Rows, Tensor, Training, counted_categories
from features.sets import Arrays


def fit(training: Training, earlier: Arrays) -> Arrays:
    vocabulary, columns = training.vocabulary, len(training.vocabulary.categorical)
    row = vocabulary.column - len(vocabulary.numeric)
    row[: len(earlier.get("row", ()))] = earlier.get("row", ())
    size = int(earlier.get("size", columns))
    new = np.flatnonzero((vocabulary.count >= training.embedding_count) & (row < columns))
    row[new] = size + np.arange(len(new))
    return {"row": row, "size": np.array(size + len(new))}


def compute(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    return xp.take(arrays["row"], rows.categories, axis=0)


SET = ClickSet(
    name="embeddings",
    side="deep",
    label="Embeddings",
    description="A learned vector for each frequent value of each categorical column.",
    needs="categorical",
    fit=fit,
    compute=compute,
    table=True,
    counted=counted_categories,
)
