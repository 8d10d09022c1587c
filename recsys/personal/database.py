"""The SQLite file behind profiles: its format, its transactions, and its faults as messages."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from recsys.errors import RecsysError
from recsys.files import explained

FORMAT_VERSION = 2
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


class Database:
    """A file that any number of threads and processes may share, or for None a private one in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._memory = _connect(_IN_MEMORY) if path is None else None
        self._memory_lock = threading.Lock()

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
