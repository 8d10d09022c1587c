"""The fits of one click run: one for each split, to measure, then one on every row, to serve."""

import hashlib
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low

import numpy as np

from features.clicks.picking import pick_crosses
from features.clicks.sets import Training
from features.sets import Arrays
from recsys.clicks.baselines import BASELINES, Predictor
from recsys.clicks.choices import Crosses
from recsys.clicks.fitting import Fitter
from recsys.clicks.model import ClickModel
from recsys.clicks.parts import Parts, Pool, divided
from recsys.clicks.run import PROBABILITY, ROW
from recsys.clicks.splits import EVERY_ROW, Split, plan_splits
from recsys.datasets.clicks.sources import LABEL
from recsys.datasets.clicks.spool import Spool
from recsys.errors import RecsysError
from recsys.model.checkpoints import Checkpoint
from recsys.model.cluster import Cluster
from recsys.model.loop import Fitted
from recsys.progress import Progress, Reporter, within
from recsys.workspace import home

MAX_REFITTED = 500_000  # rows; a larger table's held-out rows add too little to pay for a second fit
KEPT_CHECKPOINTS = 2  # of other trainings that never finished


@dataclass(frozen=True)
class Trial:
    """One fit. `scores` holds the test rows' numbers, labels and probabilities, the baselines' too."""

    model: ClickModel
    fitted: Fitted
    crosses: Crosses
    scores: Arrays
    rows: dict[str, int]


@dataclass
class Session:
    """`crosses` are picked if there are none. `repeats` says that a warm start has seen some of the rows."""

    spool: Spool
    pool: Pool
    fitter: Fitter
    crosses: Crosses
    repeats: bool
    report: Reporter
    checkpoints: Path | None = None
    trials: list[Trial] = field(default_factory=list)

    def run(self) -> Trial:
        """Fill `trials` with the fits that measure, and return the one that serves."""
        splits = plan_splits(self.pool.classes)
        refit = self.spool.rows <= MAX_REFITTED
        fits = len(splits) + refit
        for number, split in enumerate(splits):
            title = f"Fold {number + 1} of {len(splits)}: " if len(splits) > 1 else ""
            self.trials.append(self._trial(split, self.crosses, self._stages(title, number, fits)))
        if not refit:
            return self.trials[0]
        epoch = median_low(trial.fitted.best_epoch for trial in self.trials)
        return self._trial(
            EVERY_ROW, self.trials[0].crosses, self._stages("All rows: ", fits - 1, fits), epoch
        )

    def _trial(
        self, split: Split, crosses: Crosses, report: Reporter, last_epoch: int | None = None
    ) -> Trial:
        fitter, plan = self.fitter, self.fitter.plan
        report(Progress("Encoding the rows", 0.0))
        known = fitter.earlier.encoder.slots if fitter.earlier else None
        checkpoint = None
        if self.checkpoints:
            checkpoint = Checkpoint(self.checkpoints / f"{len(self.trials)}.npz", fitter.cluster)
        with divided(self.spool, self.pool, split, plan, known) as parts:
            sample = parts.training.sample(parts.sample_size)
            checks = parts.validation.sample(parts.sample_size, training=False)
            if not crosses and any(each.needs == "crosses" for each in fitter.sets):
                report(Progress("Picking crosses", 0.1))
                crosses = pick_crosses(parts.slots, sample, checks, plan.min_crosses)
            settings = (plan.scaling, plan.bins, plan.embedding_count)
            training = Training(parts.slots, sample, parts.training.blocks, *settings, crosses, self.repeats)
            model, fitted = fitter.fit(parts, training, within(report, 0.2, 0.8), checkpoint, last_epoch)
            predictors: dict[str, Predictor] = {PROBABILITY: model.probabilities}
            if parts.test.rows and fitter.cluster.rank == 0:
                report(Progress("Fitting the baselines", 0.8, fitted.curve))
                predictors |= {name: fit(training, checks) for name, fit in BASELINES.items()}
            rows = {"training": parts.training.rows, "validation": parts.validation.rows}
            rows |= {"test": parts.test.rows, "baselines": len(sample.labels)}
            return Trial(model, fitted, crosses, _score(parts, predictors), rows)

    def _stages(self, title: str, number: int, fits: int) -> Reporter:
        """Reports of one fit as a share of them all. The curve shown stays that of the first."""

        def report(progress: Progress) -> None:
            curve = self.trials[0].fitted.curve if self.trials else progress.curve
            stage = title + progress.stage.lower() if title else progress.stage
            self.report(Progress(stage, 0.1 + 0.85 * (number + progress.fraction) / fits, curve))

        return report


def checkpoint_folder(identity: str, cluster: Cluster) -> Path | None:
    """Where several workers keep the checkpoints of the training with that `identity`. One keeps none."""
    if cluster.size == 1:
        return None
    key = hashlib.sha256(f"{identity} {cluster.size}".encode()).hexdigest()[:16]
    if cluster.from_chief(key.encode()) != key.encode():
        raise RecsysError(
            "This worker's data or settings differ from the first one's. Give them all the same."
        )
    folder = home() / "checkpoints" / key
    if cluster.rank == 0:
        others = sorted(set(folder.parent.glob("*")) - {folder}, key=lambda path: -path.stat().st_mtime)
        for old in others[KEPT_CHECKPOINTS:]:
            shutil.rmtree(old, ignore_errors=True)
    return folder


def _score(parts: Parts, predictors: dict[str, Predictor]) -> Arrays:
    columns: dict[str, list[np.ndarray]] = {name: [] for name in (LABEL, *predictors)}
    for rows in parts.test.blocks(training=False):
        columns[LABEL].append(rows.labels.copy())
        for name, predict in predictors.items():
            columns[name].append(predict(rows))
    return {ROW: parts.test_rows} | {name: np.concatenate(each) for name, each in columns.items() if each}
