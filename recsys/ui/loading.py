"""Runs loaded once for all sessions. Only a few are kept, so retraining leaves memory flat."""

from __future__ import annotations

import gc
import threading
from typing import TYPE_CHECKING, Any

import streamlit as st

from recsys.clicks.task import CLICKS
from recsys.movies.task import MOVIES
from recsys.runs import store
from recsys.task import TaskName, get_task

if TYPE_CHECKING:
    from recsys.clicks.run import ClickRun
    from recsys.movies.run import MovieRun
    from recsys.personal.index import TitleIndex

MAX_LOADED = 3  # the active run, and two being compared

_loaded_one = threading.Event()


def movie_run(name: str) -> MovieRun:
    """The MovieLens run of this name. It is shared: do not change it."""
    record = store.read_record(name)
    return _load(MOVIES.name, record.name, record.id)


def click_run(name: str) -> ClickRun:
    """The click run of this name. It is shared: do not change it."""
    record = store.read_record(name)
    return _load(CLICKS.name, record.name, record.id)


def title_index(run: MovieRun) -> TitleIndex:
    """The index for searching and matching a run's titles."""
    return _index(run.record.id, run)


def free_dropped_runs() -> None:
    """Free any run that has left the cache. That takes as long as a list, so call it on an idle page.

    Such a run may be held by a cycle, and the garbage collector does not see the size of its arrays.
    """
    if _loaded_one.is_set():
        _loaded_one.clear()
        gc.collect()


@st.cache_resource(max_entries=MAX_LOADED, show_spinner=False)
def _load(task: TaskName, name: str, run_id: str) -> Any:
    run = get_task(task).run_class.load(name)
    _loaded_one.set()
    return run


@st.cache_resource(max_entries=1, show_spinner=False)
def _index(run_id: str, _run: MovieRun) -> TitleIndex:
    from recsys.personal.index import TitleIndex

    return TitleIndex(_run.movies)
