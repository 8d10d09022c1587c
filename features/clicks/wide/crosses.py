"""Cross-product features. Each pair of values that occurs often enough has a row; the others share row 0."""

from typing import Any

import numpy as np
import pyarrow as pa

from features.clicks.sets import ClickSet, Rows, Tensor, Training
from features.clicks.slots import Slots
from features.clicks.tally import Tally
from features.sets import Arrays

BINS = 8  # of a numeric column in a cross
MIN_COUNT = 3
MAX_PAIRS = 500_000  # shared evenly among the crosses
RADIX = 2**31  # a pair's key is one slot times this, plus the other
END = np.iinfo(np.int64).max  # the last key, so that every search lands on one


def fit(training: Training, earlier: Arrays) -> Arrays:
    arrays = {"columns": np.array(training.crosses, np.int32), "bin": training.slots.bins(BINS)}
    tallies = [Tally(MAX_PAIRS // len(training.crosses), pa.int64()) for _ in training.crosses]
    for rows in training.blocks():
        for tally, keys in zip(tallies, _keys(np, arrays, rows).T, strict=True):
            tally.add(*np.unique(keys, return_counts=True))
    old_keys, old_rows = earlier.get("keys", np.array([END])), earlier.get("row", np.zeros(1, np.int32))
    new = np.setdiff1d(np.concatenate([tally.frequent(MIN_COUNT)[0] for tally in tallies]), old_keys)
    keys = np.concatenate([old_keys, new])
    row = np.concatenate([old_rows, np.arange(len(old_keys), len(keys), dtype=np.int32)])
    order = np.argsort(keys)
    return arrays | {"keys": keys[order], "row": row[order], "size": np.array(len(keys))}


def compute(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    keys = _keys(xp, arrays, rows)
    places = xp.reshape(xp.searchsorted(arrays["keys"], xp.reshape(keys, (-1,))), (-1, keys.shape[1]))
    return xp.where(
        xp.take(arrays["keys"], places, axis=0) == keys, xp.take(arrays["row"], places, axis=0), 0
    )


def strongest(slots: Slots, arrays: Arrays, weights: np.ndarray, n: int) -> list[tuple[str, str, float]]:
    """The `n` pairs that raise a score most and the `n` that lower it most: each half, and the weight."""
    own = weights[arrays["row"][:-1], 0]
    falling = np.argsort(-own, kind="stable")
    order = np.concatenate([falling[own[falling] > 0][:n], falling[own[falling] < 0][::-1][:n][::-1]])

    def describe(slot: int) -> str:
        return slots.describe(slot, int(np.searchsorted(arrays["bin"], slot, "right")) - 1)

    halves = [divmod(int(key), RADIX) for key in arrays["keys"][order]]
    return [(describe(a), describe(b), float(w)) for (a, b), w in zip(halves, own[order], strict=True)]


def _keys(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    first, second = (xp.take(rows.slots, columns, axis=1) for columns in arrays["columns"].T)
    return xp.take(arrays["bin"], first, axis=0) * RADIX + xp.take(arrays["bin"], second, axis=0)


SET = ClickSet(
    name="crosses",
    side="wide",
    label="Crosses",
    description="A weight for each pair of values in two columns that you name or that validation rows pick.",
    needs="crosses",
    fit=fit,
    compute=compute,
    table=True,
)
