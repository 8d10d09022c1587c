"""What every test gets: no network, a workspace of its own, and small generated data and runs on request.

The session's data and runs are shared, so tests only read them. `workspace` is a copy to change freely.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

# Tests run side by side on tiny data, where these libraries' own threads only spin.
for name in ("OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
    os.environ.setdefault(name, "1")

SLOWEST = ("tests/ui/", "tests/test_docs.py", "tests/test_process.py", "tests/clicks/", "tests/movies/")


def pytest_collection_modifyitems(items):
    """The slowest files come first, so that no worker is left alone with one at the end."""

    def place(item):
        return next((at for at, start in enumerate(SLOWEST) if item.nodeid.startswith(start)), len(SLOWEST))

    items.sort(key=place)


def pytest_terminal_summary(terminalreporter):
    """Each test_fault_* case is one fault, unless it records how many it injects as the property "faults"."""
    passed = [
        report for report in terminalreporter.stats.get("passed", ()) if "::test_fault_" in report.nodeid
    ]
    if count := sum(dict(report.user_properties).get("faults", 1) for report in passed):
        terminalreporter.write_line(f"{count} faults injected and survived, in {len(passed)} cases")


@contextmanager
def using_home(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_OFFLINE", "1")
        patch.setenv("RECSYS_HOME", str(path))
        yield path


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """Keeps fixtures of a wider scope than `home` away from the real workspace."""
    with using_home(tmp_path_factory.mktemp("session-home")) as path:
        yield path


@pytest.fixture(autouse=True)
def home(tmp_path_factory):
    """This test's RECSYS_HOME, empty."""
    with using_home(tmp_path_factory.mktemp("home")) as path:
        yield path


@pytest.fixture(scope="session")
def movie_data():
    from recsys.datasets.movies.generated import generate_movielens

    return generate_movielens(users=150, movies=300, ratings=6000, seed=0)


@pytest.fixture(scope="session")
def movie_folder(movie_data, tmp_path_factory):
    """`movie_data` in MovieLens's CSV layout."""
    from recsys.datasets.movies.generated import write_movielens

    folder = tmp_path_factory.mktemp("data") / "generated"
    folder.mkdir()
    write_movielens(movie_data, folder)
    return folder


@pytest.fixture(scope="session")
def trained_home(movie_folder, tmp_path_factory):
    """A workspace whose active run, "base", was trained on `movie_folder` with every feature set."""
    from recsys.movies.training import train_movielens

    with using_home(tmp_path_factory.mktemp("trained")) as path:
        train_movielens(movie_folder, name="base", wide="all")
    return path


@pytest.fixture(scope="session")
def movie_run(trained_home):
    from recsys.movies.run import MovieRun

    with using_home(trained_home):
        return MovieRun.load("base")


@pytest.fixture(scope="session")
def click_file(tmp_path_factory):
    """A CSV file of generated rows in Criteo's layout, with a header."""
    from pyarrow import csv

    from recsys.datasets.clicks.synthetic import generate_clicks

    path = tmp_path_factory.mktemp("data") / "clicks.csv"
    csv.write_csv(next(generate_clicks(2000, seed=1)), path)
    return path


@pytest.fixture(scope="session")
def clicks_home(tmp_path_factory):
    """A workspace whose active click run, "clicks", was trained on generated rows."""
    from recsys.clicks.training import train_criteo

    with using_home(tmp_path_factory.mktemp("clicks")) as path:
        train_criteo("synthetic", name="clicks")
    return path


@pytest.fixture(scope="session")
def click_run(clicks_home):
    from recsys.clicks.run import ClickRun

    with using_home(clicks_home):
        return ClickRun.load("clicks")


def copy_run(name, source, home):
    from recsys.runs import store

    (home / "runs").mkdir(exist_ok=True)
    shutil.copy(source / "runs" / f"{name}{store.SUFFIX}", home / "runs")
    store.activate(name)
    return home


@pytest.fixture
def workspace(trained_home, home):
    """This test's home, with a copy of "base" as its active run."""
    return copy_run("base", trained_home, home)


@pytest.fixture
def old_run(home):
    """A run of format 1, called "movies", which is now the active one of this test's home."""
    from recsys.movies.run import MovieRun
    from recsys.runs import store

    (home / "runs").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).parent / "runs" / "format-1" / "movies.npz", home / "runs")
    store.activate("movies")
    return MovieRun.load("movies")


@pytest.fixture
def click_workspace(clicks_home, home):
    """This test's home, with a copy of "clicks" as its active click run."""
    return copy_run("clicks", clicks_home, home)
