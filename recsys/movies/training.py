"""Train, measure, then serve: from ratings to a saved MovieLens run.

The weights are fitted once, without the held-out ratings, and measured. Then the statistics are counted
again from all ratings, without refitting, and those are what the run serves from.
"""

import dataclasses
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from features import retrieval
from features.catalogue import USER_ID, Catalogue
from features.columns import MOVIE, USER
from features.layout import SIDES, Layout, count
from features.log import RatingLog
from features.sets import Arrays, Context, Statistic
from features.statistics.stars import EXPECTED_STARS
from features.statistics.taste import LIKED_TOGETHER
from recsys.config import keywords
from recsys.datasets.movies.load import Location, MovieData
from recsys.datasets.movies.reading import AS_IT_COMES, OPTIONS, Reading, ReadingOptions
from recsys.datasets.sources import TableSource
from recsys.errors import RecsysError
from recsys.model.blocks import Batch
from recsys.model.losses import RANKING_LOSSES
from recsys.movies import examples
from recsys.movies.budgets import budget_notices
from recsys.movies.candidates import CandidateGenerator
from recsys.movies.config import MovieConfig, MovieSettings
from recsys.movies.dataset import dataset_for, pack_fields, pack_tags
from recsys.movies.measuring import BaselineResults, measure, recorded
from recsys.movies.menu import Menu
from recsys.movies.model import MovieModel, field_weights, network_for, standardise
from recsys.movies.options import Options
from recsys.movies.people import dataset_user
from recsys.movies.pretraining import stages_of
from recsys.movies.ranker import Ranker
from recsys.movies.run import MovieRun
from recsys.movies.run_arrays import EVALUATION, RETRIEVAL, STATISTIC
from recsys.movies.splits import rating_log, split
from recsys.movies.table import pack_movies
from recsys.movies.task import VISIT, Horizon, MovieDetails, MovieRecord, RatingsSummary
from recsys.movies.training_set import Builder, TrainingSet
from recsys.process import use_one_thread
from recsys.progress import Progress, Reporter, silent, within
from recsys.runs import store
from recsys.threads import beside

VALIDATION_SHARE = 0.05  # of the users, whose examples only decide when to stop
SCALING_EXAMPLES = 2000  # from which the columns' means and standard deviations are taken
MEAN_EXAMPLES = 500  # from which the tables' mean outputs are taken
SCALING_STRIDE = 3  # every third candidate of an example is enough for that
TOLERANCE = 0.01  # of the validation loss; within it the later epoch is kept
WEIGHT_DECAY = 0.3  # Adam's
L2 = 10.0  # FTRL's
EMBEDDING_RATE = 0.003  # AdaGrad's; any faster and the embeddings learn the training users by heart
PRETRAINING_SHARE = 0.8  # of the fit's time, if any table is pretrained
RETRIEVAL_HISTORIES, TODAY_EVERY = 30, 6  # that retrieval is fitted on; every sixth is as of the last day
ALWAYS_COUNTED = (*retrieval.NEEDS, LIKED_TOGETHER, EXPECTED_STARS)  # for lists, whatever the feature sets
CONSTANT = 1e-4  # a column that varies less than this is not rescaled


class TrainingOptions(MovieSettings, ReadingOptions, total=False):
    """A run's settings, and how to read its ratings."""


@keywords(TrainingOptions, AS_IT_COMES, MovieConfig.of())
def train_movielens(
    data: Location | MovieData | None = None,
    *,
    movies: TableSource | None = None,
    users: TableSource | None = None,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
    save: bool = True,
    warm_start: str | None = None,
    data_of: str | None = None,
    builder: Builder | None = None,
    report: Reporter = silent,
    **options: Unpack[TrainingOptions],
) -> MovieRun:
    """Train a run and save it. `options` are the fields of `MovieConfig` and of `Reading`.

    `data` is a DataFrame, a folder, a zip, a file or a dataset's name; the default is MovieLens Small.
    `movies` and `users` are tables whose further columns are fields. `data_of` names
    a run whose own copy of its data is used instead. With `warm_start`, that run's weights and settings are
    the starting point, and its data the default.
    `builder` counts the examples; an ablation's variants share one.
    """
    started = time.perf_counter()
    settings: dict[str, Any] = dict(options)
    reading = Reading.of(**{name: settings.pop(name, None) for name in OPTIONS})
    base = MovieRun.load(warm_start) if warm_start else None
    config = MovieConfig.of(**(inherited(base) if base else {}) | settings)
    if base:
        _check_shape(base, config)
    store.claim_name(name, "movielens", replace)
    report(Progress("Reading the data", 0.0))
    dataset = dataset_for(
        data, base, within(report, 0.0, 0.05), data_of, movies=movies, users=users, **reading.options
    )

    config = config.for_ratings(len(dataset.ratings))
    log, notices = rating_log(dataset.ratings), list(dataset.notices)
    parts = split(log, config.split)
    catalogue = catalogue_of(dataset, parts.training, config)
    menu = Menu.of(catalogue, config)
    sets = menu.choose(config, len(dataset.ratings))
    notices += menu.notices()
    for name_of_set, lacked in [(each.name, each.lacks(log)) for each in sets if each.lacks(log)]:
        if not (sets := tuple(each for each in sets if each.name != name_of_set)):
            raise RecsysError(
                f"The feature set {name_of_set} needs {lacked}, and these ratings have none. Add another set."
            )
        notices.append(f"The ratings have no {lacked}, so the feature set {name_of_set} is off.")
    config = config.model_copy(
        update={s: tuple(e.name for e in sets if e.side == s) for s in ("wide", "deep")}
    )
    layout = Layout(sets)
    if clash := layout.clash(ALWAYS_COUNTED):
        raise RecsysError(f"{clash}. Rename one of them in its feature set's file.")
    if strays := np.count_nonzero(log.times > log.period[1]):
        day = np.datetime64(log.period[1], "s").astype("M8[D]")
        notices.append(
            f"The catalogue's last day is {day}. "
            f"Ratings dated long after all others count as of that day: {strays:,}."
        )

    training_set = TrainingSet.of(
        parts.training, catalogue, layout, config, within(report, 0.05, 0.4), builder or Builder()
    )

    # Training keeps one core busy, so what needs no weights is worked out beside it.
    needs = [*layout.needs, *ALWAYS_COUNTED]
    rest = beside(
        lambda: (BaselineResults.of(parts, catalogue, needs), _served(dataset, log, catalogue, needs))
    )
    model, details = fit_movies(training_set, catalogue, layout, config, within(report, 0.4, 0.8), base)
    results, arrays = rest.result()
    notices += budget_notices(training_set, catalogue, model, results.statistics, config)

    ranker = _with_retrieval(Ranker(model, catalogue, results.statistics, menu.textbook), parts.training)
    lists, figures = measure(ranker, parts, results, within(report, 0.8, 0.95), not dataset.implicit)

    report(Progress("Saving", 0.95))
    arrays["weights"] = {key: model.weights[key] for block in model.network.blocks for key in block.weights()}
    arrays |= {"scaling": model.scaling} | {EVALUATION + horizon: each for horizon, each in lists.items()}
    arrays |= {RETRIEVAL + horizon: each.arrays() for horizon, each in ranker.generators.items()}
    leading, measured = recorded(figures)
    details |= measured | {"inputs": layout.inputs, "warm_start": base.name if base else None}
    details["labels"] = {each.name: each.label for each in sets}
    details["shortlist"] = min(ranker.generators[VISIT].size, len(catalogue))
    record = MovieRecord(
        config=config.model_dump(mode="json"),
        data=_describe(dataset, notices),
        metrics=leading.metrics,
        baselines=leading.baselines,
        details=MovieDetails(**details, seconds=time.perf_counter() - started),
    )
    if save:
        record = store.save_run(record, arrays, name=name, replace=replace, activate=activate)
    return MovieRun(record, arrays)


def inherited(base: MovieRun) -> dict[str, Any]:
    sets = {side: [each.name for each in base.sets_to_retrain if each.side == side] for side in SIDES}
    return base.record.config | sets


def _check_shape(base: MovieRun, config: MovieConfig) -> None:
    for field in ("preset", "layers", "embedding_width"):
        if getattr(config, field) != (theirs := getattr(base.config, field)):
            raise RecsysError(f"Run {base.name!r} has {field} = {theirs}. Keep that to start from it.", field)


def fit_movies(
    training_set: TrainingSet,
    catalogue: Catalogue,
    layout: Layout,
    config: MovieConfig,
    report: Reporter,
    base: MovieRun | None,
) -> tuple[MovieModel, dict[str, Any]]:
    """The model of the best epoch, and facts about its training. It starts from `base`, if that is given."""
    chosen, fetch, rng = training_set.examples, training_set.fetch, training_set.rng
    checking = _for_validation(chosen, layout, rng)
    training, validation = np.flatnonzero(~checking), np.flatnonzero(checking)

    network = network_for(layout, catalogue, config)
    weights = network.initial_weights(rng) | field_weights(layout, catalogue)
    stages = stages_of(layout, network)
    for _, table in stages:  # Their start must not depend on the other sets.
        weights |= table.initial_weights(np.random.default_rng(config.seed))
    scaling = _scaling(fetch(training[:SCALING_EXAMPLES]))
    model = MovieModel(layout, network, weights, scaling)
    if base:
        model.warm_start(catalogue, base.ranker.model, base.ranker.catalogue)

    # Only now, so that a mistake in the data or the settings is reported without waiting for TensorFlow.
    from recsys.model.backend import tf
    from recsys.model.loop import Schedule, fit
    from recsys.model.optimisers import Adagrad, Adam, Ftrl
    from recsys.model.trainer import Recipe, Trainer

    use_one_thread(tf.config.threading)
    for done in range(len(stages)):
        reporting = within(report, *(PRETRAINING_SHARE * np.array([done, done + 1]) / len(stages)))
        weights |= training_set.builder.pretrained(
            training_set.log, catalogue, stages[: done + 1], weights, config, reporting
        )
    size, textbook = min(config.batch_size, len(training)), config.textbook
    recipe = Recipe(
        partial(examples.joint_loss, RANKING_LOSSES[config.loss], config.nearness),
        Ftrl(config.wide_rate, config.l1, L2),
        Adagrad(config.learning_rate) if textbook else Adam(config.learning_rate, WEIGHT_DECAY),
        None if textbook else Adagrad(EMBEDDING_RATE),
    )
    trainer = Trainer(network, weights, recipe, config.seed)

    def batches(rows: np.ndarray) -> Iterator[Batch]:
        """Whole batches only, so that the step is traced for one shape; or the one short batch there is."""
        starts = range(0, len(rows) - size + 1, size) or range(min(len(rows), 1))
        return (standardise(fetch(rows[at : at + size]), scaling) for at in starts)

    fitted = fit(
        trainer,
        lambda epoch: batches(rng.permutation(training)),
        lambda: batches(validation),
        Schedule(config.epochs, len(training) // size, tolerance=TOLERANCE),
        within(report, PRETRAINING_SHARE * bool(stages), 1),
    )
    model = MovieModel(layout, network, fitted.weights, scaling)
    outputs = model.table_outputs(fetch(training[:MEAN_EXAMPLES]))
    scaling |= {f"{name}/mean": values.mean(axis=0) for name, values in outputs.items()}
    return model, {"curve": list(fitted.curve), "best_epoch": fitted.best_epoch, "points": len(chosen)}


def _for_validation(chosen: examples.Examples, layout: Layout, rng: np.random.Generator) -> np.ndarray:
    """Which examples only decide when to stop: all of some users'.

    A model that learns users' ids would know nothing of those users, so it keeps their earlier examples.
    """
    users = rng.permutation(np.unique(chosen.users))
    checking = np.isin(chosen.users, users[: max(round(len(users) * VALIDATION_SHARE), len(users) > 1)])
    if any(USER_ID in each.user_fields for each in layout.sets):
        checking &= pd.Series(chosen.ends).groupby(chosen.users).rank(pct=True).to_numpy() > 1 / 2
    return checking


def _scaling(batch: Arrays) -> Arrays:
    scaling = {}
    for side in SIDES:
        sample = np.ascontiguousarray(batch[side][:, ::SCALING_STRIDE])
        deviation = sample.std(axis=(0, 1), dtype=float)
        scaling[f"{side}/mean"] = sample.mean(axis=(0, 1), dtype=float).astype(np.float32)
        scaling[f"{side}/scale"] = np.where(
            deviation > CONSTANT, 1 / np.maximum(deviation, CONSTANT), 1
        ).astype(np.float32)
    return scaling


def _with_retrieval(ranker: Ranker, log: RatingLog) -> Ranker:
    """The ranker with a candidate generator for each horizon, fitted on a sample of the log's users."""
    users = np.random.default_rng(0).permutation(np.flatnonzero(log.lengths))[:RETRIEVAL_HISTORIES]
    people = [dataset_user(log, user, today=turn % TODAY_EVERY == 0) for turn, user in enumerate(users)]
    movies = np.arange(len(ranker.catalogue))

    def fit(horizon: Horizon) -> CandidateGenerator:
        def score(context: Context) -> np.ndarray:
            predicted, adjustments = ranker.score(context, Options(horizon=horizon))
            return sum(adjustments.values(), predicted.scores[0])

        contexts = (ranker.context(each.history).on(np.delete(movies, each.seen)[None]) for each in people)
        return CandidateGenerator.fit(ranker.model, score, contexts)

    return dataclasses.replace(
        ranker, generators={horizon: fit(horizon) for horizon in ranker.model.horizons}
    )


def _served(
    dataset: MovieData, log: RatingLog, catalogue: Catalogue, needs: list[Statistic]
) -> dict[str, Arrays]:
    """The parts of a run that come from all its ratings, the held-out ones included."""
    statistics = count(needs, log, catalogue)
    return {STATISTIC + key: values for key, values in statistics.items()} | {
        "ratings": log.arrays(),
        "users": {USER: dataset.ratings[USER].cat.categories.to_numpy(str)},
        "movies": pack_movies(dataset.movies, log, dataset.implicit),
        "tags": pack_tags(dataset.tags),
        "movie_fields": pack_fields(dataset.movie_fields),
        "user_fields": pack_fields(dataset.user_fields),
        "catalogue": catalogue.arrays(),
    }


def catalogue_of(dataset: MovieData, training: RatingLog, config: MovieConfig) -> Catalogue:
    counts = np.bincount(training.movies, minlength=len(dataset.movies))
    supported = int(np.count_nonzero(counts >= config.min_count))
    tokens = min(config.known_movies, supported), min(config.attention_movies, supported)
    users = dataset.ratings[USER].cat.categories.to_numpy(str)
    catalogue = Catalogue.build(dataset.movies, _tags_of(dataset, training), counts, *tokens)
    return (
        dataclasses.replace(catalogue, budget=config.budget)
        .with_fields(dataset.movie_fields, counts)
        .with_users(users, dataset.user_fields, training.lengths)
    )


def _tags_of(dataset: MovieData, training: RatingLog) -> pd.DataFrame:
    """The tags that came with a training rating. Any other could give away a held-out one."""
    users, movies = (dataset.ratings[c].cat.categories.get_indexer(dataset.tags[c]) for c in (USER, MOVIE))
    size = len(dataset.movies)
    taggers = training.of_users(np.isin(np.arange(training.user_count), users))
    rated = pd.Series(users.astype(np.int64) * size + movies).isin(
        taggers.users.astype(np.int64) * size + taggers.movies
    )
    return dataset.tags[rated.to_numpy() & (movies >= 0)]


def _describe(dataset: MovieData, notices: list[str]) -> RatingsSummary:
    return RatingsSummary(
        name=dataset.name,
        fingerprint=dataset.fingerprint,
        ratings=len(dataset.ratings),
        users=len(dataset.ratings[USER].cat.categories),
        movies=len(dataset.movies),
        scale=dataset.scale,
        implicit=dataset.implicit,
        version=dataset.version,
        options=dataset.reading.options,
        fallback=dataset.fallback,
        generated=dataset.generated,
        notices=list(dict.fromkeys(notices)),
    )
