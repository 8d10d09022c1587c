"""Scoring movie runs on a new file: how well their lists foresee the ratings that none of them holds.

Every run is given the same history of a user, which is all that any of the runs holds, and ranks its own
whole catalogue. Users and movies are numbered across the runs and the file, so that catalogues may differ.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from features.columns import MOVIE, RANK, RATING, TIME, USER
from features.histories import Histories
from features.log import LIKED, RatingLog
from recsys.datasets.ids import spelled_like
from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.load import Location, as_dataset
from recsys.errors import RecsysError
from recsys.experiments.scoreboard import Scoreboard
from recsys.movies import metrics
from recsys.movies.experiments import paired_t
from recsys.movies.options import Options
from recsys.movies.people import as_likes
from recsys.movies.run import MovieRun
from recsys.movies.splits import MAX_MEASURED_USERS, rating_log
from recsys.movies.task import NDCG, RMSE, SITTING, SITTING_NDCG, TOP, VISIT, Horizon, MovieRecord
from recsys.process import in_blocks
from recsys.progress import Progress, Reporter, within
from recsys.runs import store
from recsys.runs.record import Metrics
from recsys.text import counted


@dataclass(frozen=True)
class Exam:
    """`known` ratings are given, and `wanted` ones are to be guessed. Both are tables of ratings whose users
    and movies are places in `users` and `movies`. A rating without a date has the time 0.
    """

    users: pd.Index
    movies: pd.Index
    known: pd.DataFrame
    wanted: pd.DataFrame
    notices: list[str]


def score_movies(
    runs: Mapping[str, MovieRun], data: Location | MovieData, report: Reporter, **options: Any
) -> Scoreboard:
    """Each run's figures on the ratings of `data` that are new to them all."""
    first, *later = runs
    rated = {name: run.record.data.reading for name, run in runs.items() if run.has_stars}
    leader = next(iter(rated), first)
    earlier = runs[first].record.data.reading.over(runs[leader].record.data.reading)
    dataset = as_dataset(data, within(report, 0.0, 0.1), earlier, **options)
    ancestors, notices = _ancestors(runs)
    if len({(each.scale, each.liked) for each in rated.values()}) > 1:
        notices.append(f"The runs differ in their scale or in what is a like. Those of {leader!r} lead.")
    exam = _exam(dataset, sorted([*runs.values(), *ancestors], key=lambda run: not run.has_stars))
    listed = {name: exam.movies.isin(_ids(run)[1])[exam.wanted[MOVIE]] for name, run in runs.items()}
    common = exam.wanted[np.logical_and.reduce(list(listed.values()))]
    figures, by_user = {}, {}
    for turn, (name, run) in enumerate(runs.items()):
        steps = within(report, turn / len(runs), (turn + 1) / len(runs))
        figures[name], by_user[name] = _sit(name, run, exam, common, steps)
        if dataset.implicit:
            figures[name].pop(RMSE, None)
        if misses := int((~listed[name] & (exam.wanted[RATING] >= LIKED)).sum()):
            notices.append(
                f"Run {name!r} misses {counted(misses, 'new like')} of movies that its catalogue lacks."
            )
        if run.record.horizon_notice:
            notices.append(run.record.horizon_notice)
    users = counted(len(by_user[first]), "user")
    return Scoreboard(
        figures,
        {
            name: {str(m): paired_t(by_user[first][m], by_user[name][m]) for m in by_user[name]}
            for name in later
        },
        NDCG,
        users,
        f"Measured on {counted(len(exam.wanted), 'new rating')} of {dataset.name}: {users} with a like.",
        (*exam.notices, *notices),
    )


def _ancestors(runs: Mapping[str, MovieRun]) -> tuple[list[MovieRun], list[str]]:
    """The runs that these were warm-started from, whose ratings their weights have also learned from."""
    saved = {each.name: each for each in store.list_runs() if isinstance(each, MovieRecord)}
    names, notices = set(), []
    for name, run in runs.items():
        record = run.record
        while earlier := record.details.warm_start:
            if earlier not in saved or "" < record.created <= saved[earlier].created:
                notices.append(
                    f"Run {name!r} goes back to a run {earlier!r} that has since been renamed, replaced or "
                    "deleted. Keep any ratings that only that run held out of the file."
                )
                break
            names.add(earlier)
            record = saved[earlier]
    return [MovieRun(saved[name], store.read_run(name)[1]) for name in sorted(names - set(runs))], notices


def _ids(run: MovieRun) -> tuple[pd.Index, pd.Index]:
    return pd.Index(run.users).astype("str"), pd.Index(run.movies[MOVIE].to_numpy()).astype("str")


def _exam(dataset: MovieData, runs: list[MovieRun]) -> Exam:
    """Sort the ratings of the runs and of the file into those that are given and those that are wanted."""
    logs, ids = [*(run.log for run in runs), rating_log(dataset.ratings)], [_ids(run) for run in runs]
    held = [own[0].append(list(own[1:])).unique() for own in zip(*ids, strict=True)]
    written = [
        spelled_like(dataset.ratings[c].cat.categories, own)
        for c, own in zip((USER, MOVIE), held, strict=True)
    ]
    users, movies = (own.append(new).unique() for own, new in zip(held, written, strict=True))
    tables = [
        pd.DataFrame(
            {
                USER: users.get_indexer(user_ids)[log.users],
                MOVIE: movies.get_indexer(movie_ids)[log.movies],
                RATING: log.stars,
                TIME: log.times,
            }
        )
        for log, (user_ids, movie_ids) in zip(logs, [*ids, written], strict=True)
    ]
    ratings = pd.concat(tables, keys=[False] * len(runs) + [True]).drop_duplicates([USER, MOVIE])
    is_new = ratings.index.get_level_values(0).to_numpy(bool)
    known, new, notices = ratings[~is_new], ratings[is_new], []
    if seen := len(tables[-1]) - len(new):
        notices.append(
            f"A run has learned from {seen:,} of the file's {len(tables[-1]):,} ratings, "
            "so no run is scored on those."
        )

    by_user = new.groupby(USER)[MOVIE]
    newcomers = ~new[USER].isin(known[USER])
    given = newcomers & (by_user.cumcount() < by_user.transform("size") // 2)
    if newcomers.any():
        notices.append(
            f"Users of whom no run has a rating: {new[USER][newcomers].nunique():,}. "
            "The first half of their ratings is given as their history, and the rest is scored."
        )
    known, wanted = pd.concat([known, new[given]]), new[~given]
    measured = wanted[USER][wanted[RATING] >= LIKED].unique()
    if not len(measured):
        problem = f"{dataset.name} has no like that is new to every run. Give newer ratings."
        raise RecsysError(" ".join([problem, *notices]), "data")
    if len(measured) > MAX_MEASURED_USERS:
        notices.append(
            f"Of {len(measured):,} users with a new like, {MAX_MEASURED_USERS:,} were drawn at random."
        )
        measured = np.random.default_rng(0).permutation(measured)[:MAX_MEASURED_USERS]
    known, wanted = (each[each[USER].isin(measured)].reset_index(drop=True) for each in (known, wanted))
    return Exam(users, movies, known, wanted, notices)


def _sit(
    name: str, run: MovieRun, exam: Exam, common: pd.DataFrame, report: Reporter
) -> tuple[Metrics, pd.DataFrame]:
    """One run's figures, and each user's. Stars are scored on `common`, whose movies every run knows."""
    ranker, (user_ids, movie_ids) = run.ranker, _ids(run)
    own_users, own_movies = user_ids.get_indexer(exam.users), movie_ids.get_indexer(exam.movies)
    if not run.has_stars:
        exam = replace(exam, known=exam.known.assign(**{RATING: as_likes(exam.known[RATING].to_numpy())}))
    log, places = _log_of(exam, own_movies, movie_ids), exam.movies.get_indexer(movie_ids)
    rated = common.groupby(USER).indices
    rated_movies, stars = own_movies[common[MOVIE]], common[RATING].to_numpy()

    users = exam.wanted[USER].unique()
    # The padding of a history reads the log's first row, so it needs one.
    readable = log if len(log.movies) else replace(Histories.blank().log, starts=log.starts)

    def answer(turns: range) -> list[tuple[dict[Horizon, np.ndarray], np.ndarray | None]]:
        block = users[turns]
        dated = np.array([run.log.dated and log.times[log.rows(user)].min(initial=1) > 0 for user in block])
        histories = Histories.before(readable, block, log.starts[block + 1], dated)
        context = ranker.context(replace(histories, users=own_users[block]))
        lists = {h: ranker.rank_unrated(context, Options(TOP, horizon=h)) for h in run.horizons}
        asked = [rated.get(user, np.zeros(0, int)) for user in block]
        longest = max(map(len, asked))
        guessed = ranker.model.predict(
            context.on(np.array([np.resize(rated_movies[each], longest) for each in asked])), VISIT
        ).stars
        return [
            (
                {h: places[lists[h][row].movies] for h in lists},
                guessed[row, : len(own)] - stars[own] if len(own) else None,
            )
            for row, own in enumerate(asked)
        ]

    listed: dict[Horizon, list[tuple[int, int, int]]] = {horizon: [] for horizon in run.horizons}
    errors: dict[int, np.ndarray] = {}
    with in_blocks(answer, len(users), ranker.at_once) as answers:
        for turn, (user, (lists, misses)) in enumerate(zip(users, answers, strict=True)):
            report(Progress(f"Scoring run {name}", turn / len(users)))
            errors |= {} if misses is None else {user: misses}
            for horizon, movies in lists.items():
                listed[horizon] += [(user, movie, rank) for rank, movie in enumerate(movies, 1)]
    default, sitting = (
        pd.DataFrame(listed[h], columns=[USER, MOVIE, RANK]) for h in (run.horizons[0], SITTING)
    )
    raters = np.bincount(run.log.movies, minlength=len(places))
    by_user = metrics.per_user(default, exam.wanted)
    by_user[SITTING_NDCG] = metrics.per_user(sitting, exam.wanted)[NDCG]
    figures = metrics.summarise(default, exam.wanted, pd.Series((raters + 1) / (len(user_ids) + 1), places))
    if RMSE in run.metrics:
        figures[RMSE] = metrics.rating_error(errors)
    return figures | {SITTING_NDCG: metrics.estimate(by_user[SITTING_NDCG])}, by_user


def _log_of(exam: Exam, own_movies: np.ndarray, movie_ids: pd.Index) -> RatingLog:
    """The known ratings of a run's own movies, which `own_movies` gives the indices of, or -1."""
    known = exam.known[own_movies[exam.known[MOVIE]] >= 0].dropna()
    ids = {
        USER: pd.Categorical.from_codes(known[USER], exam.users),
        MOVIE: pd.Categorical.from_codes(own_movies[known[MOVIE]], movie_ids),
    }
    return rating_log(known.assign(**ids))
