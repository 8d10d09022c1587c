"""Importing one person's export, and putting right the rows that did not match."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from recsys.datasets.tables.reader import Source
from recsys.errors import NotFoundError, RecsysError
from recsys.personal.database import Choices
from recsys.personal.entries import Entry, entry_table, identity, ratings_table, winning_entries
from recsys.personal.export_files import find_files, read_file
from recsys.personal.export_rows import read_entries
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.matching import Film, film_at, match_films
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED, Match

SKIPPED = "skipped"
STATUSES = (MATCHED, AMBIGUOUS, UNMATCHED, SKIPPED)
CHOSEN_BY_HAND, LEFT_OUT_BY_HAND = "Chosen by you.", "Left out by you."


@dataclass(frozen=True)
class _Row:
    file: str
    line: int
    entry: Entry
    match: Match


@dataclass(frozen=True, eq=False)
class Imported:
    """What became of each row of an export. `notices` say what was assumed."""

    layout: str
    notices: tuple[str, ...]
    _rows: tuple[_Row, ...] = field(repr=False)
    _index: TitleIndex = field(repr=False)

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """movieId, rating (NaN if only seen) and timestamp (NaN if undated), once for each matched movie.

        Every candidate of an ambiguous row counts as seen until the row is fixed.
        """
        return ratings_table(*self._columns, self._index)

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
        return f"Read {len(self._rows):,} row{'s' * (len(self._rows) != 1)} ({self.layout}): {counts}."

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
        return kept

    @property
    def _columns(self) -> tuple[list[Entry], list[Match]]:
        return [row.entry for row in self._rows], [row.match for row in self._rows]


def import_ratings(
    source: Source, movies: pd.DataFrame | TitleIndex, *, scale: float | None = None
) -> Imported:
    """Read an export of Letterboxd, IMDb or movielens.org, or a sheet, and match it to a catalogue.

    `source` is a table, or Letterboxd's zip, packed or unpacked. `scale` is the top rating, for a sheet
    whose ratings do not show it.
    """
    if scale is not None and not 0 < scale < math.inf:
        raise RecsysError(f"The top of the scale must be above 0, not {scale}. Give 5, 10 or 100, say.")
    index = TitleIndex.of(movies)
    files = find_files(source)
    rows: list[_Row] = []
    notices: list[str] = []
    for file in files:
        table, layout = read_file(file)
        if not table.shape.has_header:
            notices.append(f"{file.name} has no header, so its columns were read as title, year and stars.")
        entries = read_entries(table, scale or layout.scale, notices)
        rated = {row.entry.film for row in rows if row.entry.stars is not None}
        listed = {row.entry.film for row in rows}
        before = len(rows)
        for line, entry in zip(table.frame.index.tolist(), entries, strict=True):
            if entry.film in (listed if entry.stars is None else rated):
                continue
            match = Match(UNMATCHED)
            if entry.stars is None and not layout.unrated_is_seen:
                match = Match(SKIPPED, note="On a list, but not rated, so perhaps not seen.")
            rows.append(_Row(file.name, line, entry, match))
        if repeats := len(entries) - (len(rows) - before):
            notices.append(f"{file.name}: {repeats:,} row(s) repeat a film of an earlier file, which stands.")
    if not rows:
        raise RecsysError(f"{files[0].name} has no films below its header. Export or copy it again.")

    matches = iter(match_films([row.entry.film for row in rows if row.match.status != SKIPPED], index))
    rows = [row if row.match.status == SKIPPED else replace(row, match=next(matches)) for row in rows]
    name = "Letterboxd export" if len(files) > 1 and layout.name.startswith("Letterboxd") else layout.name
    return Imported(name, (*notices, *_catalogue_notices(rows, index)), tuple(rows), index)


def _catalogue_notices(rows: list[_Row], index: TitleIndex) -> list[str]:
    notices = []
    films = [row.entry.film for row in rows]
    if any(film.movie_id and not (film.titles or film.imdb_id or film.tmdb_id) for film in films):
        notices.append("Rows with only a movieId were taken to use the ids of the run's dataset.")
    if latest := index.latest_year:
        missing = [row.entry.film for row in rows if row.match.status == UNMATCHED]
        if newer := sum(not film.is_series and (film.year or 0) > latest for film in missing):
            notices.append(
                f"The catalogue ends in {latest}, before {newer:,} of the unmatched films came out. "
                "A larger, newer MovieLens edition may have them."
            )
    return notices
