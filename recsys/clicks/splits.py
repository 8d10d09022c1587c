"""Which rows of a click table train, validate and test.

Within each class, rows get places spread evenly over [0, 1). A part is a stretch of that line, so it has
the table's click rate. The places depend on no seed, so all runs on one table are tested on the same rows.
"""

import math
from dataclasses import dataclass

import numpy as np

TRAINING, VALIDATION, TEST = 0, 1, 2

CROSS_FOLDS = 5
MIN_PER_CLASS = CROSS_FOLDS
ENOUGH = 1_000  # rows of the rarer class; with fewer, a tenth of them is too noisy to measure on
MAX_CROSS_VALIDATED = 100_000
HELD_OUT_SHARE = 0.1
HELD_OUT_ROWS = 50_000  # of a large table, as long as they hold ENOUGH of the rarer class
SMALL_VALIDATION_SHARE = 0.15
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Split:
    """Test rows have places from `start` for a length of `test`, and validation rows follow them."""

    start: float
    test: float
    validation: float

    def parts(self, places: np.ndarray) -> np.ndarray:
        """Each row's part. A row whose place is NaN always trains."""
        ahead = (places - self.start) % 1
        return np.select(
            [ahead < self.test, ahead < self.test + self.validation], [TEST, VALIDATION], TRAINING
        )


EVERY_ROW = Split(0, 0, 0)


def plan_splits(classes: tuple[int, int]) -> list[Split]:
    """One split, or the folds of a cross-validation, for that many rows without and with a click."""
    rows, rarer = sum(classes), min(classes)
    if rarer < ENOUGH and rows <= MAX_CROSS_VALIDATED:
        validation = max(SMALL_VALIDATION_SHARE, 1 / rarer)
        return [Split(fold / CROSS_FOLDS, 1 / CROSS_FOLDS, validation) for fold in range(CROSS_FOLDS)]
    share = max(min(HELD_OUT_SHARE, max(HELD_OUT_ROWS / rows, ENOUGH / rarer)), 1 / rarer)
    return [Split(0, share, share)]


class Places:
    """Hands out the places of a stream's rows, given how many each class has in all."""

    def __init__(self, classes: tuple[int, int]) -> None:
        self.classes, self.given = classes, [0, 0]

    def next(self, labels: np.ndarray) -> np.ndarray:
        places = np.empty(len(labels))
        for label, total in enumerate(self.classes):
            # A stride near the golden section of the total visits every place, and keeps neighbours apart.
            stride = next(
                step for step in range(int(GOLDEN * total), total + 2) if math.gcd(step, total) == 1
            )
            own = np.flatnonzero(labels == label)
            places[own] = ((self.given[label] + np.arange(len(own))) * stride % total + 0.499) / total
            self.given[label] += len(own)
        return places
