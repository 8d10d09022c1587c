"""The movies most like one, and what that rests on.

A movie's audience says most, once it has one. A few raters alone would give whatever else they happened to
rate, so the fewer they are, the more its genres, year, title and tags count.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from features.columns import COUNT
from recsys.movies.options import best_first
from recsys.movies.ranker import Ranker
from recsys.movies.table import MovieTable
from recsys.personal.titles import display_title, loose_words, sections
from recsys.text import counted

SOLID_RATINGS = 20  # from which a movie's audience decides alone, as `Ranker.likeness` has it
GENRES, YEAR, TITLE, TAGS, RATERS = "genres", "year", "title", "tags", "raters"
WEIGHTS = {GENRES: 0.35, YEAR: 0.2, TITLE: 0.6, TAGS: 0.15, RATERS: 0.4}
YEAR_BANDWIDTH = 10.0  # years apart at which likeness in time falls to 1/e
UNKNOWN_DISCOUNT = 0.25  # the share of its likeness that a movie nobody has rated loses
LONGEST_SERIES = 25  # titles that start alike more often than this start with a commonplace
LINKING_WORDS = frozenset(
    {"of", "in", "on", "to", "for", "at", "with", "from", "my", "i", "1", "la", "le", "de"}
)


@dataclass(frozen=True)
class SimilarMovies:
    ranker: Ranker
    table: MovieTable

    def to(self, movie: int, n: int) -> pd.DataFrame:
        """The n most alike. The table's `attrs` hold the "movie" by name, and the "basis" as a sentence."""
        counts = self.table.arrays[COUNT]
        similarity = (self.ranker.likeness @ self.ranker.likeness[movie]).astype(float)
        basis = "By who watches and likes them, and a little by genre."
        if counts[movie] < SOLID_RATINGS:
            known = np.minimum(np.log1p(counts) / np.log1p(SOLID_RATINGS), 1)
            terms = self._by_content(movie) | ({RATERS: similarity * known} if counts[movie] else {})
            content = sum(WEIGHTS[name] * each for name, each in terms.items())
            content *= (1 - UNKNOWN_DISCOUNT * (1 - known)) / (sum(map(WEIGHTS.__getitem__, terms)) or 1)
            trust = (counts[movie] / SOLID_RATINGS) ** 2
            similarity, basis = (
                trust * similarity + (1 - trust) * content,
                _basis(int(counts[movie]), list(terms)),
            )
        others = np.delete(np.arange(len(counts)), movie)
        best = others[best_first(similarity[others], n)]
        frame = pd.DataFrame(self.table.describe(best) | {"similarity": similarity[best]})
        frame.attrs = {"movie": self.table.label(movie), "basis": basis}
        return frame

    def _by_content(self, movie: int) -> dict[str, np.ndarray]:
        """[movies] from 0 to 1 for each thing that is known of this one. A rare genre or tag counts most."""
        fields, years, terms = self.ranker.catalogue.fields, self.table.years, {}
        for name, field in ((GENRES, fields["genre"]), (TAGS, fields["tag"])):
            weighted = np.sign(field.matrix) * np.sqrt(-np.log(np.maximum(field.shares, 1e-9)))
            weighted /= np.linalg.norm(weighted, axis=1, keepdims=True) + 1e-9
            if (own := weighted[field.codes[movie]]).any():
                terms[name] = (weighted @ own)[field.codes].astype(float)
        if not np.isnan(years[movie]):
            terms[YEAR] = np.nan_to_num(np.exp(-np.abs(years - years[movie]) / YEAR_BANDWIDTH))
        series = self._series == self._series[movie]
        sequels = series & (terms.get(GENRES, 1) > 0)  # a namesake that shares no genre is none
        if series.sum() <= LONGEST_SERIES and sequels.sum() > 1:
            terms[TITLE] = sequels.astype(float)
        return terms

    @cached_property
    def _series(self) -> np.ndarray:
        """[movies]: equal for titles that start alike, such as "Toy Story" and "Toy Story 2"."""
        return pd.factorize(np.array([_opening(title) for title in self.table.titles], object))[0]


def _opening(title: str) -> str:
    """A title's first two telling words, before any subtitle or sequel's number."""
    name = next(iter(sections(display_title(title))), "")
    words = [word for word in loose_words(name) if word not in LINKING_WORDS][:2]
    return " ".join(words[:1] if words and words[-1].isdigit() else words) or name


def _basis(ratings: int, terms: list[str]) -> str:
    things = [name for name in terms if name != RATERS]
    content = " and ".join(filter(None, [", ".join(things[:-1]), *things[-1:]]))
    if not ratings:
        return f"Nobody has rated it, so this goes by {f'its {content}' if content else 'nothing'}."
    besides = f"its {content} as well as by " if content else ""
    return f"It has only {counted(ratings, 'rating')}, so this goes by {besides}who rated it."
