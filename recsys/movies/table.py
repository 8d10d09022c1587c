"""The movies as people see them: stored in a run without pickle, and filtered by genre and year."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, IMDB, MEAN, MOVIE, TITLE, TMDB, YEAR
from features.log import RatingLog
from features.sets import Arrays
from recsys.config import known_names
from recsys.datasets.ids import Ids
from recsys.movies.options import Options
from recsys.personal.index import TitleIndex
from recsys.personal.titles import display_title

TEXTS = (TITLE, GENRES, IMDB, TMDB)
END = "\0"


def pack_texts(texts: pd.Series) -> np.ndarray:
    """Text as one UTF-8 buffer: NumPy's strings are all as long as the longest, and objects need pickle."""
    return np.frombuffer("".join(texts.astype("str").str.replace(END, "") + END).encode(), np.uint8)


def unpack_texts(buffer: np.ndarray) -> np.ndarray:
    return np.array(buffer.tobytes().decode().split(END)[:-1], object)


def pack_movies(movies: pd.DataFrame, log: RatingLog, implicit: bool = False) -> Arrays:
    counts = np.bincount(log.movies, minlength=len(movies))
    means = np.bincount(log.movies, log.stars, len(movies)) / np.where(counts, counts, np.nan)
    packed = {name: pack_texts(movies[name]) for name in TEXTS}
    return packed | {
        MOVIE: movies[MOVIE].to_numpy(str),
        YEAR: movies[YEAR].to_numpy(float),
        COUNT: counts,
        MEAN: np.full_like(means, np.nan) if implicit else means,
    }


class MovieTable:
    """The arrays of `pack_movies`, read by movie index."""

    def __init__(self, arrays: Arrays) -> None:
        self.ids = Ids(arrays[MOVIE], "movie")
        self.years, self.arrays = arrays[YEAR], arrays
        # Plain arrays, as picking ten rows from pandas's own takes longer than ranking them.
        self._texts = {name: unpack_texts(arrays[name]) for name in TEXTS}
        self.titles = self._texts[TITLE]

    @cached_property
    def frame(self) -> pd.DataFrame:
        columns = self.arrays | self._texts | {MOVIE: self.ids.values}
        return pd.DataFrame(
            {name: columns[name] for name in (MOVIE, TITLE, YEAR, GENRES, IMDB, TMDB, COUNT, MEAN)}
        )

    @cached_property
    def index(self) -> TitleIndex:
        return TitleIndex(self.frame)

    @cached_property
    def numbered(self) -> list[int]:
        """The movies whose whole title is a number."""
        return [
            row
            for row, text in enumerate(self.titles)
            if text[:1].isdecimal() and self.title(row).isdecimal()
        ]

    def describe(self, movies: np.ndarray) -> dict[str, Any]:
        """The id, title, year and genres of some movies, as columns."""
        unknown = np.isnan(years := self.years[movies])
        return {
            MOVIE: self.ids.values[movies],
            TITLE: self._texts[TITLE][movies],
            YEAR: pd.arrays.IntegerArray(np.where(unknown, 0, years).astype(np.int64), unknown),
            GENRES: self._texts[GENRES][movies],
        }

    def title(self, movie: int) -> str:
        return display_title(self.titles[movie])

    def label(self, movie: int) -> str:
        """The title with its year: "The Matrix (1999)"."""
        year = self.years[movie]
        return self.title(movie) + ("" if np.isnan(year) else f" ({year:.0f})")

    @cached_property
    def by_genre(self) -> dict[str, np.ndarray]:
        """For each genre, a mask of the movies that have it."""
        codes, combinations = pd.factorize(self._texts[GENRES])
        held = [set(text.split(GENRE_SEPARATOR)) - {""} for text in combinations]
        return {
            genre: np.array([genre in each for each in held])[codes] for genre in sorted(set().union(*held))
        }

    def allowed(self, options: Options) -> np.ndarray:
        """A mask of the movies that pass the filters of genre and year."""
        allowed = np.ones(len(self.years), bool)
        if len(options.genres):
            allowed &= self._of_any(options.genres, "genres")
        if len(options.exclude_genres):
            allowed &= ~self._of_any(options.exclude_genres, "exclude_genres")
        if options.years is not None:
            allowed &= (self.years >= options.years[0]) & (self.years <= options.years[1])
        return allowed

    def _of_any(self, genres: Collection[str], field: str) -> np.ndarray:
        names = set(known_names(genres, self.by_genre, "genre", field))
        return np.any([self.by_genre[name] for name in names], axis=0)
