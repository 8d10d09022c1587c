"""What every suite is given: its inputs, a scratch folder, the peers' Python, and ways to time things."""

import hashlib
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from recsys.datasets.movies.editions import BUNDLED, DEFAULT
from recsys.datasets.movies.generated import generate_movielens, write_movielens
from recsys.datasets.movies.load import DATASETS, MovieData, fetch_edition, load_movielens
from recsys.errors import RecsysError
from recsys.files import replacing
from recsys.movies.run import MovieRun
from recsys.movies.training import train_movielens
from recsys.workspace import home

HERE = Path(__file__).parent
RECSYS = (str(Path(sys.executable).with_name("recsys")),)
GB = 2**30
IDLE_SECONDS, IDLE_CPU_SECONDS = 0.5, 0.02  # a process is idle if it uses only that much in that long

SMALL, SMALL_2016, TWEETS = "MovieLens Small", "MovieLens Small, 2016", "MovieTweetings"
REAL_DATASETS = {"small": SMALL, "2016": SMALL_2016, "movietweetings": TWEETS}  # by their name in --datasets
SEEDS = (0, 1, 2)
TEN_TIMES = "Generated, 10 x Small"
TEN_TIMES_SHAPE = (6_100, 97_420, 1_008_360)  # users, movies, ratings


class MissingInputError(RecsysError):
    """A suite cannot run without something. Its tables are left as they were."""


@dataclass(frozen=True)
class Table:
    """One table of the docs. The keys of `rows` are its columns; `note` says how it was measured.

    A suite whose tables can be measured apart gives each a `part`, which has its own place on the page.
    """

    title: str
    rows: Sequence[Mapping[str, Any]]
    note: str = ""
    part: str = ""


@dataclass(frozen=True)
class Measured:
    """A whole process: seconds on the wall, peak resident memory, and its standard output."""

    seconds: float
    peak_gb: float
    output: str


@dataclass(frozen=True)
class Bench:
    """A suite's surroundings. RECSYS_HOME is an empty workspace in `work`, which is deleted afterwards.

    With `smoke`, datasets are tiny and generated, suites shrink the rest, and the docs are not written.
    """

    work: Path
    cache: Path
    paths: Mapping[str, Path | None]  # by flag: small, movietweetings, ml1m, criteo, imdb
    smoke: bool = False
    peers_base: str = sys.executable
    seeds: Sequence[int] = SEEDS
    datasets: Sequence[str] = tuple(REAL_DATASETS)
    exports: Sequence[Path] = ()

    def path(self, flag: str) -> Path:
        """Where the data named by a flag is."""
        if (path := self.paths.get(flag)) is None:
            raise MissingInputError(f"There is no data for --{flag}. Give its path with that flag.")
        return path

    def dataset(self, label: str = SMALL) -> MovieData:
        """One of SMALL, SMALL_2016, TWEETS and TEN_TIMES. No edition ever stands in for another."""
        if self.smoke:
            return generate_movielens(seed=len(label))
        if label == TEN_TIMES:
            return generate_movielens(*TEN_TIMES_SHAPE)
        if label == SMALL_2016:
            return load_movielens(BUNDLED)
        return load_movielens(self.path({SMALL: "small", TWEETS: "movietweetings"}[label]))

    def kept(self, name: str) -> Path:
        """A folder for results that later commands may use again. A smoke run leaves none."""
        folder = (self.work if self.smoke else self.cache) / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def trained(self, folder: Path, seed: int, **settings: Any) -> MovieRun:
        """A run on a CSV folder, for quality and never for timing.

        It is kept under the data, the settings and the product's code, so suites share their trainings.
        The runs of any other code are deleted.
        """
        name = "-".join([digest(*sorted(folder.glob("*.csv"))), *map("_".join, settings.items()), str(seed)])
        kept, saved = self.kept(f"runs/{code_digest()}") / f"{name}.npz", home() / "runs" / f"{name}.npz"
        if kept.is_file():
            saved.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(kept, saved)
        else:
            log(f"{folder.name}: training with seed {seed}")
            train_movielens(folder, name=name, seed=seed, **settings)
            for outdated in set(kept.parent.parent.iterdir()) - {kept.parent}:
                shutil.rmtree(outdated, ignore_errors=True)
            kept.parent.mkdir(exist_ok=True)  # A command that runs other code may have done the same.
            with replacing(kept) as file:
                file.write(saved.read_bytes())
        return MovieRun.load(name)

    def whole_runs(self, label: str = SMALL) -> list[MovieRun]:
        """A run on all of a dataset for each seed."""
        folder = write_movielens(self.dataset(label), self.work / label)
        return [self.trained(folder, seed) for seed in self.seeds]

    def peers_python(self) -> Path:
        """The Python of the peers' environment, which is set up from PyPI on first use."""
        folder = self.cache / "peers"
        python, stamp = folder / "bin" / "python", folder / "installed.txt"
        wanted = HERE / "peers" / "requirements.txt"
        if not stamp.is_file() or stamp.read_bytes() != wanted.read_bytes():
            log(f"Installing the peers in {folder}")
            self.measure(self.peers_base, "-m", "venv", folder)
            self.measure(python, "-m", "pip", "install", "-r", wanted)
            stamp.write_bytes(wanted.read_bytes())
        return python

    def measure(self, *command: object, output: Path | None = None) -> Measured:
        """Run a process to its end. Standard output goes to the file `output`, if one is given."""
        result, words = self.work / "stopwatch.txt", [str(word) for word in command]
        with (output or self.work / "output.txt").open("w+", encoding="utf-8") as sink:
            watched = [sys.executable, "-I", "-S", str(HERE / "stopwatch.py"), str(result), *words]
            done = subprocess.run(watched, stdout=sink, stderr=subprocess.PIPE, text=True, check=False)
            if done.returncode:
                raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
            sink.seek(0)
            seconds, peak = map(float, result.read_text(encoding="ascii").split())
            return Measured(seconds, peak / GB, "" if output else sink.read())

    def recsys(self, *arguments: object, output: Path | None = None) -> Measured:
        """Run the `recsys` command."""
        return self.measure(*RECSYS, *arguments, output=output)


def workspace_path(name: str) -> Path | None:
    """The user's own copy of a dataset. MovieLens Small is downloaded if it can be."""
    try:
        return fetch_edition(name) if name == DEFAULT else DATASETS.find(name)
    except RecsysError as error:
        log(str(error))
        return None


def digest(*files: Path) -> str:
    """A short name for what some files hold."""
    each = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(each).hexdigest()[:16]


@cache
def code_digest() -> str:
    """A name for the product's source and its pinned libraries."""
    sources = (file for package in ("features", "recsys") for file in (HERE.parent / package).rglob("*.py"))
    return digest(*sorted(sources), HERE.parent / "requirements.txt")


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    """The median time of `repeats` calls, on the wall."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def wait_until_children_idle(parent: psutil.Process) -> None:
    """Return once a process's children have stopped working, as an idle trainer does when it is ready."""

    def used() -> float:
        seconds = 0.0
        for child in parent.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                seconds += child.cpu_times().user
        return seconds

    before = -1.0
    while abs((now := used()) - before) > IDLE_CPU_SECONDS:
        before = now
        time.sleep(IDLE_SECONDS)


def two_users_row(what: str, alone: Sequence[float], together: Sequence[float]) -> dict[str, str]:
    """A table's row with the median waits of one user alone and of two at once, and their ratio."""
    one, two = statistics.median(alone), statistics.median(together)
    return {"What": what, "Alone": duration(one), "Two at once": duration(two), "Ratio": f"{two / one:.2f}"}


def duration(seconds: float) -> str:
    """Three significant digits, in milliseconds below a second."""
    value, unit = (seconds * 1000, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{value:.3g} {unit}" if value < 999 else f"{value:,.0f} {unit}"


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
