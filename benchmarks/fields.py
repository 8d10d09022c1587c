"""What fields buy: a planted cross, and the age, gender and occupation of MovieLens 1M's users."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Table, log
from features.columns import MOVIE, RATING, TIME, USER
from recsys.datasets.movies.load import MovieData, load_movielens
from recsys.datasets.movies.planted import planted_cross
from recsys.movies import metrics
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log
from recsys.movies.task import NDCG, SITTING, TOP
from recsys.movies.training import train_movielens

DATA = ("ml1m",)
CHOICES = ()
KNOWN = (0, 1, 5)  # ratings that a new user has given
NEW_SHARE = 0.25  # of the users
DEMOGRAPHICS = ["age", "gender", "occupation"]


def run(bench: Bench) -> Iterator[Table]:
    yield _planted(bench)
    if bench.smoke:
        tables = planted_cross(300, 100).tables
        yield _new_users(load_movielens(tables.pop("data"), **tables), ["segment"])
    else:
        yield _new_users(load_movielens(bench.path("ml1m")), DEMOGRAPHICS)


def _planted(bench: Bench) -> Table:
    planted, rows = planted_cross(300, 100) if bench.smoke else planted_cross(seed=1), []
    named = {"cross": "user.segment,brand"}
    variants: dict[str, dict[str, Any]] = {
        "No users table": {"users": None},
        "Fields, and no cross": {},
        "`--cross user.segment,brand`": named,
        "The cross, and no deep side": named | {"deep": "none"},
    }
    for label, settings in variants.items():
        log(f"fields: {label}")
        trained = train_movielens(**planted.tables | settings, save=False)
        lists = pd.concat(
            trained.recommend(user, popular_if_unknown=True, notify=len).assign(**{USER: user})
            for user in planted.newcomers
        )
        row = {"Run": label, "NDCG@10": f"{trained.metrics[NDCG]['value']:.3f}"}
        row["New users' picks of their brand"] = f"{planted.follows(lists).mean():.0%}"
        if "cross" in settings:
            top = trained.learned_rules(feature_set="user.segment_x_brand").head(len(planted.rules))
            found = (top["liked_title"].map(planted.rules) == top["title"]) & (top["weight"] > 0)
            row["Planted among the strongest rules"] = f"{found.sum()} of {len(planted.rules)}"
        rows.append(row)
    note = (
        f"{len(planted.users):,} generated users in four segments rate {len(planted.movies):,} movies of "
        "eight brands, and each segment favours one brand. Nothing else has a pattern. "
        f"{len(planted.newcomers)} users have no ratings, and a random list would give them 12%."
    )
    return Table("A planted cross", rows, note)


def _new_users(data: MovieData, fields: list[str]) -> Table:
    ratings, rng = rating_log(data.ratings), np.random.default_rng(0)
    users, movies = (data.ratings[each].cat.categories for each in (USER, MOVIE))
    new = np.flatnonzero((rng.random(len(users)) < NEW_SHARE) & (ratings.lengths > max(KNOWN)))
    theirs = ratings.of_users(np.isin(np.arange(len(users)), new))
    rated = pd.DataFrame({USER: users[theirs.users], MOVIE: movies[theirs.movies], RATING: theirs.stars})
    rated[TIME] = theirs.times
    place = rated.groupby(USER).cumcount()
    first, held_out = rated[place < max(KNOWN)], rated[place.between(max(KNOWN), max(KNOWN) + TOP - 1)]
    others = replace(data, ratings=data.ratings[~data.ratings[USER].cat.codes.isin(new)])
    crosses = [(f"user.{name}", other) for name in fields for other in ("genre", "decade")]
    scores = {}
    for arm, order in (("real", np.arange(len(users))), ("shuffled", rng.permutation(len(users)))):
        log(f"fields: {arm}")
        table = data.user_fields[fields].iloc[order].reset_index(drop=True)
        trained = train_movielens(replace(others, user_fields=table), cross=crosses, save=False)
        scores[arm] = {known: _ndcg(trained, first, known, held_out) for known in KNOWN}
    rows = []
    for known in KNOWN:
        real, shuffled = scores["real"][known], scores["shuffled"][known]
        gap = metrics.estimate(real - shuffled)
        rows.append(
            {
                "Ratings given": known,
                "NDCG@10, real fields": f"{real.mean():.4f}",
                "Shuffled fields": f"{shuffled.mean():.4f}",
                "What the fields buy": f"{gap['value']:+.4f} ({gap['low']:+.4f} to {gap['high']:+.4f})",
            }
        )
    note = (
        f"{len(new):,} random users are left out of training but for their fields, each of which is crossed "
        "with genre and decade. They give their first ratings, and their lists for the sitting are scored "
        f"on the {TOP} after their first {max(KNOWN)}, which are never listed. The control is trained alike, "
        "with the users' rows shuffled. One seed each; the 95% intervals are paired over users."
    )
    return Table(f"New users of MovieLens 1M: {', '.join(fields)}", rows, note)


def _ndcg(trained: MovieRun, first: pd.DataFrame, known: int, held_out: pd.DataFrame) -> pd.Series:
    lists = pd.concat(
        trained.recommend(user, ratings=own.head(known), exclude=own[MOVIE].tolist(), horizon=SITTING)
        for user, own in first.groupby(USER)
    )
    return metrics.per_user(lists.astype({USER: "str", MOVIE: "str"}), held_out)[NDCG]
