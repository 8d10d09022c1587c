"""Counts features once for runs that differ only in their feature sets or in how the weights are fitted.

An ablation's variants share one count. A background worker counts, while it waits, what a retrain would need.
"""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout, movie_sets
from features.log import RatingLog
from features.sets import Arrays
from recsys.model.blocks import Weights
from recsys.movies import examples
from recsys.movies.config import MovieConfig
from recsys.movies.dataset import dataset_of
from recsys.movies.pretraining import Stage
from recsys.movies.run import MovieRun
from recsys.movies.splits import split
from recsys.movies.task import MovieRecord
from recsys.movies.training import catalogue_of, fit_movies, train_movielens
from recsys.movies.training_set import Builder, TrainingSet
from recsys.process import Advance
from recsys.progress import Reporter, silent
from recsys.runs import store

MAX_EXAMPLES = 30_000  # about 700 MB, held while nothing may come of it
MAX_RATINGS = 300_000

_ready: dict[str, Any] = {}


class SharedBuilder(Builder):
    """Counts all of `whole`'s sets on its first call, and then only picks columns. It pretrains once, too.

    A call about other examples, or with a set that `whole` lacks, is worked out afresh.
    """

    def __init__(self, whole: Layout) -> None:
        self.whole = whole
        self._sources: list[np.ndarray] = []
        self._counted: examples.Fetch | None = None
        self._pretrained: dict[tuple[Any, ...], tuple[list[np.ndarray], Weights]] = {}

    def _count(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        chosen: examples.Examples,
        config: MovieConfig,
        advance: Advance,
    ) -> examples.Fetch | None:
        """Count if nothing has been yet, and return what is held if it is these examples."""
        sources = [*log.arrays().values(), *catalogue.arrays().values(), *vars(chosen).values()]
        sources.append(np.array([config.seed, config.negatives, *astuple(config.budget)]))
        if not self._counted:
            self._counted = examples.build(log, catalogue, self.whole, chosen, config, advance)
            self._sources = sources
        return self._counted if all(map(_same, sources, self._sources)) else None

    def inputs(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        layout: Layout,
        chosen: examples.Examples,
        config: MovieConfig,
        advance: Advance,
    ) -> examples.Fetch:
        whole = self.whole
        covered = set(layout.inputs) <= set(whole.inputs)
        if not (counted := self._count(log, catalogue, chosen, config, advance) if covered else None):
            return examples.build(log, catalogue, layout, chosen, config, advance)
        unused = {cross.name for _, cross in whole.crosses} - {cross.name for _, cross in layout.crosses}
        kept = {side: np.flatnonzero(np.isin(whole.columns(side), layout.columns(side))) for side in SIDES}

        def pick(rows: np.ndarray) -> Arrays:
            batch = {
                name: values for name, values in counted(rows).items() if name.split("/")[0] not in unused
            }
            return batch | {
                side: batch[side].take(kept[side], axis=2)
                for side in SIDES
                if len(kept[side]) < whole.widths[side]
            }

        return pick

    def pretrained(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        stages: Sequence[Stage],
        weights: Weights,
        config: MovieConfig,
        report: Reporter,
    ) -> Weights:
        key = (config.seed, config.passes, *(table for _, table in stages))
        sources = [*log.arrays().values(), *catalogue.arrays().values()]
        sources += [weights[name] for _, table in stages for name in table.weights()]
        if key not in self._pretrained or not all(map(_same, sources, self._pretrained[key][0])):
            self._pretrained[key] = (
                sources,
                super().pretrained(log, catalogue, stages, weights, config, report),
            )
        return self._pretrained[key][1]


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    """A numeric field is NaN where it is missing."""
    return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")


def prepare() -> None:
    """Count every set's features for the active run's data and settings, if that is a small job."""
    if not (name := store.active_run("movielens")):
        return
    record = store.read_record(name)
    assert isinstance(record, MovieRecord)
    if record.details.points > MAX_EXAMPLES or record.data.ratings > MAX_RATINGS:
        return
    run = MovieRun.load(name)
    log, config = split(run.log, run.config.split).training, run.config
    likely = {each.name for each in movie_sets() if not each.default_if_large}
    likely |= {each.name for each in run.sets}
    builder = SharedBuilder(Layout(tuple(each for each in run.sets_on_offer() if each.name in likely)))
    catalogue = catalogue_of(dataset_of(run), log, config)
    training_set = TrainingSet.of(log, catalogue, builder.whole, config, silent, builder)
    _ready["builder"] = builder
    from recsys.model.backend import HAS_GPU

    if HAS_GPU:
        return  # An idle worker must leave its memory to other programs.
    # A few steps that are thrown away start TensorFlow and compile its kernels.
    few = replace(training_set, examples=training_set.examples[: 2 * config.batch_size])
    fit_movies(few, catalogue, builder.whole, config.model_copy(update={"epochs": 1}), silent, None)


def retrain(**arguments: Any) -> MovieRun:
    """`train_movielens`, with whatever `prepare` has counted."""
    return train_movielens(**_ready, **arguments)
