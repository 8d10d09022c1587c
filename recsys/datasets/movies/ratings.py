"""Reading ratings, and putting them in order: one row to a pair, and times where there are any."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from features.columns import GENRES, MOVIE, RATING, TIME, TITLE, USER, YEAR
from recsys.datasets import dates, ids
from recsys.datasets.movies.feedback import PLAYS, Feedback
from recsys.datasets.movies.reading import NO_COLUMN, Reading
from recsys.datasets.sources import File
from recsys.datasets.tables.headers import header_key, locate
from recsys.datasets.tables.reader import Column, Table, read_header, read_table
from recsys.errors import RecsysError

USER_SYNONYMS = ("user", "uid", "username", "customer id", "customer", "member id", "reviewer id")
MOVIE_SYNONYMS = ("item id", "film id", "mid", "iid", "product id", "movie", "item", "film")
RATING_NAMES = (RATING, "ratings", "stars", "star", "score", "rate")
COUNT_NAMES = ("plays", "count", "listen count", "listens", "view count", "views", "clicks", "quantity")
RATING_WORDS = ("rating", "rated", "score", "star", "like", "thumb", "vote", "grade")
SMALL_SCALE = 10  # a column of numbers that stays within this of 0 may hold ratings
# By the role under which the user may name each.
COLUMNS = {
    "user": Column(USER, USER_SYNONYMS, "id", rivals=[("customer id", "member id", "reviewer id")]),
    "movie": Column(MOVIE, MOVIE_SYNONYMS, "id", rivals=[("item id", "film id", "product id")]),
    # Beside a second such column, `rating` is often the film's average.
    "rating": Column(
        RATING,
        (*RATING_NAMES[1:], "user rating", "value", "weight"),
        "number",
        required=False,
        rivals=[(*RATING_NAMES, "user rating")],
    ),
    "count": Column(PLAYS, COUNT_NAMES, "number", required=False),
    "time": dates.COLUMNS[0],
}
# A lone file is often the ratings joined with their movies.
MOVIE_COLUMNS = (
    Column(TITLE, ("movie title",), "id", required=False),
    Column(GENRES, ("genre",), "id", required=False),
    Column(YEAR, ("release year",), "id", required=False),
)
ROUNDED_ID = r"[1-9]([.,][0-9]+)?E\+[0-9]{2}"  # different long ids become one


def read_ratings(file: File, reading: Reading, with_movies: bool, notices: list[str]) -> Table:
    """The file's rows, each with a user and a movie, and a rating or a count if the file has those.

    `with_movies` also reads MOVIE_COLUMNS.
    """
    columns = [*_columns(file, reading), *MOVIE_COLUMNS * with_movies]
    names = (USER, MOVIE, RATING, TIME)
    table = read_table(file, columns, names=names)
    frame = table.frame
    if frame.empty:
        raise RecsysError(f"{file.name} has no ratings below its header. Export or copy it again.")
    is_last = not table.shape.has_header and frame.columns[-1] == RATING
    if is_last and frame[RATING].min() >= dates.LONGEST_DURATION:
        table = read_table(file, columns, names=(USER, MOVIE, TIME))
        frame = table.frame
    for name in frame.columns.intersection([USER, MOVIE, RATING, PLAYS]):
        if (absent := frame[name] == "" if name in (USER, MOVIE) else frame[name].isna()).any():
            raise table.error(
                absent.idxmax(), f"{table.headers[name]} is missing. Fill it in or remove the row."
            )
    for name in (USER, MOVIE):
        written = frame[name].cat.categories
        if len(rounded := written[written.str.fullmatch(ROUNDED_ID)]):
            raise table.error(
                (frame[name] == rounded[0]).idxmax(),
                f"a spreadsheet has rounded the id {rounded[0]}. Export the file again with ids as text.",
            )
    if not table.shape.has_header and not file.name.lower().endswith((".dat", ".data")):
        notices.append(f"{file.name} has no header, so its columns were read as {', '.join(frame)}.")
    if table.unread:
        if frame.columns.intersection([RATING, PLAYS]).empty and not reading.rating_column:
            _check_unrated(read_table(file, columns, others=True), table.unread)
        notices.append(
            f"{file.name}: left out the column(s) {', '.join(table.unread)}. Fields come from the movies and "
            "users tables, and the ratings give only who, what, how much and when."
        )
    return table


def named_in(file: File, reading: Reading) -> Reading:
    """Of `reading`, only the names of columns that the file has."""
    wanted = [replace(column, header=reading.columns.get(role, "")) for role, column in COLUMNS.items()]
    keys = {NO_COLUMN, *map(header_key, read_header(file, wanted).header)}
    found: dict[str, Any] = {
        f"{role}_column": header for role, header in reading.columns.items() if header_key(header) in keys
    }
    return Reading(**found)


def _columns(file: File, reading: Reading) -> list[Column]:
    """The columns to read: as the user named them, and ratings or counts but not both."""
    named = reading.columns
    columns = {
        role: replace(
            column,
            header=named.get(role, ""),
            required=column.required or role in named,
            remedy=f", or name the right one with --{role}-column",
        )
        for role, column in COLUMNS.items()
    }
    if reading.rating_column == NO_COLUMN:
        del columns["rating"], columns["count"]
    elif "count" in named:
        del columns["rating"]
    elif "rating" in named or RATING in locate(
        read_header(file, list(columns.values())).header, list(columns.values())
    ):
        del columns["count"]
    return [*columns.values(), *(() if "time" in named else dates.COLUMNS[1:])]


def _check_unrated(table: Table, headers: list[str]) -> None:
    """Fail if one of these columns may hold ratings. Read as a log, its dislikes would be likes."""
    for header in headers:
        cells = pd.Series(table.frame[header].unique())
        numbers = pd.to_numeric((cells := cells[cells != ""]).str.replace(",", "."), errors="coerce")
        is_named_so = (
            any(word in header_key(header) for word in RATING_WORDS) and "start" not in header.lower()
        )
        is_small = numbers.count() > len(cells) / 2 and numbers.abs().max() <= SMALL_SCALE
        if len(cells) > 1 and (is_named_so or is_small):
            raise RecsysError(
                f"{table.name} has no column called rating, and its column {header} may hold ratings. If so, "
                f"name it with --rating-column. If every row is a like, set --rating-column to {NO_COLUMN}."
            )


def tidy_ratings(
    table: Table, movies: pd.Categorical, feedback: Feedback, notices: list[str]
) -> pd.DataFrame:
    """The ratings in MovieData's form. `movies` is the table's movie column, coded by the catalogue.

    Of a pair's ratings the latest stands. Of its events the first does: that is when the movie was found.
    """
    frame = table.frame
    spellings = ids.without_point(frame[USER].cat.categories)
    users = ids.recode(frame[USER], spellings, ids.natural_sorted(spellings))
    columns = {USER: users, MOVIE: movies, RATING: feedback.stars.to_numpy("f4")}
    if (times := _times(table, users.codes, notices)) is not None:
        columns[TIME] = times

    pairs = users.codes.astype(np.int64) * len(movies.categories) + movies.codes
    if (pairs[1:] > pairs[:-1]).all():
        return pd.DataFrame(columns, copy=False)
    order = np.argsort(pairs, kind="stable")
    pairs = pairs[order]
    last = np.append(pairs[1:] != pairs[:-1], True)
    if not last.all():
        if times is not None:
            repeated = np.flatnonzero(~last | np.append(False, ~last[:-1]))
            rows = order[repeated]
            order[repeated] = rows[np.lexsort((times[rows], pairs[repeated]))]
        if feedback.implicit:
            notices.append(
                f"{table.name}: {(~last).sum():,} row(s) repeat a user's movie, which counts once, "
                "at its first time."
            )
        else:
            notices.append(
                f"{table.name}: {(~last).sum():,} repeated rating(s) gave way "
                f"to the {'last in the file' if times is None else 'latest'} "
                f"(the first on {table.place(frame.index[order[~last].min()])})."
            )
        order = order[np.roll(last, 1) if feedback.implicit else last]
    return pd.DataFrame({name: values[order] for name, values in columns.items()}, copy=False)


def _times(table: Table, users: np.ndarray, notices: list[str]) -> np.ndarray | None:
    """Whole seconds, or None if the times cannot order the ratings. Zero or less means no time."""
    switched_off = "so histories have no order, and the features that need time are off."
    if (written := dates.rating_times(table, notices)) is None:
        notices.append(f"{table.name} has no timestamps, {switched_off}")
        return None
    times = written.to_numpy()
    absent = ~(times > 0)
    if absent.mean() > 0.5:
        notices.append(f"{table.name} has no timestamps on {absent.mean():.0%} of its rows, {switched_off}")
        return None
    if len(times) > 1 and times.min() == times.max():
        notices.append(f"{table.name} has the same timestamp on every row, {switched_off}")
        return None
    dates.check_dataset_dates(table, written, notices)
    if absent.any():
        known = pd.Series(times).mask(absent)
        times = known.fillna(known.groupby(users).transform("min")).fillna(known.min()).to_numpy()
        notices.append(
            f"{table.name}: {absent.sum():,} rating(s) have no timestamp (the first on "
            f"{table.place(table.frame.index[absent.argmax()])}), "
            "and were put at the start of their user's history."
        )
    return times.astype(np.int64)
