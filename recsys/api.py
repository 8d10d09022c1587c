"""The calls that take a run of either task, or a run's name. The command line and the server use them too."""

from __future__ import annotations

import pkgutil
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.errors import RecsysError, opening_run
from recsys.files import PARTIAL, explained
from recsys.runs import store

if TYPE_CHECKING:
    from recsys.clicks.run import ClickRun
    from recsys.experiments.compare import Comparison
    from recsys.movies.run import MovieRun
    from recsys.personal.importing import Imported

# Named rather than imported: each task's code is loaded only when that task is asked for.
RUNS = {"movielens": "recsys.movies.run:MovieRun", "criteo": "recsys.clicks.run:ClickRun"}
SETS = {"movielens": "features.registry:movie_sets", "criteo": "features.clicks:click_sets"}
EXPORTS = {
    "movielens": "recsys.movies.export:export_movies",
    "criteo": "recsys.clicks.export:export_clicks",
}


def load_run(name: str | None = None, task: store.Task | None = None) -> Any:
    """The MovieRun or ClickRun of that name, which must be of `task` if one is given.

    Without a name it is the active run of `task`, by default of movielens.
    """
    record = store.read_record(store.choose_run(name, task or "movielens"))
    if task not in (None, record.task):
        raise RecsysError(
            f"Run {record.name!r} is a {record.task} run. Choose a {task} run from `recsys runs`."
        )
    with opening_run(record.name):
        return pkgutil.resolve_name(RUNS[record.task]).load(record.name)


def feature_sets(task: store.Task = "movielens") -> dict[str, list[dict[str, Any]]]:
    """{"wide": [...], "deep": [...]}, with each set's name, label, description and default."""
    sets = pkgutil.resolve_name(SETS[store.known_task(task)])()
    fields = ("name", "label", "description", "default")
    return {
        side: [{field: getattr(each, field) for field in fields} for each in sets if each.side == side]
        for side in ("wide", "deep")
    }


def import_ratings(
    source: str | Path, run: str | MovieRun | None = None, scale: float | None = None
) -> Imported:
    """Match a Letterboxd, IMDb or movielens.org export, or a plain sheet, to a run's catalogue.

    Pass the result's `.ratings` to `run.recommend(ratings=...)`. `scale` is the top of a plain sheet's scale.
    """
    from recsys.personal import importing

    return importing.import_ratings(source, _loaded(run, "movielens").movies, scale=scale)


def compare(run_a: str | MovieRun | ClickRun, run_b: str | MovieRun | ClickRun) -> Comparison:
    """Whether one run is better than another, from paired results on what both held out."""
    from recsys.experiments import compare as comparing
    from recsys.experiments.measured import load_measured

    return comparing.compare(*(load_measured(r) if isinstance(r, str) else r for r in (run_a, run_b)))


def export(run: str | MovieRun | ClickRun, folder: str | Path) -> Path:
    """Write a run as a TensorFlow SavedModel into a folder that is new or empty."""
    loaded, folder = _loaded(run), Path(folder).expanduser()
    draft = folder / PARTIAL  # An export that fails or is killed is not in the way of the next.
    with explained(f"export to {folder}"):
        if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - {draft}):
            raise RecsysError(
                f"{folder} exists and is not an empty folder. Name a new one, or empty it first."
            )
        try:
            pkgutil.resolve_name(EXPORTS[loaded.record.task])(loaded, draft)
            for path in list(draft.iterdir()):
                path.rename(folder / path.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def _loaded(run: Any, task: store.Task | None = None) -> Any:
    return load_run(run, task) if run is None or isinstance(run, str) else run
