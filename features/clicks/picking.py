"""Choosing the pairs of columns to cross, by what each adds on validation rows to a model without crosses."""

from itertools import combinations

import numpy as np

from features.clicks.sets import Rows
from features.clicks.slots import Slots
from features.clicks.wide.crosses import BINS

MAX_COLUMNS = 48  # of a wider table, those with the fewest values are tried
MAX_LEVELS = 256  # a column's less frequent values are tried as one
MAX_CROSSES = 32
SWEEPS = 4
L2 = 10.0
MIN_EVIDENCE = 3.0  # standard errors; chance seldom gets that far, even among hundreds of pairs


def pick_crosses(
    slots: Slots, training: Rows, validation: Rows, at_least: int
) -> tuple[tuple[int, int], ...]:
    """The pairs that clearly lower the validation loss, best first, filled up to `at_least` with the next.

    Each pair gets the weights of one Newton step from the additive model, on the training rows.
    """
    split, bins = len(training.labels), slots.bins(BINS)
    levels = [_levels(bins[column], split) for column in np.concatenate([training.slots, validation.slots]).T]
    sizes = [int(level.max()) + 1 for level in levels]
    labels = np.concatenate([training.labels, validation.labels])
    rate = (labels[:split].sum() + 1) / (split + 2)
    logits = np.full(len(labels), np.log(rate / (1 - rate)))

    def slopes() -> tuple[np.ndarray, np.ndarray]:
        probabilities = 1 / (1 + np.exp(-logits))
        return labels - probabilities, probabilities * (1 - probabilities)

    def sums(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(codes[:split], values[:split], size)

    weights = [np.zeros(size) for size in sizes]
    for _ in range(SWEEPS):
        for level, size, weight in zip(levels, sizes, weights, strict=True):
            residual, curvature = slopes()
            step = (sums(level, residual, size) - L2 * weight) / (sums(level, curvature, size) + L2)
            weight += step.clip(-1, 1)
            logits += step.clip(-1, 1)[level]

    residual, curvature = slopes()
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
        evidence[a, b] = agreement / np.sqrt(variance + 1e-12)
    clear = sum(score > MIN_EVIDENCE for score in evidence.values())
    ranked = sorted(evidence, key=evidence.__getitem__, reverse=True)
    return tuple(ranked[: min(max(clear, at_least), MAX_CROSSES)])


def _levels(slots: np.ndarray, split: int) -> np.ndarray:
    """One column's slots, renumbered by how often the first `split` rows hold them."""
    _, codes = np.unique(slots, return_inverse=True)
    order = np.argsort(-np.bincount(codes[:split], minlength=codes.max() + 1), kind="stable")
    return np.minimum(np.argsort(order), MAX_LEVELS - 1)[codes]
