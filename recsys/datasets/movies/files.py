"""Finding a dataset's files in a folder, an archive or a set of uploads, and what each of them holds."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TypeAlias

import pandas as pd

from recsys.datasets import limits
from recsys.datasets.movies.data import GENERATED_MARKER
from recsys.datasets.movies.reading import AS_IT_COMES, Reading
from recsys.datasets.sources import File, Source, TableSource, Upload, as_file, as_folder, files_in, open_text
from recsys.datasets.tables.parquet import is_parquet, joined
from recsys.errors import RecsysError

READING_FILE = "reading.json"  # the options that a dataset was added with
STEMS = {
    "ratings": ("ratings", "rating"),
    "movies": ("movies", "movie", "items", "item", "products"),
    "users": ("users", "user", "customers"),
    "links": ("links", "link"),
    "tags": ("tags", "tag"),
}
ENDINGS = (".csv", ".dat", ".tsv", ".txt")
PARQUET = ".parquet"
ROLES = {stem + ending: role for role, stems in STEMS.items() for stem in stems for ending in ENDINGS} | {
    "u.data": "ratings",
    "u.item": "movies",
    "u.user": "users",
    "u.genre": "genres",
    GENERATED_MARKER: "generated",
    READING_FILE: "reading",
}
RECBOLE = {".inter": "ratings", ".item": "movies", ".user": "users"}
# How well a file's name fits its role. Only the best is used.
EXACT, OTHER_FORMAT, LOOSE, GUESSED = range(4)
MAX_DEPTH = 3  # unzipping into a folder of the same name leaves the files two folders down

_QUALIFIER = re.compile(r"[-_ ](small|metadata|meta|features|info|details|data)$")
_LOG = re.compile(r"(interactions|events|plays)$")
_NO_DATA = re.compile(r"(readme|licen[cs]e|checksums|_success)\b", re.IGNORECASE)

Location: TypeAlias = TableSource | Sequence[Source]


@dataclass(frozen=True)
class Files:
    """A dataset's files by role, and how to read them.

    A fault in one of the `needed` roles stops the reading. `unused` gives each other file's reason.
    """

    by_role: dict[str, File]
    needed: frozenset[str]
    unused: dict[str, str]
    reading: Reading

    @property
    def to_keep(self) -> dict[str, File]:
        """What a copy of the dataset holds."""
        options = as_file(Upload(READING_FILE, json.dumps(self.reading.options).encode()))
        return self.by_role | ({} if self.reading == AS_IT_COMES else {"reading": options})


def find_files(
    location: Location,
    *,
    movies: TableSource | None = None,
    users: TableSource | None = None,
    reading: Reading = AS_IT_COMES,
) -> Files:
    """The dataset's files: "ratings", and any of the other values of ROLES.

    They may lie in a folder below the one given. A lone table holds the ratings, whatever its name.
    `movies` and `users` take the place of any that are found.
    """
    label, files = name_of(location), _files(location)
    if not (rated := _best(files, "ratings") or _only_table(files)):
        raise RecsysError(
            f"{label} holds no ratings file. It needs ratings.csv, ratings.parquet, ratings.dat, u.data or "
            "NAME.inter, with the movies and the users beside it if you have them."
        )
    depth = min(len(file.path.parts) for file in rated)
    found = {"ratings": _only([file for file in rated if len(file.path.parts) == depth], label)}
    beside = [file for file in files if file.path.parent == found["ratings"].path.parent]
    beside = [file for file in beside if file is not found["ratings"] and file.size]
    given = {role: table for role, table in (("movies", movies), ("users", users)) if table is not None}
    needed = {"ratings", *given}
    for role in sorted(set(ROLES.values()) - needed):
        if role == "movies" and (best := _best(beside, role)) and _role(best[0])[1] < LOOSE:
            found[role] = _only(best, label)
            needed.add(role)
        elif len(best := _best(beside, role)) == 1:
            found[role] = best[0]
    unused = {
        file.name: _why_unused(file)
        for file in files
        if file not in found.values() and not _NO_DATA.match(file.path.name)
    }
    found = {role: replace(file, name=file.path.name) for role, file in found.items()}
    found |= {role: _table(table, role) for role, table in given.items()}
    if "reading" in found:
        reading = reading.over(_remembered(found.pop("reading")))
    return Files(found, frozenset(needed), unused, reading)


def name_of(location: Location) -> str:
    """What to call the dataset: its folder's name, or its (first) file's without the ending."""
    if isinstance(location, pd.DataFrame):
        return "dataframe"
    if isinstance(location, list | tuple):
        return name_of(location[0]) if location else "The upload"
    _check_type(location, "data")
    if folder := as_folder(location):
        return folder.resolve().name.removesuffix(PARQUET)
    return PurePosixPath(as_file(location).path.name.removesuffix(".gz")).stem


def standard_name(role: str, file: File) -> str:
    """A name under which `find_files` gives the file that role again. It is never a path."""
    if _role(file)[0] == role and _role(file)[1] <= LOOSE:
        return file.path.name.lower()
    if is_parquet(file):
        return role + PARQUET
    return f"{role}.dat" if file.name.lower().endswith((".dat", ".data")) else f"{role}.csv"


def _check_type(table: object, argument: str) -> None:
    if not isinstance(table, TableSource):
        raise RecsysError(
            f"Cannot read a {type(table).__name__} as {argument}. Give a pandas DataFrame or a path.",
            argument,
        )


def _table(source: TableSource, role: str) -> File:
    """One table, which may be a DataFrame or a folder of Parquet parts."""
    _check_type(source, role)
    if (folder := as_folder(source)) and (parts := [file for file in files_in(folder) if is_parquet(file)]):
        return joined(folder.resolve().name, parts)
    return as_file(source, f"The {role} DataFrame")


def _files(location: Location) -> list[File]:
    if isinstance(location, pd.DataFrame):
        return [_table(location, "ratings")]
    if not isinstance(location, Source):
        return [file for source in location for file in _files(source)]
    if not (folder := as_folder(location)):
        return files_in(location, limits.MAX_TABLE_BYTES)
    top = files_in(folder) + [
        _table(path, "parts") for path in sorted(folder.glob(f"*{PARQUET}/")) if path.is_dir()
    ]
    tables = [file.name for file in top if not _NO_DATA.match(file.name)]
    if tables and all(re.fullmatch(r"part[-_.].*\.parquet", name) for name in tables):
        return [_table(folder, "ratings")]
    for depth in range(1, MAX_DEPTH + 1):
        files = files_in(folder, depth=depth) if depth > 1 else top
        if _best(files, "ratings"):
            return files
    return top


def _role(file: File) -> tuple[str, int]:
    """What a file holds to judge by its name, or "", and how sure that is."""
    name = PurePosixPath(file.path.name.lower().removesuffix(".gz"))
    if name.name in ROLES:
        return ROLES[name.name], EXACT
    if name.suffix in RECBOLE:
        return RECBOLE[name.suffix], LOOSE
    if name.suffix not in (*ENDINGS, PARQUET):
        return "", GUESSED
    if role := ROLES.get(f"{name.stem}.csv"):
        return role, OTHER_FORMAT
    if "rating" in name.stem:
        return "ratings", LOOSE
    if role := ROLES.get(f"{_QUALIFIER.sub('', name.stem)}.csv"):
        return role, LOOSE
    return "ratings" if _LOG.search(name.stem) else "", GUESSED


def _best(files: list[File], role: str) -> list[File]:
    """The files whose names fit the role best."""
    fit = min((_role(file)[1] for file in files if _role(file)[0] == role), default=None)
    return [file for file in files if _role(file) == (role, fit)]


def _only_table(files: list[File]) -> list[File]:
    """The one file that can hold the ratings, where no name says so."""
    if len(files) == 1 and _role(files[0])[1] >= LOOSE:
        return files
    unknown = [file for file in files if not _role(file)[0] and not _NO_DATA.match(file.path.name)]
    tables = [file for file in unknown if file.name.lower().removesuffix(".gz").endswith((*ENDINGS, PARQUET))]
    return tables if len(tables) == 1 else []


def _only(files: list[File], label: str) -> File:
    if len(files) > 1:
        raise RecsysError(
            f"{label} holds both {files[0].name} and {files[1].name}, and only one can be used. "
            "Name the folder that you mean, or remove one."
        )
    return files[0]


def _why_unused(file: File) -> str:
    if not file.size:
        return "empty"
    if role := _role(file)[0]:
        return f"not the only table of {role}"
    return "not named as ratings, movies, users, links or tags"


def _remembered(file: File) -> Reading:
    with open_text(file) as text:
        try:
            return Reading.of(**json.loads(text.read(limits.MB)))
        except (TypeError, ValueError) as error:
            raise RecsysError(
                f"Cannot use {file.name} ({error}). Remove it, or add the dataset again."
            ) from None
