"""The one way of reading a table, shared by ratings, movies, personal exports and click tables.

A file gives the same table however it was saved, or a message with the file, the line and the cause.
Only rows that hold nothing are skipped. Parquet files and DataFrames give what their CSV would.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.datasets import limits
from recsys.datasets.frames import as_text
from recsys.datasets.sources import File, Source, TableSource, Upload, as_file, open_text
from recsys.datasets.tables.headers import Column, Kind, Shape, choose_columns, find_shape
from recsys.datasets.tables.numbers import CellError, parse_numbers
from recsys.datasets.tables.parquet import is_parquet, parquet_batches, parquet_columns
from recsys.datasets.tables.rows import Block, RowReader, read_line
from recsys.datasets.tables.times import parse_times
from recsys.errors import RecsysError

__all__ = ["Column", "Source", "Table", "Upload", "iter_table", "read_header", "read_table"]

HEAD_LINES = 60  # the header must be among these
SHOWN_CHARACTERS = 60
BLOCK_CELLS = 2**20  # of a Parquet file


@dataclass(frozen=True)
class Table:
    """Rows of a file. The frame's index is the line on which each row starts (or its row), from 1.

    Text is trimmed, and "" where missing. Numbers, and times in seconds since 1970, are float64 with NaN.
    An optional column that the file lacks is absent. `headers` maps our names to the file's.
    """

    name: str
    frame: pd.DataFrame
    headers: dict[str, str]
    shape: Shape

    def place(self, line: int) -> str:
        """Such as "line 7", or "row 7" where there are no lines."""
        return f"{self.shape.unit} {line}"

    @property
    def unread(self) -> list[str]:
        """The headers of the file's columns that were not asked for."""
        return [header for header in self.shape.header if header and header not in self.headers.values()]

    def error(self, line: int, problem: str) -> RecsysError:
        """An error about one row, to raise. `problem` gives the cause and the remedy."""
        return RecsysError(f"{self.name}, {self.place(line)}: {problem}")

    def convert(self, column: str, kind: Kind) -> pd.Series:
        """A column that was read as text, as another kind. Fails as reading it that way would have."""
        texts = pa.chunked_array(pa.array(self.frame[column], pa.large_string()))
        return pd.Series(self._values(texts, column, kind), self.frame.index, name=column)

    def _values(self, texts: pa.ChunkedArray, column: str, kind: Kind) -> Any:
        try:
            if kind == "number":
                return parse_numbers(texts, commas_likely=self.shape.separator == ";")
            if kind == "time":
                return parse_times(texts)
        except CellError as error:
            line = self.frame.index[pc.index(texts, error.value).as_py()]
            cell = f"{error.value[:SHOWN_CHARACTERS]!r} in column {self.headers[column]}"
            raise self.error(line, f"{cell} {error.problem}.") from None
        return (texts.dictionary_encode() if kind == "id" else texts).to_pandas().array


def read_table(
    source: TableSource,
    columns: Sequence[Column] = (),
    *,
    names: Sequence[str] = (),
    others: bool = False,
) -> Table:
    """Read a whole table: text, which may be gzipped, a Parquet file or a DataFrame.

    `names` are the columns, in order, if the file turns out to have no header. `others` also keeps every
    column that `columns` does not name, as text under its own header; with no `columns` that is all of
    them.
    """
    file = as_file(source)
    limits.check_size(file.name, file.size, limits.MAX_TABLE_BYTES, "a table")
    with _scan(file, columns, names, others, limits.MAX_TABLE_BYTES) as (shape, kept, blocks):
        chunks: list[list[pa.Array]] = [[] for _ in kept]
        lines = []
        for cells, index in blocks:
            lines.append(index)
            for column, more in zip(chunks, cells, strict=True):
                column += more.chunks
    cells = [pa.chunked_array(chunks.pop(0), pa.string()) for _ in kept]
    return _table(file.name, shape, kept, (cells, lines[0].append(lines[1:]) if lines else pd.RangeIndex(0)))


def iter_table(
    source: TableSource,
    columns: Sequence[Column] = (),
    *,
    names: Sequence[str] = (),
    others: bool = False,
    keep_empty: bool = False,
) -> Iterator[Table]:
    """Like `read_table`, in pieces of a few megabytes and flat memory. No piece is empty.

    `keep_empty` keeps rows of empty cells, for a caller that gives an answer for each row.
    """
    file = as_file(source)
    with _scan(file, columns, names, others, limits.MAX_UNPACKED_BYTES, keep_empty) as (shape, kept, blocks):
        for block in blocks:
            if len(block[1]):
                yield _table(file.name, shape, kept, block)


def read_header(source: TableSource, columns: Sequence[Column] = (), *, names: Sequence[str] = ()) -> Shape:
    """The file's `.header`, `.has_header` and `.separator`. `columns` only help to find the header line."""
    file = as_file(source)
    if is_parquet(file):
        return _parquet_shape(parquet_columns(file), names)
    with open_text(file) as text:
        return find_shape(file.name, _head(text, file.name), columns, names)


def _head(text: IO[str], name: str) -> list[str]:
    return [line.lstrip("\ufeff") for _ in range(HEAD_LINES) if (line := read_line(text, name))]


@contextmanager
def _scan(
    file: File,
    columns: Sequence[Column],
    names: Sequence[str],
    others: bool,
    limit: int,
    keep_empty: bool = False,
) -> Iterator[tuple[Shape, dict[int, Column], Iterator[Block]]]:
    """The file's shape, the columns to keep by their position, and its blocks."""
    if is_parquet(file):
        stored = parquet_columns(file)
        shape = _parquet_shape(stored, names)
        kept = _kept(file.name, shape, columns, others)
        yield shape, kept, _parquet_blocks(file, [stored[position] for position in kept], limit, keep_empty)
        return
    with open_text(file) as text:
        head = _head(text, file.name)
        shape = find_shape(file.name, head, columns, names)
        kept = _kept(file.name, shape, columns, others)
        reader = RowReader(file, text, shape, list(kept), limit, keep_empty)
        yield shape, kept, reader.blocks("".join(head[shape.skip :]))


def _kept(name: str, shape: Shape, columns: Sequence[Column], others: bool) -> dict[int, Column]:
    found = choose_columns(name, shape, columns)
    kept = {found[column.name]: column for column in columns if column.name in found}
    if others or not columns:
        rest = {
            position: Column(cell)
            for position, cell in enumerate(shape.header)
            if cell and position not in kept and cell not in found
        }
        choose_columns(name, shape, list(rest.values()))
        kept = dict(sorted((kept | rest).items()))
    return kept


def _parquet_shape(stored: list[str], names: Sequence[str]) -> Shape:
    """Columns called 0, 1, 2 and so on are those of a file that had no header."""
    if 0 < len(stored) <= len(names) and stored == [str(place) for place in range(len(stored))]:
        return Shape("", tuple(names[: len(stored)]), False, 0, len(stored))
    return Shape("", tuple(name.strip() for name in stored), True, 0, len(stored))


def _parquet_blocks(file: File, names: list[str], limit: int, keep_empty: bool) -> Iterator[Block]:
    if not names:
        return
    done = 0
    for batch in parquet_batches(file, names, BLOCK_CELLS // len(names), limit):
        cells = [as_text(batch[name]) for name in names]
        rows: pd.Index = pd.RangeIndex(done + 1, (done := done + len(batch)) + 1)
        filled = reduce(pc.or_, (pc.not_equal(column, "") for column in cells))
        if not keep_empty and filled.false_count:
            cells, rows = [column.filter(filled) for column in cells], rows[np.asarray(filled)]
        yield [pa.chunked_array([column]) for column in cells], rows


def _table(name: str, shape: Shape, kept: dict[int, Column], block: Block) -> Table:
    """Convert a block's cells, letting go of each column's text as soon as it is done."""
    cells, lines = block
    headers = {column.name: shape.header[position] for position, column in kept.items()}
    bare = Table(name, pd.DataFrame(index=lines), headers, shape)
    values = {column.name: bare._values(cells.pop(0), column.name, column.kind) for column in kept.values()}
    return Table(name, pd.DataFrame(values, index=lines, copy=False), headers, shape)
