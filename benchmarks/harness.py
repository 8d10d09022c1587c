"""What every suite is given: its inputs, a scratch folder, the peers' Python, and ways to time things."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys.datasets.movies.editions import BUNDLED, DEFAULT
from recsys.datasets.movies.generated import generate_movielens
from recsys.datasets.movies.load import DATASETS, MovieData, fetch_edition, load_movielens
from recsys.errors import RecsysError

HERE = Path(__file__).parent
RECSYS = (str(Path(sys.executable).with_name("recsys")),)
GB = 2**30

SMALL, SMALL_2016, TWEETS = "MovieLens Small", "MovieLens Small, 2016", "MovieTweetings"
TEN_TIMES = "Generated, 10 x Small"
TEN_TIMES_SHAPE = (6_100, 97_420, 1_008_360)  # users, movies, ratings


class MissingInputError(RecsysError):
    """A suite cannot run without something. Its tables are left as they were."""


@dataclass(frozen=True)
class Table:
    """One table of the docs. The keys of `rows` are its columns; `note` says how it was measured."""

    title: str
    rows: Sequence[Mapping[str, Any]]
    note: str = ""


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
    paths: Mapping[str, Path | None]  # by flag: small, movietweetings, criteo, imdb
    smoke: bool = False
    peers_base: str = sys.executable

    @property
    def seeds(self) -> tuple[int, ...]:
        return (0,) if self.smoke else (0, 1, 2)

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


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    """The median time of `repeats` calls, on the wall."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def duration(seconds: float) -> str:
    """Three significant digits, in milliseconds below a second."""
    value, unit = (seconds * 1000, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{value:.3g} {unit}" if value < 999 else f"{value:,.0f} {unit}"


def against(value: float, target: float, shown: str, *, at_least: bool = False) -> str:
    """A target's cell, such as "under 1 s: met". `shown` words the target."""
    return f"{shown}: {'met' if (value >= target if at_least else value <= target) else 'missed'}"


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
