"""Train, measure, then serve: from ratings to a saved MovieLens run.

The weights are fitted once, without the held-out ratings, and measured. Then the statistics are counted
again from all ratings, without refitting, and those are what the run serves from.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from features import retrieval
from features.catalogue import Catalogue
from features.columns import MOVIE, USER
from features.layout import Layout, count
from features.log import RatingLog
from features.registry import movie_sets
from features.sets import Arrays, Statistic
from recsys.config import choose_sets
from recsys.datasets.movies.load import MovieData, load_movielens
from recsys.errors import RecsysError
from recsys.movies import examples, metrics, stars, warm
from recsys.movies.config import MovieConfig
from recsys.movies.dataset import dataset_of, pack_tags
from recsys.movies.fitting import Counted, fit_movies
from recsys.movies.measuring import BaselineResults, fit_generator, measured_lists
from recsys.movies.ranker import Ranker
from recsys.movies.run import STATISTIC, MovieRun
from recsys.movies.saved import MODEL, Evaluation
from recsys.movies.splits import rating_log, split
from recsys.movies.table import pack_movies
from recsys.movies.task import MovieDetails, MovieRecord, RatingsSummary
from recsys.progress import Progress, Reporter, silent, within
from recsys.runs import store
from recsys.threads import beside


def train_movielens(
    data: str | Path | MovieData | None = None,
    *,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
    save: bool = True,
    warm_start: str | None = None,
    data_of: str | None = None,
    builder: examples.Builder = examples.build,
    report: Reporter = silent,
    **settings: Any,
) -> MovieRun:
    """Train a run and save it. `settings` are the fields of `MovieConfig`.

    `data` is a folder, a zip, a file or a dataset's name; the default is MovieLens Small. `data_of` names
    a run whose own copy of its data is used instead. With `warm_start`, that run's weights and settings are
    the starting point. `builder` counts the examples; an ablation's variants share one.
    """
    started = time.perf_counter()
    base = MovieRun.load(warm_start) if warm_start else None
    config = MovieConfig.of(**(base.record.config if base else {}) | settings)
    sets = choose_sets(movie_sets(), config)
    if base:
        warm.check_shape(base, config)
    store.claim_name(name, "movielens", replace)
    report(Progress("Reading the data", 0.0))
    if data_of:
        data = dataset_of(MovieRun.load(data_of))
    dataset = data if isinstance(data, MovieData) else load_movielens(data, within(report, 0.0, 0.05))

    log, notices = rating_log(dataset.ratings), list(dataset.notices)
    if not log.dated and (timeless := [each.name for each in sets if each.needs_dates]):
        if not (sets := tuple(each for each in sets if not each.needs_dates)):
            raise RecsysError(
                f"The feature set {timeless[0]} needs dates, and these ratings have none. Add another set."
            )
        notices.append(f"The ratings have no dates, so the feature set {', '.join(timeless)} is off.")
    config = config.model_copy(
        update={s: tuple(e.name for e in sets if e.side == s) for s in ("wide", "deep")}
    )
    parts, layout = split(log, config.split), Layout(sets)
    if clash := layout.clash([*retrieval.NEEDS, *stars.NEEDS]):
        raise RecsysError(f"{clash}. Rename one of them in its feature set's file.")
    if strays := np.count_nonzero(log.times > log.period[1]):
        day = np.datetime64(log.period[1], "s").astype("M8[D]")
        notices.append(
            f"The catalogue's last day is {day}. "
            f"Ratings dated long after all others count as of that day: {strays:,}."
        )
    catalogue = catalogue_of(dataset, parts.training)

    start = partial(warm.carry_over, base, layout, catalogue) if base else None
    counted = Counted.of(parts.training, catalogue, layout, config, within(report, 0.05, 0.4), builder)

    # Training keeps one core busy, so what needs no weights is worked out beside it.
    needs = [*layout.needs, *retrieval.NEEDS, *stars.NEEDS]
    rest = beside(
        lambda: (BaselineResults.of(parts, catalogue, needs), _served(dataset, log, catalogue, needs))
    )
    model, details = fit_movies(counted, catalogue, layout, config, within(report, 0.4, 0.8), start)
    results, arrays = rest.result()

    generator = fit_generator(model, catalogue, results.statistics, parts.training)
    ranker = Ranker(model, catalogue, results.statistics, generator)
    lists = measured_lists(ranker, parts, within(report, 0.8, 0.95)) | results.arrays
    evaluation = Evaluation(lists, np.arange(log.user_count), np.arange(len(catalogue)))

    report(Progress("Saving", 0.95))
    arrays["weights"] = {key: values for key, values in model.weights.items() if not key.endswith("/field")}
    arrays |= {"scaling": model.scaling, "shortlist": generator.arrays(), "evaluation": lists}
    details["inputs"] = layout.inputs
    details |= {"measured_on": parts.description, "measured_users": len(evaluation.per_user())}
    details |= {"shortlist": min(generator.size, len(catalogue)), "warm_start": base.name if base else None}
    record = MovieRecord(
        config=config.model_dump(mode="json"),
        data=_describe(dataset, notices),
        metrics=evaluation.summary() | {metrics.RMSE: results.star_error},
        baselines={each: evaluation.summary(each) for each in evaluation.recommenders if each != MODEL},
        details=MovieDetails(**details, seconds=time.perf_counter() - started),
    )
    if save:
        record = store.save_run(record, arrays, name=name, replace=replace, activate=activate)
    return MovieRun(record, arrays)


def _served(
    dataset: MovieData, log: RatingLog, catalogue: Catalogue, needs: list[Statistic]
) -> dict[str, Arrays]:
    """The parts of a run that come from all its ratings, the held-out ones included."""
    statistics = count(needs, log, catalogue)
    return {STATISTIC + key: values for key, values in statistics.items()} | {
        "ratings": log.arrays(),
        "users": {USER: dataset.ratings[USER].cat.categories.to_numpy(str)},
        "movies": pack_movies(dataset.movies, log),
        "tags": pack_tags(dataset.tags),
        "catalogue": catalogue.arrays(),
        "stars": stars.fit(log, catalogue, statistics),
    }


def catalogue_of(dataset: MovieData, training: RatingLog) -> Catalogue:
    counts = np.bincount(training.movies, minlength=len(dataset.movies))
    return Catalogue.build(dataset.movies, _tags_of(dataset, training), counts)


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
        fallback=dataset.fallback,
        generated=dataset.generated,
        notices=list(dict.fromkeys(notices)),
    )
