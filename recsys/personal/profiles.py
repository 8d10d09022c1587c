"""Named profiles. An entry describes its film, so it is matched anew against whichever catalogue serves."""

import sqlite3
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from features.columns import IMDB, MOVIE, RATING, TIME, TITLE, TMDB, YEAR
from recsys import workspace
from recsys.errors import NotFoundError, RecsysError
from recsys.personal.database import Database
from recsys.personal.entries import (
    FEWEST_STARS,
    MOST_STARS,
    NOT_FOR_ME,
    NOT_FOR_ME_STARS,
    OPINION,
    RATED,
    SEEN,
    Entry,
    entry_table,
    identity,
    ratings_table,
    replaces,
    standing,
)
from recsys.personal.export_files import KIND, OTHER_TITLE
from recsys.personal.importing import Imported
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.matching import Film, film_at, match_film
from recsys.personal.title_matching import Match
from recsys.text import to_csv

FILE_NAME = "profiles.sqlite"
LONGEST_NAME = 60
_FIELDS = (*Film._fields, "opinion", "stars", "timestamp")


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
        with self._database.transaction(write=False) as connection:
            return _names(connection)

    def create(self, name: str, *, exist_ok: bool = False) -> str:
        """Add an empty profile, and return its name as stored."""
        name = _checked(name)
        with self._database.transaction(write=True) as connection:
            if taken := _find(connection, name):
                if exist_ok:
                    return taken[1]
                raise _name_taken(taken[1])
            connection.execute(
                "INSERT INTO profiles (name, folded_name) VALUES (?, ?)", (name, name.casefold())
            )
        return name

    def rename(self, old: str, new: str) -> str:
        """Give a profile a free name, and return it as stored."""
        new = _checked(new)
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
            entries = _read(connection, _require(connection, name)[0]).values()
        columns = [TITLE, YEAR, RATING, OPINION, TIME, IMDB, TMDB, MOVIE, OTHER_TITLE, KIND]
        rows = [
            (
                *(film.title, film.year, stars, opinion, timestamp and int(timestamp)),
                *(film.imdb_text, film.tmdb_id, film.movie_id, film.other_title),
                "series" if film.is_series else "",
            )
            for film, opinion, stars, timestamp in entries
        ]
        return to_csv(pd.DataFrame(rows, columns=columns).astype({YEAR: "Int64", TIME: "Int64"}))


class Profile:
    """One person's entries. Every method is one transaction: there is nothing to save."""

    def __init__(self, database: Database, name: str, index: TitleIndex) -> None:
        self.name = name
        self._database = database
        self._index = index

    def ratings(self) -> pd.DataFrame:
        """movieId, rating and timestamp of the entries that the catalogue has, ready for a run.

        The rating is NaN for a film that is only seen, and one star for "not for me".
        """
        entries = list(self._entries().values())
        return ratings_table(entries, self._matches(entries), self._index)

    def entries(self) -> pd.DataFrame:
        """Every entry, the last edited first, with its `entry` id and what the catalogue makes of it."""
        stored = dict(reversed(self._entries().items()))
        entries = list(stored.values())
        table = entry_table(entries, self._matches(entries), self._index)
        table.insert(0, "entry", pd.Series(list(stored), dtype="int64"))
        return table

    def rate(self, movie_id: MovieId, stars: float) -> None:
        """Give a movie 0.5 to 5 stars. The moment is not kept: the order of typing says nothing of taste."""
        self._set(movie_id, RATED, _checked_stars(stars))

    def mark_seen(self, movie_id: MovieId) -> None:
        """Keep a movie out of the lists, as neither liked nor disliked."""
        self._set(movie_id, SEEN, None)

    def mark_not_for_me(self, movie_id: MovieId) -> None:
        """Keep a movie out of the lists, and count it as disliked."""
        self._set(movie_id, NOT_FOR_ME, NOT_FOR_ME_STARS)

    def forget(self, movie_id: MovieId) -> None:
        """Remove whatever the profile says about a movie."""
        row = self._index.row(movie_id)
        with self._database.transaction(write=True) as connection:
            _delete(connection, self._about(row, _read(connection, self._id(connection))))

    def add(self, imported: Imported) -> int:
        """Take over an import, rows without a match included, and count the entries added or changed.

        A row replaces the entry for its film, unless that has a later date, or stars where the row has none.
        """
        incoming = imported.entries()
        incoming_matches = self._matches(incoming)
        with self._database.transaction(write=True) as connection:
            profile = self._id(connection)
            stored = _read(connection, profile)
            ids, entries = list(stored), list(stored.values())
            present = standing(entries, self._matches(entries))
            added, outdated = [], []
            for film, position in standing(incoming, incoming_matches).items():
                new = incoming[position]
                if film in present:
                    old = entries[present[film]]
                    is_same = (new.opinion, new.stars) == (old.opinion, old.stars)
                    if (is_same and new.timestamp in (None, old.timestamp)) or not replaces(new, old):
                        continue
                    outdated.append(ids[present[film]])
                added.append(new)
            _delete(connection, outdated)
            _insert(connection, profile, added)
        return len(added)

    def fix(self, entry: int, movie_id: MovieId) -> None:
        """Say which movie an entry means. It replaces any other entry for that movie."""
        row = self._index.row(movie_id)
        with self._database.transaction(write=True) as connection:
            profile = self._id(connection)
            stored = _read(connection, profile)
            fixed = self._require(entry, stored)._replace(film=film_at(row, self._index))
            _delete(connection, [entry, *self._about(row, stored)])
            _insert(connection, profile, [fixed])

    def set_stars(self, entry: int, stars: float | None) -> None:
        """Change an entry's stars, whether or not the catalogue has its film. None or NaN means only seen."""
        stars = None if stars is None or pd.isna(stars) else _checked_stars(stars)
        with self._database.transaction(write=True) as connection:
            self._require(entry, _read(connection, self._id(connection)))
            connection.execute(
                "UPDATE entries SET opinion = ?, stars = ? WHERE id = ?",
                (SEEN if stars is None else RATED, stars, int(entry)),
            )

    def remove(self, entry: int) -> None:
        """Remove an entry, whether or not the catalogue has its film."""
        with self._database.transaction(write=True) as connection:
            self._require(entry, _read(connection, self._id(connection)))
            _delete(connection, [entry])

    def _set(self, movie_id: MovieId, opinion: str, stars: float | None) -> None:
        row = self._index.row(movie_id)
        with self._database.transaction(write=True) as connection:
            profile = self._id(connection)
            stored = _read(connection, profile)
            earlier = self._about(row, stored)
            # An imported entry keeps its description and its date: only the opinion has changed.
            base = stored[earlier[-1]] if earlier else Entry(film_at(row, self._index), opinion)
            _delete(connection, earlier)
            _insert(connection, profile, [base._replace(opinion=opinion, stars=stars)])

    def _id(self, connection: sqlite3.Connection) -> int:
        return _require(connection, self.name)[0]

    def _entries(self) -> dict[int, Entry]:
        with self._database.transaction(write=False) as connection:
            return _read(connection, self._id(connection))

    def _matches(self, entries: Iterable[Entry]) -> list[Match]:
        return [match_film(entry.film, self._index) for entry in entries]

    def _about(self, row: int, stored: dict[int, Entry]) -> list[int]:
        """The ids of the entries that mean one movie of the catalogue."""
        pairs = zip(stored.items(), self._matches(stored.values()), strict=True)
        return [key for (key, entry), match in pairs if identity(entry, match) == row]

    def _require(self, entry: int, stored: dict[int, Entry]) -> Entry:
        if entry not in stored:
            raise NotFoundError(
                f"The profile {self.name!r} has no entry {entry}. It may have been changed elsewhere: "
                "list the entries again."
            )
        return stored[entry]


def _checked_stars(stars: float) -> float:
    if not FEWEST_STARS <= stars <= MOST_STARS:
        raise RecsysError(f"A rating is from {FEWEST_STARS:g} to {MOST_STARS:g} stars, not {stars}.")
    return float(stars)


def _checked(name: str) -> str:
    """A name without stray spaces. It has no slashes, because an export's file is named after it."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(tidy) <= LONGEST_NAME or not tidy.isprintable() or set(tidy) & set("/\\"):
        raise RecsysError(
            f"{name[: LONGEST_NAME + 1]!r} cannot be a profile's name. "
            f"Use 1 to {LONGEST_NAME} printable characters, without slashes."
        )
    return tidy


def _name_taken(name: str) -> RecsysError:
    return RecsysError(f"There is already a profile named {name!r}. Choose another name.")


def _names(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM profiles ORDER BY folded_name")]


def _find(connection: sqlite3.Connection, name: str) -> tuple[int, str] | None:
    """A profile's id and its name as stored."""
    query = "SELECT id, name FROM profiles WHERE folded_name = ?"
    return connection.execute(query, (_checked(name).casefold(),)).fetchone()


def _require(connection: sqlite3.Connection, name: str) -> tuple[int, str]:
    if found := _find(connection, name):
        return found
    known = ", ".join(_names(connection))
    remedy = f"The profiles are: {known}." if known else "Rate a film or import a file to start one."
    raise NotFoundError(f"There is no profile named {name!r}. {remedy}")


def _read(connection: sqlite3.Connection, profile: int) -> dict[int, Entry]:
    """A profile's entries by their ids, the oldest first."""
    query = f"SELECT id, {', '.join(_FIELDS)} FROM entries WHERE profile = ? ORDER BY id"
    return {
        key: Entry(Film(*film), opinion, stars, timestamp)
        for key, *film, opinion, stars, timestamp in connection.execute(query, (profile,))
    }


def _insert(connection: sqlite3.Connection, profile: int, entries: Iterable[Entry]) -> None:
    connection.executemany(
        f"INSERT INTO entries (profile, {', '.join(_FIELDS)}) VALUES (?{', ?' * len(_FIELDS)})",
        [(profile, *entry.film, *entry[1:]) for entry in entries],
    )


def _delete(connection: sqlite3.Connection, ids: Iterable[int]) -> None:
    connection.executemany("DELETE FROM entries WHERE id = ?", [(int(key),) for key in ids])
