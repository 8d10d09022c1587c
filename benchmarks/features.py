"""The time that each use of a run takes, on small and large inputs. `matching` times import and search."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SMALL, TEN_TIMES, Bench, Table, duration, log, median_seconds
from features.columns import COUNT, MOVIE, TIME, TITLE, USER
from recsys.datasets.movies.generated import generate_movielens, write_movielens
from recsys.datasets.movies.load import MovieData, load_movielens
from recsys.experiments.compare import compare
from recsys.movies.candidates import SCORED_WHOLE
from recsys.movies.run import MovieRun

REPEATS = 5
TRIALS = 3
BRANDS, SEGMENTS = 200, 10  # of the made-up fields


def run(bench: Bench) -> Iterator[Table]:
    times = {label: _times(bench, label) for label in (SMALL, TEN_TIMES)}
    yield Table(
        "Features",
        [{"Work": work} | {label: duration(times[label][work]) for label in times} for work in times[SMALL]],
        f"The median of {REPEATS} calls in one process. Runs are trained for one epoch, which changes none "
        "of this work. Lists are for the next visit unless they say otherwise. They score the whole "
        f"catalogue, except that past {SCORED_WHOLE:,} movies a list retrieves candidates first.",
    )
    commands = {label: dict(_commands(bench, label)) for label in (SMALL, TEN_TIMES)}
    yield Table(
        "Fields, crosses and deciding",
        [{"Work": work} | {label: own[work] for label, own in commands.items()} for work in commands[SMALL]],
        f"Whole commands, once each, with their peak memory. The movies get one of {BRANDS} brands and a "
        f"price, and the users one of {SEGMENTS} segments, all at random. The two runs are trained without "
        "the latest tenth of the ratings, which `evaluate` then scores. A search also trains its winner on "
        "the whole dataset, and the defaults too if they lost.",
    )
    rows = []
    for label, data in (("Generated", generate_movielens()), (SMALL, bench.dataset()))[
        : 1 if bench.smoke else 2
    ]:
        log(f"features: ablation on {label}")
        bench.recsys("train", "movielens", "--data", write_movielens(data, bench.work / "ablated"))
        done = bench.recsys("ablate")
        rows.append(
            {
                "Data": f"{label}, {len(data.ratings):,} ratings",
                "Time": duration(done.seconds),
                "Peak memory": f"{done.peak_gb:.2f} GB",
            }
        )
    yield Table(
        "`recsys ablate`",
        rows,
        "Once, with the default settings. It trains a model for each variant, and measures both horizons.",
    )


def _commands(bench: Bench, label: str) -> Iterator[tuple[str, str]]:
    log(f"features: commands on {label}")
    data, trials = bench.dataset(label), 2 if bench.smoke else TRIALS
    earlier = replace(data, ratings=data.ratings[data.ratings[TIME] <= data.ratings[TIME].quantile(0.9)])
    old, whole = (_with_fields(each, bench.work / name) for name, each in (("old", earlier), ("new", data)))
    train = ("train", "movielens", "--data", old, "--replace", "--name")
    commands = {
        "`recsys train`, with fields and a cross": (*train, "a", "--cross", "user.segment,brand"),
        "`recsys train --preset paper`": (*train, "b", "--preset", "paper"),
        "`recsys recommend --explain`, with the cross": ("recommend", "--run", "a", "--user", 1, "--explain"),
        "`recsys evaluate`, both runs": ("evaluate", "a", "b", "--data", whole),
        f"`recsys tune`, {trials} trials": (
            "tune",
            "movielens",
            "--trials",
            trials,
            "--data",
            whole,
            "--restart",
        ),
    }
    for work, words in commands.items():
        done = bench.recsys(*words)
        yield work, f"{duration(done.seconds)}, {done.peak_gb:.2f} GB"


def _with_fields(data: MovieData, folder: Path) -> Path:
    rng, users = np.random.default_rng(0), data.ratings[USER].cat.categories
    movies = {"brand": [f"brand {each}" for each in rng.integers(BRANDS, size=len(data.movies))]}
    people = {"segment": [f"segment {each}" for each in rng.integers(SEGMENTS, size=len(users))]}
    priced = pd.DataFrame(movies).assign(price=rng.uniform(2, 20, len(data.movies)))
    return write_movielens(replace(data, movie_fields=priced, user_fields=pd.DataFrame(people)), folder)


def _times(bench: Bench, label: str) -> dict[str, float]:
    log(f"features: {label}")
    folder = write_movielens(bench.dataset(label), bench.work / "data")
    bench.recsys("train", "movielens", "--data", folder, "--name", "timed", "--replace", "--epochs", 1)
    trained = MovieRun.load("timed")
    user, other = trained.users[:2]
    known = trained.movies.nlargest(20, COUNT)
    ratings = dict.fromkeys(known[MOVIE], 5.0)
    in_keras, some = trained.to_keras(), trained.movies[MOVIE].head(100)
    actions: dict[str, Callable[[], object]] = {
        "Read the dataset": lambda: load_movielens(folder),
        "Load the run": lambda: MovieRun.load("timed"),
        "Top-10 for someone new, 20 ratings": lambda: trained.recommend(ratings=ratings),
        "Top-10 with explanations": lambda: trained.recommend(user, explain=True),
        "Top-100 with explanations": lambda: trained.recommend(user, 100, explain=True),
        "Top-10 for the same sitting": lambda: trained.recommend(user, horizon="sitting"),
        "Top-10 in one genre": lambda: trained.recommend(user, genres=trained.genres[:1]),
        "Top-10 among 100 movies, with 3 stars or more": lambda: trained.recommend(
            user, among=list(some), min_stars=3, notify=len
        ),
        "Top-10 with both sliders": lambda: trained.recommend(user, niche=0.5, variety=0.5),
        "Top-10 with a set off": lambda: trained.recommend(user, off=[trained.sets[0].name]),
        "Top-10 for two people": lambda: trained.recommend_together([user, other]),
        "Similar movies": lambda: trained.similar(known[MOVIE].iloc[0]),
        "Similar movies, by title": lambda: trained.similar(known[TITLE].iloc[0]),
        "`to_keras()`": trained.to_keras,
        "Score 100 movies in Keras, with their inputs": lambda: in_keras(trained.keras_inputs(user, some)),
        "Compare two runs, with every table": lambda: compare(trained, trained).tables(),
    }
    return {work: median_seconds(action, 1 if bench.smoke else REPEATS) for work, action in actions.items()}
