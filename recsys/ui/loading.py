"""Runs loaded once for all sessions. Only a few are kept, so retraining leaves memory flat."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Any

import streamlit as st
from threadpoolctl import threadpool_limits

from recsys.clicks.task import CLICKS
from recsys.movies.task import MOVIES
from recsys.runs import store
from recsys.task import TaskName, get_task

if TYPE_CHECKING:
    from recsys.clicks.run import ClickRun
    from recsys.movies.run import MovieRun
    from recsys.personal.index import TitleIndex

MAX_LOADED = 3  # the active run, and two being compared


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


@st.cache_resource(max_entries=MAX_LOADED, show_spinner=False)
def _load(task: TaskName, name: str, run_id: str) -> Any:
    gc.collect()  # A run that left the cache may be held by a cycle, and the collector does not see its size.
    run = get_task(task).run_class.load(name)
    threadpool_limits(1)  # A list's products are small: threads only wait for each other, or for a trainer.
    return run


@st.cache_resource(max_entries=1, show_spinner=False)
def _index(run_id: str, _run: MovieRun) -> TitleIndex:
    from recsys.personal.index import TitleIndex

    return TitleIndex(_run.movies)
