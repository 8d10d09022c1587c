"""A profile's rows in the database: entries with their history, and what fixed rows mean."""

import json
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from recsys.personal.entries import Entry
from recsys.personal.matching import Film

_FIELDS = (*Film._fields, "opinion", "stars", "timestamp")

# For a film as an export describes it, the film that it means, or None to leave it out.
Choices = dict[Film, Film | None]


class Record(NamedTuple):
    """An entry, the moment at which it was set by hand if it was, and the rows that exports had for its film.

    `imported` is None for an entry from format 1, which did not keep them.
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
    edited, rows = connection.execute("SELECT edited, imported FROM entries WHERE id = ?", (key,)).fetchone()
    return Record(
        entry, edited, rows and tuple(Entry(Film(*film), *rest) for film, *rest in json.loads(rows))
    )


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
