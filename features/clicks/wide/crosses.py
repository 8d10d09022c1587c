"""Cross-product features. Each pair of values that occurs often enough has a row; the others share row 0."""

from itertools import combinations, product
from typing import Any

import numpy as np
import pyarrow as pa

from features.clicks.sets import ClickSet, Crosses, Rows, Tensor, Training
from features.clicks.vocabulary import Tally, Vocabulary
from features.sets import Arrays

BINS = 8  # of a numeric column in a cross
MIN_COUNT = 3
MAX_PAIRS = 500_000  # shared evenly among the crosses
RADIX = 2**31  # a pair's key is one id times this, plus the other
END = np.iinfo(np.int64).max  # the last key, so that every search lands on one

MAX_COLUMNS = 48  # of a wider table, those with the fewest values are tried
MAX_LEVELS = 256  # a column's less frequent values are tried as one
MAX_CROSSES = 32
NEWTON_SWEEPS = 4  # passes of coordinate descent that fit the model without crosses
MAX_STEP = 1.0  # in log-odds
TINY_VARIANCE = 1e-12
L2 = 10.0  # on the weights that are fitted to pick crosses
MIN_EVIDENCE = 3.0  # standard errors; chance seldom gets that far, even among hundreds of pairs


def fit(training: Training, earlier: Arrays) -> Arrays:
    """A many-valued column crosses each of its items, so "columns" holds pairs of fields."""
    fields = training.vocabulary.fields
    pairs = [list(product(*(np.flatnonzero(fields == own) for own in cross))) for cross in training.crosses]
    arrays = {"columns": np.concatenate(pairs, dtype=np.int32), "bin": training.vocabulary.bins(BINS)}
    ends = np.cumsum([len(each) for each in pairs])
    tallies = [Tally(MAX_PAIRS // len(training.crosses), pa.int64()) for _ in training.crosses]
    for rows in training.blocks():
        by_cross = (np.split(each(np, arrays, rows).T, ends[:-1]) for each in (_keys, counted))
        for tally, keys, kept in zip(tallies, *by_cross, strict=True):
            tally.add(*np.unique(keys[kept], return_counts=True))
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


def counted(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    fields = rows.counted(xp)
    return xp.logical_and(*(xp.take(fields, columns, axis=1) for columns in arrays["columns"].T))


def strongest(
    vocabulary: Vocabulary, arrays: Arrays, weights: np.ndarray, n: int
) -> list[tuple[str, str, float]]:
    """The `n` pairs that raise a score most and the `n` that lower it most: each half, and the weight."""
    own = weights[arrays["row"][:-1], 0]
    falling = np.argsort(-own, kind="stable")
    order = np.concatenate([falling[own[falling] > 0][:n], falling[own[falling] < 0][::-1][:n][::-1]])

    def describe(first: int) -> str:
        return vocabulary.describe(first, int(np.searchsorted(arrays["bin"], first, "right")) - 1)

    halves = [divmod(int(key), RADIX) for key in arrays["keys"][order]]
    return [(describe(a), describe(b), float(w)) for (a, b), w in zip(halves, own[order], strict=True)]


def _keys(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    first, second = (xp.take(rows.ids, columns, axis=1) for columns in arrays["columns"].T)
    return xp.take(arrays["bin"], first, axis=0) * RADIX + xp.take(arrays["bin"], second, axis=0)


def pick_crosses(vocabulary: Vocabulary, training: Rows, validation: Rows, at_least: int) -> Crosses:
    """The pairs that clearly lower the validation loss, best first, filled up to `at_least` with the next.

    A logistic regression without crosses is fitted to the training rows, and each pair gets the weights of
    one Newton step from it. Pairs are ranked by Rao's score test of those weights on the validation rows:
    z = sum(w r) / sqrt(sum(w^2 p (1 - p))), with w a row's weight, p its probability and r its residual.
    A many-valued column is judged by the first item of each cell.
    """
    split, bins = len(training.labels), vocabulary.bins(BINS)
    ids, firsts = (
        np.concatenate([training.ids, validation.ids]),
        vocabulary.widths.cumsum() - vocabulary.widths,
    )
    levels = [_frequency_ranks(bins[ids[:, first]], split) for first in firsts]
    sizes = [int(level.max()) + 1 for level in levels]
    labels = np.concatenate([training.labels, validation.labels])
    rate = (labels[:split].sum() + 1) / (split + 2)
    logits = np.full(len(labels), np.log(rate / (1 - rate)))

    def derivatives() -> tuple[np.ndarray, np.ndarray]:
        probabilities = 1 / (1 + np.exp(-logits))
        return labels - probabilities, probabilities * (1 - probabilities)

    def sums(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(codes[:split], values[:split], size)

    weights = [np.zeros(size) for size in sizes]
    for _ in range(NEWTON_SWEEPS):
        for level, size, weight in zip(levels, sizes, weights, strict=True):
            residual, curvature = derivatives()
            step = (sums(level, residual, size) - L2 * weight) / (sums(level, curvature, size) + L2)
            weight += step.clip(-MAX_STEP, MAX_STEP)
            logits += step.clip(-MAX_STEP, MAX_STEP)[level]

    residual, curvature = derivatives()
    # Columns of one value come last, and count only when a table has little else.
    tried = sorted(range(len(sizes)), key=lambda column: (sizes[column] == 1, sizes[column]))[:MAX_COLUMNS]
    evidence = {}
    for a, b in combinations(sorted(tried), 2):
        codes, size = levels[a] * sizes[b] + levels[b], sizes[a] * sizes[b]
        shift = sums(codes, residual, size)[codes[split:]] / (
            sums(codes, curvature, size)[codes[split:]] + L2
        )
        agreement, variance = shift @ residual[split:], shift**2 @ curvature[split:]
        # The fall in loss at the best multiple of those weights is half of this score's square.
        evidence[a, b] = agreement / np.sqrt(variance + TINY_VARIANCE)
    clear = sum(score > MIN_EVIDENCE for score in evidence.values())
    ranked = sorted(evidence, key=evidence.__getitem__, reverse=True)
    return tuple(ranked[: min(max(clear, at_least), MAX_CROSSES)])


def _frequency_ranks(ids: np.ndarray, split: int) -> np.ndarray:
    """One column's ids, renumbered by how often the first `split` rows hold them."""
    _, codes = np.unique(ids, return_inverse=True)
    order = np.argsort(-np.bincount(codes[:split], minlength=codes.max() + 1), kind="stable")
    return np.minimum(np.argsort(order), MAX_LEVELS - 1)[codes]


SET = ClickSet(
    name="crosses",
    side="wide",
    label="Crosses",
    description="A weight for each pair of values in two columns that you name or that validation rows pick.",
    needs="crosses",
    fit=fit,
    compute=compute,
    table=True,
    counted=counted,
)
