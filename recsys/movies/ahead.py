"""A background job's training. While its worker waits, it counts the features that a retrain would need."""

from dataclasses import replace
from typing import Any

from features.layout import Layout
from features.registry import movie_sets
from recsys.model.loading import has_gpu
from recsys.movies.dataset import dataset_of
from recsys.movies.fitting import Counted, fit_movies
from recsys.movies.reuse import SharedBuilder
from recsys.movies.run import MovieRun
from recsys.movies.splits import split
from recsys.movies.task import MovieRecord
from recsys.movies.training import catalogue_of, train_movielens
from recsys.progress import silent
from recsys.runs import store

MAX_POINTS = 30_000  # about 700 MB, held while nothing may come of it
MAX_RATINGS = 300_000

_ready: dict[str, Any] = {}


def prepare() -> None:
    """Count every set's features for the active run's data and settings, if that is a small job."""
    if not (name := store.active_run("movielens")):
        return
    record = store.read_record(name)
    assert isinstance(record, MovieRecord)
    if record.details.points > MAX_POINTS or record.data.ratings > MAX_RATINGS:
        return
    run = MovieRun.load(name)
    log, config = split(run.log, run.config.split).training, run.config
    builder = SharedBuilder(Layout(tuple(each for each in movie_sets() if log.dated or not each.needs_dates)))
    catalogue = catalogue_of(dataset_of(run), log)
    counted = Counted.of(log, catalogue, builder.whole, config, silent, builder)
    _ready["builder"] = builder
    if has_gpu():
        return  # An idle worker must leave its memory to other programs.
    # A few steps that are thrown away start TensorFlow and compile its kernels.
    few = replace(counted, points=counted.points[: 2 * config.batch_size])
    fit_movies(few, catalogue, builder.whole, config.model_copy(update={"epochs": 1}), silent, None)


def retrain(**arguments: Any) -> MovieRun:
    """`train_movielens`, with whatever `prepare` has counted."""
    return train_movielens(**_ready, **arguments)
