"""Reading, training and recommending on generated data of MovieLens 32M's shape."""

import hashlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Table, duration, log
from benchmarks.speed import top10_seconds
from recsys.datasets.movies import generated
from recsys.movies.metrics import NDCG
from recsys.movies.run import MovieRun
from recsys.movies.task import HORIZON_LABELS

DATA = ()
SHAPE = (200_000, 87_000, 32_000_000)  # users, movies, ratings
SMOKE_SHAPE = (200, 400, 10_000)
WRITE = (
    "import sys; from recsys.datasets.movies.generated import *;"
    "write_movielens(generate_movielens(*map(int, sys.argv[2:])), sys.argv[1])"
)
READ = "import sys; from recsys.datasets.movies.load import load_movielens; load_movielens(sys.argv[1])"


def run(bench: Bench) -> Iterator[Table]:
    users, movies, ratings = shape = SMOKE_SHAPE if bench.smoke else SHAPE
    folder = dataset(bench, shape)
    read = bench.measure(sys.executable, "-c", READ, folder)
    log("scale: training")
    train = bench.recsys("train", "movielens", "--data", folder, "--name", "large")
    start = time.perf_counter()
    trained = MovieRun.load("large")
    loading = time.perf_counter() - start
    top10 = top10_seconds(trained)
    command = bench.recsys("recommend", "--user", "1")

    rows = [
        ("Reading the CSV files alone", read.seconds, f"{read.peak_gb:.1f} GB"),
        ("`recsys train movielens`", train.seconds, f"{train.peak_gb:.1f} GB"),
        ("Loading the run", loading, ""),
        ("One top-10", top10, ""),
        ("`recsys recommend --user 1`", command.seconds, f"{command.peak_gb:.1f} GB"),
    ]
    scores = {"the model": trained.metrics} | trained.baselines
    yield Table(
        f"{ratings:,} generated ratings, {users:,} users, {movies:,} movies",
        [{"Work": work, "Time": duration(seconds), "Peak memory": memory} for work, seconds, memory in rows],
        "Default settings, once. Training measures both horizons, and a list retrieves candidates first. "
        f"The run's own NDCG@10, on the {HORIZON_LABELS[trained.record.details.horizon]}: "
        + ", ".join(f"{name} {each[NDCG]['value']:.3f}" for name, each in scores.items())
        + ".",
    )


def dataset(bench: Bench, shape: tuple[int, int, int]) -> Path:
    """The data's folder in the cache. It is written again when the shape or the generator changes."""
    folder = (bench.work if bench.smoke else bench.cache) / "generated"
    recipe = f"{shape} {hashlib.sha256(Path(generated.__file__).read_bytes()).hexdigest()}"
    stamp = folder / "recipe"
    if not stamp.is_file() or stamp.read_text(encoding="ascii") != recipe:
        log(f"scale: writing {shape[2]:,} ratings to {folder}")
        stamp.unlink(missing_ok=True)
        bench.measure(sys.executable, "-c", WRITE, folder, *shape)
        stamp.write_text(recipe, encoding="ascii")
    return folder
