"""What a model's training rows held, so that it is never asked about anything else.

A number past the training range counts as the end of that range. A cell that training says too little about
is filled with each of several training values in turn, and the row gets the mean of those probabilities.
Both happen before any feature set sees the row, so they hold for every set.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from features.clicks.sets import Rows, Tensor, Training
from features.clicks.slots import Slots
from features.sets import Arrays

STAND_INS = 32
# The slot of rare values speaks for unseen ones once it has trained on so many rows, or such a share of them.
ENOUGH_ROWS, ENOUGH_SHARE = 100, 0.1


@dataclass(frozen=True)
class Support:
    slots: Slots
    rows: np.ndarray  # [slots] training rows that had each
    low: np.ndarray  # [numeric columns] the smallest training number; NaN if there was none
    high: np.ndarray

    @classmethod
    def fit(cls, training: Training, earlier: "Support | None") -> "Support":
        slots = training.slots
        counts = np.zeros(len(slots), np.int64)
        low = high = np.full(len(slots.numeric), np.nan, np.float32)
        if earlier:
            counts[: len(earlier.rows)], low, high = earlier.rows, earlier.low, earlier.high
        for rows in training.blocks():
            counts += np.bincount(rows.slots.ravel(), minlength=len(slots))
            low, high = (
                np.fmin(low, np.fmin.reduce(rows.numbers)),
                np.fmax(high, np.fmax.reduce(rows.numbers)),
            )
        return cls(slots, counts, low, high)

    @classmethod
    def recovered(cls, slots: Slots, counted: np.ndarray | None) -> "Support":
        """For a run that did not store it, from the rows that a set `counted`. Numbers go unchecked."""
        if counted is None:
            known = np.bincount(slots.column, slots.count)[len(slots.numeric) :]
            counted = slots.count.copy()
            counted[slots.shared] = known.max(initial=1) - known
        rows = np.where(slots.column < len(slots.numeric), np.maximum(counted, 1), counted)
        unbounded = np.full(len(slots.numeric), np.inf, np.float32)
        return cls(slots, rows, -unbounded, unbounded)

    def as_arrays(self) -> Arrays:
        return {"rows": self.rows, "low": self.low, "high": self.high}

    def bounded(self, xp: Any, rows: Rows) -> Rows:
        """The rows with every number inside the training range."""
        numbers = xp.where(rows.numbers < self.low, self.low, rows.numbers)
        return Rows(rows.slots, xp.where(numbers > self.high, self.high, numbers))

    def lacks(self, xp: Any, rows: Rows) -> Tensor:
        """[rows] whether each has a cell that needs stand-ins."""
        return xp.any(xp.take(self._untrained, rows.slots, axis=0), axis=1)

    def filled(self, xp: Any, rows: Rows) -> Rows:
        """STAND_INS copies of each row, in which training values stand in for the untrained cells."""
        untrained = xp.take(self._untrained, rows.slots, axis=0)
        slots = xp.where(untrained[:, None], self._stand_ins[None], rows.slots[:, None])
        slots, numeric = xp.reshape(slots, (-1, len(self.slots.names))), len(self.low)
        if not numeric:
            return Rows(slots, slots[:, :0])
        lowest = np.maximum(self.slots.start, self.low[self.slots.column[: len(self.slots.start)]])
        numbers = xp.take(lowest, self._stand_ins[:, :numeric], axis=0)
        numbers = xp.where(untrained[:, None, :numeric], numbers[None], rows.numbers[:, None])
        return Rows(slots, xp.reshape(numbers, (-1, numeric)))

    def unseen_shares(self, min_count: int) -> np.ndarray:
        """[categorical columns] the share of unseen values to expect in more rows like the training rows.

        A training row counts if its value would have had no slot without it.
        """
        rare = np.bincount(self.slots.column, self.rows * (self.slots.count <= min_count))
        return (rare / self._totals)[len(self.low) :]

    @cached_property
    def _totals(self) -> np.ndarray:
        return np.bincount(self.slots.column, self.rows)

    @cached_property
    def _untrained(self) -> np.ndarray:
        enough = np.ones(len(self.rows))
        enough[self.slots.shared] = np.minimum(ENOUGH_ROWS, ENOUGH_SHARE * self._totals[len(self.low) :])
        return self.rows < enough

    @cached_property
    def _stand_ins(self) -> np.ndarray:
        """[STAND_INS, columns] slots in their training proportions, each column in an order of its own."""
        order = np.argsort(self.slots.column, kind="stable").astype(np.int32)
        weights = np.where(self._untrained, 0, self.rows)
        totals = np.bincount(self.slots.column, weights)
        steps = np.tile((np.arange(STAND_INS) + 0.5) / STAND_INS, (len(totals), 1))
        shares = np.random.default_rng(0).permuted(steps, axis=1).T
        return order[np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals * shares)]
