"""Training and recommending on MovieLens Small, as ratios to LibRecommender, the fastest Wide&Deep peer."""

import multiprocessing
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from statistics import median
from threading import Barrier

import psutil

from benchmarks.contest import OURS, WIDE_AND_DEEP, run_ours, run_peer, typical
from benchmarks.harness import (
    RECSYS,
    Bench,
    Table,
    duration,
    log,
    median_seconds,
    two_users_row,
    wait_until_children_idle,
)
from recsys.datasets.movies.generated import write_movielens
from recsys.movies.run import MovieRun
from recsys.runs import jobs

TIMED_LISTS = 100
PROCESS_REPEATS = 7
PAIR_REPEATS, WAITED_LISTS = 5, 300


def run(bench: Bench) -> Iterator[Table]:
    folder, lists = write_movielens(bench.dataset(), bench.work / "data"), bench.work / "lists.csv"
    log("speed: training, in turns with LibRecommender")
    turns = [
        (run_ours(bench, folder, lists, seed), run_peer(bench, "librecommender", folder, lists))
        for seed in bench.seeds
    ]
    trained = MovieRun.load("timed")
    ours = replace(typical([turn[0] for turn in turns]), top10=top10_seconds(trained))
    peer = typical([turn[1] for turn in turns])
    efforts = {OURS: ours, WIDE_AND_DEEP["librecommender"]: peer}
    efforts[WIDE_AND_DEEP["deepctr"]] = run_peer(bench, "deepctr", folder, lists)
    yield Table(
        "From CSV to a list for every user",
        [
            {
                "Recommender": name,
                "Time": duration(effort.seconds),
                "Peak memory": f"{effort.peak_gb:.2f} GB",
                "One top-10": duration(effort.top10),
            }
            for name, effort in efforts.items()
        ],
        f"Whole processes, imports included, with nothing cached; the median of {len(turns)} (DeepCTR once). "
        "Ours is `recsys train`, which also measures both horizons and saves the run, plus `recsys recommend "
        "--all-users`. Our lists are for the next visit, and score the whole catalogue; the peers' score the "
        "movies that someone liked. "
        f"One top-10 is the median over {TIMED_LISTS} users with the model loaded.",
    )

    retrain = median(_retrain_seconds(trained) for _ in bench.seeds)
    ratios = {
        "From CSV to every list": ours.seconds / peer.seconds,
        f"Retraining after a toggle ({duration(retrain)}), to its time from CSV": retrain / peer.seconds,
        "One top-10": ours.top10 / peer.top10,
    }
    yield Table(
        "Our time over LibRecommender's",
        [{"Work": work, "Ratio": f"{ratio:.2f}"} for work, ratio in ratios.items()],
        "Retraining is the app's background job with one wide set off, from its start to a list from the new "
        "run. As in the app, an idle worker has already imported TensorFlow and counted the "
        "features of the active run's data.",
    )

    rows = []
    for arguments in (("recommend", "--user", str(trained.users[0])), ("--help",)):
        measured = [bench.recsys(*arguments) for _ in range(PROCESS_REPEATS)]
        seconds = median(each.seconds for each in measured)
        rows.append(
            {
                "Command": f"`recsys {' '.join(arguments)}`",
                "Time": duration(seconds),
                "Peak memory": f"{max(each.peak_gb for each in measured):.2f} GB",
            }
        )
    yield Table("Whole commands", rows, f"The median of {PROCESS_REPEATS}.")
    yield two_at_once(trained)


def two_at_once(trained: MovieRun) -> Table:
    command = [*RECSYS, "recommend", "--run", trained.name, "--user", str(trained.users[0])]
    spawning = multiprocessing.get_context("spawn")

    def in_python(users: int) -> float:
        with spawning.Manager() as manager, ProcessPoolExecutor(users, spawning) as pool:
            return max(pool.map(_mean_wait, [trained.name] * users, [manager.Barrier(users)] * users))

    def by_command(users: int) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(users) as pool:
            list(pool.map(partial(subprocess.run, check=True, capture_output=True), [command] * users))
        return time.perf_counter() - start

    rows = []
    for name, wait in {"`run.recommend` in Python": in_python, "`recsys recommend`": by_command}.items():
        turns = [(wait(1), wait(2)) for _ in range(PAIR_REPEATS)]
        rows.append(two_users_row(name, *zip(*turns, strict=True)))
    return Table(
        "Two users at once",
        rows,
        f"Each user has a process. The wait is the slower one's, and the median of {PAIR_REPEATS} turns. In "
        f"Python it is the mean of {WAITED_LISTS} lists, which both start together with the run loaded.",
    )


def _mean_wait(name: str, barrier: Barrier) -> float:
    trained = MovieRun.load(name)
    trained.warm_up()
    barrier.wait()
    start = time.perf_counter()
    for user in islice(cycle(trained.users.tolist()), WAITED_LISTS):
        trained.recommend(user)
    return (time.perf_counter() - start) / WAITED_LISTS


def top10_seconds(trained: MovieRun) -> float:
    """The median time of one list, each for another user."""
    users = cycle(trained.users.tolist())
    return median_seconds(lambda: trained.recommend(next(users)), TIMED_LISTS)


def _retrain_seconds(trained: MovieRun) -> float:
    jobs.warm_up()
    wait_until_children_idle(psutil.Process())
    start = time.perf_counter()
    jobs.start_job("movielens", {"data_of": trained.name, "wide": trained.record.config["wide"][:-1]})
    while (job := jobs.current_job()) and job.state == "running":
        time.sleep(0.02)
    if not job or job.state != "done":
        raise RuntimeError(f"Retraining failed: {job}")
    MovieRun.load(job.run).recommend(trained.users[0])
    return time.perf_counter() - start
