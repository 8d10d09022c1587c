"""The support of the training data: clipping and imputation for rows that lie outside it.

A number past the training range is clipped to that range. A cell whose id was seen too seldom in training is
imputed with each of several training values in turn, and the row gets the mean of those probabilities.
Both happen before any feature set sees the row, so they hold for every set.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from features.clicks.scaling import ceilings
from features.clicks.sets import Rows, Tensor, Training
from features.clicks.vocabulary import Vocabulary
from features.sets import Arrays

IMPUTATIONS = 32
# The out-of-vocabulary id needs no imputation once it has trained on so many rows, or such a share of them.
ENOUGH_ROWS, ENOUGH_SHARE = 100, 0.1


@dataclass(frozen=True)
class Support:
    """How often each vocabulary id occurred in training, and the range of each numeric column."""

    vocabulary: Vocabulary
    rows: np.ndarray  # [ids] training rows that had each
    low: np.ndarray  # [numeric columns] the smallest training number; NaN if there was none
    high: np.ndarray

    @classmethod
    def fit(cls, training: Training, earlier: "Support | None") -> "Support":
        vocabulary = training.vocabulary
        counts = np.zeros(len(vocabulary), np.int64)
        low = high = np.full(len(vocabulary.numeric), np.nan, np.float32)
        if earlier:
            counts[: len(earlier.rows)], low, high = earlier.rows, earlier.low, earlier.high
        for rows in training.blocks():
            counts += np.bincount(rows.ids[rows.counted()], minlength=len(vocabulary))
            low, high = (
                np.fmin(low, np.fmin.reduce(rows.numbers)),
                np.fmax(high, np.fmax.reduce(rows.numbers)),
            )
        return cls(vocabulary, counts, low, high)

    @classmethod
    def recovered(
        cls, vocabulary: Vocabulary, counted: np.ndarray | None, scaling: Arrays | None
    ) -> "Support":
        """Rebuild the support of a run that did not store it. `counted` is [ids], if a set counted rows.

        The ranges of its numbers are unknown. Every scaling has a floor, so only a ceiling is estimated.
        """
        if counted is None:
            known = np.bincount(vocabulary.column, vocabulary.count)[len(vocabulary.numeric) :]
            counted = vocabulary.count.copy()
            counted[vocabulary.shared] = known.max(initial=1) - known
        rows = np.where(vocabulary.column < len(vocabulary.numeric), np.maximum(counted, 1), counted)
        unbounded = np.full(len(vocabulary.numeric), np.inf, np.float32)
        return cls(vocabulary, rows, -unbounded, ceilings(vocabulary, scaling) if scaling else unbounded)

    def as_arrays(self) -> Arrays:
        return {"rows": self.rows, "low": self.low, "high": self.high}

    def bounded(self, xp: Any, rows: Rows) -> Rows:
        """The rows with every number inside the training range."""
        numbers = xp.where(rows.numbers < self.low, self.low, rows.numbers)
        return Rows(rows.ids, xp.where(numbers > self.high, self.high, numbers))

    def lacks(self, xp: Any, rows: Rows) -> Tensor:
        """[rows] whether each has a cell that needs imputation."""
        return xp.any(xp.take(self._untrained, rows.ids, axis=0), axis=1)

    def filled(self, xp: Any, rows: Rows) -> Rows:
        """IMPUTATIONS copies of each row, with the untrained cells imputed from training values."""
        untrained = xp.take(self._untrained, rows.ids, axis=0)
        ids = xp.where(
            untrained[:, None], self._imputed_ids[None, :, self.vocabulary.fields], rows.ids[:, None]
        )
        ids, numeric = xp.reshape(ids, (-1, len(self.vocabulary.fields))), len(self.low)
        if not numeric:
            return Rows(ids, ids[:, :0])
        lowest = np.maximum(
            self.vocabulary.start, self.low[self.vocabulary.column[: len(self.vocabulary.start)]]
        )
        numbers = xp.take(lowest, self._imputed_ids[:, :numeric], axis=0)
        numbers = xp.where(untrained[:, None, :numeric], numbers[None], rows.numbers[:, None])
        return Rows(ids, xp.reshape(numbers, (-1, numeric)))

    def unseen_shares(self, min_count: int) -> np.ndarray:
        """[categorical columns] the share of unseen values to expect in more rows like the training rows.

        This is the leave-one-out estimate: the share of training rows whose value would have been
        out of vocabulary without that row.
        """
        rare = np.bincount(self.vocabulary.column, self.rows * (self.vocabulary.count <= min_count))
        return (rare / self._totals)[len(self.low) :]

    @cached_property
    def _totals(self) -> np.ndarray:
        return np.bincount(self.vocabulary.column, self.rows)

    @cached_property
    def _untrained(self) -> np.ndarray:
        enough = np.ones(len(self.rows))
        enough[self.vocabulary.shared] = np.minimum(ENOUGH_ROWS, ENOUGH_SHARE * self._totals[len(self.low) :])
        return self.rows < enough

    @cached_property
    def _imputed_ids(self) -> np.ndarray:
        """[IMPUTATIONS, columns] ids in their training proportions, each column in an order of its own."""
        order = np.argsort(self.vocabulary.column, kind="stable").astype(np.int32)
        weights = np.where(self._untrained, 0, self.rows)
        totals = np.bincount(self.vocabulary.column, weights)
        steps = np.tile((np.arange(IMPUTATIONS) + 0.5) / IMPUTATIONS, (len(totals), 1))
        shares = np.random.default_rng(0).permuted(steps, axis=1).T
        return order[np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals * shares)]
