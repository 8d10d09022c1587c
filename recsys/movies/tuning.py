"""Trials of movie settings. Each is an ordinary training on a dataset that lacks the test ratings.

The ratings that such a training holds out are the validation split: those just before the test ratings.
"""

import dataclasses
import hashlib
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from features.columns import MOVIE, USER
from features.layout import Layout
from features.log import RatingLog
from recsys.datasets.movies.data import MovieData, fingerprint
from recsys.errors import RecsysError
from recsys.experiments.search import Search, Settings, Validation, set_settings
from recsys.movies.config import MovieConfig
from recsys.movies.dataset import dataset_for
from recsys.movies.menu import Menu
from recsys.movies.reuse import SharedBuilder
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log, split
from recsys.movies.task import HORIZON_LABELS, METRIC_LABELS, MIN_USERS, NDCG, SITTING
from recsys.movies.training import catalogue_of, inherited, train_movielens
from recsys.progress import Reporter
from recsys.runs.record import DIVERGED
from recsys.text import counted


class MovieSearch(Search):
    """Features are counted once for all the trials, and once more for the runs on the whole dataset."""

    def __init__(self, dataset: MovieData, config: MovieConfig, fixed: Collection[str]) -> None:
        config = config.for_ratings(len(dataset.ratings))
        known = split(rating_log(dataset.ratings), config.split).training
        self.dataset, self.validation = dataset, _only(dataset, known)
        self.source, self.fingerprint = dataset.name, _fingerprint(dataset)
        self.notices = dataset.notices

        menu = Menu.of(catalogue_of(dataset, split(known, config.split).training, config), config)
        chosen = [each for each in menu.choose(config, len(dataset.ratings)) if not each.lacks(known)]
        named = {menu.cross(*pair).name for pair in config.cross}
        # The textbook model would be another model with counted sets, so it is offered no further ones.
        offered = chosen if menu.textbook else menu.sets(each.name for each in chosen)
        usable = [each for each in offered if not each.lacks(known)]
        self.sets = [each for each in usable if each.name not in named]
        self.start = config.model_dump(mode="json") | set_settings(chosen)
        names = {each.name for each in chosen}
        self._whole = Layout(tuple(each for each in usable if each.name in names or each.side not in fixed))
        self._counted: tuple[MovieData, SharedBuilder] | None = None

    def validate(self, settings: Settings, report: Reporter) -> Validation:
        """Where the next visit leads, the sitting counts as much: it has more users, so far less noise."""
        record = self._train(self.validation, settings, report, save=False).record
        horizons = {each: record.measurements[each] for each in (record.horizon, SITTING)}
        if (users := horizons[SITTING].measured_users) < MIN_USERS:
            raise RecsysError(
                f"The validation split has {counted(users, 'user')} with a like, and a search needs "
                f"{MIN_USERS}. Tune on a dataset with more users, or longer histories.",
                "data",
            )
        if record.suspect.startswith(DIVERGED):
            raise RecsysError(record.suspect)
        where = " and ".join(
            f"the {HORIZON_LABELS[name]} ({counted(each.measured_users, 'user')})"
            for name, each in horizons.items()
        )
        return Validation(
            float(np.mean([each.metrics[NDCG]["value"] for each in horizons.values()])),
            f"{METRIC_LABELS[NDCG]}{', averaged over' if len(horizons) > 1 else ' on'} {where}, "
            "of the ratings just before the test ratings",
        )

    def train(self, settings: Settings, report: Reporter, **saving: Any) -> MovieRun:
        return self._train(self.dataset, settings, report, **saving)

    def _train(self, dataset: MovieData, settings: Settings, report: Reporter, **saving: Any) -> MovieRun:
        if not self._counted or self._counted[0] is not dataset:
            self._counted = dataset, SharedBuilder(self._whole)
        return train_movielens(dataset, builder=self._counted[1], report=report, **saving, **settings)


def search_movies(
    data: Any, base: MovieRun | None, settings: Settings, report: Reporter, **options: Any
) -> MovieSearch:
    """The first trial has `settings` over those of `base`, which also gives the default data."""
    config = MovieConfig.of(**(inherited(base) if base else {}) | settings)
    return MovieSearch(dataset_for(data, base, report, **options), config, fixed=settings)


def _only(dataset: MovieData, log: RatingLog) -> MovieData:
    """The dataset with only the ratings of a log. Training ignores a tag whose rating is gone."""
    size = len(dataset.movies)
    users, movies = (dataset.ratings[each].cat.codes.to_numpy(np.int64) for each in (USER, MOVIE))
    kept = np.isin(users * size + movies, log.users.astype(np.int64) * size + log.movies)
    ratings = dataset.ratings[kept].reset_index(drop=True)
    return dataclasses.replace(dataset, ratings=ratings, fingerprint=fingerprint(ratings))


def _fingerprint(dataset: MovieData) -> str:
    """The dataset's own covers the ratings alone."""
    digest = hashlib.sha256(dataset.fingerprint.encode())
    for table in (dataset.movies, dataset.tags, dataset.movie_fields, dataset.user_fields):
        for name, column in table.items():
            digest.update(f"{name}".encode() + pd.util.hash_array(column.to_numpy()).tobytes())
    return digest.hexdigest()
