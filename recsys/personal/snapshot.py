"""A store's profiles as one text, which a visitor's browser keeps. What comes back is checked in full."""

import json
import sqlite3
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from recsys.errors import RecsysError
from recsys.personal import database
from recsys.personal.database import Record
from recsys.personal.entries import FEWEST_STARS, MOST_STARS, NOT_FOR_ME, RATED, REMOVED, SEEN, WANTED, Entry
from recsys.personal.matching import Film

MAX_CHARACTERS = 10_000_000  # about twice what a browser keeps for one site
_LARGEST_ID, _LAST_SECOND = 2**31, 10**10

_Stars = Annotated[float, Field(ge=FEWEST_STARS, le=MOST_STARS)]
_Time = Annotated[float, Field(ge=0, le=_LAST_SECOND)]
_Year = Annotated[int, Field(ge=0, le=9999)]
_Film = tuple[str, str, _Year | None, str, str, str, bool]
_Cells = tuple[_Film, str, _Stars | None, _Time | None]


def _consistent(cells: _Cells) -> _Cells:
    _, opinion, stars, _ = cells
    if opinion not in ((RATED, NOT_FOR_ME) if stars else (SEEN, WANTED, REMOVED)):
        raise ValueError("the opinion and the stars disagree")
    return cells


_Entry = Annotated[_Cells, AfterValidator(_consistent)]


class _Profile(BaseModel):
    id: Annotated[int, Field(ge=1, le=_LARGEST_ID)]
    name: Annotated[str, AfterValidator(database.checked_name)]
    records: list[tuple[_Entry, _Time | None, tuple[_Entry, ...]]]
    choices: list[tuple[_Film, _Film | None]]


class _Snapshot(BaseModel):
    format: Literal[1]
    profiles: list[_Profile]

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        ids, names = {each.id for each in self.profiles}, {each.name.casefold() for each in self.profiles}
        if not len(ids) == len(names) == len(self.profiles):
            raise ValueError("two profiles have one name or id")
        return self


def dump(connection: sqlite3.Connection) -> str:
    """Every profile with its entries, their histories and its fixes."""
    profiles = [
        {
            "id": key,
            "name": name,
            "records": list(database.read_records(connection, key).values()),
            "choices": list(database.read_choices(connection, key).items()),
        }
        for key, name in database.read_profiles(connection).items()
    ]
    return json.dumps({"format": 1, "profiles": profiles}, separators=(",", ":"))


def load(connection: sqlite3.Connection, text: object) -> None:
    """Put what `dump` wrote in the place of every profile."""
    unreadable = RecsysError(
        "The ratings that this browser has kept are damaged, or from a newer version of the app."
    )
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise unreadable
    try:
        snapshot = _Snapshot.model_validate_json(text)
    except ValidationError:
        raise unreadable from None
    connection.execute("DELETE FROM profiles")
    for profile in snapshot.profiles:
        database.write_profile(connection, profile.name, profile.id)
        choices = {Film(*film): Film(*meant) if meant else None for film, meant in profile.choices}
        database.write_choices(connection, profile.id, choices)
        for entry, edited, rows in profile.records:
            database.write(connection, profile.id, Record(_entry(entry), edited, tuple(map(_entry, rows))))


def _entry(cells: _Cells) -> Entry:
    return Entry(Film(*cells[0]), *cells[1:])
