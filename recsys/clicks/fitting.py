"""Fitting one click model to encoded rows, with the network, trainer and loop that movies use too."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from features.clicks.encoder import Encoder
from features.clicks.sets import ClickSet, Rows, Training
from recsys.clicks.model import ClickModel
from recsys.clicks.parts import Parts
from recsys.clicks.plan import Plan
from recsys.datasets.clicks.spool import RowFile
from recsys.model.checkpoints import Checkpoint
from recsys.model.cluster import Cluster
from recsys.model.loop import Fitted, Schedule, fit
from recsys.model.losses import click_loss
from recsys.model.network import Batch, Network, Table, Weights
from recsys.model.optimisers import Adagrad, Adam, Ftrl
from recsys.model.trainer import Recipe, Trainer
from recsys.progress import Reporter
from recsys.threads import ahead

VALIDATED_AT_ONCE = 4096
TOLERANCE = 0.001  # of the validation loss; within it the later epoch, with its lower rate, is kept


@dataclass(frozen=True)
class Fitter:
    """What stays the same across the folds of a run and its final fit."""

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
            blocks = ahead(list(_batches(encoder, rows, size)) for rows in shuffled)
            return ahead(trainer.tensors(batch) for block in blocks for batch in block)

        fitted = fit(
            trainer, batches, lambda: _checks(encoder, parts.validation), schedule, report, checkpoint
        )
        return ClickModel(encoder.for_serving(), network, fitted.weights), fitted

    def _initial_weights(self, network: Network, click_rate: float) -> Weights:
        weights = network.initial_weights(np.random.default_rng(self.seed))
        # Starting at the base rate spares a table with few clicks the many steps of learning it.
        weights["wide/bias"][:] = math.log(click_rate / (1 - click_rate))
        if self.earlier:
            for name, old in self.earlier.weights.items():
                weights[name][: len(old)] = old
        return weights


def make_network(encoder: Encoder, example: Rows, plan: Plan) -> Network:
    """The network whose inputs are as wide as the encoder makes them."""
    widths = {name: values.shape[1] for name, values in encoder.inputs(example).items()}
    tables = tuple(
        Table(
            name=each.name,
            side=each.side,
            rows=int(encoder.arrays[each.name]["size"]),
            width=1 if each.side == "wide" else plan.embedding_width,
            fields=widths[f"{each.name}/ids"],
        )
        for each in encoder.sets
        if each.table
    )
    dropout = (plan.dropout + plan.dropout[-1:] * len(plan.layers))[: len(plan.layers)]
    return Network(widths.get("wide", 0), widths.get("deep", 0), tables, plan.layers, dropout)


def make_recipe(plan: Plan) -> Recipe:
    return Recipe(
        loss=click_loss,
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


def _checks(encoder: Encoder, validation: RowFile) -> Iterator[Batch]:
    for rows in validation.blocks(training=False):
        yield from _batches(encoder, rows, VALIDATED_AT_ONCE)
