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
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from recsys.errors import NotFoundError, RecsysError
from recsys.files import PARTIAL, HeldError, explained, patiently, replacing
from recsys.runs.archive import read_archive, read_manifest, write_archive
from recsys.runs.record import DIVERGED, RunRecord, SuspectRunWarning
from recsys.task import TaskName, get_task
from recsys.workspace import home

if TYPE_CHECKING:
    import numpy as np

Record = TypeVar("Record", bound=RunRecord)

SUFFIX = ".npz"
ACTIVE = "active.json"
MAX_NAME = 58  # At four bytes a character, the temporary file's name still fits in 255 bytes.
MAX_STEM = MAX_NAME - len("-suspect-999")
NAME = re.compile(r"\w([\w .,+=()'-]*[\w+)-])?")
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


def claim_name(name: str | None, task: TaskName, replace: bool = False) -> None:
    """Fail before training if `save_run` would refuse this name. Nothing is reserved."""
    if name is None:
        return
    name = _valid(name)
    if (taken := _match(name)) is None:
        return
    if _composed(taken.stem) != name:
        raise RecsysError(f"Run {taken.stem!r} differs from {name!r} only by case. Choose another name.")
    if not replace:
        raise RecsysError(f"A run named {name!r} exists. Choose another name, or replace it (--replace).")
    if (old := _readable(taken)) and old.task != task:
        raise RecsysError(f"Run {name!r} is a {old.task} run. Choose another name, or delete it first.")


def save_run(
    record: Record,
    arrays: Mapping[str, Mapping[str, np.ndarray]],
    *,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
) -> Record:
    """Save a run whole or not at all, and return its record as stored. No name picks the next free one.

    A suspect run is saved with a SuspectRunWarning, and is activated only as `offer` would. The run gets
    a name of its own if it may not replace the active run, or if another program holds the old file open.
    """
    with _writing("save the run"):
        claim_name(name, record.task, replace)
        name = _next_name(record.task) if name is None else _valid(name)
        record = dataclasses.replace(record, created=datetime.now(UTC).isoformat(), id=os.urandom(8).hex())
        if not _may_serve(record):
            activate = False
            if name == _composed(active_run(record.task) or ""):
                name = _next_name(f"{name[:MAX_STEM]}-suspect")
        names, is_new = _activations(), not _path(name).exists()
        # A listed name counts only once its file exists, so for a new name one rename saves and activates.
        with suppress(HeldError):  # A finished training is worth more than its place in the list.
            _write_activations([name, *names] if activate and is_new else names)
        try:
            _write_run(name, record, arrays)
        except HeldError:
            name = _next_name(name[:MAX_STEM])
            _write_run(name, record, arrays)
        if activate and not is_new:
            with suppress(HeldError):
                _write_activations([name, *names])
        record = record.from_json(dataclasses.asdict(read_manifest(_path(name))))
    if record.suspect:
        warnings.warn(describe_saved(record), SuspectRunWarning, stacklevel=4)  # the trainer's caller
    return record


def describe_saved(record: RunRecord) -> str:
    """What became of a run that has just been saved: whether it is active, and why it is suspect."""
    active = active_run(record.task)
    saved = f"Saved run {record.name!r}" + (", which is now active." if active == record.name else ".")
    if not record.suspect:
        return saved
    saved += f" The run is suspect. {record.suspect}"
    if active == record.name:
        return saved
    stays = f"Run {active!r} stays active." if active else "It was not activated."
    return f'{saved} {stays} To use the new run anyway: `recsys runs activate "{record.name}"`'


def read_run(name: str) -> tuple[RunRecord, dict[str, dict[str, np.ndarray]]]:
    """A run's record and its arrays by part and key."""
    return read_archive(_find(name))


def read_record(name: str) -> RunRecord:
    """A run's record, without loading its arrays."""
    return read_manifest(_find(name))


def id_of(name: str | None) -> str:
    """The id of the run of that name, which a rename keeps. Empty if there is no such readable run."""
    record = _readable(path) if name and (path := _match(name)) else None
    return record.id if record else ""


def file_stamp(name: str) -> tuple[int, ...]:
    """Changes whenever a run's file does. Its id does not when a damaged file is restored from a copy."""
    try:
        return _stamp(_find(name))
    except FileNotFoundError:
        raise NotFoundError(f"Run {name!r} has just been renamed or deleted.") from None


def folder_stamp() -> tuple[tuple[str, tuple[int, ...]], ...]:
    """Changes whenever a run is saved, changed, renamed, deleted or activated. No file is opened."""
    stamps = []
    for path in (*_paths(), _folder() / ACTIVE):
        with suppress(OSError):
            stamps.append((path.name, _stamp(path)))
    return tuple(stamps)


def list_runs(task: TaskName | None = None) -> list[RunRecord]:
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


def active_run(task: TaskName) -> str | None:
    """The task's most recently activated run that is still there and readable."""
    get_task(task)
    for name in _activations():
        if (record := _readable(_path(name))) and record.task == task:
            return name
    return None


def choose_run(name: str | None, task: TaskName) -> str:
    """`name`, or else the task's active run, with an error that says how to get one."""
    if name is not None:
        return name
    if active := active_run(task):
        return active
    remedy = (
        "Choose one with `recsys runs activate`" if list_runs(task) else f"Train one (`recsys train {task}`)"
    )
    raise NotFoundError(f"No {task} run is active. {remedy}.")


def activate(name: str) -> None:
    """Make a run the one that serves its task."""
    with _writing("activate the run"):
        _write_activations([read_record(name).name, *_activations()])


def offer(name: str) -> None:
    """Activate a run unless it diverged, or is otherwise suspect while the active run is not."""
    with _writing("activate the run"):
        if _may_serve(record := read_record(name)):
            _write_activations([record.name, *_activations()])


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
        patiently(lambda: path.rename(_path(new)))


def delete(name: str) -> None:
    """Delete a run, readable or not. If it was active, the one that was active before takes over."""
    with _writing("delete the run"):
        patiently(_find(name).unlink)


def _folder() -> Path:
    return home() / "runs"


def _path(name: str) -> Path:
    return _folder() / f"{name}{SUFFIX}"


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _may_serve(record: RunRecord) -> bool:
    """Whether a run may become active. A suspect one may if it did not diverge and no sound run is active."""
    if not record.suspect:
        return True
    active = active_run(record.task)
    return not record.suspect.startswith(DIVERGED) and (not active or bool(read_record(active).suspect))


def _write_run(name: str, record: RunRecord, arrays: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    with replacing(_path(name)) as file:
        write_archive(file, record, arrays)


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
    raise NotFoundError(f"There is no run named {name!r}. See `recsys runs` for those there are.")


def _readable(path: Path) -> RunRecord | None:
    try:
        return read_manifest(path)
    except RecsysError:
        return None


def _next_name(stem: str) -> str:
    pattern = rf"{re.escape(stem.casefold())}-(\d+)"
    numbered = [re.fullmatch(pattern, _composed(path.stem).casefold()) for path in _paths()]
    return f"{stem}-{max((int(match[1]) for match in numbered if match), default=0) + 1}"


def _activations() -> list[str]:
    """Existing runs' names, most recently activated first. Without that list, the newest sound run's."""
    try:
        names = json.loads((_folder() / ACTIVE).read_bytes())
        existing = {path.stem for path in _paths()}
        return [name for name in names if name in existing]
    except (OSError, ValueError, TypeError):
        return [record.name for record in sorted(list_runs(), key=lambda record: bool(record.suspect))]


def _write_activations(names: list[str]) -> None:
    with replacing(_folder() / ACTIVE) as file:
        file.write(json.dumps(list(dict.fromkeys(names))).encode())
