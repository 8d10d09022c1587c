"""How near a click run's reported AUC is to that of the days after its table, under each kind of drift."""

from typing import get_args

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Bench, Table, log
from recsys.datasets.clicks.drifting import Drift, drifting_clicks

DAYS, NEXT_DAYS = 30, 3
DAILY_ROWS, SMOKE_DAILY_ROWS = 4_000, 200


def table(bench: Bench) -> Table:
    daily = SMOKE_DAILY_ROWS if bench.smoke else DAILY_ROWS
    lines = []
    for drift in ("gradual",) if bench.smoke else get_args(Drift):
        log(f"clicks: drift, {drift}")
        latest, coming, random = np.array([measured(drift, daily, seed) for seed in bench.seeds]).T
        lines.append(
            {
                "Drift": drift,
                "AUC on the next days": f"{coming.mean():.3f}",
                "Reported": f"{latest.mean():.3f}",
                "Largest gap": f"{abs(latest - coming).max():.3f}",
                "Reported with `--split random`": f"{random.mean():.3f}",
            }
        )
    return Table(
        "Clicks: the reported AUC under drift",
        lines,
        f"Generated tables of {DAYS * daily:,} rows over {DAYS} days, trained with default settings, and "
        f"scored by scikit-learn on the {NEXT_DAYS * daily:,} rows that follow. Each line is the mean of "
        f"{len(bench.seeds)} tables, and the gap is the largest of any. The sudden change comes on day 20: "
        "no split can foresee one that comes after the table ends.",
    )


def measured(drift: Drift, daily: int, seed: int) -> tuple[float, float, float]:
    """The AUC that a default run reports, its AUC on the next days, and what a random split reports."""
    from recsys.clicks.training import train_criteo

    rows = drifting_clicks(drift, (DAYS + NEXT_DAYS) * daily, DAYS + NEXT_DAYS, seed)
    past, later = rows[: DAYS * daily], rows[DAYS * daily :]
    run, shuffled = train_criteo(past, save=False), train_criteo(past, split="random", save=False)
    coming = roc_auc_score(later["label"], run.predict(later, lambda notice: None))
    return run.metrics["auc"]["value"], coming, shuffled.metrics["auc"]["value"]
