"""Fitting click models: one for each split, to measure, then one on every row, to serve."""

import hashlib
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from features.clicks.encoder import Encoder
from features.clicks.sets import ClickSet, Crosses, Rows, Training
from features.clicks.wide.crosses import pick_crosses
from features.sets import Arrays
from recsys.clicks.baselines import BASELINES, Predictor
from recsys.clicks.cautions import leaks
from recsys.clicks.evaluation import METRICS, Scored
from recsys.clicks.presets import Plan
from recsys.clicks.run import PROBABILITY, ROW
from recsys.clicks.scoring import ClickModel
from recsys.clicks.splits import EVERY_ROW, HoldOutPool, Parts, Split, divided
from recsys.datasets.clicks.pieces import LABEL
from recsys.datasets.clicks.spool import RowFile, Spool
from recsys.errors import RecsysError
from recsys.model.blocks import Batch, Weights, table_named
from recsys.model.blocks.embedding import Embedding
from recsys.model.checkpoints import Checkpoint
from recsys.model.cluster import Cluster
from recsys.model.loop import Fitted, Schedule, fit
from recsys.model.losses import CLICK_LOSSES
from recsys.model.network import PLAIN_TABLES, Network
from recsys.model.optimisers import Adagrad, Adam, Ftrl
from recsys.model.trainer import Recipe, Trainer
from recsys.progress import Progress, Reporter, silent, within
from recsys.runs.record import Metrics
from recsys.workspace import home

VALIDATED_AT_ONCE = 4096
TOLERANCE = 0.001  # of the validation loss; within it the later epoch, with its lower rate, is kept

MAX_REFITTED = 500_000  # rows; a larger table's held-out rows add too little to pay for a second fit
LATEST_SHARE = 0.02  # held out by time, above which a table of any size is fitted again
KEPT_CHECKPOINTS = 2  # of other trainings that never finished


@dataclass(frozen=True)
class Fitter:
    """Fits one model. Its fields are the same for every fold of a run and for its final fit."""

    plan: Plan
    sets: Sequence[ClickSet]
    seed: int
    cluster: Cluster
    earlier: ClickModel | None = None

    def fit(
        self,
        parts: Parts,
        training: Training,
        report: Reporter,
        checkpoint: Checkpoint | None = None,
        last_epoch: int | None = None,
    ) -> tuple[ClickModel, Fitted]:
        """Fit the features, then the weights. With `last_epoch` it trains exactly that long."""
        plan, workers = self.plan, self.cluster.size
        encoder = Encoder.fit(self.sets, training, self.earlier.encoder if self.earlier else None)
        network = make_network(encoder, parts.training.sample(1), plan)
        weights = self._initial_weights(network, parts.click_rate)
        trainer = Trainer(network, weights, make_recipe(plan), self.seed, self.cluster)
        del weights

        size = math.ceil(min(plan.batch_size, parts.training.rows) / workers)
        steps = math.ceil(parts.training.rows / (size * workers))
        schedule = Schedule(
            plan.epochs, steps, None if last_epoch else plan.patience, plan.cosine, last_epoch, TOLERANCE
        )

        def batches(epoch: int) -> Iterator[Batch]:
            rng = np.random.default_rng([self.seed, epoch])
            shuffled = parts.training.shuffled(rng, size, steps, self.cluster.rank, workers)
            return (batch for rows in shuffled for batch in _batches(encoder, rows, size))

        fitted = fit(
            trainer,
            batches,
            lambda: _validation_batches(encoder, parts.validation),
            schedule,
            report,
            checkpoint,
        )
        return ClickModel(encoder.for_serving(), network, fitted.weights), fitted

    def _initial_weights(self, network: Network, click_rate: float) -> Weights:
        weights = network.initial_weights(np.random.default_rng(self.seed))
        # Starting at the base rate spares a table with few clicks the many steps of learning it.
        weights["wide/bias"][:] = math.log(click_rate / (1 - click_rate))
        if earlier := self.earlier:
            # No names are needed: an encoder keeps every id that it had, and adds new ones after them.
            network.warm_start(
                weights, network.vocabularies({}), earlier.weights, earlier.network.vocabularies({})
            )
        return weights


def training_for(
    sets: Sequence[ClickSet],
    parts: Parts,
    plan: Plan,
    crosses: Crosses,
    report: Reporter = silent,
    repeats: bool = False,
) -> Training:
    """What `sets` are fitted on. If one needs crosses and none are given, they are picked."""
    if not crosses and any(each.needs == "crosses" for each in sets):
        report(Progress("Picking crosses", 0.1))
        crosses = pick_crosses(parts.vocabulary, parts.sample, parts.validation_sample, plan.min_crosses)
    settings = (plan.scaling, plan.bins, plan.embedding_count)
    return Training(parts.vocabulary, parts.sample, parts.training.blocks, *settings, crosses, repeats)


def make_network(encoder: Encoder, example: Rows, plan: Plan) -> Network:
    """The network whose inputs are as wide as the encoder makes them."""
    widths = {name: values.shape[1] for name, values in encoder.inputs(example).items()}
    tables = tuple(
        table_named(each.block or PLAIN_TABLES[each.side])(
            name=each.name,
            side=each.side,
            rows=int(encoder.arrays[each.name]["size"]),
            width=1 if each.side == "wide" else plan.embedding_width,
            fields=widths[f"{each.name}/ids"],
        )
        for each in encoder.sets
        if each.table
    )
    if (vocabulary := encoder.vocabulary).lists:
        bags = tuple(vocabulary.widths[len(vocabulary.numeric) :].tolist())
        tables = tuple(
            replace(table, bags=bags)
            if isinstance(table, Embedding) and f"{table.name}/weights" in widths
            else table
            for table in tables
        )
    dropout = (plan.dropout + plan.dropout[-1:] * len(plan.layers))[: len(plan.layers)]
    return Network(widths.get("wide", 0), widths.get("deep", 0), tables, plan.layers, dropout)


def make_recipe(plan: Plan) -> Recipe:
    return Recipe(
        loss=CLICK_LOSSES[plan.loss],
        wide=Ftrl(plan.wide_rate, plan.l1, plan.l2)
        if plan.wide_optimiser == "ftrl"
        else Adam(plan.wide_rate),
        deep=Adam(plan.learning_rate) if plan.deep_optimiser == "adam" else Adagrad(plan.learning_rate),
        embeddings=Adagrad(plan.embedding_rate) if plan.embedding_rate else None,
    )


def _batches(encoder: Encoder, rows: Rows, size: int) -> Iterator[Batch]:
    block = {"labels": rows.labels.astype(np.float32), **encoder.inputs(rows)}
    for start in range(0, len(rows.labels), size):
        yield {name: values[start : start + size] for name, values in block.items()}


def _validation_batches(encoder: Encoder, validation: RowFile) -> Iterator[Batch]:
    for rows in validation.blocks(training=False):
        yield from _batches(encoder, rows, VALIDATED_AT_ONCE)


@dataclass(frozen=True)
class SplitFit:
    """One split's fit. `scores` has its test rows' numbers, labels and probabilities, the baselines' too.

    `hashes` are of the test rows. Under a split by time, `earlier` has the figures on the validation rows.
    """

    model: ClickModel
    fitted: Fitted
    crosses: Crosses
    scores: Arrays
    rows: dict[str, int]
    hashes: np.ndarray
    earlier: Metrics


@dataclass
class FitSequence:
    """The fits of one run: one for each split, then one on every row.

    `crosses` are picked if there are none. `repeats` says that a warm start has seen some of the rows.
    """

    spool: Spool
    pool: HoldOutPool
    splits: list[Split]
    fitter: Fitter
    crosses: Crosses
    repeats: bool
    report: Reporter
    checkpoints: Path | None = None
    measured: list[SplitFit] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)  # sentences on columns that give away the label

    def run(self) -> SplitFit:
        """Fill `measured` with the fits that measure, and return the one that serves."""
        splits, rows = self.splits, self.spool.rows
        latest = sum(self.pool.classes) - sum(splits[0].latest.earlier) if splits[0].latest else 0
        refit = rows <= MAX_REFITTED or latest > LATEST_SHARE * rows
        fits = len(splits) + refit
        for number, split in enumerate(splits):
            title = f"Fold {number + 1} of {len(splits)}: " if len(splits) > 1 else ""
            self.measured.append(self._fit(split, self.crosses, self._stages(title, number, fits)))
        if not refit:
            return self.measured[0]
        epoch = median_low(each.fitted.best_epoch for each in self.measured)
        return self._fit(
            EVERY_ROW, self.measured[0].crosses, self._stages("All rows: ", fits - 1, fits), epoch
        )

    def _fit(
        self, split: Split, crosses: Crosses, report: Reporter, last_epoch: int | None = None
    ) -> SplitFit:
        fitter, plan = self.fitter, self.fitter.plan
        report(Progress("Encoding the rows", 0.0))
        known = fitter.earlier.encoder.vocabulary if fitter.earlier else None
        checkpoint = None
        if self.checkpoints:
            checkpoint = Checkpoint(self.checkpoints / f"{len(self.measured)}.npz", fitter.cluster)
        with divided(self.spool, self.pool, split, plan, known) as parts:
            sample, checks = parts.sample, parts.validation_sample
            if not self.measured:
                self.leaks = leaks(parts.vocabulary, sample, self.spool.derived)
            training = training_for(fitter.sets, parts, plan, crosses, report, self.repeats)
            model, fitted = fitter.fit(parts, training, within(report, 0.2, 0.8), checkpoint, last_epoch)
            predictors: dict[str, Predictor] = {PROBABILITY: model.probabilities}
            if parts.test.rows and fitter.cluster.rank == 0:
                report(Progress("Fitting the baselines", 0.8, fitted.curve))
                predictors |= {name: baseline(training, checks) for name, baseline in BASELINES.items()}
            rows = {"training": parts.training.rows, "validation": parts.validation.rows}
            rows |= {"test": parts.test.rows, "baselines": len(sample.labels)}
            earlier = Scored(checks.labels, model.probabilities(checks)).metrics() if split.latest else {}
            scores = _score(parts, predictors)
            return SplitFit(model, fitted, training.crosses, scores, rows, parts.test_hashes, earlier)

    def _stages(self, title: str, number: int, fits: int) -> Reporter:
        """A reporter that turns one fit's progress into the run's. The curve stays that of the first."""

        def report(progress: Progress) -> None:
            curve = self.measured[0].fitted.curve if self.measured else progress.curve
            stage = title + progress.stage.lower() if title else progress.stage
            self.report(Progress(stage, 0.1 + 0.85 * (number + progress.fraction) / fits, curve))

        return report


def run_details(measured: list[SplitFit], served: SplitFit, plan: Plan) -> dict[str, Any]:
    """A run record's details. The curve and rows are the first fit's; the rest is the served model's."""
    model, names = served.model, served.model.encoder.vocabulary.names
    tables, refitted = model.sparsity(), served is not measured[0]
    folds = [Scored(f.scores[LABEL], f.scores[PROBABILITY]).measure()[METRICS.index("auc")] for f in measured]
    return {
        "plan": asdict(plan),
        "network": model.network.as_dict(),
        "sets": list(model.encoder.arrays),
        "crosses": [[names[first], names[second]] for first, second in served.crosses],
        "curve": list(measured[0].fitted.curve),
        "best_epoch": served.fitted.best_epoch,
        "rows": measured[0].rows,
        "refitted": refitted,
        "earlier": measured[0].earlier,
        "folds": [float(auc) for auc in folds] if len(measured) > 1 else [],
        "sparsity": {key: sum(table[key] for table in tables.values()) for key in ("weights", "nonzero")},
        "sparsity_by_set": tables,
        "resumed_steps": sum(each.fitted.resumed_at for each in (measured + [served] * refitted)),
    }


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
