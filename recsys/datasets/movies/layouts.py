"""Finding a dataset's files in a folder, an archive or a set of uploads, and reading them as one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import pandas as pd
import pyarrow as pa

from features.columns import GENRES, IMDB, MOVIE, TITLE, USER, YEAR
from recsys.datasets import ids, limits
from recsys.datasets.movies import metadata
from recsys.datasets.movies.data import GENERATED_MARKER, GENERATED_NOTICE, MovieData, fingerprint
from recsys.datasets.movies.ratings import find_scale, read_ratings, tidy_ratings
from recsys.datasets.sources import File, Source, as_file, as_folder, files_in
from recsys.errors import RecsysError

STEMS = {
    "ratings": ("ratings", "rating"),
    "movies": ("movies", "movie", "items"),
    "links": ("links", "link"),
    "tags": ("tags", "tag"),
}
ENDINGS = (".csv", ".dat", ".tsv", ".txt")
ROLES = {stem + ending: role for role, stems in STEMS.items() for stem in stems for ending in ENDINGS} | {
    "u.data": "ratings",
    "u.item": "movies",
    "u.genre": "genres",
    GENERATED_MARKER: "generated",
}
MAX_DEPTH = 3  # unzipping into a folder of the same name leaves the files two folders down

Location = Source | Sequence[Source]


def find_files(location: Location) -> dict[str, File]:
    """The dataset's files by role: "ratings", and any of the other values of ROLES.

    They may lie in a folder below the one given. A lone file holds the ratings, whatever its name.
    """
    label = name_of(location)
    files = _files(location)
    rated = [file for file in files if _role(file) == "ratings"]
    if not rated:
        rated = [file for file in files if not _role(file) and _looks_like_ratings(file, len(files))]
    if not rated:
        raise RecsysError(
            f"{label} holds no ratings file. It needs ratings.csv, ratings.dat or u.data, "
            "with movies.csv, movies.dat or u.item beside it."
        )
    depth = min(len(file.path.parts) for file in rated)
    rated = [file for file in rated if len(file.path.parts) == depth]
    beside = [file for file in files if file.path.parent == rated[0].path.parent]
    found = {"ratings": _only(rated, label)}
    for role in sorted({role for file in beside if (role := _role(file))} - {"ratings"}):
        if filled := [file for file in beside if _role(file) == role and file.size]:
            found[role] = _only(filled, label)
    return {role: replace(file, name=file.path.name) for role, file in found.items()}


def name_of(location: Location) -> str:
    """What to call the dataset: its folder's name, or its (first) file's without the ending."""
    if not isinstance(location, Source):
        return name_of(location[0]) if location else "The upload"
    if folder := as_folder(location):
        return folder.resolve().name
    return PurePosixPath(as_file(location).path.name.removesuffix(".gz")).stem


def standard_name(role: str, file: File) -> str:
    """A name under which `find_files` gives the file that role again. It is never a path."""
    if _role(file) == role:
        return file.name.lower()
    return f"{role}.dat" if file.name.lower().endswith((".dat", ".data")) else f"{role}.csv"


def read_dataset(name: str, files: dict[str, File]) -> MovieData:
    """Read and check the files that `find_files` found."""
    notices = [GENERATED_NOTICE] if "generated" in files else []
    table = read_ratings(files["ratings"], notices)
    scale = find_scale(table, notices)
    links = metadata.read_links(files["links"], notices) if "links" in files else None
    if "movies" in files:
        movie_table = metadata.read_movies(files["movies"], files.get("genres"), notices)
        metadata.check_same_ids(movie_table, links, table.frame[MOVIE].cat.categories, notices)
        listed = movie_table.frame
    else:
        listed = _movies_within(table.frame)

    written = ids.without_point(table.frame[MOVIE].cat.categories)
    rated = ids.spelled_like(written, pd.Index(listed[MOVIE]))
    if not rated.equals(written):
        notices.append("Movie ids were matched between the files without regard to leading zeros.")
    movies = metadata.build_catalogue(listed, links, rated, notices)
    movie_ids = pd.Index(movies[MOVIE]).rename(None)
    ratings = tidy_ratings(table, ids.recode(table.frame[MOVIE], rated, movie_ids), scale, notices)
    tags = metadata.read_tags(files.get("tags"), ratings[USER].cat.categories, movie_ids, notices)
    if tags.empty:
        notices.append("There are no tags, so movies are described without them.")
    if (movies[IMDB] == "").all():
        notices.append("There are no IMDb links, so imports are matched by title and year.")
    del table
    pa.default_memory_pool().release_unused()  # Arrow would keep the text's memory all through training
    return MovieData(
        name,
        fingerprint(ratings),
        ratings,
        movies,
        tags,
        scale=scale.top,
        notices=tuple(notices),
        generated="generated" in files,
    )


def _movies_within(ratings: pd.DataFrame) -> pd.DataFrame:
    """The movies as the ratings file itself describes them, if it does."""
    columns = [name for name in (MOVIE, TITLE, GENRES, YEAR) if name in ratings]
    listed = ratings[columns].drop_duplicates(MOVIE).astype("str")
    listed[MOVIE] = ids.without_point(pd.Index(listed[MOVIE]))
    return listed.drop_duplicates(MOVIE)


def _files(location: Location) -> list[File]:
    if not isinstance(location, Source):
        return [file for source in location for file in _files(source)]
    if not as_folder(location):
        return files_in(location, limits.MAX_TABLE_BYTES)
    for depth in range(1, MAX_DEPTH + 1):
        files = files_in(location, depth=depth)
        if any(_role(file) == "ratings" or _looks_like_ratings(file, 0) for file in files):
            return files
    return []


def _role(file: File) -> str | None:
    return ROLES.get(file.path.name.lower().removesuffix(".gz"))


def _looks_like_ratings(file: File, among: int) -> bool:
    name = file.path.name.lower().removesuffix(".gz")
    return among == 1 or ("rating" in name and name.endswith(ENDINGS))


def _only(files: list[File], label: str) -> File:
    if len(files) > 1:
        raise RecsysError(
            f"{label} holds both {files[0].name} and {files[1].name}, and only one can be used. "
            "Name the folder that you mean, or remove one."
        )
    return files[0]
