"""What a finished click training has to say: held-out scores, metrics, details and notices."""

from dataclasses import asdict
from typing import Any

import numpy as np

from features.sets import Arrays
from recsys.clicks.metrics import METRICS, Scored
from recsys.clicks.plan import Plan
from recsys.clicks.run import PROBABILITY, ROW
from recsys.clicks.session import Trial
from recsys.datasets.clicks.sources import LABEL
from recsys.runs.archive import Metrics

FEW_CLICKS = 0.05  # as a share of the rows


def held_out(trials: list[Trial]) -> Arrays:
    """The test rows of every fold, in the table's order."""
    scores = {key: np.concatenate([trial.scores[key] for trial in trials]) for key in trials[0].scores}
    order = np.argsort(scores[ROW])
    return {key: values[order] for key, values in scores.items()}


def measure(scores: Arrays) -> tuple[Metrics, dict[str, Metrics]]:
    """The model's metrics, and each baseline's."""
    figures = {key: Scored(scores[LABEL], scores[key]).metrics() for key in scores if key not in (ROW, LABEL)}
    return figures.pop(PROBABILITY), figures


def details(trials: list[Trial], served: Trial, plan: Plan) -> dict[str, Any]:
    """The curve and the rows are those of the first fit; the rest describes the served model."""
    model, names = served.model, served.model.encoder.slots.names
    tables, refitted = model.sparsity(), served is not trials[0]
    folds = [Scored(t.scores[LABEL], t.scores[PROBABILITY]).measure()[METRICS.index("auc")] for t in trials]
    return {
        "plan": asdict(plan),
        "network": model.network.as_dict(),
        "sets": list(model.encoder.arrays),
        "crosses": [[names[first], names[second]] for first, second in served.crosses],
        "curve": list(trials[0].fitted.curve),
        "best_epoch": served.fitted.best_epoch,
        "rows": trials[0].rows,
        "refitted": refitted,
        "folds": [float(auc) for auc in folds] if len(trials) > 1 else [],
        "sparsity": {key: sum(table[key] for table in tables.values()) for key in ("weights", "nonzero")},
        "sparsity_by_set": tables,
        "resumed_steps": sum(trial.fitted.resumed_at for trial in (trials + [served] * refitted)),
    }


def notices(data: dict[str, Any], found: dict[str, Any]) -> list[str]:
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
            f"Only {rate:.2%} of the rows are clicks. Every split keeps that share, and rows are not "
            "reweighted, so the probabilities stay calibrated."
        )
    if found["crosses"]:
        lines.append(f"Crosses: {', '.join(' x '.join(pair) for pair in found['crosses'])}.")
    if weights := found["sparsity"]["weights"]:
        zero = weights - found["sparsity"]["nonzero"]
        lines.append(
            f"{zero:,} of the wide side's {weights:,} table weights are exactly zero ({zero / weights:.0%})."
        )
    return lines
