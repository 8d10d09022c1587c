"""The difference between two models that were measured on the same users or rows, with its 95% interval.

Pairing removes what the two have in common (some users are easy for any model), so the interval is far
narrower than the two models' own intervals suggest.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from recsys.clicks.evaluation import METRICS as CLICK_METRICS
from recsys.clicks.evaluation import Z_95, Scored

Verdict = Literal["better", "worse", "not distinguishable", "not comparable"]

MIN_USERS = 10  # most users score 0 under both models, so the spread of a handful means nothing


@dataclass(frozen=True)
class Difference:
    """Model b's figure less model a's. `low` and `high` are NaN where there is no interval."""

    a: float
    b: float
    low: float = np.nan
    high: float = np.nan

    @property
    def value(self) -> float:
        return self.b - self.a

    @property
    def verdict(self) -> Verdict:
        """On b, for a figure where more is better."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "not distinguishable"

    def as_row(self) -> dict[str, float]:
        return {"a": self.a, "b": self.b, "difference": self.value, "low": self.low, "high": self.high}


def over_users(a: pd.Series, b: pd.Series) -> Difference:
    """From each user's figure under both models, indexed alike. Student's t on the differences."""
    from scipy.special import stdtrit

    gaps = b - a
    margin = stdtrit(len(gaps) - 1, 0.975) * gaps.sem() if len(gaps) >= MIN_USERS else np.nan
    return Difference(*map(float, (a.mean(), b.mean(), gaps.mean() - margin, gaps.mean() + margin)))


def over_rows(labels: np.ndarray, a: np.ndarray, b: np.ndarray) -> dict[str, Difference]:
    """Each click metric, from both models' probabilities for the same rows, by one bootstrap for both."""
    first, second = Scored(labels, a), Scored(labels, b)
    margins = Z_95 * (second.resampled() - first.resampled()).std(axis=0, ddof=1)
    return {
        name: Difference(*map(float, (one, other, other - one - margin, other - one + margin)))
        for name, one, other, margin in zip(
            CLICK_METRICS, first.measure(), second.measure(), margins, strict=True
        )
    }
