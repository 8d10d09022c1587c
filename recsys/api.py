"""The calls that take a run of either task, or a run's name. The command line and the server use them too."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from recsys.errors import RecsysError
from recsys.files import PARTIAL, explained
from recsys.progress import Reporter, silent
from recsys.runs import store
from recsys.task import DEFAULT_TASK, TaskName, all_tasks, get_task

if TYPE_CHECKING:
    import pandas as pd

    from features.clicks.sets import ClickSet
    from features.sets import FeatureSet
    from recsys.clicks.run import ClickRun
    from recsys.experiments.compare import Comparison
    from recsys.experiments.scoreboard import Scoreboard
    from recsys.movies.run import MovieRun
    from recsys.personal.importing import Imported
    from recsys.runs.run import Run


class FeatureSetInfo(TypedDict):
    name: str
    label: str
    description: str
    default: bool


@overload
def load_run(name: str | None, task: Literal["movielens"]) -> MovieRun: ...
@overload
def load_run(name: str | None, task: Literal["criteo"]) -> ClickRun: ...
@overload
def load_run(*, task: Literal["movielens"]) -> MovieRun: ...
@overload
def load_run(*, task: Literal["criteo"]) -> ClickRun: ...
@overload
def load_run(name: str | None = None, task: None = None) -> MovieRun: ...
@overload
def load_run(name: str | None = None, task: TaskName | None = None) -> MovieRun | ClickRun: ...
def load_run(name: str | None = None, task: TaskName | None = None) -> Run:
    """The MovieRun or ClickRun of that name, which must be of `task` if one is given.

    Without a name it is the active run of `task`, by default of movielens. A name alone does not tell a
    type checker the task, so it assumes a MovieRun: give `task` for a click run.
    """
    if task is None:
        task = DEFAULT_TASK if name is None else store.read_record(name).task
    return get_task(task).run_class.load(name)


def feature_sets(task: TaskName = DEFAULT_TASK) -> dict[str, list[FeatureSetInfo]]:
    """{"wide": [...], "deep": [...]}, with each set's name, label, description and default."""
    sets = get_task(task).feature_sets()
    return {
        side: [
            FeatureSetInfo(
                name=each.name, label=each.label, description=each.description, default=each.default
            )
            for each in sets
            if each.side == side
        ]
        for side in ("wide", "deep")
    }


def register_feature_set(feature_set: FeatureSet | ClickSet) -> None:
    """Offer your own feature set to every later training in this process. It replaces one of its name.

    A run stores the set's name and what it learned, never its code, so register it again before loading.
    """
    from features.clicks.sets import ClickSet
    from features.discovery import REGISTERED
    from features.sets import FeatureSet

    if not isinstance(feature_set, FeatureSet | ClickSet):
        raise RecsysError(f"Register a features.sets.FeatureSet or a ClickSet, not {feature_set!r}.")
    name, kind = feature_set.name, FeatureSet if isinstance(feature_set, FeatureSet) else ClickSet
    if not re.fullmatch("[a-z][a-z0-9_]*", name) or name in ("all", "none"):
        raise RecsysError(
            f"A feature set cannot be called {name!r}. Use lower-case letters, digits and _, but not "
            "all or none."
        )
    declared = (each for task in all_tasks() for each in task.feature_sets())
    if (kind, name) not in REGISTERED and any(
        isinstance(each, kind) and each.name == name for each in declared
    ):
        raise RecsysError(f"There is a built-in feature set called {name!r}. Give yours another name.")
    REGISTERED[kind, name] = feature_set


def import_ratings(
    source: str | Path | pd.DataFrame,
    run: str | MovieRun | None = None,
    scale: float | None = None,
    *,
    person: str | None = None,
) -> Imported:
    """Match a site's export, or a sheet as a file or a DataFrame, to a run's catalogue.

    Pass the result's `.ratings` to `run.recommend(ratings=...)`. `scale` is the top of a plain sheet's scale.
    `person` says whose rows to read from a file of several people, such as Netflix's.
    """
    from recsys.personal import importing

    return importing.import_ratings(source, _movies_of(run), scale=scale, person=person)


def import_watchlist(source: str | Path | pd.DataFrame, run: str | MovieRun | None = None) -> Imported:
    """Match a watchlist, or any list of titles or ids, to a run's catalogue.

    Pass the result's `.movie_ids` to `run.recommend(among=...)`, or add it to a profile.
    """
    from recsys.personal import importing

    return importing.import_watchlist(source, _movies_of(run))


def _movies_of(run: str | MovieRun | None) -> pd.DataFrame:
    return (load_run(run, "movielens") if run is None or isinstance(run, str) else run).movies


def compare(run_a: str | Run, run_b: str | Run) -> Comparison:
    """Whether one run is better than another, from paired results on what both held out."""
    from recsys.experiments import compare as comparing
    from recsys.runs.run import open_run

    return comparing.compare(*(open_run(r) if isinstance(r, str) else r for r in (run_a, run_b)))


def evaluate(
    runs: str | Run | Sequence[str | Run], data: Any, *, report: Reporter = silent, **options: Any
) -> Scoreboard:
    """Score runs of one task on new data, and judge each against the first.

    `data` is whatever training takes. Rows that any of the runs has learned from are left out. It is read
    as the first run's data was, unless `options` such as `scale` say otherwise.
    """
    from recsys.experiments.compare import task_of

    given = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    loaded = [load_run(run) if isinstance(run, str) else run for run in given]
    if not loaded or data is None:
        raise RecsysError("Give one run or more, and the new data to score them on.")
    named = {run.name or f"unsaved {place}": run for place, run in enumerate(loaded, 1)}
    if len(named) < len(loaded):
        raise RecsysError("Two of the runs have the same name. Give each run once.", "runs")
    task = task_of(loaded)
    task.check_flags(options)
    return task.evaluate(named, data, report, **options)


def export(run: str | Run, folder: str | Path) -> Path:
    """Write a run as a TensorFlow SavedModel into a folder that is new or empty."""
    loaded, folder = load_run(run) if isinstance(run, str) else run, Path(folder).expanduser()
    draft = folder / PARTIAL  # An export that fails or is killed is not in the way of the next.
    with explained(f"export to {folder}"):
        if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - {draft}):
            raise RecsysError(
                f"{folder} exists and is not an empty folder. Name a new one, or empty it first."
            )
        try:
            loaded.task.export(loaded, draft)
            for path in list(draft.iterdir()):
                path.rename(folder / path.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder
