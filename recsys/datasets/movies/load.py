"""MovieLens-style data by path or by name: loading it, downloading it, and keeping it in the workspace."""

import os
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO

from recsys.datasets.download import download
from recsys.datasets.library import ALGORITHMS, Library, digest, first_release_lock, name_from
from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.editions import BUNDLED, DEFAULT, EDITIONS, bundled_files
from recsys.datasets.movies.layouts import Location, find_files, name_of, read_dataset, standard_name
from recsys.datasets.sources import File, as_file
from recsys.errors import NotFoundError, RecsysError
from recsys.progress import Progress, Reporter, silent

ZIP64_VERSION = 45


def _is_copy(path: Path) -> bool:
    """Whether the first release wrote this zip: it locked the name, and packed or downloaded these bytes."""
    if not first_release_lock(path).exists():
        return False
    edition = EDITIONS.get(path.stem)
    if edition and digest(as_file(path), ALGORITHMS[len(edition.digest)]) == edition.digest:
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            marks = {
                (each.date_time, each.compress_type, each.extract_version) for each in archive.infolist()
            }
    except zipfile.BadZipFile:
        return False
    # `add_dataset` writes members with no date, no compression, and Zip64 however small they are.
    return marks == {(zipfile.ZipInfo().date_time, zipfile.ZIP_STORED, ZIP64_VERSION)}


DATASETS = Library(
    kind="dataset",
    folder_name="datasets",
    ending=re.compile(r"\.zip$"),
    downloads=EDITIONS,
    built_in=BUNDLED,
    elsewhere=[name + ending for name in EDITIONS for ending in (".zip", "")],
    is_copy=_is_copy,
)


def load_movielens(data: str | Path | None = None, report: Reporter = silent) -> MovieData:
    """Load a folder, a zip or a lone ratings file; else the workspace's dataset or the edition of that name.

    None means MovieLens Small. If that is not in the workspace and cannot be downloaded, its 2016 edition
    stands in, with `fallback` set and the cause in the first notice.
    """
    name = DEFAULT if data is None else str(data)
    if data is not None and os.path.exists(os.path.expanduser(name)):  # noqa: PTH110, PTH111 (these never raise)
        return _read(name_of(name), name, report)
    if name == BUNDLED:
        return _read(name, bundled_files(), report)
    if name not in EDITIONS:
        return _read(name, DATASETS.require(name), report)
    try:
        path = fetch_edition(name, report)
    except RecsysError as error:
        if name != DEFAULT:
            raise
        older = _read(BUNDLED, bundled_files(), report)
        notice = f"Using the 2016 edition of MovieLens Small in place of the 2018 one. {error}"
        return replace(older, notices=(notice, *older.notices), fallback=True)
    return _read(name, path, report)


def list_datasets() -> list[str]:
    """The names of the datasets in the workspace, sorted."""
    return DATASETS.names()


def add_dataset(source: Location, name: str | None = None, *, replace: bool = False) -> str:
    """Check a folder, zip, ratings file or list of uploads, keep a copy, and return the name it goes by.

    Adding the same files again changes nothing. Other files under a taken name need `replace`.
    """
    files = find_files(source)
    if name is None:
        name = name_from(name_of(source)) or "ratings"
    path = DATASETS.path_for(name, ".zip")
    read_dataset(name, files)

    def write(target: IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w") as archive:
            for role, file in files.items():
                with (
                    file.open() as stream,
                    archive.open(standard_name(role, file), "w", force_zip64=True) as member,
                ):
                    shutil.copyfileobj(stream, member)

    DATASETS.add(path, write, lambda existing: _digests(find_files(existing)) == _digests(files), replace)
    return name


def remove_dataset(name: str) -> Path | None:
    """Remove a dataset from the workspace, as `Library.remove` describes."""
    return DATASETS.remove(name)


def fetch_edition(name: str, report: Reporter = silent) -> Path:
    """The workspace's copy of a MovieLens edition, which is downloaded if there is none."""
    if name not in EDITIONS:
        raise NotFoundError(f"There is no MovieLens edition {name!r}. Choose from: {', '.join(EDITIONS)}.")
    edition, path = EDITIONS[name], DATASETS.path_for(name, ".zip")
    try:
        return DATASETS.find(name) or download(edition.urls, path, edition.digest, report)
    except RecsysError as error:
        raise RecsysError(
            f"{error} You can also get {edition.urls[0]} and add it (`recsys data add {name}.zip`)."
        ) from None


def _digests(files: dict[str, File]) -> dict[str, str]:
    return {role: digest(file) for role, file in files.items()}


def _read(name: str, location: Location, report: Reporter) -> MovieData:
    report(Progress(f"Reading {name}", 0.0))
    return read_dataset(name, find_files(location))
