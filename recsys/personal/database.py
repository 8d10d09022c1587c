"""The SQLite file behind profiles: its format, its transactions, and the records that it holds."""

import json
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from recsys.errors import RecsysError
from recsys.files import explained
from recsys.personal.entries import Entry
from recsys.personal.matching import Film

FORMAT_VERSION = 2
LONGEST_NAME = 60
LOCK_WAIT_SECONDS = 30.0
_IN_MEMORY = ":memory:"

# Ids are never reused, so an edit from a stale page cannot hit another entry.
_FORMAT_1 = (
    """CREATE {temporary} TABLE profiles (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        folded_name TEXT NOT NULL UNIQUE)""",
    """CREATE {temporary} TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
        title TEXT NOT NULL,
        other_title TEXT NOT NULL,
        year INTEGER,
        imdb_id TEXT NOT NULL,
        tmdb_id TEXT NOT NULL,
        movie_id TEXT NOT NULL,
        is_series INTEGER NOT NULL,
        opinion TEXT NOT NULL,
        stars REAL,
        timestamp REAL)""",
    "CREATE INDEX entries_of_profile ON entries (profile)",
)
# Format 1 did not tell hand edits from imported entries, so each is protected as an edit: of its own date,
# or else of now.
_TO_FORMAT_2 = (
    "ALTER TABLE entries ADD COLUMN edited REAL",
    "ALTER TABLE entries ADD COLUMN imported TEXT",
    "UPDATE entries SET edited = coalesce(timestamp, strftime('%s', 'now'))",
    """CREATE TABLE choices (
        profile INTEGER NOT NULL REFERENCES profiles ON DELETE CASCADE,
        film TEXT NOT NULL,
        meant TEXT,
        UNIQUE (profile, film))""",
)

_DAMAGED = "Restore it from a copy, or move it away and import the profiles again."
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another program is holding it. Close that program and try again.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_ERROR: _DAMAGED,
}
_USUAL_REMEDY = "Free some space, check the folder's permissions, or set RECSYS_HOME to another folder."
_PRIMARY_CODE = 0xFF

_FIELDS = (*Film._fields, "opinion", "stars", "timestamp")

# For a film as an export describes it, the film that it means, or None to leave it out.
Choices = dict[Film, Film | None]


class Database:
    """A file that any number of threads and processes may share, or for None a private one in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._memory = _connect(_IN_MEMORY) if path is None else None
        self._memory_lock = threading.Lock()

    @property
    def changes(self) -> int:
        """How many rows have been written so far, for a database in memory."""
        assert self._memory is not None
        return self._memory.total_changes

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """All of the block takes effect or none of it, also if the process is killed. Writers take turns."""
        try:
            with self._connection(write) as connection, connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._check_format(connection, may_create=write or self.path is None)
                yield connection
        except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
            raise  # A fault in a query says nothing about the file.
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE
            raise RecsysError(
                f"Cannot {'save' if write else 'read'} the profiles in {self.path or 'memory'}: {error}. "
                f"Nothing was changed. {_REMEDIES.get(code, _USUAL_REMEDY)}"
            ) from error

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sqlite3.Connection]:
        if self.path is None:
            assert self._memory is not None
            with self._memory_lock:
                yield self._memory
            return
        with explained(f"open the profiles in {self.path}"):
            if write:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            target = self.path if write or self.path.exists() else _IN_MEMORY
        with closing(_connect(target)) as connection:
            yield connection

    def _check_format(self, connection: sqlite3.Connection, may_create: bool) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise RecsysError(
                f"The profiles in {self.path} are in format {version}, and this version of recsys reads "
                f"format {FORMAT_VERSION}. Upgrade recsys. The file was not changed."
            )
        if version == 0:
            # A reader of a file that nobody has written yet sees empty tables of its own.
            for statement in _FORMAT_1:
                connection.execute(statement.format(temporary="" if may_create else "TEMPORARY"))
        # Readers need nothing that format 1 lacks, so only a writer migrates.
        if version < FORMAT_VERSION and may_create:
            for statement in _TO_FORMAT_2:
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _connect(target: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        target, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA foreign_keys = ON")
    # A deleted profile should not stay readable in the file's free pages.
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def checked_name(name: str) -> str:
    """A profile's name without stray spaces. It has no slashes, because an export is named after it."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(tidy) <= LONGEST_NAME or not tidy.isprintable() or set(tidy) & set("/\\"):
        raise RecsysError(
            f"{name[: LONGEST_NAME + 1]!r} cannot be a profile's name. "
            f"Use 1 to {LONGEST_NAME} printable characters, without slashes."
        )
    return tidy


def read_profiles(connection: sqlite3.Connection) -> dict[int, str]:
    """The profiles' names by their ids, in the order of the names."""
    return dict(connection.execute("SELECT id, name FROM profiles ORDER BY folded_name"))


def write_profile(connection: sqlite3.Connection, name: str, key: int | None = None) -> None:
    """Add an empty profile, under a new id or this one."""
    query = "INSERT INTO profiles (id, name, folded_name) VALUES (?, ?, ?)"
    connection.execute(query, (key, name, name.casefold()))


class Record(NamedTuple):
    """A stored entry with its history.

    `edited` is when it was last set by hand, or None. `imported` holds the rows that exports had for its
    film, and is None for an entry from format 1, which did not keep them.
    """

    entry: Entry
    edited: float | None = None
    imported: tuple[Entry, ...] | None = ()


def read_entries(connection: sqlite3.Connection, profile: int) -> dict[int, Entry]:
    """A profile's entries by their ids, the oldest first and the removed ones too, from any format."""
    query = f"SELECT id, {', '.join(_FIELDS)} FROM entries WHERE profile = ? ORDER BY id"
    return {
        key: Entry(Film(*film), opinion, stars, timestamp)
        for key, *film, opinion, stars, timestamp in connection.execute(query, (profile,))
    }


def with_history(connection: sqlite3.Connection, key: int, entry: Entry) -> Record:
    """The entry that is stored under `key`, as a Record. It needs format 2."""
    edited, rows = connection.execute("SELECT edited, imported FROM entries WHERE id = ?", (key,)).fetchone()
    return Record(
        entry, edited, rows and tuple(Entry(Film(*film), *rest) for film, *rest in json.loads(rows))
    )


def read_records(connection: sqlite3.Connection, profile: int) -> dict[int, Record]:
    """Like `read_entries`, with each entry's history. It needs format 2."""
    return {
        key: with_history(connection, key, each) for key, each in read_entries(connection, profile).items()
    }


def write(connection: sqlite3.Connection, profile: int, record: Record, key: int | None = None) -> None:
    """Store a record under a new id, or in the place of the one with this id."""
    entry, edited, rows = record
    connection.execute(
        f"REPLACE INTO entries (id, profile, edited, imported, {', '.join(_FIELDS)}) "
        f"VALUES (?, ?, ?, ?{', ?' * len(_FIELDS)})",
        (key, profile, edited, None if rows is None else json.dumps(rows), *entry.film, *entry[1:]),
    )


def delete(connection: sqlite3.Connection, keys: Iterable[int]) -> None:
    connection.executemany("DELETE FROM entries WHERE id = ?", [(key,) for key in keys])


def read_choices(connection: sqlite3.Connection, profile: int) -> Choices:
    rows = connection.execute("SELECT film, meant FROM choices WHERE profile = ? ORDER BY rowid", (profile,))
    return {Film(*json.loads(film)): meant and Film(*json.loads(meant)) for film, meant in rows}


def write_choices(connection: sqlite3.Connection, profile: int, choices: Choices) -> None:
    connection.executemany(
        "REPLACE INTO choices (profile, film, meant) VALUES (?, ?, ?)",
        [(profile, json.dumps(film), meant and json.dumps(meant)) for film, meant in choices.items()],
    )
