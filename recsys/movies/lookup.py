"""The movies that a caller names, by id or by title, and a record of those that cannot be used.

Digits alone are always an id, or an id that a catalogue lacks could pass for a film such as "2046".
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from features.columns import COUNT, MOVIE
from recsys.errors import NotFoundError, RecsysError
from recsys.movies.options import Options
from recsys.movies.table import MovieTable
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED, Match
from recsys.personal.titles import LONGEST_TITLE, split_year
from recsys.text import counted

UNKNOWN, SEEN = "unknown", "seen"  # with AMBIGUOUS, why a movie is left out
MAX_NAMED = 20  # movies in one notice
SUGGESTED = 3  # titles, for one that is not found
SOURCES = {"ratings": "the ratings", "among": "those to choose among", "exclude": "those to exclude"}
CAUSES = {UNKNOWN: "not in the catalogue", AMBIGUOUS: "ambiguous", SEEN: "already seen"}


class LeftOut(NamedTuple):
    """A movie as it was named in the argument `field`, and the titles and ids of those that it may mean."""

    field: str
    movie: str
    reason: str
    candidates: tuple[str, ...] = ()


def is_title(given: object) -> bool:
    """Whether something that is no id of the catalogue may be a title."""
    return isinstance(given, str) and bool(given.strip()) and not given.strip().isdecimal()


def match(table: MovieTable, given: object) -> Match:
    """The movie with this id or else this title, which may end in a year: "Heat (1995)"."""
    if (row := table.ids.find(given)) is not None:
        return Match(MATCHED, (row,))
    if not is_title(given):
        return Match(UNMATCHED)
    title, year = split_year(str(given).strip()[:LONGEST_TITLE])
    return table.index.title_matcher.match((title,), year)


def movie_row(table: MovieTable, given: object, field: str) -> int:
    """The one movie that an id or a title means, or an error about `field` that says which it might."""
    found = match(table, given)
    if found.status == MATCHED:
        return found.rows[0]
    name = str(given).strip()[:LONGEST_TITLE]
    if found.status == AMBIGUOUS:
        raise RecsysError(
            f"{name!r} is ambiguous. {found.note} Give the id, or the title with its year, of one of these: "
            f"{'; '.join(_choices(table, found.rows))}.",
            field,
        )
    if not is_title(given):
        raise NotFoundError(f"{table.ids.unknown(given)} {number_hint(table, given)}".strip(), field)
    near = _choices(table, map(table.ids.find, table.index.search(name, SUGGESTED)[MOVIE]))
    remedy = f"The nearest titles are: {'; '.join(near)}." if near else "Give a movie's id or its title."
    raise NotFoundError(f"There is no movie {name!r} in this run's data. {remedy}", field)


def number_hint(table: MovieTable, given: object) -> str:
    """How to ask for the film whose title is this number, or "" if there is none."""
    number = str(given).strip()
    if not number.isdecimal():
        return ""
    films = _choices(table, [row for row in table.numbered if table.title(row) == number])
    return f"A number is read as an id. For that title, add the year: {'; '.join(films)}." if films else ""


def _choices(table: MovieTable, rows: Iterable[Any]) -> tuple[str, ...]:
    """Each movie's title, year and id. Two of one title and year are told apart by their ratings."""
    labels = {row: table.label(row) for row in rows}
    copies = Counter(labels.values())
    return tuple(
        f"{label}, id {table.ids.texts[row]}"
        + (f", with {counted(int(table.arrays[COUNT][row]), 'rating')}" if copies[label] > 1 else "")
        for row, label in labels.items()
    )


@dataclass
class Lookup:
    """Finds the movies of one request. It goes on past those that it cannot use, and keeps their names."""

    table: MovieTable
    left_out: list[LeftOut] = field(default_factory=list)

    def rows(self, movies: Iterable[object], field: str) -> tuple[np.ndarray, np.ndarray]:
        """Each movie's index, or -1. Also every movie that any of them means or, if ambiguous, may mean."""
        matches = [self._noted(match(self.table, each), each, field) for each in movies]
        rows = [each.rows[0] if each.status == MATCHED else -1 for each in matches]
        return np.array(rows, np.int32), np.array([row for each in matches for row in each.rows], np.int32)

    def allowed(self, options: Options, seen: Iterable[np.ndarray] = ()) -> np.ndarray:
        """A mask of the movies that pass the filters. Those of `among` that were `seen` are noted."""
        allowed = self.table.allowed(options)
        if options.among is not None:
            rows = self._listed(options.among, "among")[0]
            rows = pd.unique(rows[rows >= 0])
            allowed &= np.isin(np.arange(len(allowed)), rows)
            for row in rows[np.isin(rows, np.concatenate([rows[:0], *seen]))]:
                self.left_out.append(LeftOut("among", self.table.label(row), SEEN))
        if options.exclude is not None:
            allowed[self._listed(options.exclude, "exclude")[1]] = False
        return allowed

    def notices(self) -> list[str]:
        """A sentence for each argument and reason, which names the movies that were left out."""
        groups = defaultdict(list)
        for each in self.left_out:
            candidates = f" (which may be {' or '.join(each.candidates)})" if each.candidates else ""
            groups[each.field, each.reason].append(each.movie + candidates)
        return [
            f"Left out {counted(len(names), 'movie')} of {SOURCES[source]}, as {CAUSES[reason]}: "
            + "; ".join(names[:MAX_NAMED])
            + (f"; and {len(names) - MAX_NAMED:,} more." if len(names) > MAX_NAMED else ".")
            for (source, reason), names in groups.items()
        ]

    def _listed(self, movies: Any, field: str) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(movies, str | PathLike):
            return self._read(Path(movies).expanduser(), field)
        if isinstance(movies, pd.DataFrame):
            movies = movies.get(MOVIE)
        if not pd.api.types.is_list_like(movies):
            raise RecsysError(
                f"Give {field} as a list of movie ids or titles, a table with {MOVIE}, or a file.", field
            )
        return self.rows(movies, field)

    def _read(self, path: Path, field: str) -> tuple[np.ndarray, np.ndarray]:
        """Like `rows`, for a watchlist or any other file of titles or ids."""
        from recsys.personal.film_lists import match_list

        def rows(ids: Iterable[object]) -> np.ndarray:
            return np.array([self.table.ids.row(each, field) for each in ids], np.int32)

        listed = match_list(path, self.table.index)
        for line, title, year, status, candidates, _ in listed.left_out.itertuples(index=False):
            name = f"{split_year(title)[0]} ({year})" if title and pd.notna(year) else title or f"line {line}"
            self._noted(Match(status, tuple(rows(candidates))), name, field)
        return rows(listed.movie_ids), rows(listed.movie_ids + listed.candidates)

    def _noted(self, found: Match, given: object, field: str) -> Match:
        if found.status != MATCHED:
            reason = AMBIGUOUS if found.status == AMBIGUOUS else UNKNOWN
            name = str(given)[:LONGEST_TITLE]
            self.left_out.append(LeftOut(field, name, reason, _choices(self.table, found.rows)))
        return found
