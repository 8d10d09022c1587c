"""Reading ratings, and putting them in order: one scale, one rating to a pair, times where there are any."""

import numpy as np
import pandas as pd

from features.columns import GENRES, MOVIE, RATING, TIME, TITLE, USER, YEAR
from features.log import LIKED
from recsys.datasets import dates, ids
from recsys.datasets.scales import STARS, Scale, check_zeros, infer_scale
from recsys.datasets.sources import File
from recsys.datasets.tables.reader import Column, Table, read_table
from recsys.errors import RecsysError

USER_SYNONYMS = ("user", "uid", "username", "customer id", "customer", "member id", "reviewer id")
MOVIE_SYNONYMS = ("item id", "film id", "mid", "iid", "product id", "movie", "item", "film")
RATING_NAMES = (RATING, "ratings", "stars", "star", "score", "rate")
COLUMNS = (
    Column(USER, USER_SYNONYMS, "id", rivals=[("customer id", "member id", "reviewer id")]),
    Column(MOVIE, MOVIE_SYNONYMS, "id", rivals=[("item id", "film id", "product id")]),
    # Beside a second such column, `rating` is often the film's average.
    Column(
        RATING, (*RATING_NAMES[1:], "user rating", "value"), "number", rivals=[(*RATING_NAMES, "user rating")]
    ),
    *dates.COLUMNS,
    # A lone file is often the ratings joined with their movies.
    Column(TITLE, ("movie title",), "id", required=False),
    Column(GENRES, ("genre",), "id", required=False),
    Column(YEAR, ("release year",), "id", required=False),
)
ROUNDED_ID = r"[1-9]([.,][0-9]+)?E\+[0-9]{2}"  # different long ids become one


def read_ratings(file: File, notices: list[str]) -> Table:
    """The file's rows, each with a user, a movie and a rating."""
    table = read_table(file, COLUMNS, names=(USER, MOVIE, RATING, TIME))
    frame = table.frame
    if frame.empty:
        raise RecsysError(f"{file.name} has no ratings below its header. Export or copy it again.")
    for name in (USER, MOVIE, RATING):
        if (absent := frame[name].isna() if name == RATING else frame[name] == "").any():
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
    return table


def find_scale(table: Table, notices: list[str]) -> Scale:
    """The scale that the ratings show."""
    values = table.frame[RATING]
    scale = infer_scale(table, values, otherwise="convert all the ratings to five stars")
    check_zeros(table, values, scale, if_unrated="remove those rows")
    liked = LIKED * scale.top / STARS
    if values.max() < liked:
        notices.append(f"No rating reaches {liked:g} out of {scale.top:g}, so none counts as liked.")
    if scale.top != STARS:
        notices.append(
            f"Ratings run from {values.min():g} to {values.max():g}, so they were taken as out of "
            f"{scale.top:g}: {liked:g} or more counts as liked, and they are shown out of five stars."
        )
    return scale


def tidy_ratings(table: Table, movies: pd.Categorical, scale: Scale, notices: list[str]) -> pd.DataFrame:
    """The ratings in MovieData's form. `movies` is the table's movie column, coded by the catalogue."""
    frame = table.frame
    spellings = ids.without_point(frame[USER].cat.categories)
    users = ids.recode(frame[USER], spellings, ids.natural_sorted(spellings))
    columns = {USER: users, MOVIE: movies, RATING: scale.stars(frame[RATING]).to_numpy("f4")}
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
        notices.append(
            f"{table.name}: {np.count_nonzero(~last):,} repeated rating(s) gave way "
            f"to the {'last in the file' if times is None else 'latest'} "
            f"(the first on line {frame.index[order[~last].min()]})."
        )
        order = order[last]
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
            f"{table.name}: {absent.sum():,} rating(s) have no timestamp (the first on line "
            f"{table.frame.index[absent.argmax()]}), and were put at the start of their user's history."
        )
    return times.astype(np.int64)
