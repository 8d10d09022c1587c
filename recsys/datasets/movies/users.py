"""Reading the users table, whose columns are fields."""

from dataclasses import replace

import pandas as pd

from features.columns import USER
from recsys.datasets import ids
from recsys.datasets.movies.fields import make_fields
from recsys.datasets.movies.metadata import id_column, one_row_each
from recsys.datasets.movies.ratings import USER_SYNONYMS
from recsys.datasets.movies.reading import Reading
from recsys.datasets.sources import File
from recsys.datasets.tables.headers import header_key
from recsys.datasets.tables.reader import Column, read_header, read_table
from recsys.errors import RecsysError

_USER = Column(USER, (*USER_SYNONYMS[:2], "id", *USER_SYNONYMS[2:]))
# MovieLens's own files have no header. They are told by the place of the gender.
MOVIELENS_COLUMNS = (("gender", "age", "occupation", "zip"), ("age", "gender", "occupation", "zip"))
# The codes in MovieLens 1M's users.dat, as its README gives them.
AGES_1M = {
    "1": "under 18",
    "18": "18-24",
    "25": "25-34",
    "35": "35-44",
    "45": "45-49",
    "50": "50-55",
    "56": "56+",
}
OCCUPATIONS_1M = (
    *("other", "academic/educator", "artist", "clerical/admin", "college/grad student", "customer service"),
    *("doctor/health care", "executive/managerial", "farmer", "homemaker", "K-12 student", "lawyer"),
    *("programmer", "retired", "sales/marketing", "scientist", "self-employed", "technician/engineer"),
    *("tradesman/craftsman", "unemployed", "writer"),
)
CODES_1M = {"age": AGES_1M, "occupation": {str(code): name for code, name in enumerate(OCCUPATIONS_1M)}}


def read_users(file: File, ratings: pd.DataFrame, reading: Reading, notices: list[str]) -> pd.DataFrame:
    """The users' fields, by their ids as `ratings` spell them."""
    key = id_column(_USER, reading.user_column)
    further = [f"column {place}" for place in range(2, read_header(file, [key]).width + 1)]
    table = read_table(file, [key], names=(USER, *further), others=True)
    if not table.shape.has_header:
        for names in MOVIELENS_COLUMNS:
            if (
                len(further) == len(names)
                and table.frame[further[names.index("gender")]].isin(["F", "M", ""]).all()
            ):
                table = replace(table, frame=table.frame.set_axis([USER, *names], axis="columns"))
                break
    frame, raters = one_row_each(table, USER, notices), ratings[USER].cat.categories
    frame[USER] = ids.spelled_like(pd.Index(frame[USER]), raters)
    if not (known := raters.isin(frame[USER])).any():
        raise RecsysError(
            f"{file.name} has no row for any user who gave a rating, such as {raters[0]}. "
            f"Check that its column {table.headers[USER]} holds the ids that the ratings use."
        )
    fields = make_fields(replace(table, frame=_decoded(frame)), USER, ratings, notices)
    if len(fields.columns) and not known.all():
        notices.append(f"{file.name} has no row for {(~known).sum():,} user(s), such as {raters[~known][0]}.")
    return fields


def _decoded(users: pd.DataFrame) -> pd.DataFrame:
    """MovieLens 1M's ages and occupations in words, if both columns hold nothing but its codes."""
    headers = {header_key(header): header for header in users}
    codes = {headers[key]: words for key, words in CODES_1M.items() if key in headers}
    if len(codes) < len(CODES_1M) or not all(users[h].isin(["", *words]).all() for h, words in codes.items()):
        return users
    return users.replace(codes)
