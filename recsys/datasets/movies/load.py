"""MovieLens-style data by path or by name: loading it, downloading it, and keeping it in the workspace."""

import hashlib
import os
import re
import shutil
import zipfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Unpack

from recsys.config import keywords
from recsys.datasets.download import download
from recsys.datasets.library import ALGORITHMS, Library, digest, first_release_lock, name_from
from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.editions import BUNDLED, DEFAULT, EDITIONS, bundled_files
from recsys.datasets.movies.files import Files, Location, find_files, name_of, standard_name
from recsys.datasets.movies.layouts import read_dataset
from recsys.datasets.movies.reading import AS_IT_COMES, Reading, ReadingOptions
from recsys.datasets.sources import TableSource, as_file
from recsys.errors import NotFoundError, Notify, RecsysError
from recsys.progress import Progress, Reporter, silent

ZIP64_VERSION = 45


def _is_copy(path: Path) -> bool:
    """Whether version 0.1.0 wrote this zip: it locked the name, and packed or downloaded these bytes."""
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


@keywords(ReadingOptions, AS_IT_COMES)
def load_movielens(
    data: Location | None = None,
    report: Reporter = silent,
    *,
    movies: TableSource | None = None,
    users: TableSource | None = None,
    earlier: Reading = AS_IT_COMES,
    **options: Unpack[ReadingOptions],
) -> MovieData:
    """Load a DataFrame, a folder, a zip or a lone ratings file; else the dataset or edition of that name.

    None means MovieLens Small. If that is not in the workspace and cannot be downloaded, its 2016 edition
    stands in, with `fallback` set and the cause in the first notice. `movies` and `users` are tables to
    use in place of any that `data` holds. `options` are the fields of `Reading`. They override those that
    the dataset was added with, and those override `earlier`, which is how a run's own data was read.
    """
    reading = Reading.of(**options)

    def read(name: str, location: Location) -> MovieData:
        report(Progress(f"Reading {name}", 0.0))
        files = find_files(location, movies=movies, users=users, reading=reading)
        version = _version(Path(location).expanduser()) if isinstance(location, str | Path) else ""
        return replace(read_dataset(name, files, earlier), version=version)

    if data is not None and not isinstance(data, str | Path):
        return read(name_of(data), data)
    name = DEFAULT if data is None else str(data)
    if data is not None and os.path.exists(os.path.expanduser(name)):  # noqa: PTH110, PTH111 (these never raise)
        return read(name_of(name), name)
    if name == BUNDLED:
        return read(name, bundled_files())
    if name not in EDITIONS:
        return read(name, DATASETS.require(name))
    try:
        path = fetch_edition(name, report)
    except RecsysError as error:
        if name != DEFAULT:
            raise
        older = read(BUNDLED, bundled_files())
        notice = f"Using the 2016 edition of MovieLens Small in place of the 2018 one. {error}"
        return replace(older, notices=(notice, *older.notices), fallback=True)
    return read(name, path)


def as_dataset(
    data: Location | MovieData | None, report: Reporter, earlier: Reading = AS_IT_COMES, **options: Any
) -> MovieData:
    """Like `load_movielens`, for data that may have been read already."""
    if not isinstance(data, MovieData):
        return load_movielens(data, report, earlier=earlier, **options)
    if given := [name for name, value in options.items() if value is not None]:
        raise RecsysError(
            f"The ratings of {data.name} have been read already, so {given[0]} cannot apply. "
            "Give their files or a DataFrame as the data (--data).",
            given[0],
        )
    return data


def list_datasets() -> list[str]:
    """The names of the datasets in the workspace, sorted."""
    return DATASETS.names()


@keywords(ReadingOptions, AS_IT_COMES)
def add_dataset(
    source: Location,
    name: str | None = None,
    *,
    replace: bool = False,
    movies: TableSource | None = None,
    users: TableSource | None = None,
    notify: Notify = lambda notice: None,
    **options: Unpack[ReadingOptions],
) -> str:
    """Check what `load_movielens` can read, keep a copy that remembers `options`, and return its name.

    Adding the same files again changes nothing. Other files under a taken name need `replace`. `notify` is
    given each notice.
    """
    files = find_files(source, movies=movies, users=users, reading=Reading.of(**options))
    if name is None:
        name = name_from(name_of(source)) or "ratings"
    path = DATASETS.path_for(name, ".zip")
    notices = read_dataset(name, files).notices

    def write(target: IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w") as archive:
            for role, file in files.to_keep.items():
                with (
                    file.open() as stream,
                    archive.open(standard_name(role, file), "w", force_zip64=True) as member,
                ):
                    shutil.copyfileobj(stream, member)

    DATASETS.add(
        path, write, lambda existing: _digests(find_files(existing)) == _digests(files), replace, notify
    )
    for notice in notices:
        notify(notice)
    return name


def differs_from(name: str, version: str, read_at: datetime) -> bool:
    """Whether the workspace holds other files under this name than those that were read as `version`.

    For data without a version, it goes by whether the files have changed since `read_at`.
    """
    if (path := DATASETS.find(name)) is None:
        return False
    return _version(path) != version if version else path.stat().st_mtime > read_at.timestamp()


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


def _version(path: Path) -> str:
    """A digest of a zip's checksums, or else of its files' sizes. It reads no data, and survives a copy."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                marks = [(each.filename, each.CRC) for each in archive.infolist()]
        else:
            files = path.glob("[!.]*") if path.is_dir() else [path]
            marks = [(file.name, file.stat().st_size) for file in files if file.is_file()]
    except (OSError, zipfile.BadZipFile):
        return ""  # Whoever reads the data reports the fault.
    return hashlib.sha256(ascii(sorted(marks)).encode()).hexdigest()[:16]


def _digests(files: Files) -> dict[str, str]:
    return {role: digest(file) for role, file in files.to_keep.items()}
