"""A MovieLens-style dataset in memory, the same whatever layout it was read from."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from features.columns import MOVIE, RATING, TIME, USER
from recsys.datasets.movies.reading import AS_IT_COMES, Reading
from recsys.datasets.scales import STARS

GENERATED_MARKER = "generated.txt"  # a folder that holds this file is labelled as generated
GENERATED_NOTICE = "This data is generated: its people, movies and ratings are made up."


@dataclass(frozen=True)
class MovieData:
    """Ratings and their catalogue. Ids are text in natural order, and every table has a plain row index.

    ratings: userId and movieId (Categoricals; the movie categories are `movies.movieId` in row order),
        rating (float32, out of five stars) and timestamp (int64 seconds, absent if the data has none).
        Sorted by user, then movie, with no pair twice.
    movies: movieId, title (with its year), year (float, NaN), genres ("A|B" or ""), imdbId and tmdbId
        (digits or ""). Holds unrated movies too, and a placeholder for each rated movie that had no row.
    tags: userId, movieId and tag, all text; may be empty.
    movie_fields, user_fields: the further columns of the movies' and the users' tables, with a row for each
        category of `ratings`, or no columns. A numeric field is float, with NaN where it is missing. Any
        other is text like the genres: "A", "A|B" or "". A user with fields needs no ratings.
    implicit: whether the data has no stars of its own. Every rating is then a like.
    scale: the top of the file's rating scale.
    reading: the options that would read more ratings as these were read.
    notices: all that was assumed or switched off, as sentences.
    fallback: whether the 2016 edition stood in for a download that failed.
    generated: whether the data is made up.
    version: tells the files that were read from others of the same name; "" if they were in memory.
    """

    name: str
    fingerprint: str
    ratings: pd.DataFrame = field(repr=False)
    movies: pd.DataFrame = field(repr=False)
    tags: pd.DataFrame = field(repr=False)
    movie_fields: pd.DataFrame = field(repr=False, default_factory=pd.DataFrame)
    user_fields: pd.DataFrame = field(repr=False, default_factory=pd.DataFrame)
    implicit: bool = False
    scale: float = STARS
    reading: Reading = AS_IT_COMES
    notices: tuple[str, ...] = ()
    fallback: bool = False
    generated: bool = False
    version: str = ""


def fingerprint(ratings: pd.DataFrame) -> str:
    """A digest of who rated what, how and when. `ratings` is in MovieData's form.

    The catalogue is left out: runs on the same ratings are measured on the same rows, so they compare.
    """
    digest = hashlib.sha256()
    for name in (USER, MOVIE):
        column = ratings[name].cat
        codes = column.codes.to_numpy()
        used = np.zeros(len(column.categories), dtype=bool)
        used[codes] = True
        digest.update("\0".join(column.categories[used].tolist()).encode())
        digest.update((np.cumsum(used, dtype=np.int32))[codes].data)
    for name in (RATING, TIME):
        if name in ratings:
            digest.update(np.ascontiguousarray(ratings[name]).data)
    return digest.hexdigest()[:16]
