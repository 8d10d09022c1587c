"""Target and count encoding of categorical values (Micci-Barreca, SIGKDD Explorations 2001).

They say something of a value long before an embedding could be learned for it. With p the overall click rate
and m = PRIOR / (p (1 - p)), each categorical column gives two inputs:

    log-odds lift  RATE_SCALE * (log(1 + clicks / (m p)) - log(1 + other rows / (m (1 - p))))
    frequency      log(1 + rows), standardised within the column

A training row gets the counts of the folds that it is not in, so its own label is never among its features.
A many-valued column gives the means over its items.
"""

from typing import Any

import numpy as np

from features.clicks.sets import FOLDS, TRAINING_ONLY, ClickSet, Rows, Tensor, Training, counted_categories
from features.clicks.support import ENOUGH_ROWS
from features.clicks.vocabulary import Vocabulary
from features.sets import Arrays

PRIOR = 1.5  # a value's own rate counts for half once it would be expected to have about this many clicks
RATE_SCALE = 1.5  # the weight of the lift beside the standardised inputs
MIN_STD = 0.5  # of log counts; in a column of equally frequent values, the differences are noise
LOWEST = -3.0  # standard deviations of frequency; further out, a few rows would swing a value's probability
BY_FOLD = f"{TRAINING_ONLY}table"


def fit(training: Training, earlier: Arrays) -> Arrays:
    vocabulary = training.vocabulary
    counts = np.zeros((FOLDS, len(vocabulary), 2), np.int32)  # rows without a click, and with one
    for rows in training.blocks():
        places = 2 * (rows.folds[:, None] * np.int64(len(vocabulary)) + rows.ids) + rows.labels[:, None]
        np.add.at(counts.reshape(-1), places[rows.counted()], np.int32(1))
    total = counts.sum(axis=0)
    if earlier:
        old = earlier["counts"]
        # Counts that hold some of these very rows would leak their labels, so new counts replace those.
        stale = total[: len(old)].any(axis=1, keepdims=True) & training.repeats
        total[: len(old)] += np.where(stale, 0, old)
    rate = (total[:, 1].sum() + 1) / (total.sum() + 2)

    frequency, weight = _frequency(vocabulary, total.sum(axis=1)), total.sum(axis=1)
    share = weight / np.bincount(vocabulary.column, weight)[vocabulary.column]
    mean = np.bincount(vocabulary.column, share * frequency)[vocabulary.column]
    std = np.sqrt(np.bincount(vocabulary.column, share * (frequency - mean) ** 2))[vocabulary.column]

    def features(known: np.ndarray) -> np.ndarray:
        prior = PRIOR / (rate * (1 - rate))
        lift = np.log1p(known[:, 1] / (prior * rate)) - np.log1p(known[:, 0] / (prior * (1 - rate)))
        seen = _frequency(vocabulary, known.sum(axis=1) * (total.sum() / max(known.sum(), 1)))
        # An id that no row has is given the average frequency, not one far below every real one.
        deviations = np.where(weight > 0, (seen - mean) / np.maximum(std, MIN_STD), 0)
        deviations = np.where(weight < ENOUGH_ROWS, np.maximum(deviations, LOWEST), deviations)
        return np.stack([RATE_SCALE * lift, deviations], 1, dtype=np.float32)

    by_fold = np.concatenate([features(total - own) for own in counts])
    arrays = {"counts": total, "table": features(total), BY_FOLD: by_fold}
    return arrays | ({"widths": vocabulary.widths[len(vocabulary.numeric) :]} if vocabulary.lists else {})


def compute(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    table, places = arrays["table"], rows.categories
    if rows.folds is not None:
        table, places = arrays[BY_FOLD], places + rows.folds[:, None] * np.int32(len(table))
    values = xp.take(table, places, axis=0)
    if "widths" in arrays:
        owners = np.repeat(np.eye(len(arrays["widths"]), dtype=np.float32), arrays["widths"], axis=1)
        counted = xp.where(counted_categories(xp, arrays, rows), np.float32(1), np.float32(0))[:, :, None]
        values = xp.matmul(owners, values * counted) / xp.matmul(owners, counted)
    return xp.reshape(values, (-1, 2 * values.shape[1]))


def _frequency(vocabulary: Vocabulary, seen: np.ndarray) -> np.ndarray:
    """The log of each value's count. A shared id is frequent, but each of its values is not."""
    frequency = np.log1p(seen)
    frequency[vocabulary.shared] = 0
    return frequency


SET = ClickSet(
    name="rates",
    side="deep",
    label="Click rates",
    description="How often each categorical value was seen and clicked in other training rows.",
    needs="categorical",
    fit=fit,
    compute=compute,
)
