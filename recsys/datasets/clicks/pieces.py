"""A click table in pieces, from a text or Parquet file, an archive, a folder of parts or a DataFrame."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from recsys.datasets.clicks.files import days_of, table_files
from recsys.datasets.frames import UNCONVERTIBLE, check_names, with_named_index
from recsys.datasets.sources import FRAME_NAME, File, Source, open_text
from recsys.datasets.tables.headers import Shape, locate
from recsys.datasets.tables.parquet import is_parquet, parquet_batches, parquet_columns
from recsys.datasets.tables.reader import HEAD_LINES, Column, iter_table, read_header
from recsys.datasets.tables.rows import read_line
from recsys.errors import RecsysError

LABEL = "label"
CRITEO_NUMERIC = tuple(f"I{number}" for number in range(1, 14))
CRITEO_CATEGORICAL = tuple(f"C{number}" for number in range(1, 27))
CRITEO = (LABEL, *CRITEO_NUMERIC, *CRITEO_CATEGORICAL)

PIECE_ROWS = 32_768
RECURRING = 8  # rows for each value, in a column where any row's value should recur
_NUMBER = re.compile(r"[-−]?[\d.,]*|n/?a|nan|null", re.IGNORECASE)

ClickSource: TypeAlias = Source | pd.DataFrame | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Piece:
    """Some rows under the source's own headers. Text files give text; other sources keep their types."""

    source: str
    table: pa.Table
    places: Sequence[int]  # of each row in the source, counted from 1
    unit: str = "row"
    commas_likely: bool = False
    counts: bool = False  # whether its numbers should be whole, as in Criteo's original form
    day: float = math.nan  # its place among the days, if the source has a folder or a file for each

    def error(self, row: int, problem: str) -> RecsysError:
        return RecsysError(f"{self.source}, {self.unit} {self.places[row]}: {problem}")


def read_pieces(source: ClickSource, expected: Sequence[str], keep_empty: bool = False) -> Iterator[Piece]:
    """Stream the rows in order, in flat memory. The `expected` names help to find a text file's header."""
    if not isinstance(source, Source):
        yield from _frame_pieces(source)
        return
    files = table_files(source)
    for file, day in zip(files, days_of(files), strict=True):
        for piece in _parquet_pieces(file) if is_parquet(file) else _text_pieces(file, expected, keep_empty):
            yield replace(piece, day=day)


def pieces_to_score(source: ClickSource, names: Sequence[str]) -> Iterator[Piece]:
    """Every row, even one of empty cells. Each dict must have all of `names`, and only those are read."""
    if isinstance(source, Source | pd.DataFrame):
        yield from read_pieces(source, names, keep_empty=True)
        return
    picked, done = (_picked(row, names, place) for place, row in enumerate(source, 1)), 0
    while rows := list(islice(picked, PIECE_ROWS)):
        yield _frame_piece(pd.DataFrame(rows, columns=list(names), dtype=object), done)
        done += len(rows)


def _picked(row: Any, names: Sequence[str], place: int) -> list[Any]:
    if not isinstance(row, Mapping | pd.Series):
        raise RecsysError(
            f"Row {place} is not a dict. Give a list of dicts, each with a row's values by column."
        )
    if all(name in row for name in names):
        return [row[name] for name in names]
    keys = list(row.keys())
    found = locate([str(key) for key in keys], [Column(name) for name in names])
    if absent := [name for name in names if name not in found]:
        raise RecsysError(
            f"Row {place} has no column {absent[0]}. Add or rename that key; null or None is a missing value."
        )
    return [row[keys[found[name]]] for name in names]


def _text_pieces(file: File, expected: Sequence[str], keep_empty: bool) -> Iterator[Piece]:
    hints = [Column(name, required=False) for name in dict.fromkeys([*expected, *CRITEO])]
    shape = read_header(file, hints)
    names = _criteo_names(shape.header, shape.width)
    if names and read_header(file, names=names).has_header:
        raise RecsysError(f"{file.name} has text above Criteo's rows that is not their header. Remove it.")
    if not names and _starts_with_data(file, shape):
        raise RecsysError(
            f"{file.name} has no header: line {shape.skip} is a row of data ({shape.listing}). "
            "Add a first line with the columns' names.",
            "header",
        )
    for table in iter_table(file, () if names else hints, names=names, others=True, keep_empty=keep_empty):
        frame = table.frame.rename(columns=table.headers)
        cells = pa.Table.from_pandas(frame, preserve_index=False)
        yield Piece(file.name, cells, frame.index, "line", table.shape.separator == ";", bool(names))


def _criteo_names(first: Sequence[str], width: int) -> Sequence[str]:
    """Criteo's names, with or without the label, if what was taken for a header is a row of its logs."""
    numbered = list(first) == [str(place) for place in range(width)]
    if width not in (len(CRITEO) - 1, len(CRITEO), len(CRITEO) + 1) or numbered:
        return ()
    if sum(bool(_NUMBER.fullmatch(cell)) for cell in first[: len(CRITEO_NUMERIC)]) <= len(CRITEO_NUMERIC) / 2:
        return ()
    return CRITEO[-width:]


def _starts_with_data(file: File, shape: Shape) -> bool:
    """Whether what was taken for the header is a row: some cells are like those below, and none is unlike.

    A cell is like its column if it recurs there, or is a number above numbers. It is unlike a column of
    numbers, or of values that repeat, in which it is new.
    """
    if len(shape.separator) != 1 or list(shape.header) == [str(place) for place in range(shape.width)]:
        return False
    with open_text(file) as text:
        lines = [read_line(text, file.name) for _ in range(shape.skip + HEAD_LINES)][shape.skip :]
    try:
        rows = [row for row in csv.reader(lines, delimiter=shape.separator) if len(row) == shape.width]
    except csv.Error:
        return False
    alike = unlike = 0
    for cell, column in zip(shape.header, zip(*rows, strict=True), strict=False):
        below = {each.strip() for each in column}
        numbers = all(map(_NUMBER.fullmatch, below))
        if cell and (cell in below or (numbers and _NUMBER.fullmatch(cell))):
            alike += 1
        elif cell and (numbers or len(below) <= max(2, len(rows) // RECURRING)):
            unlike += 1
    return alike > 1 and not unlike


def _parquet_pieces(file: File) -> Iterator[Piece]:
    names, done = parquet_columns(file), 0
    rows = max(1, PIECE_ROWS * len(CRITEO) // max(len(names), len(CRITEO)))
    for batch in parquet_batches(file, names, rows):
        yield Piece(file.name, pa.table(batch), range(done + 1, done + len(batch) + 1))
        done += len(batch)


def _frame_pieces(rows: Any) -> Iterator[Piece]:
    if not isinstance(rows, pd.DataFrame):
        rows = list(rows)
        check_names(FRAME_NAME, list({str(key) for row in rows for key in row}))  # before they take memory
        rows = pd.DataFrame(rows, dtype=object)
    rows = with_named_index(rows)
    check_names(FRAME_NAME, [str(name) for name in rows.columns])
    for start in range(0, len(rows), PIECE_ROWS):
        yield _frame_piece(rows.iloc[start : start + PIECE_ROWS], start)


def _frame_piece(part: pd.DataFrame, start: int) -> Piece:
    table = pa.table({str(name): _arrow(column) for name, column in part.items()})
    return Piece(FRAME_NAME, table, range(start + 1, start + len(part) + 1))


def _arrow(column: pd.Series) -> pa.Array:
    try:
        cells = pa.array(column, from_pandas=True)
        # Among lists, Arrow would take a text for a list of its letters.
        if not pa.types.is_nested(cells.type) or not any(isinstance(cell, str) for cell in column):
            return cells
    except UNCONVERTIBLE:
        pass
    texts = [str(cell).encode(errors="replace") for cell in column]
    return pa.array(texts, pa.string(), mask=column.isna().to_numpy())
