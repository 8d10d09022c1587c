"""Loading MovieLens-style data from a path or by name."""

import os
from dataclasses import replace
from pathlib import Path

from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.editions import BUNDLED, DEFAULT, EDITIONS, bundled_files
from recsys.datasets.movies.layouts import Location, find_files, name_of, read_dataset
from recsys.datasets.movies.library import fetch_edition, find_dataset, unknown_dataset
from recsys.errors import RecsysError
from recsys.progress import Progress, Reporter, silent

__all__ = ["MovieData", "load_movielens"]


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
        if (path := find_dataset(name)) is None:
            raise unknown_dataset(name)
        return _read(name, path, report)
    try:
        path = fetch_edition(name, report)
    except RecsysError as error:
        if name != DEFAULT:
            raise
        older = _read(BUNDLED, bundled_files(), report)
        notice = f"Using the 2016 edition of MovieLens Small in place of the 2018 one. {error}"
        return replace(older, notices=(notice, *older.notices), fallback=True)
    return _read(name, path, report)


def _read(name: str, location: Location, report: Reporter) -> MovieData:
    report(Progress(f"Reading {name}", 0.0))
    return read_dataset(name, find_files(location))
