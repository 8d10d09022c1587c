"""A catalogue of movies, looked up by id, by IMDb or TMDB id, or by title."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, IMDB, MOVIE, TITLE, TMDB, YEAR
from recsys.datasets.ids import Ids, link_digits
from recsys.errors import NotFoundError
from recsys.personal.search import WordSearch
from recsys.personal.title_matching import TitleMatcher
from recsys.personal.titles import display_title, names
from recsys.text import counted

MovieId = int | str


class TitleIndex:
    """Look-ups in a table of movies with movieId, title and year, and maybe imdbId, tmdbId and rating_count.

    Each look-up table is built on first use, so keep one index for as long as the catalogue serves.
    A "row" is a position in `movies`.
    """

    def __init__(self, movies: pd.DataFrame) -> None:
        self.movies = movies
        self.ids: list[MovieId] = movies[MOVIE].tolist()

    @classmethod
    def of(cls, movies: "pd.DataFrame | TitleIndex") -> "TitleIndex":
        """An index as it is, or a new one over a table."""
        return movies if isinstance(movies, TitleIndex) else cls(movies)

    def search(self, text: str, n: int = 10) -> pd.DataFrame:
        """Up to `n` rows of `movies`, best first, forgiving case, accents, articles and typos."""
        return self.movies.iloc[self._word_search.best_rows(text, n)]

    def label(self, movie_id: MovieId) -> str:
        """A movie's name for people: "The Matrix (1999)"."""
        row = self.row(movie_id)
        title, year = display_title(self.titles[row]), self.years[row]
        return title if year is None else f"{title} ({year})"

    def distinct_labels(self, movie_ids: Sequence[MovieId]) -> list[str]:
        """A label for each movie. Equal ones gain genres and a count of ratings, and if need be the id."""
        labels = [self.label(movie) for movie in movie_ids]
        for detail in (self._details, "id {}".format):
            uses = Counter(labels)
            labels = [
                f"{label} · {detail(movie)}" if uses[label] > 1 else label
                for label, movie in zip(labels, movie_ids, strict=True)
            ]
        return labels

    def _details(self, movie_id: MovieId) -> str:
        row = self.row(movie_id)
        genres = self.movies[GENRES].iloc[row].replace(GENRE_SEPARATOR, ", ") if GENRES in self.movies else ""
        return " · ".join(filter(None, [genres, counted(int(self.counts[row]), "rating")]))

    def find(self, movie_id: MovieId) -> int | None:
        """The row of a movie given as a number or as text, or None if there is no such movie."""
        return self._resolver.find(movie_id)

    def row(self, movie_id: MovieId) -> int:
        """Like `find`, but an unknown movie is an error."""
        if (row := self.find(movie_id)) is None:
            raise NotFoundError(f"There is no movie {movie_id!r} in this catalogue. Search for its title.")
        return row

    @property
    def latest_year(self) -> int | None:
        """The year of the newest movie, or None if no movie has a year."""
        return max(filter(None, self.years), default=None)

    @cached_property
    def titles(self) -> list[str]:
        return self.movies[TITLE].fillna("").tolist()

    @cached_property
    def years(self) -> list[int | None]:
        return [None if pd.isna(year) else int(year) for year in self.movies[YEAR].tolist()]

    @cached_property
    def counts(self) -> np.ndarray:
        """Each movie's number of ratings; zeros if the table does not say."""
        return self.movies[COUNT].to_numpy(float) if COUNT in self.movies else np.zeros(len(self.ids))

    @cached_property
    def imdb_ids(self) -> list[str]:
        return self._links(IMDB)

    @cached_property
    def tmdb_ids(self) -> list[str]:
        return self._links(TMDB)

    @cached_property
    def _resolver(self) -> Ids:
        return Ids(np.array([str(movie_id) for movie_id in self.ids], object), "movie")

    @cached_property
    def rows_by_imdb(self) -> dict[str, list[int]]:
        return _rows_by_value(self.imdb_ids)

    @cached_property
    def rows_by_tmdb(self) -> dict[str, list[int]]:
        return _rows_by_value(self.tmdb_ids)

    @cached_property
    def title_matcher(self) -> TitleMatcher:
        return TitleMatcher(self._names, self.years)

    @cached_property
    def _names(self) -> list[list[str]]:
        return [names(title) for title in self.titles]

    @cached_property
    def _word_search(self) -> WordSearch:
        return WordSearch(self._names, self.years, self.counts)

    def _links(self, column: str) -> list[str]:
        """Another site's id for each movie, as digits without leading zeros; "" where there is none."""
        if column not in self.movies:
            return [""] * len(self.ids)
        return link_digits(self.movies[column].astype("str").fillna("")).tolist()


def _rows_by_value(values: list[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, value in enumerate(values):
        if value:
            rows[value].append(row)
    return dict(rows)
