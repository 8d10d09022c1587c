"""Pretraining: some tables learn from every rating, by guessing the next movie or a later like.

Their examples need no counted features, so they are cheap, and made as they are wanted. The rest of the model
is then fitted with these tables held still.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from features.catalogue import SUPPORTED, Catalogue
from features.histories import Histories
from features.layout import Layout
from features.log import DISLIKED, RatingLog
from features.sets import Context, Cross
from recsys.model.blocks import Batch, Table, Tensor, Weights
from recsys.model.network import Network
from recsys.movies.config import MovieConfig
from recsys.movies.examples import TARGETS, UNDATED_SHARE, Examples, targets_of
from recsys.movies.model import HEADS
from recsys.movies.task import VISIT
from recsys.progress import Progress, Reporter

BATCH = 512  # examples, whose targets are one another's negatives
UNIFORM = 128  # further negatives, so that rare movies are drawn too
BATCHES_AT_ONCE = 8
WINDOW = 32  # latest ratings that an example shows
MOST_PASSES, MOST_PASSES_UNTIL, PASSES_POWER = 8, 1_000_000, -0.6  # which gives one pass at 32 million
PASSES_PER_SUPPORT = 3.5  # the most passes, for each rating that there is to a weight
RATE, WEIGHT_DECAY = 0.006, 0.1  # Adam's, on the deep side
# FTRL's, on the wide side. In one pass, a pair that is seen only once keeps a weight of zero.
WIDE_RATE, L1, L2 = 0.3, 1.0, 1.0
LATER_SHARE = 0.5  # of the deep side's examples that have a later like to guess are asked for it

Stage = tuple[Cross, Table]


def stages_of(layout: Layout, network: Network) -> list[Stage]:
    """The pretrained tables in their turns. The deep ones go first, so that a cross learns the exceptions."""
    stages = [(cross, network.table(cross.name)) for _, cross in layout.crosses if cross.pretrained]
    return sorted(stages, key=lambda stage: stage[1].side != "deep")


def passes_of(table: Table, ratings: int, config: MovieConfig) -> float:
    """How often a table sees each rating. Few ratings are soon learned by heart, and many take long."""
    passes = config.passes or MOST_PASSES * min(1, (ratings / MOST_PASSES_UNTIL) ** PASSES_POWER)
    if table.side == "wide":
        return min(passes / MOST_PASSES, 1)
    return config.passes or min(passes, max(PASSES_PER_SUPPORT * ratings / table.size, 1))


def pretrain(
    log: RatingLog,
    catalogue: Catalogue,
    stages: Sequence[Stage],
    weights: Weights,
    config: MovieConfig,
    report: Reporter,
) -> Weights:
    """The last stage's weights, trained on from those in `weights`. It learns what the earlier ones miss."""
    from recsys.model.loop import Schedule, fit
    from recsys.model.optimisers import Adam, Ftrl
    from recsys.model.trainer import Recipe, Trainer

    learner, rng = stages[-1][1], np.random.default_rng(config.seed)
    usable = (catalogue.fields[SUPPORTED].token[log.movies] >= 0) & (log.stars >= DISLIKED)
    usable[log.starts[:-1][log.lengths > 0]] = False  # A first rating follows nothing.
    if not usable.any():
        return {}
    # On the wide side of a network that has nothing else, the tables' outputs add up to the logit.
    tables = tuple(replace(t, side="wide", feeds=(0,), rate_multiplier=t is learner) for _, t in stages)
    network, adam = Network(0, 0, tables, ()), Adam(RATE, WEIGHT_DECAY)
    names = {table.name for table in tables}
    own = {name: values for name, values in weights.items() if name.split("/")[0] in names}
    recipe = Recipe(_loss, adam if learner.side == "deep" else Ftrl(WIDE_RATE, L1, L2), adam)
    trainer = Trainer(network, own | network.linear.initial_weights(rng), recipe, config.seed)
    steps = max(round(passes_of(learner, len(log.movies), config) * usable.sum() / BATCH), 1)
    make = partial(_batches, log, catalogue, [cross for cross, _ in stages], usable, rng)
    fitted = fit(
        trainer,
        lambda epoch: islice(make(LATER_SHARE * (learner.side == "deep")), steps),
        tuple,
        Schedule(1, steps),
        lambda at: report(Progress("Learning from every rating", at.fraction)),
    )
    return {name: fitted.weights[name] for name in learner.weights()}


def _batches(
    log: RatingLog,
    catalogue: Catalogue,
    crosses: list[Cross],
    usable: np.ndarray,
    rng: np.random.Generator,
    later_share: float,
) -> Iterator[Batch]:
    """Endless batches, whose examples come before the `usable` rows. Example i's target is candidate i."""
    supported = np.flatnonzero(catalogue.fields[SUPPORTED].token >= 0)
    draws = BATCH * np.bincount(log.movies[usable], minlength=len(catalogue)) / usable.sum()
    logq = np.log(draws + UNIFORM / len(supported)).astype(np.float32)
    moments, size = np.flatnonzero(usable).astype(np.int32), BATCH * BATCHES_AT_ONCE
    while True:
        for ends in np.resize(rng.permutation(moments), (-(-len(moments) // size), size)):
            chosen = Examples(log.users[ends], ends, rng.random(size) >= UNDATED_SHARE, rng.random(size))
            rows, weight = _later_target(log, chosen, rng)
            later = usable[rows] & (rng.random(size) < weight * later_share)
            targets, asked = log.movies[np.where(later, rows, ends)], np.c_[~later, later].astype(np.float32)
            context = Context(catalogue, {}, Histories.before(log, chosen.users, ends, chosen.dated, WINDOW))
            own = {f"{cross.name}/asked": asked for cross in crosses}
            for cross in crosses:
                bag = cross.bag(context)
                own |= {f"{cross.name}/weights": bag.weights}
                own |= {} if bag.ids is None else {f"{cross.name}/ids": bag.ids}
            for first in range(0, size, BATCH):
                movies = np.r_[targets[first : first + BATCH], rng.choice(supported, UNIFORM)]
                batch = {name: values[first : first + BATCH] for name, values in own.items()}
                for cross in crosses:
                    batch[f"{cross.name}/codes"] = catalogue.fields[cross.candidate_field].codes[movies][None]
                yield batch | {"logq": logq[movies]}


def _later_target(
    log: RatingLog, examples: Examples, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the label weight of one of each example's targets on its next visit."""
    targets, each = targets_of(log, examples), np.arange(len(examples))
    place = rng.integers(TARGETS, 2 * TARGETS, len(examples))
    return targets.rows[each, place], targets.label_weights[each, HEADS[VISIT], place]


def _loss(xp: Any, logits: Tensor, batch: Batch) -> Tensor:
    """Softmax over in-batch and uniform negatives, with the logQ correction (Yang et al., 2020)."""
    corrected = xp.reshape(logits, (BATCH, -1)) - batch["logq"]
    labels = np.arange(BATCH, dtype=np.int32)
    return xp.sum(xp.sparse_categorical_crossentropy(labels, corrected, from_logits=True))
