"""The ways of scaling numeric columns, which both sides use."""

from typing import Any

import numpy as np

from features.clicks.sets import Rows, Tensor, Training
from features.clicks.vocabulary import Vocabulary
from features.sets import Arrays

MAX_DEVIATIONS = 6.0
# Below this share of its size, a column's standard deviation is mostly float32 rounding.
MIN_STD = 1e-3
TAIL = 0.95  # the quantile at which a column's upper tail starts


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


def ceilings(vocabulary: Vocabulary, arrays: Arrays) -> np.ndarray:
    """[numeric columns] a number that training is unlikely to have passed, for a run that kept no maximum.

    It is where the standard scaling stops or, if that is further, MAX_DEVIATIONS times the length of the
    column's upper tail past its last bin edge.
    """
    logs = arrays["mean"] + MAX_DEVIATIONS * arrays["spread"].astype(np.float64)
    for column, (missing, starts) in enumerate(vocabulary.edges):
        if len(edges := _signed_log(np, starts[1:])):
            body = edges[vocabulary.quantile[missing + 2 :][: len(edges)] <= TAIL]
            tail = edges[-1] - (body[-1] if len(body) else arrays["mean"][column])
            logs[column] = max(logs[column], edges[-1] + MAX_DEVIATIONS * max(tail, 0))
    with np.errstate(over="ignore"):
        return (np.sign(logs) * np.expm1(np.abs(logs))).astype(np.float32)


def _signed_log(xp: Any, numbers: Tensor) -> Tensor:
    return xp.sign(numbers) * xp.log1p(xp.abs(numbers))
