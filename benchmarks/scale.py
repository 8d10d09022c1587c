"""Quality and cost on generated data of up to MovieLens 32M's shape."""

import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import protocols
from benchmarks.harness import Bench, Table, digest, duration, log
from features.columns import COUNT, MOVIE, RATING, TIME, USER
from features.log import LIKED
from recsys.datasets.movies import generated
from recsys.movies import metrics
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log
from recsys.movies.task import HORIZON_LABELS, NDCG, SITTING, VISIT

DATA = ()
CHOICES = ()
SHAPE, SMOKE_SHAPE = (200_000, 87_000, 32_000_000), (320, 400, 16_000)  # users, movies, ratings
SHARES = (1 / 32, 10 / 32, 1)  # of the users
LISTS = 100  # of each kind
TYPED = 8  # the most likes in a typed profile
WRITE = "import sys; from benchmarks.scale import *; write(Path(sys.argv[1]), tuple(map(int, sys.argv[2:])))"


def run(bench: Bench) -> Iterator[Table]:
    folder = dataset(bench)
    held_out, rows, earlier = pd.read_csv(folder / "held-out.csv"), [], None
    for step in range(len(SHARES)):
        log(f"scale: training, step {step + 1}")
        train = bench.recsys(
            "train", "movielens", "--data", folder / str(step), "--name", "large", "--replace"
        )
        trained = MovieRun.load("large")
        row = {"Ratings": f"{trained.record.data.ratings:,}", "`recsys train`": duration(train.seconds)}
        row["Peak memory"], scores = f"{train.peak_gb:.1f} GB", {}
        for horizon, own in held_out.groupby("horizon", sort=False):
            lists = pd.concat(trained.recommend(user, horizon=horizon) for user in own[USER].unique())
            scores[horizon] = metrics.per_user(lists, own)[NDCG]
            cell = f"{scores[horizon].mean():.4f}"
            if earlier:
                cell += " ({low:+.4f} to {high:+.4f})".format(
                    **metrics.estimate(scores[horizon] - earlier[horizon])
                )
            row[f"NDCG@10, {HORIZON_LABELS[horizon]}"] = cell
        rows.append(row)
        log(f"scale: {row}")
        earlier = scores
    yield Table(
        "More of the same data",
        rows,
        f"Default settings, once, on {len(trained.movies):,} movies. Each size has the users of the one "
        f"before, and the same {held_out[USER].nunique():,} are scored, half of them on each horizon. In "
        "brackets is the 95% interval of the gain over the row above, paired by user. The patterns were "
        "planted by this project's own generator.",
    )

    log("scale: lists")
    everyone = bench.recsys("recommend", "--all-users", "--format", "csv", output=bench.work / "lists.csv")
    one = bench.recsys("recommend", "--user", "1")
    yield Table(
        "Top tens at the largest size",
        list(_kinds_of_list(trained, 5 if bench.smoke else LISTS)),
        f"Each row has {LISTS} lists for the next visit, with the run loaded. Kept is the share of the top "
        "tens from scoring every movie that retrieval also gives. `recsys recommend --user 1` takes "
        f"{duration(one.seconds)} and {one.peak_gb:.1f} GB. With `--all-users`, the {len(trained.users):,} "
        f"lists take {duration(everyone.seconds)} and {everyone.peak_gb:.1f} GB.",
    )


def _kinds_of_list(trained: MovieRun, count: int) -> Iterator[dict[str, str]]:
    exact = MovieRun(trained.record, trained.arrays)
    exact.ranker = replace(trained.ranker, generators={})
    users = np.random.default_rng(0).choice(trained.users, (count, 2), replace=False).tolist()
    counts = trained.movies.set_index(MOVIE)[COUNT]
    histories = {user: trained.history(user)[[MOVIE, RATING, TIME]] for user, _ in users}
    likes = {user: own.loc[own[RATING] >= LIKED, MOVIE] for user, own in histories.items()}
    typed = {user: dict.fromkeys(own[: 1 + user % TYPED], 5) for user, own in likes.items()}
    obscure = {user: dict.fromkeys(counts[own].nsmallest(TYPED).index, 5) for user, own in likes.items()}
    kinds: dict[str, Callable[[MovieRun, int, int], pd.DataFrame]] = {
        "A user of the dataset": lambda run, user, _: run.recommend(user),
        "A few typed likes": lambda run, user, _: run.recommend(ratings=typed[user]),
        "A few obscure likes": lambda run, user, _: run.recommend(ratings=obscure[user]),
        "An imported history": lambda run, user, _: run.recommend(ratings=histories[user]),
        "A user, with both sliders at a half": lambda run, user, _: run.recommend(
            user, niche=0.5, variety=0.5
        ),
        "Two users together": lambda run, *pair: run.recommend_together(pair),
    }
    for kind, ask in kinds.items():
        lists, seconds = [], []
        for pair in users:
            start = time.perf_counter()
            lists.append(ask(trained, *pair)[MOVIE])
            seconds.append(time.perf_counter() - start)
        kept = pd.concat(ask(exact, *pair)[MOVIE].isin(own) for pair, own in zip(users, lists, strict=True))
        yield {"For": kind, "Median": duration(statistics.median(seconds)), "Kept": f"{kept.mean():.1%}"}


def dataset(bench: Bench) -> Path:
    """The data's folder in the cache. It is written again when the generator or the split changes."""
    shape = SMOKE_SHAPE if bench.smoke else SHAPE
    folder = bench.kept("generated") / digest(Path(generated.__file__), Path(protocols.__file__))
    if not (folder / "held-out.csv").is_file():
        log(f"scale: writing {shape[2]:,} ratings to {folder}")
        shutil.rmtree(folder.parent)
        bench.measure(sys.executable, "-c", WRITE, folder, *shape)
    return folder


def write(folder: Path, shape: tuple[int, ...]) -> None:
    """A folder for each size, with the first so many users, and the held-out ratings of the smallest."""
    data = generated.generate_movielens(*shape)
    users, movies = (data.ratings[each].cat.categories for each in (USER, MOVIE))
    ratings, rows = rating_log(data.ratings), np.arange(len(users))
    ends = np.where(rows % 2, protocols.sitting_ends(ratings), protocols.visit_ends(ratings, users, 0))
    known, held = protocols.cut_at(ratings, np.where(rows < SHARES[0] * len(users), ends, ratings.starts[1:]))
    for step, share in enumerate(SHARES):
        own = known.of_users(rows < share * len(users))
        columns = {USER: pd.Categorical.from_codes(own.users, users)}
        columns |= {MOVIE: pd.Categorical.from_codes(own.movies, movies)}
        part = pd.DataFrame(columns | {RATING: own.stars, TIME: own.times}, copy=False)
        theirs = data.tags[data.tags[USER].astype(int) <= share * len(users)]
        generated.write_movielens(replace(data, ratings=part, tags=theirs), folder / str(step))
    table = {USER: users[held.users], MOVIE: movies[held.movies], RATING: held.stars}
    table["horizon"] = np.where(held.users % 2, SITTING, VISIT)
    pd.DataFrame(table).to_csv(folder / "held-out.csv", index=False)
