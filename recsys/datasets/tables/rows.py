"""Cutting text into rows of cells, a block at a time, with the line on which each row starts.

Arrow cuts a block in which every line is one whole row. Any other block goes through the `csv` module,
which is slower but knows the line numbers. Both give the same cells.
"""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import IO, Final

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from recsys.datasets import limits
from recsys.datasets.sources import File
from recsys.datasets.tables.headers import DOUBLE_COLON, Shape, is_filler
from recsys.errors import RecsysError

BLOCK_CHARACTERS = 8 * limits.MB
UNIT_SEPARATOR = "\x1f"  # stands in for "::", as both parsers take only one character

Block = tuple[list[pa.ChunkedArray], pd.Index]


def read_line(text: IO[str], name: str) -> str:
    """The next line, or "" at the end. A line past the limit fails before it can fill the memory."""
    line = text.readline(limits.MAX_LINE_CHARACTERS + 1)
    if len(line) > limits.MAX_LINE_CHARACTERS:
        raise RecsysError(
            f"{name} has a line of more than {limits.MAX_LINE_CHARACTERS:,} characters, the limit. "
            "Check that it is a table with one row to a line."
        )
    return line


@dataclass
class RowReader:
    """Reads the cells at `positions`, trimmed."""

    file: File
    text: IO[str]
    shape: Shape
    positions: Sequence[int]
    limit: int  # on the size of the text
    keep_empty: bool = False  # whether a row of empty cells is a row

    def blocks(self, start: str) -> Iterator[Block]:
        """Each block's columns and line numbers. `start` holds the data lines that were already read."""
        line, size = self.shape.skip + 1, 0
        while block := start + self.text.read(BLOCK_CHARACTERS) + read_line(self.text, self.name):
            start, size = "", size + len(block)
            limits.check_unpacked(self.name, self.file.size, size, self.limit)
            if not (block := self._prepare(block)).strip() and not self.keep_empty:
                line += block.count("\n")
                continue
            count = block.count("\n") + (not block.endswith("\n"))
            filled = count - max(0, len(block) - len(block.rstrip("\n")) - 1)
            if (columns := self._cut_regular(block, filled)) is not None:
                yield columns, pd.RangeIndex(line, line + filled)
            else:
                columns, lines, count = self._cut_irregular(block, line, count)
                yield columns, pd.Index(lines, dtype="int64")
            line += count

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def _separator(self) -> str:
        return UNIT_SEPARATOR if self.shape.separator == DOUBLE_COLON else self.shape.separator

    def _prepare(self, text: str) -> str:
        if self.shape.separator == DOUBLE_COLON:
            text = text.replace(DOUBLE_COLON, UNIT_SEPARATOR)
        return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\ufeff", ""))

    def _cut_regular(self, block: str, count: int) -> list[pa.ChunkedArray] | None:
        shape = self.shape
        # Arrow takes an empty list of columns to mean all of them.
        if not self.positions or shape.width < 2 or shape.width > len(shape.header) or "\0" in block:
            return None
        if shape.quoted and '"' in block and (block.count('"') % 2 or self._separator + ' "' in block):
            return None
        names = [str(position) for position in range(shape.width)]
        wanted = [names[position] for position in self.positions]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(block.encode()),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(block) + 4),
                arrow_csv.ParseOptions(delimiter=self._separator, quote_char='"' if shape.quoted else False),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = table.columns
        if not block.isascii() or " " in block or (self._separator != "\t" and "\t" in block) or '"' in block:
            columns = [pc.utf8_trim_whitespace(column) for column in columns]
        return None if table.num_rows != count or _has_blank_row(columns) else columns

    def _cut_irregular(
        self, block: str, first: int, count: int
    ) -> tuple[list[pa.ChunkedArray], list[int], int]:
        """Also gives the number of lines used, as a quoted cell may run on past the block's end."""
        record: list[str] = []

        def feed() -> Iterator[str]:
            beyond = iter(lambda: self._prepare(read_line(self.text, self.name)), "")
            for text in chain(io.StringIO(block), beyond):
                record.append(text)
                yield text

        quoting: Final = csv.QUOTE_MINIMAL if self.shape.quoted else csv.QUOTE_NONE
        reader = csv.reader(feed(), delimiter=self._separator, quoting=quoting, skipinitialspace=True)
        cells: list[list[str]] = [[] for _ in self.positions]
        lines = []
        while reader.line_num < count:
            line = first + reader.line_num
            record.clear()
            try:
                row = next(reader)
                if len(record) > 1 or record[0].count('"') % 2:
                    # A quote that was left open would otherwise swallow the rows below it.
                    next(csv.reader(record, reader.dialect, strict=True))
            except csv.Error:
                cause = "a quote opens and is not closed, or a cell is too long. Repair the quotes"
                raise RecsysError(f"{self.name}, line {line}: {cause}.") from None
            # In a table of one column, a blank line is how an empty cell is saved.
            empty = self.keep_empty and not "".join(row).strip() and (len(row) > 1 or self.shape.width == 1)
            if empty or not is_filler(row):
                row = [""] * self.shape.width if empty else row
                self._check(row, line)
                lines.append(line)
                for column, position in zip(cells, self.positions, strict=True):
                    column.append(row[position].strip())
        return [pa.chunked_array([column], pa.string()) for column in cells], lines, reader.line_num

    def _check(self, row: list[str], line: int) -> None:
        named = len(self.shape.header)
        if any("\0" in cell for cell in row):
            raise RecsysError(f"{self.name}, line {line}: it holds a NUL byte, so it is damaged. Remove it.")
        if len(row) < named:
            remedy = "Complete or remove the row; if it is the last, the file may be cut short"
        elif len(row) > self.shape.width or "".join(row[named:]).strip():
            remedy = f"Put quotes around any cell that holds {self.shape.separator!r}, or remove the row"
        else:
            return
        raise RecsysError(f"{self.name}, line {line}: expected {named} fields, found {len(row)}. {remedy}.")


def _has_blank_row(columns: list[pa.ChunkedArray]) -> bool:
    if any(pc.min(pc.binary_length(column)).as_py() for column in columns):
        return False
    return pc.any(reduce(pc.and_, (pc.equal(column, "") for column in columns))).as_py()
