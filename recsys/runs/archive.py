"""A saved run's format: one uncompressed .npz that holds `run.json` and plain arrays, and never a pickle.

One file can be replaced, renamed or handed to someone in one step, and a reader that has opened it sees
one run throughout. The zip's checksums show any damage.
"""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from recsys.errors import NotFoundError, RecsysError
from recsys.runs.record import RunRecord
from recsys.task import TASKS, get_task

if TYPE_CHECKING:
    import numpy as np

FORMAT = 2
MANIFEST = "run.json"

# The name is the file's, so that renaming a run does not rewrite it.
STORED_FIELDS = dict.fromkeys(("task", "created", "id"), str) | dict.fromkeys(
    ("config", "data", "metrics", "baselines", "details"), dict
)


def write_archive(file: IO[bytes], record: RunRecord, arrays: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """Write `arrays[part][key]` as the member `part/key.npy`. An array of objects is a ValueError."""
    import numpy as np

    manifest = {
        "format": FORMAT,
        **{name: value for name, value in asdict(record).items() if name in STORED_FIELDS},
        "arrays": {part: list(members) for part, members in arrays.items()},
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, default=lambda value: value.tolist()))
        for part, members in arrays.items():
            for key, array in members.items():
                with archive.open(f"{part}/{key}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_manifest(path: Path) -> RunRecord:
    """The record alone, which costs the same whatever the size of the run."""
    with _opened(path) as (_, manifest):
        return _record(path, manifest)


def read_archive(path: Path) -> tuple[RunRecord, dict[str, dict[str, np.ndarray]]]:
    """The record and every array, each checked against its checksum."""
    with _opened(path) as (archive, manifest):
        return _record(path, manifest), {
            part: {key: _array(archive, f"{part}/{key}.npy") for key in keys}
            for part, keys in manifest["arrays"].items()
        }


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed, which a saved run never is")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise RecsysError(
                    f"Run {path.stem!r} was saved in format {manifest['format']}, and this version reads "
                    f"format {FORMAT}. Upgrade to a newer version to use it."
                )
            yield archive, manifest
    except (RecsysError, MemoryError):
        raise
    except FileNotFoundError:
        raise NotFoundError(f"Run {path.stem!r} has just been renamed or deleted.") from None
    except PermissionError:
        raise RecsysError(f"Run {path.stem!r} may not be read. Check the file's permissions.") from None
    except Exception as error:  # zipfile, json and NumPy raise a dozen kinds of error on foreign bytes.
        raise RecsysError(
            f"Run {path.stem!r} is damaged: its file was cut short or changed ({error}). "
            "Restore it from a copy, or delete it with `recsys runs delete` and train again."
        ) from error


def _record(path: Path, manifest: dict[str, Any]) -> RunRecord:
    for name, kind in STORED_FIELDS.items():
        if not isinstance(manifest.get(name), kind):
            raise ValueError(f"{MANIFEST} has no usable {name!r}")
    if manifest["task"] not in TASKS:
        raise ValueError(f"{MANIFEST} names an unknown task")
    # Listings show these for every run, so one bad file must not be able to break them.
    datetime.fromisoformat(manifest["created"])
    for metrics in (manifest["metrics"], *manifest["baselines"].values()):
        if not all(isinstance(metric["value"], int | float | None) for metric in metrics.values()):
            raise ValueError(f"{MANIFEST} has a metric that is not a number")
    return get_task(manifest["task"]).record_class.from_json(manifest | {"name": path.stem})


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    import numpy as np

    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is only compared at a member's end, which a damaged shape would stop short of.
        if member.read(1):
            raise ValueError(f"{name} is longer than its shape")
    return array
