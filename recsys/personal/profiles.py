"""Named profiles. An entry describes its film, so it is matched anew against whichever catalogue serves."""

import sqlite3
import time
from pathlib import Path

import pandas as pd

from features.columns import IMDB, MOVIE, RATING, TIME, TITLE, TMDB, YEAR
from recsys import workspace
from recsys.errors import NotFoundError, RecsysError
from recsys.personal import database, snapshot
from recsys.personal.coverage import Coverage, coverage
from recsys.personal.database import Database, Record, checked_name
from recsys.personal.entries import (
    FEWEST_STARS,
    MOST_STARS,
    NOT_FOR_ME,
    NOT_FOR_ME_STARS,
    OPINION,
    RATED,
    REMOVED,
    SEEN,
    WANTED,
    Entry,
    entry_table,
    identity,
    ratings_table,
)
from recsys.personal.export_files import KIND, OTHER_TITLE
from recsys.personal.importing import Imported
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.matching import Film, film_at, match_films
from recsys.personal.merging import merge
from recsys.personal.title_matching import Match
from recsys.text import to_csv

FILE_NAME = "profiles.sqlite"

Removal = list[Record]  # what was removed, for `Profile.restore`


class ProfileStore:
    """The profiles in the workspace, or in the file at `path`. Names are compared without regard to case."""

    def __init__(self, path: str | Path | None = None) -> None:
        self._database = Database(Path(path) if path else workspace.home() / FILE_NAME)

    @classmethod
    def in_memory(cls) -> "ProfileStore":
        """A store that nobody else sees and that ends with the object, for a visitor of a shared app."""
        store = cls()
        store._database = Database(None)
        return store

    def names(self) -> list[str]:
        return list(self.names_by_id().values())

    def names_by_id(self) -> dict[int, str]:
        """The names by ids that outlast a renaming, and are not given out again."""
        with self._database.transaction(write=False) as connection:
            return database.read_profiles(connection)

    def create(self, name: str, *, exist_ok: bool = False) -> str:
        """Add an empty profile, and return its name as stored."""
        name = checked_name(name)
        with self._database.transaction(write=True) as connection:
            if taken := _find(connection, name):
                if exist_ok:
                    return taken[1]
                raise _name_taken(taken[1])
            database.write_profile(connection, name)
        return name

    def rename(self, old: str, new: str) -> str:
        """Give a profile a free name, and return it as stored."""
        new = checked_name(new)
        with self._database.transaction(write=True) as connection:
            profile, _ = _require(connection, old)
            if (taken := _find(connection, new)) and taken[0] != profile:
                raise _name_taken(taken[1])
            connection.execute(
                "UPDATE profiles SET name = ?, folded_name = ? WHERE id = ?", (new, new.casefold(), profile)
            )
        return new

    def delete(self, name: str) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute("DELETE FROM profiles WHERE id = ?", (_require(connection, name)[0],))

    def open(self, name: str, movies: pd.DataFrame | TitleIndex) -> "Profile":
        """A profile as this catalogue sees it."""
        with self._database.transaction(write=False) as connection:
            return Profile(self._database, _require(connection, name)[1], TitleIndex.of(movies))

    def export(self, name: str) -> str:
        """Every entry as CSV that `import_ratings` reads back, also those that no catalogue here has."""
        with self._database.transaction(write=False) as connection:
            entries = database.read_entries(connection, _require(connection, name)[0]).values()
        listed = [entry for entry in entries if entry.opinion != REMOVED]
        films = [entry.film for entry in listed]
        columns = {
            TITLE: [film.title for film in films],
            YEAR: [film.year for film in films],
            RATING: [entry.stars for entry in listed],
            OPINION: [entry.opinion for entry in listed],
            TIME: [entry.timestamp and int(entry.timestamp) for entry in listed],
            IMDB: [film.imdb_text for film in films],
            TMDB: [film.tmdb_id for film in films],
            MOVIE: [film.movie_id for film in films],
            OTHER_TITLE: [film.other_title for film in films],
            KIND: ["series" if film.is_series else "" for film in films],
        }
        return to_csv(pd.DataFrame(columns).astype({YEAR: "Int64", TIME: "Int64"}))

    @property
    def changes(self) -> int:
        """A number that grows with each change to a store that is in memory."""
        return self._database.changes

    def dump(self) -> str:
        """All of a store that is in memory, as a text for `load`."""
        with self._database.transaction(write=False) as connection:
            return snapshot.dump(connection)

    def load(self, text: object) -> None:
        """Replace every profile by what `dump` gave. Anything else is refused, and changes nothing."""
        with self._database.transaction(write=True) as connection:
            snapshot.load(connection, text)


class Profile:
    """One person's entries. Every method is one transaction: there is nothing to save.

    `overruled` is the number of films for which the last `add` kept a hand edit and not the export's rating.
    """

    def __init__(self, storage: Database, name: str, index: TitleIndex) -> None:
        self.name = name
        self.overruled = 0
        self._database = storage
        self._index = index
        self._matches: dict[tuple[Film, ...], list[Match]] = {}  # of the films that were read last

    def ratings(self) -> pd.DataFrame:
        """movieId, rating and timestamp of the entries that the catalogue has, ready for a run.

        The rating is NaN for a film that is only seen or is a candidate of an ambiguous entry, and one star
        for "not for me".
        """
        _, entries, matches = self._listed()
        return ratings_table(entries, matches, self._index)

    def entries(self, *, watchlist: bool = False) -> pd.DataFrame:
        """Every film seen, or every film to watch, with its `entry` id and what the catalogue makes of it.

        The last edited comes first.
        """
        keys, entries, matches = self._listed(wanted=watchlist)
        table = entry_table(entries[::-1], matches[::-1], self._index)
        table.insert(0, "entry", pd.Series(keys[::-1], dtype="int64"))
        return table

    def watchlist(self) -> list[MovieId]:
        """The films to watch that the catalogue has, ready for a list's `among`."""
        return list(dict.fromkeys(self.entries(watchlist=True)[MOVIE].dropna()))

    def coverage(self, *, watchlist: bool = False) -> Coverage:
        """How many of the films seen, or of those to watch, the catalogue has, and what may have more."""
        _, entries, matches = self._listed(wanted=watchlist)
        return coverage(entries, matches, self._index)

    def rate(self, movie_id: MovieId, stars: float) -> None:
        """Give a movie 0.5 to 5 stars. The moment is not kept: the order of typing says nothing of taste."""
        self._set(movie_id, RATED, _checked_stars(stars))

    def mark_seen(self, movie_id: MovieId) -> None:
        """Keep a movie out of the lists, as neither liked nor disliked."""
        self._set(movie_id, SEEN, None)

    def mark_not_for_me(self, movie_id: MovieId) -> None:
        """Keep a movie out of the lists, and count it as disliked."""
        self._set(movie_id, NOT_FOR_ME, NOT_FOR_ME_STARS)

    def want(self, movie_id: MovieId) -> None:
        """Put an unseen movie on the watchlist. It leaves once it is rated, marked or forgotten."""
        self._set(movie_id, WANTED, None)

    def forget(self, movie_id: MovieId) -> Removal:
        """Remove whatever the profile says about a movie."""
        return self._set(movie_id, REMOVED, None)

    def restore(self, removal: Removal) -> None:
        """Undo `forget` or `remove`, with the dates and the history. A later opinion of the film stands."""
        films = {record.entry.film for record in removal}
        with self._database.transaction(write=True) as connection:
            profile = self._id(connection)
            since = {k: e for k, e in database.read_entries(connection, profile).items() if e.film in films}
            if all(entry.opinion == REMOVED for entry in since.values()):
                database.delete(connection, since)
                for record in removal:
                    database.write(connection, profile, record)

    def add(self, imported: Imported) -> int:
        """Take over an import with its watchlist and unmatched rows, and count the entries added or changed.

        A row replaces an imported entry, unless that has a later date, or stars where the row has none.
        What was changed or removed by hand gives way only to a later rating, and a fixed row stays fixed.
        """
        with self._database.transaction(write=True) as connection:
            profile = self._id(connection)
            database.write_choices(connection, profile, imported.choices())
            stored = database.read_records(connection, profile)
            merged = merge(
                stored, imported.entries(), database.read_choices(connection, profile), self._index
            )
            database.delete(connection, stored.keys() - merged.kept.keys())
            for key, record in merged.kept.items():
                if record != stored[key]:
                    database.write(connection, profile, record, key)
            for record in merged.added:
                database.write(connection, profile, record)
        self.overruled = merged.overruled
        return len(merged.added) + sum(new.entry != stored[key].entry for key, new in merged.kept.items())

    def fix(self, entry: int, movie_id: MovieId) -> None:
        """Say which movie an entry means, in later imports too. It replaces other entries for that movie."""
        row = self._index.row(movie_id)
        film = film_at(row, self._index)
        with self._database.transaction(write=True) as connection:
            profile = self._id(connection)
            old = self._require(connection, entry)
            rows = [old.entry] if old.imported is None else old.imported
            database.write_choices(
                connection, profile, {each.film: film for each in rows if each.film.is_named}
            )
            others = {key: other for key, other in self._about(connection, row).items() if key != entry}
            edited = time.time() if others else old.edited
            seen = [each.entry for each in others.values() if each.entry.opinion not in (WANTED, REMOVED)]
            said = seen[-1] if seen and old.entry.opinion == WANTED else old.entry
            fixed = Record(said._replace(film=film), edited, _joined([old, *others.values()]))
            database.delete(connection, [int(entry), *others])
            database.write(connection, profile, fixed)

    def set_stars(self, entry: int, stars: float | None) -> None:
        """Change an entry's stars, whether or not the catalogue has its film. None or NaN means only seen."""
        stars = None if stars is None or pd.isna(stars) else _checked_stars(stars)
        self._change(entry, SEEN if stars is None else RATED, stars)

    def remove(self, entry: int) -> Removal:
        """Remove an entry, whether or not the catalogue has its film."""
        return self._change(entry, REMOVED, None)

    def _change(self, entry: int, opinion: str, stars: float | None) -> Removal:
        with self._database.transaction(write=True) as connection:
            old = self._require(connection, entry)
            database.delete(connection, [int(entry)])
            self._write_edit(connection, old, opinion, stars, int(entry))
        return [old]

    def _set(self, movie_id: MovieId, opinion: str, stars: float | None) -> Removal:
        row = self._index.row(movie_id)
        with self._database.transaction(write=True) as connection:
            earlier = self._about(connection, row)
            olds = list(earlier.values())
            if opinion == WANTED and any(old.entry.opinion not in (WANTED, REMOVED) for old in olds):
                raise RecsysError(
                    f"The profile has {self._index.label(movie_id)} as seen. Remove that to watch it again."
                )
            # An imported entry keeps its description and its date: only the opinion has changed.
            base = olds[-1].entry if olds else Entry(film_at(row, self._index), opinion)
            database.delete(connection, earlier)
            self._write_edit(connection, Record(base, imported=_joined(olds)), opinion, stars)
        return [old for old in olds if old.entry.opinion != REMOVED]

    def _write_edit(
        self,
        connection: sqlite3.Connection,
        old: Record,
        opinion: str,
        stars: float | None,
        key: int | None = None,
    ) -> None:
        """Store a hand edit. Removing a film that no export has had leaves nothing to remember."""
        if opinion == REMOVED and old.imported == ():
            return
        timestamp = None if opinion == REMOVED else old.entry.timestamp
        edit = Record(Entry(old.entry.film, opinion, stars, timestamp), time.time(), old.imported)
        database.write(connection, self._id(connection), edit, key)

    def _id(self, connection: sqlite3.Connection) -> int:
        return _require(connection, self.name)[0]

    def _matched(self, stored: dict[int, Entry]) -> list[tuple[int, Entry, Match]]:
        films = tuple(entry.film for entry in stored.values())
        matches = self._matches.get(films) or match_films(films, self._index)
        self._matches = {films: matches}
        return list(zip(stored, stored.values(), matches, strict=True))

    def _listed(self, *, wanted: bool = False) -> tuple[list[int], list[Entry], list[Match]]:
        """The ids, entries and matches of the films seen, or of those on the watchlist.

        Removed films are not listed, but no namesake takes their place.
        """
        with self._database.transaction(write=False) as connection:
            stored = database.read_entries(connection, self._id(connection))
        every = self._matched(stored)
        listed = [each for each in every if each[1].opinion not in (WANTED, REMOVED)]
        if wanted:
            # Two descriptions may turn out to be one film only in this catalogue.
            seen = {identity(*each[1:]) for each in listed}
            listed = [each for each in every if each[1].opinion == WANTED and identity(*each[1:]) not in seen]
        return [each[0] for each in listed], [each[1] for each in listed], [each[2] for each in listed]

    def _about(self, connection: sqlite3.Connection, row: int) -> dict[int, Record]:
        """The records that mean one movie of the catalogue, by their ids."""
        return {
            key: database.with_history(connection, key, entry)
            for key, entry, match in self._matched(database.read_entries(connection, self._id(connection)))
            if identity(entry, match) == row
        }

    def _require(self, connection: sqlite3.Connection, entry: int) -> Record:
        found = database.read_entries(connection, self._id(connection)).get(entry)
        if found is None or found.opinion == REMOVED:
            raise NotFoundError(
                f"The profile {self.name!r} has no entry {entry}. It may have been changed elsewhere: "
                "list the entries again."
            )
        return database.with_history(connection, int(entry), found)


def _joined(olds: list[Record]) -> tuple[Entry, ...] | None:
    """The imported rows of several records together. None if there are none and one is from format 1."""
    rows = tuple(row for old in olds for row in old.imported or ())
    return None if not rows and any(old.imported is None for old in olds) else rows


def _checked_stars(stars: float) -> float:
    if not FEWEST_STARS <= stars <= MOST_STARS:
        raise RecsysError(f"A rating is from {FEWEST_STARS:g} to {MOST_STARS:g} stars, not {stars}.")
    return float(stars)


def _name_taken(name: str) -> RecsysError:
    return RecsysError(f"There is already a profile named {name!r}. Choose another name.")


def _find(connection: sqlite3.Connection, name: str) -> tuple[int, str] | None:
    """A profile's id and its name as stored."""
    query = "SELECT id, name FROM profiles WHERE folded_name = ?"
    return connection.execute(query, (checked_name(name).casefold(),)).fetchone()


def _require(connection: sqlite3.Connection, name: str) -> tuple[int, str]:
    if found := _find(connection, name):
        return found
    known = ", ".join(database.read_profiles(connection).values())
    remedy = f"The profiles are: {known}." if known else "Rate a film or import a file to start one."
    raise NotFoundError(f"There is no profile named {name!r}. {remedy}")
