"""The runs being served, which follow the workspace's active ones."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from recsys import api
from recsys.errors import NotFoundError, RecsysError
from recsys.runs import store
from recsys.task import TASKS, TaskName

POLL_SECONDS = 0.25


class ActiveRuns:
    """A new run is loaded on the side and swapped in whole, so no request waits for it or sees half of it."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self.runs: dict[TaskName, Any] = dict.fromkeys(TASKS)
        self.problems: dict[TaskName, str] = dict.fromkeys(TASKS, "")
        self._tried: dict[TaskName, tuple[object, ...] | None] = dict.fromkeys(TASKS)
        self._announce = announce
        self._seen: object = None

    def refresh(self) -> None:
        """Load what has become active. If that fails, the run that was serving stays."""
        if (stamp := store.folder_stamp()) == self._seen:
            return
        self._seen = stamp
        for task in TASKS:
            try:
                self._refresh(task)
            except NotFoundError:
                self._seen = None  # Renamed or deleted between two reads; the next pass sees the outcome.

    @contextmanager
    def following(self) -> Iterator[None]:
        """Load the active runs now, and keep them fresh until the block ends."""
        stop = threading.Event()

        def follow() -> None:
            while not stop.wait(POLL_SECONDS):
                self.refresh()

        self.refresh()
        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _refresh(self, task: TaskName) -> None:
        # Asked twice because a rename can hide the active run for an instant, which must not unload it.
        if (name := store.active_run(task) or store.active_run(task)) is None:
            self.runs[task], self._tried[task], self.problems[task] = None, None, ""
            return
        wanted: tuple[object, ...] = (name,)
        try:
            wanted = (name, store.read_record(name).id, store.file_stamp(name))
            if wanted == self._tried[task]:
                return
            run = api.load_run(name, task)
            run.warm_up()
            self.runs[task], self.problems[task] = run, ""
            self._announce(f"Serving {task} run {name!r}.")
        except NotFoundError:
            raise
        except Exception as error:  # Whatever is wrong with one run, the thread lives on to load the next.
            is_worded = isinstance(error, RecsysError)
            self.problems[task] = str(error) if is_worded else f"Run {name!r} does not work: {error!r}"
            self._announce(self.problems[task])
        self._tried[task] = wanted
