"""What is known of the movies and the users apart from their ratings."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from features.budget import Budget
from features.columns import GENRES, MOVIE, TAG, TITLE, YEAR
from features.fields import USER_PREFIX, Field, plain_name, words_of

NO_TASTE = ("", "IMAX")  # among the genres, but nobody's taste: none at all, and a format
MAX_GENRES = 40
MAX_TAGS = 64
MAX_TAGGED_MOVIES = 2000
FIRST_DECADE, LAST_DECADE = 1920, 2030
USUAL_YEAR = 2000
YEARS = np.arange(1915, 2036)
YEAR_BANDWIDTH = 1.5  # years apart at which two years' likeness falls to 1/e
YEAR_KERNEL = np.exp(-np.minimum(np.abs(YEARS[:, None] - YEARS) / YEAR_BANDWIDTH, 30)).astype(np.float32)
ALWAYS = "always"  # the field whose one token everything holds
SUPPORTED = "supported"  # as "movie", with too many tokens for a table of their pairs
USER_ID = f"{USER_PREFIX}id"
SPELLINGS = {"era": "decade", ALWAYS: "anyone"}  # the fields that people know by another name
RESERVED = ("id", SUPPORTED, *SPELLINGS.values())  # no further column's field may have these names


@dataclass(frozen=True)
class Catalogue:
    """`fields` has "genre", "era", "tag", "movie", "supported", "always" and those of `with_fields`."""

    years: np.ndarray  # [movies] float32; the median where unknown
    shelf: np.ndarray  # [movies] int32; the place in the alphabetical order of titles
    fields: Mapping[str, Field]
    budget: Budget = field(default_factory=Budget)  # only counting needs it, so it is not stored

    def __len__(self) -> int:
        return len(self.years)

    @cached_property
    def year_codes(self) -> np.ndarray:
        """[movies]: each movie's place in YEARS."""
        return (np.clip(self.years, YEARS[0], YEARS[-1]) - YEARS[0]).astype(np.intp)

    @classmethod
    def build(
        cls, movies: pd.DataFrame, tags: pd.DataFrame, counts: np.ndarray, known: int, supported: int = 0
    ) -> "Catalogue":
        """`tags` and each movie's number of ratings, `counts`, must come from training rows only.

        The `known` most-rated movies get a token of their own in "movie", and likewise the `supported`.
        """
        known_years, rows = movies[YEAR].dropna(), np.arange(len(movies))
        years = movies[YEAR].fillna(known_years.median() if len(known_years) else USUAL_YEAR).to_numpy("f4")
        decades = np.arange(FIRST_DECADE, LAST_DECADE + 1, 10)
        decade = np.maximum(np.searchsorted(decades, years, "right") - 1, 0)
        best_known = np.argsort(-counts, kind="stable")
        tagged = pd.Index(movies[MOVIE]).get_indexer(tags[MOVIE])
        words = pd.Series(tags[TAG].str.strip().str.lower().array, index=tagged)
        fields = {
            "genre": Field.of_words(words_of(movies[GENRES]), counts, MAX_GENRES),
            "era": Field.of(np.char.add(decades.astype(str), "s"), rows, decade, len(rows)),
            "tag": Field.of_words(words[np.isin(tagged, best_known[:MAX_TAGGED_MOVIES])], counts, MAX_TAGS),
            "movie": Field.of_ids(movies[MOVIE].to_numpy(str), best_known[:known]),
            SUPPORTED: Field.of_ids(movies[MOVIE].to_numpy(str), best_known[:supported]),
            ALWAYS: Field.of(np.array([ALWAYS]), rows, 0 * rows, len(rows)),
        }
        return cls(years, movies[TITLE].str.lower().rank(method="first").to_numpy("i4") - 1, fields)

    def with_fields(self, table: pd.DataFrame, ratings: np.ndarray, prefix: str = "") -> "Catalogue":
        """With a field for each column. `ratings` counts each row's training ratings."""
        fields = dict(self.fields)
        for title in table:
            name = plain_name(str(title)) or "field"
            names = (f"{name}_{nth}" if nth > 1 else name for nth in count(1))
            name = next(each for each in names if prefix + each not in fields and each not in RESERVED)
            column = table[title].reset_index(drop=True).reindex(range(len(ratings)))
            fields[prefix + name] = Field.of_column(column, ratings)
        return replace(self, fields=fields)

    def with_users(self, ids: np.ndarray, table: pd.DataFrame, ratings: np.ndarray) -> "Catalogue":
        """With the users' fields, and the id of each user who has training `ratings`."""
        fields = {**self.fields, USER_ID: Field.of_ids(np.append(ids, ""), np.flatnonzero(ratings))}
        return replace(self, fields=fields).with_fields(table, np.append(ratings, 0), USER_PREFIX)

    @property
    def describes_users(self) -> bool:
        """Whether anything is known of the users but their ids."""
        return any(name.startswith(USER_PREFIX) and name != USER_ID for name in self.fields)

    @classmethod
    def blank(cls) -> "Catalogue":
        """One movie and one user, of whom no field knows anything."""
        empty = Field.of_ids(np.array([""]), np.zeros(0, int))
        return cls(np.full(1, USUAL_YEAR, np.float32), np.zeros(1, np.int32), defaultdict(lambda: empty))

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {f"{n}/{key}": each for n, own in self.fields.items() for key, each in own.arrays().items()}
        return {"years": self.years, "shelf": self.shelf} | parts

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Catalogue":
        parts: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for key, values in arrays.items():
            name, _, part = key.rpartition("/")
            parts[name][part] = values
        own = parts.pop("")
        return cls(
            own["years"], own["shelf"], {name: Field.from_arrays(each) for name, each in parts.items()}
        )
