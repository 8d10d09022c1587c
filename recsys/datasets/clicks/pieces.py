"""A click table in pieces, from a text or Parquet file, an archive, a folder of parts or a DataFrame."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from recsys.datasets import limits
from recsys.datasets.ids import natural_order
from recsys.datasets.sources import (
    File,
    Source,
    as_file,
    files_in,
    holds_files,
    reading,
    shown_name,
    starts_with,
)
from recsys.datasets.tables.headers import locate
from recsys.datasets.tables.reader import Column, iter_table, read_header
from recsys.errors import RecsysError

LABEL = "label"
CRITEO_NUMERIC = tuple(f"I{number}" for number in range(1, 14))
CRITEO_CATEGORICAL = tuple(f"C{number}" for number in range(1, 27))
CRITEO = (LABEL, *CRITEO_NUMERIC, *CRITEO_CATEGORICAL)

PIECE_ROWS = 32_768
PARQUET_MAGIC = b"PAR1"
_NO_TABLE = re.compile(r"[._]|(readme|licen[cs]e)\b", re.IGNORECASE)
_PART = re.compile(r"(part|day|data)[-_]?\d|.*\.parquet$", re.IGNORECASE)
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

    def error(self, row: int, problem: str) -> RecsysError:
        return RecsysError(f"{self.source}, {self.unit} {self.places[row]}: {problem}")


def read_pieces(source: ClickSource, expected: Sequence[str], keep_empty: bool = False) -> Iterator[Piece]:
    """Stream the rows in order, in flat memory. The `expected` names help to find a text file's header."""
    if not isinstance(source, Source):
        yield from _frame_pieces(source)
        return
    for file in table_files(source):
        parquet = starts_with(file, PARQUET_MAGIC)
        yield from _parquet_pieces(file) if parquet else _text_pieces(file, expected, keep_empty)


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


def table_files(source: Source) -> list[File]:
    """The files that hold the table: the source itself, or a folder's or archive's one table or its parts."""
    if not holds_files(source):
        return [as_file(source)]
    name, files = shown_name(source), files_in(source)
    files = [files[place] for place in natural_order(pd.Index([file.name for file in files], dtype=str))]
    tables = [(base, file) for file in files if not _NO_TABLE.match(base := file.path.name)]
    # Criteo's own archive holds train.txt beside an unlabelled test.txt.
    training = [file for base, file in tables if base.lower().startswith("train.")]
    if len(training) == 1:
        return training
    if len(tables) == 1 or (tables and all(_PART.match(base) for base, _ in tables)):
        return [file for _, file in tables]
    found = ", ".join(base for base, _ in tables[:5]) or "no table"
    raise RecsysError(f"{name} holds {found}. Name the one file that holds the clicks.")


def _text_pieces(file: File, expected: Sequence[str], keep_empty: bool) -> Iterator[Piece]:
    hints = [Column(name, required=False) for name in dict.fromkeys([*expected, *CRITEO])]
    shape = read_header(file, hints)
    names = _criteo_names(shape.header, shape.width)
    if names and read_header(file, names=names).has_header:
        raise RecsysError(f"{file.name} has text above Criteo's rows that is not their header. Remove it.")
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


def _parquet_pieces(file: File) -> Iterator[Piece]:
    from pyarrow import parquet

    with reading(file.name), file.open() as stream:
        with _decoding_parquet(file):
            reader = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=limits.MB)
            names = [name for name in reader.schema_arrow.names if not name.startswith("__index_level_")]
        _check_names(file.name, names)
        rows = max(1, PIECE_ROWS * len(CRITEO) // max(len(names), len(CRITEO)))
        batches, done, unpacked = reader.iter_batches(rows, columns=names), 0, 0
        while True:
            with _decoding_parquet(file):
                batch = next(batches, None)
            if batch is None:
                return
            limits.check_unpacked(file.name, file.size, unpacked := unpacked + batch.nbytes)
            yield Piece(file.name, pa.table(batch), range(done + 1, done + len(batch) + 1))
            done += len(batch)


@contextmanager
def _decoding_parquet(file: File) -> Iterator[None]:
    """Explain the two errors that are about a file's bytes. Any other is not the file's fault."""
    try:
        yield
    except pa.ArrowInvalid as error:
        raise RecsysError(f"{file.name} is not a whole Parquet file ({error}). Get a fresh copy.") from None
    except pa.ArrowNotImplementedError as error:
        raise RecsysError(
            f"{file.name} uses a part of Parquet that cannot be read here ({error}). Save it as CSV."
        ) from None


def _frame_pieces(rows: Any) -> Iterator[Piece]:
    if not isinstance(rows, pd.DataFrame):
        rows = list(rows)
        _check_names("The table", list({str(key) for row in rows for key in row}))  # before they take memory
        rows = pd.DataFrame(rows, dtype=object)
    _check_names("The table", [str(name) for name in rows.columns])
    for start in range(0, len(rows), PIECE_ROWS):
        yield _frame_piece(rows.iloc[start : start + PIECE_ROWS], start)


def _frame_piece(part: pd.DataFrame, start: int) -> Piece:
    table = pa.table({str(name): _arrow(column) for name, column in part.items()})
    return Piece("The table", table, range(start + 1, start + len(part) + 1))


def _arrow(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError, UnicodeError, TypeError):
        texts = [str(cell).encode(errors="replace") for cell in column]
        return pa.array(texts, pa.string(), mask=column.isna().to_numpy())


def _check_names(source: str, names: list[str]) -> None:
    if len(names) > limits.MAX_COLUMNS:
        raise RecsysError(f"{source} has more than {limits.MAX_COLUMNS:,} columns, the limit. Remove some.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise RecsysError(f"{source} has two columns called {twice[0]}. Rename one.")
