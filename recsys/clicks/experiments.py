"""Comparing two click runs on the rows that both held out, and retraining one for an ablation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys.clicks.evaluation import METRICS, Z_95, Scored
from recsys.clicks.run import ClickRun
from recsys.clicks.task import CLICKS, ClickRecord
from recsys.datasets.clicks.find import find_clicks
from recsys.datasets.clicks.synthetic import SYNTHETIC
from recsys.errors import NotFoundError
from recsys.experiments.compare import Comparison, Difference
from recsys.progress import Reporter
from recsys.task import Retrainer


def compare_clicks(a: ClickRun, b: ClickRun, among: np.ndarray | None = None) -> Comparison:
    """Judge run b against run a, from the probabilities that they saved when they were measured.

    `among` are the numbers of the only rows to use.
    """
    unpaired = Comparison.unpaired(a, b)
    if unpaired.obstacle:
        return unpaired
    rows = a.held_out.merge(b.held_out, on="row", suffixes=("_a", "_b"))
    if among is not None:
        rows = rows[rows["row"].isin(among)]
    if rows["label_a"].nunique() < 2 or not rows["label_a"].equals(rows["label_b"]):
        reason = (
            "they held out different rows. Train both on the same table, with one split and no warm start."
        )
        return replace(unpaired, obstacle=reason)
    columns = (rows[name].to_numpy() for name in ("label_a", "probability_a", "probability_b"))
    return replace(unpaired, differences=paired_bootstrap(*columns), size=len(rows))


def paired_bootstrap(labels: np.ndarray, a: np.ndarray, b: np.ndarray) -> dict[str, Difference]:
    """Each metric's difference, from two models' probabilities for the same rows, resampled alike."""
    first, second = Scored(labels, a), Scored(labels, b)
    margins = Z_95 * (second.resampled() - first.resampled()).std(axis=0, ddof=1)
    return {
        name: Difference(*map(float, (one, other, other - one - margin, other - one + margin)))
        for name, one, other, margin in zip(METRICS, first.measure(), second.measure(), margins, strict=True)
    }


def retrainer(run: ClickRun, data: str | Path | None) -> Retrainer[ClickRun]:
    """Trains on `data`, or else on the run's table."""
    table = find_table(run.record) if data is None else data
    crossing = {each.name for each in CLICKS.feature_sets() if each.needs == "crosses"}

    def train(changes: dict[str, Any], report: Reporter) -> ClickRun:
        settings = settings_to_retrain(run.record) | changes
        if not crossing & set(settings["wide"]):
            settings["crosses"] = ()
        return CLICKS.train(data=table, save=False, report=report, **settings)

    return train


def settings_to_retrain(record: ClickRecord) -> dict[str, Any]:
    """A run's settings. One of format 1 inferred roles by older rules, so its own are named for it."""
    if "split" in record.config:
        return record.config
    roles = {"numeric": "numeric", "categorical": "categorical", "ignore": "ignored"}
    columns = record.data.columns
    return (
        record.config
        | {"split": "random"}
        | {key: [n for n in columns if columns[n] == role] for key, role in roles.items()}
    )


def find_table(record: ClickRecord) -> str:
    """The table that a run learned from: where it was, or else the one of that name in the workspace."""
    name, path = record.data.name, record.data.path
    if path and Path(path).exists():
        return path
    if not path and name == find_clicks(SYNTHETIC).name:
        return SYNTHETIC
    try:
        find_clicks(name)
    except NotFoundError:
        raise NotFoundError(
            f"Run {record.name!r} does not hold its rows, and their table {name} cannot be found. "
            "Add it again (`recsys data add PATH`, or give its path with --data).",
            "data",
        ) from None
    return name
