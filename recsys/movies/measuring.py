"""Measures a fitted model on held-out ratings, beside the baselines, over the whole catalogue."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from features.catalogue import Catalogue
from features.layout import count
from features.log import RatingLog
from features.sets import Arrays, Context, Statistic
from recsys.movies import metrics, stars
from recsys.movies.baselines import baseline_lists
from recsys.movies.candidates import CandidateGenerator
from recsys.movies.model import MovieModel
from recsys.movies.options import Options
from recsys.movies.people import dataset_user
from recsys.movies.ranker import Ranker
from recsys.movies.saved import LISTS, MODEL
from recsys.movies.splits import Split
from recsys.progress import Progress, Reporter

RETRIEVAL_HISTORIES = 30


def fit_generator(
    model: MovieModel, catalogue: Catalogue, statistics: dict[str, Arrays], log: RatingLog
) -> CandidateGenerator:
    """On a sample of the log's users, some of them as of the last day."""

    def contexts() -> Iterator[Context]:
        users = np.random.default_rng(0).permutation(np.flatnonzero(log.lengths))[:RETRIEVAL_HISTORIES]
        for turn, user in enumerate(users):
            person = dataset_user(log, user, today=turn % 6 == 0)
            yield Context(
                catalogue, statistics, person.history, np.delete(np.arange(len(catalogue)), person.seen)[None]
            )

    return CandidateGenerator.fit(model, contexts())


@dataclass(frozen=True)
class BaselineResults:
    """All of a measurement that needs no weights. `arrays` are an `Evaluation`'s, less the model's lists."""

    statistics: dict[str, Arrays]
    arrays: Arrays
    star_error: metrics.Estimate

    @classmethod
    def of(cls, split: Split, catalogue: Catalogue, needs: Iterable[Statistic]) -> "BaselineResults":
        size, users, held = len(catalogue), split.users, split.held_out
        statistics = count(needs, split.training, catalogue)
        rater, errors = stars.fit(split.training, catalogue, statistics), {}
        for user in users:
            rows, history = held.rows(user), dataset_user(split.known, user).history
            errors[user] = stars.predict(rater, history, held.movies[rows]) - held.stars[rows]
        baselines = baseline_lists(split.training, split.known, users, size, metrics.TOP)
        arrays: Arrays = {LISTS + name: each.astype(np.int32) for name, each in baselines.items()}
        arrays |= {"users": users, "lengths": split.known.lengths[users]}
        arrays |= {"held/users": held.users, "held/movies": held.movies, "held/stars": held.stars}
        arrays["counts"] = np.bincount(split.training.movies, minlength=size)
        arrays["population"] = np.array(np.count_nonzero(split.training.lengths))
        return cls(statistics, arrays, metrics.rating_error(errors))


def measured_lists(ranker: Ranker, split: Split, report: Reporter) -> Arrays:
    """The model's lists, as an `Evaluation` holds them. `ranker` must know only the training rows."""
    users = split.users
    lists = np.full((len(users), metrics.TOP), -1, np.int32)
    for row, user in enumerate(users):
        if row % 100 == 0:
            report(Progress("Measuring", row / len(users)))
        person, allowed = dataset_user(split.known, user), np.ones(len(ranker.catalogue), bool)
        allowed[person.seen] = False
        movies = ranker.rank([ranker.context(person.history)], allowed, Options(metrics.TOP)).movies
        lists[row, : len(movies)] = movies
    return {LISTS + MODEL: lists}
