"""Importing one person's export, and putting right the rows that did not match."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from recsys.datasets.sources import File, TableSource, shown_name
from recsys.errors import NotFoundError, RecsysError
from recsys.personal import netflix
from recsys.personal.coverage import Coverage, coverage
from recsys.personal.database import Choices
from recsys.personal.entries import WANTED, Entry, entry_table, identity, ratings_table, winning_entries
from recsys.personal.export_files import (
    AS_WATCHLIST,
    DATE,
    NETFLIX_HISTORY,
    SeveralPeopleError,
    find_files,
    find_list,
    read_file,
    watchlists_in,
)
from recsys.personal.export_rows import read_entries
from recsys.personal.film_lists import read_list
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.matching import Film, film_at, match_film, match_films
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED, Match
from recsys.text import counted

SKIPPED = "skipped"
STATUSES = (MATCHED, AMBIGUOUS, UNMATCHED, SKIPPED)
CHOSEN_BY_HAND, LEFT_OUT_BY_HAND = "Chosen by you.", "Left out by you."
WATCHLIST = "watchlist"


@dataclass(frozen=True)
class _Row:
    file: str
    line: int
    entry: Entry
    match: Match


@dataclass(frozen=True, eq=False)
class Imported:
    """What became of each row of an export. `notices` say what was assumed.

    `watchlist` is the one that came with the ratings, if any.
    """

    layout: str
    notices: tuple[str, ...]
    _rows: tuple[_Row, ...] = field(repr=False)
    _index: TitleIndex = field(repr=False)
    watchlist: "Imported | None" = None

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """movieId, rating (NaN if only seen) and timestamp (NaN if undated), once for each matched movie.

        Every candidate of an ambiguous row counts as seen until the row is fixed.
        """
        entries, matches = ([], []) if self.layout == WATCHLIST else self._columns
        return ratings_table(entries, matches, self._index)

    @property
    def movie_ids(self) -> list[MovieId]:
        """The matched movies, once each and in the file's order. A watchlist's are ready for `among`."""
        rows = [row.match.rows[0] for row in self._rows if row.match.status == MATCHED]
        return [self._index.ids[row] for row in dict.fromkeys(rows)]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Every row of the export with its `status`, and its movie or `candidates` or a `note` on why not."""
        entries, matches = self._columns
        winners = winning_entries(entries, matches)
        for position, row in enumerate(self._rows):
            if (
                row.match.status == MATCHED
                and (winner := winners[identity(row.entry, row.match)]) != position
            ):
                note = f"Line {self._rows[winner].line} is about the same movie, and stands."
                matches[position] = replace(row.match, note=note)
        table = entry_table(entries, matches, self._index)
        table.insert(0, "file", [row.file for row in self._rows])
        table.insert(1, "line", [row.line for row in self._rows])
        return table

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows with each status."""
        found = Counter(row.match.status for row in self._rows)
        return {status: found[status] for status in STATUSES}

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.counts.items() if count)
        own = f"Read {counted(len(self._rows), 'row')} ({self.layout}): {counts}."
        return " ".join([own] * bool(self._rows) + ([self.watchlist.summary] if self.watchlist else []))

    @cached_property
    def coverage(self) -> Coverage:
        """How many of the films the catalogue has, and which edition may have more."""
        rows = [row for row in self._rows if row.match.status != SKIPPED]
        return coverage([row.entry for row in rows], [row.match for row in rows], self._index)

    def matched_to(self, index: TitleIndex) -> "Imported":
        """The same import against another catalogue. A fix holds if that has the film."""
        if index is self._index:
            return self
        watchlist = self.watchlist and self.watchlist.matched_to(index)
        moved = replace(self, _rows=_matched(self._rows, index), _index=index, watchlist=watchlist)
        return moved.fixed_like(self)

    def fixed_like(self, other: "Imported") -> "Imported":
        """A copy with the fixes of another reading of the same file."""
        fixes = {}
        for film, meant in other.choices().items():
            if meant is None:
                fixes[film] = Match(SKIPPED, note=LEFT_OUT_BY_HAND)
            elif (found := match_film(meant, self._index)).status == MATCHED:
                fixes[film] = Match(MATCHED, found.rows, CHOSEN_BY_HAND)
        rows = [replace(row, match=fixes.get(row.entry.film, row.match)) for row in self._rows]
        return replace(self, _rows=tuple(rows))

    def fix(self, row: int, movie_id: MovieId | None) -> "Imported":
        """A copy in which a row of `rows` means this movie, or for None is left out.

        The same goes for other rows that describe the film in the same way, such as a diary's rewatches.
        """
        if not 0 <= row < len(self._rows):
            raise NotFoundError(f"There is no row {row}. The rows are numbered 0 to {len(self._rows) - 1}.")
        if movie_id is None:
            match = Match(SKIPPED, note=LEFT_OUT_BY_HAND)
        else:
            match = Match(MATCHED, (self._index.row(movie_id),), CHOSEN_BY_HAND)
        film = self._rows[row].entry.film
        rows = [
            replace(old, match=match)
            if position == row or (film != Film() and old.entry.film == film)
            else old
            for position, old in enumerate(self._rows)
        ]
        return replace(self, _rows=tuple(rows))

    def choices(self) -> Choices:
        """What the rows that were fixed by hand mean, for a profile to remember."""
        return {
            row.entry.film: film_at(row.match.rows[0], self._index) if row.match.rows else None
            for row in self._rows
            if row.match.note in (CHOSEN_BY_HAND, LEFT_OUT_BY_HAND) and row.entry.film.is_named
        }

    def entries(self) -> list[tuple[Entry, Film]]:
        """What a profile keeps: each row, and its film described fully for any later catalogue.

        A row that holds only an unknown movieId is left out: in another dataset it means another film.
        """
        kept = []
        for row in self._rows:
            film = row.entry.film
            if row.match.status == MATCHED:
                known = film_at(row.match.rows[0], self._index)
                if row.match.note != CHOSEN_BY_HAND:
                    known = known._replace(
                        other_title=film.other_title or ("" if film.title == known.title else film.title),
                        imdb_id=film.imdb_id or known.imdb_id,
                        tmdb_id=film.tmdb_id or known.tmdb_id,
                        is_series=film.is_series,
                    )
                kept.append((row.entry, known))
            elif row.match.status != SKIPPED and (film.titles or film.imdb_id or film.tmdb_id):
                kept.append((row.entry, film))
        return kept + (self.watchlist.entries() if self.watchlist else [])

    @property
    def _columns(self) -> tuple[list[Entry], list[Match]]:
        return [row.entry for row in self._rows], [row.match for row in self._rows]


def import_ratings(
    source: TableSource,
    movies: pd.DataFrame | TitleIndex,
    *,
    scale: float | None = None,
    person: str | None = None,
) -> Imported:
    """Read a site's export or a sheet, and match it to a catalogue.

    `source` is a table, or an export's zip, packed or unpacked. `scale` is the top rating, for a sheet whose
    ratings do not show it. `person` says whose rows to read from a file of several people, such as Netflix's.
    """
    if scale is not None and not 0 < scale < math.inf:
        raise RecsysError(f"The top of the scale must be above 0, not {scale}. Give 5, 10 or 100, say.")
    index = TitleIndex.of(movies)
    first, *others = find_files(source)
    notices: list[str] = []
    layout, rows = _read_rows(first, scale, person, notices)
    for file in others:
        with _optional(file, notices):
            _, more = _read_rows(file, scale, person, notices)
            rated = {row.entry.film for row in rows if row.entry.stars is not None}
            listed = {row.entry.film for row in rows if row.match.status != SKIPPED}
            new = [
                row for row in more if row.entry.film not in (listed if row.entry.stars is None else rated)
            ]
            if repeats := len(more) - len(new):
                notices.append(
                    f"{file.name}: {repeats:,} row(s) repeat a film of an earlier file, which stands."
                )
            rows += new
            layout = f"{layout.split()[0]} export" if layout.startswith(("Letterboxd", "Netflix")) else layout
    for file in watchlists_in(source):
        with _optional(file, notices):
            rows += _wanted_rows(file, index)
    if not rows:
        whose = "" if person is None else f" for {person}"
        raise RecsysError(f"{first.name} has no films{whose} below its header. Export or copy it again.")

    seen = _matched([row for row in rows if row.entry.opinion != WANTED], index)
    wanted = _matched([row for row in rows if row.entry.opinion == WANTED], index)
    watchlist = Imported(WATCHLIST, (), wanted, index) if wanted else None
    return Imported(layout, (*notices, *_id_notices(seen)), seen, index, watchlist)


def import_watchlist(source: TableSource, movies: pd.DataFrame | TitleIndex) -> Imported:
    """Read a watchlist, alone or in an export's zip or folder, or any list of titles or ids."""
    index = TitleIndex.of(movies)
    if not (rows := _matched(_wanted_rows(find_list(source), index), index)):
        raise RecsysError(f"{shown_name(source)} lists no films. Export or copy it again.")
    return Imported(WATCHLIST, _id_notices(rows), rows, index)


def _read_rows(
    file: File, scale: float | None, person: str | None, notices: list[str]
) -> tuple[str, list[_Row]]:
    """The name of a file's layout, and its rows, which have yet to be matched."""
    table, layout = read_file(file, person)
    if not table.shape.has_header:
        notices.append(f"{file.name} has no header, so its columns were read as title, year and stars.")
    if layout == NETFLIX_HISTORY and DATE in table.frame:
        try:
            table.convert(DATE, "time")
        except RecsysError:  # Netflix writes them as the account's country does, and they date no rating.
            notices.append(f"{file.name}: its dates are unclear, so its films count as seen on no day.")
            del table.frame[DATE]
    skipped = netflix.not_viewings(table)
    entries = dict(zip(table.frame.index, read_entries(table, scale or layout.scale, notices), strict=True))
    if not layout.unrated_is_seen:
        unrated = [line for line, entry in entries.items() if entry.stars is None]
        skipped |= dict.fromkeys(unrated, "On a list, but not rated, so perhaps not seen.")
        if len(unrated) > len(entries) / 2:
            notices.append(f"Most rows of {file.name} have no rating. Are they films to see? {AS_WATCHLIST}")
    rows = []
    for line, entry in entries.items():
        match = Match(SKIPPED, note=skipped[line]) if line in skipped else Match(UNMATCHED)
        rows.append(_Row(file.name, int(line), entry, match))
    return layout.name, rows


def _wanted_rows(file: File, index: TitleIndex) -> list[_Row]:
    films = read_list(file, index)
    return [_Row(file.name, line, Entry(film, WANTED), Match(UNMATCHED)) for line, film in films.items()]


@contextmanager
def _optional(file: File, notices: list[str]) -> Iterator[None]:
    """Turn a fault in a file beside the ratings into a notice."""
    try:
        yield
    except SeveralPeopleError:
        raise
    except RecsysError as error:
        notices.append(f"{file.name} was left out. {error}")


def _matched(rows: Sequence[_Row], index: TitleIndex) -> tuple[_Row, ...]:
    matches = iter(match_films([row.entry.film for row in rows if row.match.status != SKIPPED], index))
    return tuple(row if row.match.status == SKIPPED else replace(row, match=next(matches)) for row in rows)


def _id_notices(rows: Sequence[_Row]) -> tuple[str, ...]:
    films = [row.entry.film for row in rows]
    if any(film.movie_id and not (film.titles or film.imdb_id or film.tmdb_id) for film in films):
        return ("Rows with nothing but an id were taken to use the ids of the run's dataset.",)
    return ()
