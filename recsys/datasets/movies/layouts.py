"""Reading a dataset's files, in any layout, as one MovieData."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import pandas as pd
import pyarrow as pa

from features.columns import GENRES, IMDB, MOVIE, TITLE, USER, YEAR
from recsys.datasets import ids
from recsys.datasets.movies import metadata
from recsys.datasets.movies.data import GENERATED_NOTICE, MovieData, fingerprint
from recsys.datasets.movies.feedback import read_feedback
from recsys.datasets.movies.fields import in_order, make_fields
from recsys.datasets.movies.files import Files
from recsys.datasets.movies.ratings import named_in, read_ratings, tidy_ratings
from recsys.datasets.movies.reading import AS_IT_COMES, Reading
from recsys.datasets.movies.users import read_users
from recsys.datasets.scales import STARS
from recsys.datasets.sources import File
from recsys.datasets.tables.reader import Table
from recsys.errors import RecsysError

SHOWN_FILES = 30  # of those that were left out for one reason

T = TypeVar("T")


def read_dataset(name: str, files: Files, earlier: Reading = AS_IT_COMES) -> MovieData:
    """Read and check the files that `find_files` found.

    `earlier` is how a run's own data was read. It holds where it fits, and the files' reading says nothing.
    """
    reading, generated = files.reading, "generated" in files.by_role
    if earlier.columns:
        reading = reading.over(named_in(files.by_role["ratings"], earlier))
    notices = [GENERATED_NOTICE] if generated else []

    def read(role: str, reader: Callable[[File, list[str]], T]) -> T | None:
        """The role's file as `reader` gives it. None if there is none, or if it is optional and at fault."""
        if (file := files.by_role.get(role)) is None:
            return None
        said: list[str] = []
        try:
            result = reader(file, said)
        except RecsysError as error:
            if role in files.needed:
                raise
            notices.append(f"{file.name} was left out. {error}")
            return None
        notices.extend(said)
        return result

    def read_movies(file: File, said: list[str]) -> Table:
        movies = metadata.read_movies(file, files.by_role.get("genres"), reading, said)
        movies = metadata.through_links(movies, links, said)
        metadata.check_same_ids(movies, links, written, said)
        return movies

    table = read_ratings(files.by_role["ratings"], reading, "movies" not in files.needed, notices)
    feedback = read_feedback(table, reading, earlier, notices)
    if len(feedback.stars) < len(table.frame):
        table = _only_rows(table, feedback.stars.index)
    written = ids.without_point(table.frame[MOVIE].cat.categories)
    links = read("links", lambda file, said: metadata.read_links(file, reading, said))
    described = read("movies", read_movies)
    listed = described.frame if described else _movies_within(table.frame)

    rated = ids.spelled_like(written, pd.Index(listed[MOVIE]))
    if not rated.equals(written):
        notices.append("Movie ids were matched between the files without regard to leading zeros.")
    movies = metadata.build_catalogue(listed, links, rated, bool(described), notices)
    movie_ids = pd.Index(movies[MOVIE]).rename(None)
    ratings = tidy_ratings(table, ids.recode(table.frame[MOVIE], rated, movie_ids), feedback, notices)

    movie_fields = user_fields = pd.DataFrame()
    if described:
        further = listed.drop(columns=list(metadata.KNOWN), errors="ignore")
        movie_fields = in_order(
            make_fields(replace(described, frame=further), MOVIE, ratings, notices), movie_ids
        )
    user_ids = ratings[USER].cat.categories
    users = read("users", lambda file, said: read_users(file, ratings, reading, said))
    if users is not None and len(users.columns):
        everyone = ids.natural_sorted(user_ids.append(users.index)).rename(None)
        ratings[USER] = ids.recode(ratings[USER], user_ids, everyone)
        user_fields = in_order(users, everyone)

    tags = read("tags", lambda file, said: metadata.read_tags(file, user_ids, movie_ids, reading, said))
    if tags is None or tags.empty:
        tags = metadata.no_tags()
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
        movie_fields,
        user_fields,
        implicit=feedback.implicit,
        scale=feedback.reading.scale[1] if feedback.reading.scale else STARS,
        reading=feedback.reading,
        notices=(*notices, *_unused_files(files)),
        generated=generated,
    )


def _only_rows(table: Table, lines: pd.Index) -> Table:
    frame = table.frame.loc[lines]
    used = {name: frame[name].cat.remove_unused_categories() for name in (USER, MOVIE)}
    return replace(table, frame=frame.assign(**used))


def _movies_within(ratings: pd.DataFrame) -> pd.DataFrame:
    """The movies as the ratings file itself describes them, if it does."""
    columns = [name for name in (MOVIE, TITLE, GENRES, YEAR) if name in ratings]
    listed = ratings[columns].drop_duplicates(MOVIE).astype("str")
    listed[MOVIE] = ids.without_point(pd.Index(listed[MOVIE]))
    return listed.drop_duplicates(MOVIE)


def _unused_files(files: Files) -> list[str]:
    notices = []
    for reason in dict.fromkeys(files.unused.values()):
        names = [name for name, its_reason in files.unused.items() if its_reason == reason]
        more = f" and {len(names) - SHOWN_FILES:,} more" * (len(names) > SHOWN_FILES)
        notices.append(f"Left out the file(s) {', '.join(names[:SHOWN_FILES])}{more}: {reason}.")
    return notices
