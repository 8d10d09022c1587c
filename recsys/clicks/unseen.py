"""Noticing that new rows hold far more unseen values than the training rows would lead one to expect."""

import numpy as np

from features.clicks.sets import Rows
from features.clicks.support import Support

FAR_SHARE = 0.2  # of the cells that should have been known
FAR_ERRORS = 4.0  # standard errors
FEWEST = 5  # unseen cells; fewer say nothing about a column


class UnseenValues:
    """Counts each categorical column's unseen values over the pieces of a table."""

    def __init__(self, support: Support, min_count: int) -> None:
        self.support, self.min_count = support, min_count
        self.rows, self.unseen = 0, np.zeros(len(support.slots.categorical), np.int64)

    def add(self, rows: Rows) -> None:
        self.rows += len(rows.slots)
        self.unseen += (rows.categories == self.support.slots.shared).sum(axis=0)

    def notices(self) -> list[str]:
        if self.unseen.max(initial=0) < FEWEST:
            return []
        shares, usual = self.unseen / self.rows, self.support.unseen_shares(self.min_count)
        margins = np.maximum(FAR_SHARE * (1 - usual), FAR_ERRORS * np.sqrt(usual * (1 - usual) / self.rows))
        return [
            f"Column {self.support.slots.categorical[place]}: {shares[place]:.0%} of the values are new to "
            f"this run, against {usual[place]:.0%} in training, so they tell it little. "
            "Check that they are written as in the training table, or train on newer rows."
            for place in np.flatnonzero((self.unseen >= FEWEST) & (shares > usual + margins))
        ]
