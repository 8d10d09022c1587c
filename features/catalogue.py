"""What is known of the movies apart from their ratings, and the vocabularies of the learned tables."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from features.columns import GENRE_SEPARATOR, GENRES, MOVIE, TAG, TITLE, YEAR

NO_TASTE = ("", "IMAX")  # among the genres, but nobody's taste: none at all, and a format
MAX_GENRES = 40
MAX_TAGS = 64
MAX_TAGGED_MOVIES = 2000
MAX_KNOWN_MOVIES = 256
MIN_RATINGS_TO_KNOW = 20
FIRST_DECADE, LAST_DECADE = 1920, 2030
USUAL_YEAR = 2000
YEARS = np.arange(1915, 2036)
YEAR_BANDWIDTH = 1.5  # years apart at which two years' likeness falls to 1/e
YEAR_KERNEL = np.exp(-np.minimum(np.abs(YEARS[:, None] - YEARS) / YEAR_BANDWIDTH, 30)).astype(np.float32)
FIELDS = ("genre", "era", "tag", "movie", "always")


@dataclass(frozen=True)
class Field:
    """A categorical or many-valued attribute of movies, such as genre, with its vocabulary of tokens.

    Movies that hold the same tokens share a code.
    """

    labels: np.ndarray  # [tokens] text
    codes: np.ndarray  # [movies] int32
    matrix: np.ndarray  # [codes, tokens] float32; rows have unit length, or are empty

    @classmethod
    def of(cls, labels: np.ndarray, holds: np.ndarray) -> "Field":
        """From a boolean [movies, tokens] table. With no tokens it has one that no movie holds."""
        if not len(labels):
            labels, holds = np.array([""]), np.zeros((len(holds), 1), bool)
        packed = np.ascontiguousarray(np.packbits(holds, axis=1))
        _, first, codes = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
        matrix = holds[first] / np.sqrt(np.maximum(holds[first].sum(axis=1, keepdims=True), 1))
        return cls(np.asarray(labels, str), codes.astype(np.int32), matrix.astype(np.float32))

    @cached_property
    def vectors(self) -> np.ndarray:
        """[movies, tokens]"""
        return self.matrix[self.codes]

    @cached_property
    def holds(self) -> np.ndarray:
        """[movies, tokens]: 1 or 0."""
        return np.sign(self.vectors)

    @cached_property
    def shares(self) -> np.ndarray:
        """[tokens]: the share of the movies that hold each token."""
        return self.holds.mean(axis=0)

    @cached_property
    def token(self) -> np.ndarray:
        """[movies]: each movie's first token, or -1."""
        return np.where(self.matrix.any(axis=1), self.matrix.argmax(axis=1), -1)[self.codes]


@dataclass(frozen=True)
class Catalogue:
    years: np.ndarray  # [movies] float32; the median where unknown
    shelf: np.ndarray  # [movies] int32; the place in the alphabetical order of titles
    fields: Mapping[str, Field]

    def __len__(self) -> int:
        return len(self.years)

    @cached_property
    def year_codes(self) -> np.ndarray:
        """[movies]: each movie's place in YEARS."""
        return (np.clip(self.years, YEARS[0], YEARS[-1]) - YEARS[0]).astype(np.intp)

    @classmethod
    def build(cls, movies: pd.DataFrame, tags: pd.DataFrame, counts: np.ndarray) -> "Catalogue":
        """`tags` and each movie's number of ratings, `counts`, must come from training rows only."""
        known_years = movies[YEAR].dropna()
        years = movies[YEAR].fillna(known_years.median() if len(known_years) else USUAL_YEAR).to_numpy("f4")
        decades = np.arange(FIRST_DECADE, LAST_DECADE + 1, 10)
        decade = np.clip(years // 10 * 10, FIRST_DECADE, LAST_DECADE)
        best_known = np.argsort(-counts, kind="stable")
        known = best_known[: min(MAX_KNOWN_MOVIES, (counts >= MIN_RATINGS_TO_KNOW).sum())]
        genres = movies[GENRES].reset_index(drop=True).str.split(GENRE_SEPARATOR).explode()
        tagged = pd.Index(movies[MOVIE]).get_indexer(tags[MOVIE])
        words = pd.Series(tags[TAG].str.strip().str.lower().array, index=tagged)
        words = words[np.isin(tagged, best_known[:MAX_TAGGED_MOVIES])]
        fields = {
            "genre": _commonest(genres, len(movies), MAX_GENRES),
            "era": Field.of(np.char.add(decades.astype(str), "s"), decade[:, None] == decades),
            "tag": _commonest(words, len(movies), MAX_TAGS),
            "movie": Field.of(movies[MOVIE].to_numpy(str)[known], np.arange(len(movies))[:, None] == known),
            "always": Field.of(np.array(["always"]), np.ones((len(movies), 1), bool)),
        }
        return cls(years, movies[TITLE].str.lower().rank(method="first").to_numpy("i4") - 1, fields)

    @classmethod
    def blank(cls) -> "Catalogue":
        """One movie, of which nothing is known."""
        empty = Field.of(np.array([]), np.zeros((1, 0), bool))
        return cls(np.full(1, USUAL_YEAR, np.float32), np.zeros(1, np.int32), dict.fromkeys(FIELDS, empty))

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {
            f"{n}/{f.name}": getattr(self.fields[n], f.name)
            for n in FIELDS
            for f in dataclasses.fields(Field)
        }
        return {"years": self.years, "shelf": self.shelf} | parts

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Catalogue":
        fields = {
            name: Field(*(arrays[f"{name}/{f.name}"] for f in dataclasses.fields(Field))) for name in FIELDS
        }
        return cls(arrays["years"], arrays["shelf"], fields)


def _commonest(tokens: pd.Series, movie_count: int, limit: int) -> Field:
    """The field of the tokens that most movies hold. `tokens` is indexed by movie index."""
    pairs = tokens[tokens != ""].rename("token").rename_axis("movie").reset_index().drop_duplicates()
    labels = pairs.groupby("token").size().nlargest(limit).index.sort_values()
    column = labels.get_indexer(pairs["token"])
    holds = np.zeros((movie_count, len(labels)), bool)
    holds[pairs["movie"].to_numpy(int)[column >= 0], column[column >= 0]] = True
    return Field.of(labels.to_numpy(str), holds)
