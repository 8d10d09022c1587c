"""Whether lists follow a person's taste: new users, likes and dislikes, stars, and the ablation."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.contest import Contest
from benchmarks.harness import SMALL, Bench, Table, against, log
from features.columns import COUNT, GENRES, MOVIE, RANK, RATING, TITLE, USER
from features.log import RatingLog
from recsys.datasets.movies.load import MovieData
from recsys.experiments.ablation import ablate
from recsys.movies import baselines, metrics
from recsys.movies.run import MovieRun
from recsys.movies.splits import HELD_OUT, rating_log
from recsys.movies.training import train_movielens
from recsys.personal.titles import display_title

USER_FOLDS = 5
GIVEN = (1, 3, 5, 10, 20)
FAMOUS = 200
CLEAR_TASTES = {  # MovieLens ids
    "Horror": (1982, 1997, 2288, 1261, 1347),
    "Animation": (1, 3114, 4886, 6377, 8961),
    "Sci-Fi": (541, 1214, 924, 2571, 1240),
    "Romance": (1307, 539, 597, 2671, 357),
    "Western": (1201, 1266, 1209, 2951, 1283),
    "Musical": (899, 1035, 1947, 914, 1028),
    "War": (2028, 1208, 1222, 1090, 1233),
}


def run(bench: Bench) -> Iterable[Table]:
    data = bench.dataset()
    whole = train_movielens(data)
    if not data.generated:
        yield clear_tastes(whole)
    yield neighbours(whole)
    yield new_users(data, 1 if bench.smoke else USER_FOLDS)
    contest = Contest(bench, SMALL)
    known = train_movielens(contest.folder)
    yield star_error(known, contest.held_out)
    yield ablation(known)


def star_error(run: MovieRun, held_out: pd.DataFrame) -> Table:
    errors = {
        user: run.predict_rating(user, rows[MOVIE]) - rows[RATING].to_numpy()
        for user, rows in held_out.groupby(USER)
    }
    error = metrics.rating_error(errors)
    row = {"RMSE (95% interval)": "{value:.3f} ({low:.3f} to {high:.3f})".format(**error)}
    row["Target"] = against(error["value"], 0.92, "at most 0.92")
    return Table(
        "Predicted stars", [row], "On each user's last ten ratings, from a run that was given the rest."
    )


def ablation(run: MovieRun) -> Table:
    log("Ablation")
    rows = [
        {
            "Model": row["variant"],
            "NDCG@10": f"{row[metrics.NDCG]:.4f}",
            "Change (95% interval)": "{difference:+.4f} ({low:+.4f} to {high:+.4f})".format(**row)
            if row["verdict"]
            else "",
            "Verdict": row["verdict"],
        }
        for row in ablate(run.name).table.to_dict("records")
    ]
    note = (
        "`recsys ablate` on a run that was not given each user's last ten ratings, so it is measured on "
        "the ten before them: the validation split. One seed; intervals are paired by user and leave "
        "out the seed's luck."
    )
    return Table("What each feature set buys", rows, note)


def clear_tastes(run: MovieRun) -> Table:
    titles, rows = run.movies.set_index(MOVIE)[TITLE].map(display_title), []
    for genre, five in CLEAR_TASTES.items():
        loved, hated = (
            run.recommend(ratings=dict.fromkeys(five, stars))[GENRES].str.contains(genre).sum()
            for stars in (5, 1)
        )
        films = "; ".join(titles[list(five)])
        rows.append(
            {"Genre": genre, "Films rated": films, "After five stars": loved, "After one star": hated}
        )
    note = (
        "Films of the genre in the top 10 of someone new who rates five films alike. The targets are at "
        "least 6 and at most 1. These profiles were also looked at when the bounds on the wide weights "
        "were set."
    )
    return Table("Clear tastes", rows, note)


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
        "measure is the mean rank, in the whole catalogue, of its ten most similar films, "
        "against leaving it unrated."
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
        "Users are held out of training by a hash, a fifth at a time. Each gives their first ratings "
        f"without order or dates, and is scored on their next {HELD_OUT}. "
        "The target is 10% above EASE at five ratings."
    )
    return Table(
        "New users",
        [_curve_row(n, *(pd.concat(scores[n, who]) for who in ("ours", "EASE"))) for n in GIVEN],
        note,
    )


def _typed(ratings: RatingLog, user: Any, ids: np.ndarray) -> dict[str, float]:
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
