"""The next movie on MovieLens 1M, under the protocol of the papers on sequential recommendation."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Table, duration, log
from features.columns import GENRES, MOVIE, RATING, TIME, TITLE, USER
from features.layout import Layout, movie_sets
from features.log import LIKED
from recsys.datasets.movies.load import load_movielens
from recsys.movies import metrics
from recsys.movies.reuse import SharedBuilder
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log
from recsys.movies.task import NDCG, SITTING
from recsys.movies.training import train_movielens

DATA = ("ml1m",)
CHOICES = ()
LEFT_OUT = (("attention",), ("latest_movies",), ("attention", "latest_movies"), ("embeddings",))
SMOKE_SETTINGS = {"wide": "latest_movies,ease", "deep": "attention,embeddings,taste", "epochs": 1}


def run(bench: Bench) -> Iterator[Table]:
    data = bench.dataset() if bench.smoke else load_movielens(bench.path("ml1m"))
    ratings = rating_log(data.ratings)
    users, movies = (data.ratings[each].cat.categories for each in (USER, MOVIE))
    rated = pd.DataFrame({USER: users[ratings.users], MOVIE: movies[ratings.movies], TIME: ratings.times})
    last = np.append(ratings.users[1:] != ratings.users[:-1], True)
    held_out = rated[last].assign(**{RATING: LIKED})

    def figures(trained: MovieRun) -> pd.DataFrame:
        lists = trained.recommend_all(horizon=SITTING).astype({USER: "str", MOVIE: "str"})
        own = trained.evaluations[SITTING].per_user()[NDCG].rename(index=str)
        return pd.DataFrame({"The last movie": metrics.per_user(lists, held_out)[NDCG], "The next ten": own})

    log("sequence: the whole model")
    start = time.perf_counter()
    known = load_movielens(rated[~last], movies=data.movies[[MOVIE, TITLE, GENRES]])
    builder = SharedBuilder(Layout(tuple(each for each in movie_sets() if not each.needs_stars)))
    settings: dict[str, Any] = SMOKE_SETTINGS if bench.smoke else {}
    whole = train_movielens(known, builder=builder, save=False, **settings)
    best, seconds = figures(whole), time.perf_counter() - start
    rows = [{"Model": "Default settings"} | {name: _level(each) for name, each in best.items()}]
    variants = {
        f"Without {' and '.join(f'`{name}`' for name in names)}": {
            side: [name for name in whole.record.config[side] if name not in names]
            for side in ("wide", "deep")
        }
        for names in LEFT_OUT
    }
    for label, changes in (variants | {"`--nearness 0`": {"nearness": 0}}).items():
        log(f"sequence: {label}")
        variant = train_movielens(known, builder=builder, save=False, **whole.record.config | changes)
        rows.append({"Model": label} | {name: _gap(each) for name, each in (figures(variant) - best).items()})
    yield Table(
        "NDCG@10 on MovieLens 1M",
        rows,
        f"The last movie of each of {len(held_out):,} users is held out, and ranked among all that they have "
        "not rated, with `--horizon sitting`. Every rating counts as a like, and the users' table is not "
        "used. The next ten are the run's own measurement, which `recsys ablate` compares. Variants show "
        "their change, with a 95% interval paired by user; bold ones exclude zero. One seed. From the "
        f"DataFrame to every user's list, the default run takes {duration(seconds)}.",
    )


def _level(values: pd.Series) -> str:
    found = metrics.estimate(values)
    return f"{found['value']:.4f} ± {found['high'] - found['value']:.4f}"


def _gap(differences: pd.Series) -> str:
    found = metrics.estimate(differences)
    text = "{value:+.4f} ({low:+.4f} to {high:+.4f})".format(**found)
    return f"**{text}**" if found["low"] * found["high"] > 0 else text
