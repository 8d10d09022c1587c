"""Finding a table in a text: its separator, its header line and the columns that the caller wants."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from recsys.datasets import limits
from recsys.errors import RecsysError

DOUBLE_COLON = "::"
SEPARATORS = (DOUBLE_COLON, "\t", ";", ",", "|")
SHOWN_COLUMNS, SHOWN_NAME_LENGTH = 12, 30
_REMARK = re.compile(r"```|# |sep=.?$")
_DECLARED = re.compile(r"(?s)(.*?)(?::(token|token_seq|float|float_seq))?")

Kind = Literal["text", "id", "number", "time"]
Rows = list[list[str]]


@dataclass(frozen=True)
class Column:
    """A column to read. Case, spaces and punctuation in headers are ignored; earlier synonyms win.

    An "id" is text that repeats a lot, and comes back as a Categorical. `rivals` are groups of synonyms
    that rank equally. If the best header is in a group and the file has another of it, reading fails.
    `header` is one that the user chose: no other will then do. `remedy` is another way out of a failure.
    """

    name: str
    synonyms: Sequence[str] = ()
    kind: Kind = "text"
    required: bool = True
    rivals: Sequence[Sequence[str]] = ()
    header: str = ""
    remedy: str = ""

    @property
    def words(self) -> tuple[str, ...]:
        """The headers that it may have, the best first."""
        return (self.header,) if self.header else (self.name, *self.synonyms)


@dataclass(frozen=True)
class Shape:
    """How one file lays its table out. `skip` lines precede the data, whose rows have `width` fields."""

    separator: str
    header: tuple[str, ...]
    has_header: bool
    skip: int
    width: int

    @property
    def unit(self) -> str:
        """What messages count. A Parquet file has no separator and no lines."""
        return "line" if self.separator else "row"

    @property
    def quoted(self) -> bool:
        """Whether cells may be in quotes. GroupLens's `::` and `|` files have titles that start with one."""
        if self.width == 1:  # no separator was seen, so it is no such file
            return True
        return self.separator != DOUBLE_COLON and (self.has_header or self.separator != "|")

    @property
    def listing(self) -> str:
        """The columns' names, for a message."""
        more = ", ..." if len(self.header) > SHOWN_COLUMNS else ""
        return ", ".join(cell[:SHOWN_NAME_LENGTH] for cell in self.header[:SHOWN_COLUMNS]) + more


def declared_type(header: str) -> tuple[str, str]:
    """A header's name, and the type that RecBole writes after it (`age:token`) or else ""."""
    name, declared = _DECLARED.fullmatch(header).groups("")  # type: ignore[union-attr]
    return name, declared


def header_key(name: str) -> str:
    """What is compared of a column's name: `User Id`, `user_id` and `userId` are one."""
    return re.sub(r"[\W_]+", "", declared_type(name)[0]).casefold() or name.strip()


def is_filler(fields: Sequence[str]) -> bool:
    """Whether a row holds no data: it is blank, bare separators, a comment or a code fence."""
    return not "".join(fields).strip() or (len(fields) == 1 and bool(_REMARK.match(fields[0])))


def locate(header: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """The position in `header` of each column that it has. No position is given out twice."""
    keys = [header_key(cell) for cell in header]
    cells = [cell.strip() for cell in header]
    columns = sorted(columns, key=lambda column: not column.header)
    exact = {
        cells.index(column.words[0]): column.name for column in columns[::-1] if column.words[0] in cells
    }
    found = {name: position for position, name in exact.items()}
    for column in columns:
        for key in map(header_key, () if column.name in found else column.words):
            if key in keys and keys.index(key) not in found.values():
                found[column.name] = keys.index(key)
                break
    return found


def find_shape(name: str, lines: list[str], columns: Sequence[Column], names: Sequence[str]) -> Shape:
    """Work the shape out from a file's first `lines`. `names` are the columns of a file without a header."""
    if not "".join(lines).strip():
        raise RecsysError(f"{name} is empty. Export or copy it again.")
    splits = {separator: [_split(line, separator) for line in lines] for separator in SEPARATORS}
    usual = max(SEPARATORS, key=lambda separator: _regularity(splits[separator]))
    limits.check_columns(name, _width(splits[usual]))

    wanted = columns or [Column(name) for name in names]
    known = {header_key(word) for column in wanted for word in column.words}
    hits, _, place, separator = max(
        (len(known.intersection(map(header_key, row))), separator == usual, -place, separator)
        for separator, rows in splits.items()
        for place, row in enumerate(rows)
    )
    # One matching word further down is more likely a title ("Movie") or a cell than a header.
    row = splits[separator][-place]
    is_plain = not names or (locate(row, wanted[:1]) and not any(cell.strip().isdigit() for cell in row))
    if hits > 1 or (hits == 1 and is_plain and len(row) >= _width(splits[usual])):
        return _headed(name, separator, splits[separator], -place)
    if names and (shape := _headless(splits, usual, columns, names)):
        return shape
    return _headed(name, usual, splits[usual], _first_full_row(splits[usual]))


def choose_columns(name: str, shape: Shape, columns: Sequence[Column]) -> dict[str, int]:
    """Like `locate`, but a required column that is absent, or one that two headers could be, fails."""
    found = locate(shape.header, columns)
    place = f"{name}, line {max(shape.skip, 1)}" if shape.separator else name
    for column in columns:
        if column.name not in found and column.required:
            also = f" (or {', '.join(column.synonyms[:4])})" if len(column.words) > 1 else ""
            raise RecsysError(
                f"{place}: there is no column {column.words[0]}{also}. "
                f"The columns are: {shape.listing}. Add or rename that column{column.remedy}."
            )
    for position in found.values():
        if shape.header.count(cell := shape.header[position]) > 1:
            raise RecsysError(f"{place}: two columns are called {cell}. Rename one.")
    for column in columns:
        if column.name in found and (rival := _rival(shape.header, column, found)):
            raise RecsysError(
                f"{place}: the columns {shape.header[found[column.name]]} and {rival} "
                f"could both be {column.name}. Rename or remove the one that is not{column.remedy}."
            )
    return found


def _rival(header: Sequence[str], column: Column, found: dict[str, int]) -> str | None:
    """A header that is not in use, and has as good a claim to be `column` as the one that was found."""
    if len(column.words) == 1:
        return None
    key = header_key(header[found[column.name]])
    groups = [set(map(header_key, group)) for group in column.rivals]
    equals = next((group for group in groups if key in group), {key})
    unused = (cell for position, cell in enumerate(header) if position not in found.values())
    return next((cell for cell in unused if header_key(cell) in equals), None)


def _split(line: str, separator: str) -> list[str]:
    if separator == DOUBLE_COLON:
        return line.split(separator, limits.MAX_COLUMNS)
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return row[: limits.MAX_COLUMNS + 1]


def _widths(rows: Rows) -> Counter[int]:
    # Last rows first: in a tie the data's width beats that of the titles above it.
    return Counter(len(row) for row in reversed(rows) if not is_filler(row)) or Counter([1])


def _width(rows: Rows) -> int:
    return _widths(rows).most_common(1)[0][0]


def _regularity(rows: Rows) -> int:
    """How many rows a separator cuts into the same number of fields, if that is more than one."""
    width, count = _widths(rows).most_common(1)[0]
    return count if width > 1 else 0


def _first_full_row(rows: Rows) -> int:
    """Where the header is when its names are unknown: titles and group names above it leave cells empty."""
    filled = [0 if is_filler(row) else sum(bool(cell.strip()) for cell in row) for row in rows]
    # One name may be missing, as above the index that pandas writes.
    enough = max(max(filled) - 1, min(max(filled), 2))
    return next(place for place, count in enumerate(filled) if count >= enough)


def _headed(name: str, separator: str, rows: Rows, place: int) -> Shape:
    header = [cell.strip() for cell in rows[place]]
    limits.check_columns(name, len(header))
    width = len(header)
    data = [row for row in rows[place + 1 :] if not is_filler(row)]
    if len(data) > 1 and all(len(row) == width + 1 and not row[-1].strip() for row in data):
        width += 1
    while header and not header[-1]:
        header.pop()
    return Shape(separator, tuple(header), True, place + 1, width)


def _headless(
    splits: dict[str, Rows], usual: str, columns: Sequence[Column], names: Sequence[str]
) -> Shape | None:
    """The shape of a file that starts with data, if its first row can be that. Last names may be absent."""
    fitting = [separator for separator in SEPARATORS if _width(splits[separator]) == len(names)]
    separator = usual if usual in fitting or not fitting else fitting[0]
    rows = [row for row in splits[separator] if not is_filler(row)]
    width = _width(rows)
    if not rows or not any(character.isdigit() for character in "".join(rows[0])):
        return None
    if any(cell.strip() for cell in rows[0][len(names) :]):
        return None
    if any(column.required and (column.header or column.name not in names[:width]) for column in columns):
        return None
    return Shape(separator, tuple(names[:width]), False, 0, width)
