"""The ways of scaling numeric columns, which both sides use."""

from typing import Any

import numpy as np

from features.clicks.sets import Rows, Tensor, Training
from features.sets import Arrays

MAX_DEVIATIONS = 6.0
# Below this share of its size, a column's standard deviation is mostly float32 rounding.
MIN_STD = 1e-3


def fit_scaling(training: Training, earlier: Arrays) -> Arrays:
    """A warm start keeps the scale that its weights were learned on."""
    if earlier:
        return earlier
    logs = np.ma.masked_invalid(_signed_log(np, training.sample.numbers.astype(np.float64)))
    mean = logs.mean(axis=0).filled(0)
    std = np.maximum(logs.std(axis=0).filled(0), MIN_STD * np.abs(mean))
    return {
        "scaling": np.array(training.scaling),
        "mean": mean.astype(np.float32),
        "spread": np.where(std > 0, std, 1).astype(np.float32),
        "quantile": np.nan_to_num(training.vocabulary.quantile, nan=0.5),
    }


def scaled(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    """[rows, numeric columns].

    standard  sign(x) log(1 + |x|), standardised; missing is 0
    log       missing is 0, then log(1 + x), and -1 where x <= -1
    quantile  the share of training numbers below x; missing is 0.5
    """
    if arrays["scaling"] == "quantile":
        return quantiles(xp, arrays, rows)
    missing = xp.isnan(rows.numbers)
    if arrays["scaling"] == "log":
        low = rows.numbers <= -1
        return xp.where(low, -1.0, xp.log1p(xp.where(missing | low, 0.0, rows.numbers)))
    deviations = (_signed_log(xp, rows.numbers) - arrays["mean"]) / arrays["spread"]
    return xp.clip(xp.where(missing, 0.0, deviations), -MAX_DEVIATIONS, MAX_DEVIATIONS)


def quantiles(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    return xp.take(arrays["quantile"], rows.ranges, axis=0)


def _signed_log(xp: Any, numbers: Tensor) -> Tensor:
    return xp.sign(numbers) * xp.log1p(xp.abs(numbers))
