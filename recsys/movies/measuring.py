"""Measures a fitted model on both horizons, beside the baselines, over the whole catalogue."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from features.catalogue import Catalogue
from features.histories import Histories
from features.layout import count
from features.log import RatingLog
from features.sets import Arrays, Statistic
from recsys.movies import metrics
from recsys.movies.baselines import fit_baselines, top_lists
from recsys.movies.evaluation import LISTS, MODEL, Evaluation
from recsys.movies.options import Options
from recsys.movies.ranker import Ranker
from recsys.movies.splits import Cuts, Split
from recsys.movies.task import (
    MIN_RETURNING_USERS,
    NDCG,
    RMSE,
    SITTING,
    SITTING_NDCG,
    TOP,
    VISIT,
    Horizon,
    Measurement,
)
from recsys.process import in_blocks
from recsys.progress import Progress, Reporter

REPORT_EVERY = 100  # lists


@dataclass(frozen=True)
class BaselineResults:
    """All of a measurement that needs no weights. `arrays` are each `Evaluation`'s, less the model's."""

    statistics: dict[str, Arrays]
    arrays: dict[Horizon, Arrays]

    @classmethod
    def of(cls, split: Split, catalogue: Catalogue, needs: Iterable[Statistic]) -> "BaselineResults":
        size, log, arrays = len(catalogue), split.log, {}
        scorers = fit_baselines(split.training, size)
        for horizon, cuts in split.cuts.items():
            cut, rows = cuts.held_out
            arrays[horizon] = {
                LISTS + name: top_lists(scorer, log, cuts.users, cuts.ends, size, TOP)
                for name, scorer in scorers.items()
            } | {
                "users": cuts.users,
                "cuts": cuts.numbers,
                "lengths": cuts.ends - log.starts[cuts.users],
                "held/users": cuts.users[cut],
                "held/cuts": cuts.numbers[cut],
                "held/movies": log.movies[rows],
                "held/stars": log.stars[rows],
                "counts": np.bincount(split.training.movies, minlength=size),
                "population": np.array(np.count_nonzero(split.training.lengths)),
            }
        return cls(count(needs, split.training, catalogue), arrays)


def measure(
    ranker: Ranker, split: Split, baselines: BaselineResults, report: Reporter, has_stars: bool = True
) -> tuple[dict[Horizon, Arrays], dict[Horizon, Measurement]]:
    """Each horizon's saved lists and its figures. `ranker` must know only the training rows."""
    saved, figures, done = {}, {}, 0
    # The sitting holds every user, so the error of its stars stands for both horizons.
    rmse = (
        {RMSE: metrics.rating_error(_star_errors(ranker, split.log, split.cuts[SITTING]))}
        if has_stars
        else {}
    )
    total = sum(len(cuts.users) for cuts in split.cuts.values())
    for horizon, cuts in split.cuts.items():
        lists = np.full((len(cuts.users), TOP), -1, np.int32)
        with in_blocks(
            partial(_lists_at, ranker, split.log, cuts, horizon), len(lists), ranker.at_once
        ) as guesses:
            for cut, movies in enumerate(guesses):
                if (done := done + 1) % REPORT_EVERY == 1:
                    report(Progress("Measuring", done / total))
                lists[cut, : len(movies)] = movies
        saved[horizon] = {LISTS + MODEL: lists} | baselines.arrays[horizon]
        scored = Evaluation(saved[horizon], np.arange(split.log.user_count), np.arange(len(ranker.catalogue)))
        figures[horizon] = Measurement(
            scored.summary() | rmse,
            {each: scored.summary(each) for each in scored.recommenders if each != MODEL},
            cuts.description,
            len(scored.per_user()),
        )
    return saved, figures


def _lists_at(ranker: Ranker, log: RatingLog, cuts: Cuts, horizon: Horizon, which: range) -> list[np.ndarray]:
    context = ranker.context(Histories.before(log, cuts.users[which], cuts.ends[which]))
    return [each.movies for each in ranker.rank_unrated(context, Options(TOP, horizon=horizon))]


def _star_errors(ranker: Ranker, log: RatingLog, cuts: Cuts) -> dict[int, np.ndarray]:
    """By user: the predicted stars of each held-out rating, less the real ones."""

    def misses(which: range) -> list[np.ndarray]:
        users, ends, sizes = (each[which] for each in (cuts.users, cuts.ends, cuts.sizes))
        rows = ends[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        context = ranker.context(Histories.before(log, users, ends)).on(log.movies[rows])
        padded = ranker.model.predict(context, SITTING).stars - log.stars[rows]
        return [own[:size] for own, size in zip(padded, sizes, strict=True)]

    errors: dict[int, np.ndarray] = {}
    with in_blocks(misses, len(cuts.users), ranker.at_once) as by_cut:
        for user, own in zip(cuts.users, by_cut, strict=True):
            errors[user] = np.append(errors.get(user, ()), own)
    return errors


def recorded(figures: dict[Horizon, Measurement]) -> tuple[Measurement, dict[str, Any]]:
    """The figures that lead a run's record, and the details that go with them.

    The next visit leads where enough users come back.
    """
    horizon = VISIT if figures[VISIT].measured_users >= MIN_RETURNING_USERS else SITTING
    leading, sitting = figures[horizon], figures[SITTING]
    if horizon == VISIT:
        own = {SITTING_NDCG: sitting.metrics[NDCG]}
        baselines = {
            name: theirs | {SITTING_NDCG: sitting.baselines[name][NDCG]}
            for name, theirs in leading.baselines.items()
        }
        leading = replace(leading, metrics=leading.metrics | own, baselines=baselines)
    return leading, {
        "horizon": horizon,
        "measured_on": leading.measured_on,
        "measured_users": leading.measured_users,
        "others": {name: asdict(each) for name, each in figures.items() if name != horizon},
    }
