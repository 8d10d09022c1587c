"""Whether lists follow a person's taste: new users, clear likes and dislikes, predicted stars, the ablation."""

import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Table, against, log
from features.columns import COUNT, GENRES, MOVIE, RANK, RATING, USER
from features.log import RatingLog
from recsys.datasets.movielens import MovieData
from recsys.evaluation import baselines, metrics
from recsys.evaluation.splits import HELD_OUT, rating_log
from recsys.runs.movie_run import MovieRun
from recsys.training.movielens import train_movielens

USER_FOLDS = 5
GIVEN = (1, 3, 5, 10, 20)
FAMOUS = 200
HORROR = (1982, 1997, 2288, 1261, 1347)
OTHER_TASTES = ("Animation", "Sci-Fi", "Romance", "Musical", "Western", "Documentary", "War")


def run(bench: Bench) -> Iterable[Table]:
    data = bench.dataset()
    whole = train_movielens(data)
    yield clear_tastes(whole)
    yield neighbours(whole)
    yield new_users(data, 1 if bench.smoke else USER_FOLDS)


def clear_tastes(run: MovieRun) -> Table:
    movies = run.movies.sort_values(COUNT, ascending=False, kind="stable")
    tastes = {
        genre: movies.loc[_has(movies, genre), MOVIE][:5] for genre in OTHER_TASTES if genre in run.genres
    }
    if movies[MOVIE].isin(HORROR).sum() == len(HORROR):
        tastes = {"Horror": HORROR} | tastes
    rows = [
        {"Genre": genre}
        | {
            label: _has(run.recommend(ratings=dict.fromkeys(five, stars)), genre).sum()
            for label, stars in (("In the top 10 after five stars", 5), ("After one star", 1))
        }
        for genre, five in tastes.items()
    ]
    note = (
        "Someone new rates five films alike. For horror they are Halloween (1978), The Exorcist, The Thing "
        "(1982), Evil Dead II and A Nightmare on Elm Street (1984), and the targets are at least 6 and at most 1. "
        "For the other genres they are the five most-rated films that have the genre."
    )
    return Table("Clear tastes", rows, note)


def _has(movies: pd.DataFrame, genre: str) -> pd.Series:
    return movies[GENRES].str.contains(genre, regex=False)


def neighbours(run: MovieRun) -> Table:
    famous = run.movies.nlargest(FAMOUS, COUNT)[MOVIE].to_numpy()
    rng, outcomes = np.random.default_rng(0), []
    for movie in famous:
        near = run.similar(movie)[MOVIE].to_numpy()
        others = rng.choice(np.setdiff1d(famous, [movie, *near]), 5, replace=False)
        profile = dict(zip(others, (5, 4.5, 4, 4, 3), strict=True))
        unrated, loved, hated = (
            run.recommend(ratings=profile | {movie: stars}, n=len(run.movies))
            .set_index(MOVIE)[RANK][near]
            .mean()
            for stars in (None, 5, 1)
        )
        outcomes.append((loved < unrated, hated >= unrated, loved < unrated <= hated))
    better, no_better, both = np.mean(outcomes, axis=0)
    row = {"Better with five stars": f"{better:.1%}", "No better with one star": f"{no_better:.1%}"}
    row |= {"Both": f"{both:.1%}", "Target": against(both, 0.95, "95%", at_least=True)}
    note = (
        f"Each of the {FAMOUS} most-rated films is added to a profile of five others drawn from them. The "
        "measure is the mean rank, in the whole catalogue, of its ten most similar films, against leaving it unrated."
    )
    return Table("One rating moves a film's neighbours", [row], note)


def new_users(data: MovieData, folds: int) -> Table:
    everyone, ids = rating_log(data.ratings), data.movies[MOVIE].to_numpy()
    fold_of = np.array([zlib.crc32(user.encode()) % USER_FOLDS for user in data.ratings[USER].cat.categories])
    place = np.arange(len(everyone.movies)) - everyone.starts[everyone.users]
    scores: dict[tuple[int, str], list[pd.Series]] = {}
    for fold in range(folds):
        log(f"New users, fold {fold + 1} of {folds}")
        ratings = data.ratings[fold_of[data.ratings[USER].cat.codes] != fold]
        ratings = ratings.assign(**{USER: ratings[USER].cat.remove_unused_categories()})
        run = train_movielens(replace(data, ratings=ratings.reset_index(drop=True)))
        ease, rows = baselines.ease(run.log, len(ids)), pd.Index(run.movies[MOVIE])
        for given in GIVEN:
            users = np.flatnonzero((fold_of == fold) & (everyone.lengths >= given + HELD_OUT))
            first = everyone.where(place < given)
            after = everyone.where(
                (place >= given) & (place < given + HELD_OUT) & np.isin(everyone.users, users)
            )
            held_out = pd.DataFrame({USER: after.users, MOVIE: after.movies, RATING: after.stars})
            ours = [rows.get_indexer(run.recommend(ratings=_typed(first, u, ids))[MOVIE]) for u in users]
            theirs = baselines.top_lists(ease, baselines.table(first, len(ids))[users], metrics.TOP)
            for name, lists in (("ours", ours), ("EASE", theirs)):
                table = {USER: np.repeat(users, metrics.TOP), MOVIE: np.ravel(lists)}
                table[RANK] = np.tile(np.arange(1, metrics.TOP + 1), len(users))
                scores.setdefault((given, name), []).append(
                    metrics.per_user(pd.DataFrame(table), held_out)[metrics.NDCG]
                )
    note = (
        f"Users are held out of training by a hash, a fifth at a time. Each gives their first ratings without "
        f"order or dates, and is scored on their next {HELD_OUT}. The target is 10% above EASE at five ratings."
    )
    return Table(
        "New users",
        [_curve_row(n, *(pd.concat(scores[n, who]) for who in ("ours", "EASE"))) for n in GIVEN],
        note,
    )


def _typed(ratings: RatingLog, user: int, ids: np.ndarray) -> dict[str, float]:
    return dict(
        zip(ids[ratings.movies[ratings.rows(user)]], ratings.stars[ratings.rows(user)].tolist(), strict=True)
    )


def _curve_row(given: int, ours: pd.Series, ease: pd.Series) -> dict[str, object]:
    lead = {name: value / ease.mean() for name, value in metrics.estimate(ours - ease).items()}
    row = {
        "Ratings given": given,
        "Users": len(ours),
        "NDCG@10": f"{ours.mean():.3f}",
        "EASE": f"{ease.mean():.3f}",
    }
    return row | {"Lead (95% interval)": "{value:+.0%} ({low:+.0%} to {high:+.0%})".format(**lead)}
