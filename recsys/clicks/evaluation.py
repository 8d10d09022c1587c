"""How good click probabilities are: AUC, log loss and calibration, with intervals, curves and notices."""

from typing import Any

import numpy as np
import pandas as pd

from features.sets import Arrays
from recsys.clicks.run import PROBABILITY, ROW
from recsys.datasets.clicks.pieces import LABEL
from recsys.runs.record import Metrics

METRICS = ("auc", "log_loss", "calibration", "calibration_error")
UPPER_BOUNDS = {"auc": 1, "calibration_error": 1}
RESAMPLES = 100
Z_95 = 1.96
CALIBRATION_BINS = 10
ROC_POINTS = 200
SMALLEST = 1e-7  # no probability counts as more certain than this

FEW_CLICKS = 0.05  # as a share of the rows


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
        named = {
            "auc": auc,
            "log_loss": weights @ self.losses / total,
            "calibration": 1 + gaps.sum() / clicks.sum(),
            "calibration_error": abs(gaps).sum() / total,
        }
        return np.array([named[name] for name in METRICS])

    def resampled(self) -> np.ndarray:
        """[RESAMPLES, metrics] under a Bayesian bootstrap, which never loses a class.

        The weights depend only on the number of rows, so two models' differences on the same rows are paired.
        """
        rng = np.random.default_rng(0)
        return np.array([self.measure(rng.standard_exponential(len(self.labels))) for _ in range(RESAMPLES)])

    def metrics(self) -> dict[str, dict[str, float]]:
        """Each metric's value and its 95% interval."""
        values, margins = self.measure(), Z_95 * self.resampled().std(axis=0, ddof=1)
        lows = np.maximum(values - margins, 0)
        highs = np.minimum(values + margins, [UPPER_BOUNDS.get(name, np.inf) for name in METRICS])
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
        """The weight of clicks, and of other rows, at each distinct probability from the lowest up."""
        return np.bincount(self.level, weights * self.labels), np.bincount(
            self.level, weights * (1 - self.labels)
        )


def held_out(folds: list[Arrays]) -> Arrays:
    """The test rows of every fold, in the table's order."""
    scores = {key: np.concatenate([fold[key] for fold in folds]) for key in folds[0]}
    order = np.argsort(scores[ROW])
    return {key: values[order] for key, values in scores.items()}


def measure(scores: Arrays) -> tuple[Metrics, dict[str, Metrics]]:
    """The model's metrics, and each baseline's."""
    figures = {key: Scored(scores[LABEL], scores[key]).metrics() for key in scores if key not in (ROW, LABEL)}
    return figures.pop(PROBABILITY), figures


def result_notices(data: dict[str, Any], found: dict[str, Any]) -> list[str]:
    """Sentences on how to read a run's figures, from its `data` and its details."""
    lines, rows, folds = [], found["rows"], found["folds"]
    if data["generated"]:
        lines.append("This run learned from generated rows, so its figures say nothing about real clicks.")
    if found["resumed_steps"]:
        lines.append(f"Resumed from a checkpoint after {found['resumed_steps']:,} steps.")
    if folds:
        lines.append(
            f"With {data['clicks']:,} clicks in {data['rows']:,} rows one split is noise, so the figures are "
            f"cross-validated. AUC in the {len(folds)} folds: {', '.join(f'{auc:.3f}' for auc in folds)} "
            f"(standard deviation {np.std(folds, ddof=1):.3f})."
        )
    else:
        lines.append(f"The figures are from {rows['test']:,} held-out rows of {data['rows']:,}.")
    if rows["baselines"] < rows["training"]:
        lines.append(
            f"The baselines learned from {rows['baselines']:,} of the {rows['training']:,} training rows."
        )
    if (rate := data["clicks"] / data["rows"]) < FEW_CLICKS:
        lines.append(
            f"Only {rate:.2%} of the rows are clicks. They are not reweighted or resampled, "
            "so the probabilities stay calibrated."
        )
    if found["crosses"]:
        lines.append(f"Crosses: {', '.join(' x '.join(pair) for pair in found['crosses'])}.")
    if weights := found["sparsity"]["weights"]:
        zero = weights - found["sparsity"]["nonzero"]
        lines.append(
            f"{zero:,} of the wide side's {weights:,} table weights are exactly zero ({zero / weights:.0%})."
        )
    return lines


def curve_points(labels: pd.Series, probabilities: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The "roc" and "calibration" points of each column of `probabilities`, with its name as "model"."""
    scored = {name: Scored(labels.to_numpy(), probabilities[name].to_numpy()) for name in probabilities}
    return {
        "roc": pd.concat(each.roc().assign(model=name) for name, each in scored.items()),
        "calibration": pd.concat(each.calibration().assign(model=name) for name, each in scored.items()),
    }
