"""How good click probabilities are: AUC, log loss and calibration, with intervals and curves."""

import numpy as np
import pandas as pd

METRICS = ("auc", "log_loss", "calibration", "calibration_error")
RESAMPLES = 100
Z_95 = 1.96
CALIBRATION_BINS = 10
ROC_POINTS = 200
SMALLEST = 1e-7  # no probability counts as more certain than this


class Scored:
    """Rows' labels and probabilities, ready to be measured under any weighting of the rows.

    auc                the chance that a click outscores a row without one; a tie counts half
    log_loss           the mean of -log(the probability given to what happened)
    calibration        predicted clicks over real clicks; 1 is right
    calibration_error  the gap between predicted and real click rates, averaged over tenths of the rows
    """

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        self.labels, self.probabilities = np.asarray(labels, float), np.asarray(probabilities, float)
        _, self.level, counts = np.unique(self.probabilities, return_inverse=True, return_counts=True)
        self.bin = ((np.cumsum(counts) - counts / 2) * CALIBRATION_BINS / counts.sum()).astype(int)[
            self.level
        ]
        happened = np.where(self.labels == 1, self.probabilities, 1 - self.probabilities)
        self.losses = -np.log(happened.clip(SMALLEST))

    def measure(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The METRICS, in that order."""
        weights = np.ones(len(self.labels)) if weights is None else weights
        clicks, others = self._by_level(weights)
        auc = clicks @ (np.cumsum(others) - others / 2) / (clicks.sum() * others.sum())
        gaps = np.bincount(self.bin, weights * (self.probabilities - self.labels))
        total = weights.sum()
        return np.array(
            [auc, weights @ self.losses / total, 1 + gaps.sum() / clicks.sum(), abs(gaps).sum() / total]
        )

    def resampled(self) -> np.ndarray:
        """[RESAMPLES, metrics] under a Bayesian bootstrap, which never loses a class.

        The weights depend only on the number of rows, so two models' differences on the same rows are paired.
        """
        rng = np.random.default_rng(0)
        return np.array([self.measure(rng.standard_exponential(len(self.labels))) for _ in range(RESAMPLES)])

    def metrics(self) -> dict[str, dict[str, float]]:
        """Each metric's value and its 95% interval."""
        values, margins = self.measure(), Z_95 * self.resampled().std(axis=0, ddof=1)
        lows, highs = np.maximum(values - margins, 0), np.minimum(values + margins, [1, np.inf, np.inf, 1])
        return {
            name: {"value": float(value), "low": float(low), "high": float(high)}
            for name, value, low, high in zip(METRICS, values, lows, highs, strict=True)
        }

    def roc(self) -> pd.DataFrame:
        """Up to ROC_POINTS points of the ROC curve, from (0, 0) to (1, 1)."""
        clicks, others = (np.append(0, np.cumsum(c[::-1])) for c in self._by_level(np.ones(len(self.labels))))
        kept = np.unique(np.linspace(0, len(clicks) - 1, ROC_POINTS).round().astype(int))
        return pd.DataFrame(
            {
                "false_positive_rate": others[kept] / others[-1],
                "true_positive_rate": clicks[kept] / clicks[-1],
            }
        )

    def calibration(self) -> pd.DataFrame:
        """The predicted and the real click rate in each tenth of the rows, by probability."""
        groups = pd.DataFrame({"predicted": self.probabilities, "clicked": self.labels}).groupby(self.bin)
        return groups.mean().assign(rows=groups.size()).reset_index(drop=True)

    def _by_level(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.bincount(self.level, weights * self.labels), np.bincount(
            self.level, weights * (1 - self.labels)
        )
