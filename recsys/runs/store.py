"""The workspace's runs: `runs/NAME.npz`, and which of them is active for each task.

Writers take turns under a lock that the operating system frees when its holder dies, and each change takes
effect in one rename. Readers take no lock, so they never wait and work in a read-only workspace.
"""

from __future__ import annotations

import dataclasses
import json
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from recsys.errors import NotFoundError, RecsysError
from recsys.files import PARTIAL, explained, replacing
from recsys.runs.archive import TASKS, RunRecord, Task, read_archive, read_manifest, write_archive
from recsys.workspace import home

if TYPE_CHECKING:
    import numpy as np

SUFFIX = ".npz"
ACTIVE = "active.json"
MAX_NAME = 58  # At four bytes a character, the temporary file's name still fits in 255 bytes.
NAME = re.compile(r"\w([\w .,+=()'-]*[\w+)-])?")
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


def known_task(task: Task) -> Task:
    """`task` itself, or an error that lists the tasks."""
    if task not in TASKS:
        raise RecsysError(f"There is no task {task!r}. Choose {' or '.join(TASKS)}.")
    return task


def claim_name(name: str | None, task: Task, replace: bool = False) -> None:
    """Fail before training if `save_run` would refuse this name. Nothing is reserved."""
    if name is None:
        return
    name = _valid(name)
    if (taken := _match(name)) is None:
        return
    if _composed(taken.stem) != name:
        raise RecsysError(f"Run {taken.stem!r} differs from {name!r} only by case. Choose another name.")
    if not replace:
        raise RecsysError(
            f"A run named {name!r} exists. Choose another name, or add --replace to replace it."
        )
    if (old := _readable(taken)) and old.task != task:
        raise RecsysError(f"Run {name!r} is a {old.task} run. Choose another name, or delete it first.")


def save_run(
    record: RunRecord,
    arrays: Mapping[str, Mapping[str, np.ndarray]],
    *,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
) -> RunRecord:
    """Save a run whole or not at all, and return its record as stored. No name picks the next free one."""
    with _writing("save the run"):
        claim_name(name, record.task, replace)
        name = _next_name(record.task) if name is None else _valid(name)
        path = _folder() / f"{name}{SUFFIX}"
        record = dataclasses.replace(record, created=datetime.now(UTC).isoformat(), id=os.urandom(8).hex())
        names, is_new = _activations(), not path.exists()
        # A listed name counts only once its file exists, so for a new name one rename saves and activates.
        _write_activations([name, *names] if activate and is_new else names)
        with replacing(path) as file:
            write_archive(file, record, arrays)
        if activate and not is_new:
            _write_activations([name, *names])
        return read_manifest(path)


def read_run(name: str) -> tuple[RunRecord, dict[str, dict[str, np.ndarray]]]:
    """A run's record and its arrays by part and key."""
    return read_archive(_find(name))


def read_record(name: str) -> RunRecord:
    """A run's record, without loading its arrays."""
    return read_manifest(_find(name))


def list_runs(task: Task | None = None) -> list[RunRecord]:
    """The readable runs, newest first. `unreadable_runs` has the others."""
    records = [record for path in _paths() if (record := _readable(path)) and task in (None, record.task)]
    return sorted(records, key=lambda record: record.created, reverse=True)


def unreadable_runs() -> dict[str, str]:
    """The message for each run that is cut short or from a newer format, by name."""
    problems = {}
    for path in _paths():
        try:
            read_manifest(path)
        except RecsysError as error:
            problems[path.stem] = str(error)
    return problems


def active_run(task: Task) -> str | None:
    """The task's most recently activated run that is still there and readable."""
    known_task(task)
    for name in _activations():
        if (record := _readable(_folder() / f"{name}{SUFFIX}")) and record.task == task:
            return name
    return None


def choose_run(name: str | None, task: Task) -> str:
    """`name`, or else the task's active run, with an error that says how to get one."""
    if name is not None:
        return name
    if active := active_run(task):
        return active
    remedy = "Choose one with `recsys runs activate`" if list_runs(task) else f"Run `recsys train {task}`"
    raise NotFoundError(f"No {task} run is active. {remedy}.")


def activate(name: str) -> None:
    """Make a run the one that serves its task."""
    with _writing("activate the run"):
        _write_activations([read_record(name).name, *_activations()])


def rename(old: str, new: str) -> None:
    """Rename a run, which stays active if it was. Another run's name is refused."""
    with _writing("rename the run"):
        path, new = _find(old), _valid(new)
        if (taken := _match(new)) not in (None, path):
            raise RecsysError(f"A run named {taken.stem!r} exists. Choose another name, or delete it first.")
        names = _activations()
        if path.stem in names:
            names.insert(names.index(path.stem), new)
        _write_activations(names)
        path.rename(path.with_name(f"{new}{SUFFIX}"))


def delete(name: str) -> None:
    """Delete a run, readable or not. If it was active, the one that was active before takes over."""
    with _writing("delete the run"):
        _find(name).unlink()


def _folder() -> Path:
    return home() / "runs"


@contextmanager
def _writing(action: str, timeout: float = -1) -> Iterator[None]:
    from filelock import FileLock

    with explained(f"{action} in {_folder()}"):
        _folder().mkdir(parents=True, exist_ok=True)
        with FileLock(_folder() / ".lock", timeout=timeout):
            for leftover in _folder().glob(f".*{PARTIAL}"):
                leftover.unlink()
            yield


def _paths() -> list[Path]:
    """The runs' files. Clears what a killed writer left, unless a live one holds the lock."""
    if any(_folder().glob(f".*{PARTIAL}")):
        with suppress(RecsysError), _writing("tidy up", timeout=0):
            pass
    return sorted(_folder().glob(f"[!.]*{SUFFIX}"))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", str(name))


def _valid(name: str) -> str:
    name = _composed(name)
    if len(name) > MAX_NAME or not NAME.fullmatch(name) or WINDOWS_DEVICE.fullmatch(name):
        raise RecsysError(
            f"Cannot name a run {name!r}. Use up to {MAX_NAME} letters, digits, spaces, dots, dashes and "
            "underscores, begin and end with a letter or digit, and avoid device names such as CON."
        )
    return name


def _match(name: str) -> Path | None:
    """Names are compared with the folder's listing, never made into a path, and alike on every system."""
    wanted = _composed(name).casefold()
    matches = [path for path in _paths() if _composed(path.stem).casefold() == wanted]
    return min(matches, key=lambda path: path.stem != name, default=None)


def _find(name: str) -> Path:
    if path := _match(name):
        return path
    raise NotFoundError(f"There is no run named {name!r}. `recsys runs` lists them.")


def _readable(path: Path) -> RunRecord | None:
    try:
        return read_manifest(path)
    except RecsysError:
        return None


def _next_name(task: Task) -> str:
    numbered = [re.fullmatch(rf"{task}-(\d+)", path.stem.casefold()) for path in _paths()]
    return f"{task}-{max((int(match[1]) for match in numbered if match), default=0) + 1}"


def _activations() -> list[str]:
    """Existing runs' names, most recently activated first. If that list is lost, newest first."""
    try:
        names = json.loads((_folder() / ACTIVE).read_bytes())
        existing = {path.stem for path in _paths()}
        return [name for name in names if name in existing]
    except (OSError, ValueError, TypeError):
        return [record.name for record in list_runs()]


def _write_activations(names: list[str]) -> None:
    with replacing(_folder() / ACTIVE) as file:
        file.write(json.dumps(list(dict.fromkeys(names))).encode())
