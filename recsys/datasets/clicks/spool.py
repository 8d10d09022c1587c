"""Click rows on disk between passes, so that memory does not grow with the table.

The files have no name, so the system removes them however the process ends. They are kept in the workspace,
because the temporary folder is often held in memory.
"""

import hashlib
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from features.clicks.sets import Rows
from features.clicks.vocabulary import Cells
from recsys.datasets.clicks.cells import find_columns, numbers_of
from recsys.datasets.clicks.labels import Labels
from recsys.datasets.clicks.pieces import Piece
from recsys.datasets.clicks.schema import Schema
from recsys.datasets.clicks.times import seconds_of
from recsys.workspace import home

BLOCK_CELLS = 1_280_000  # encoded rows are read and shuffled this many cells at a time
PAGES_PER_BLOCK = 256  # a block is drawn from this many places, which mixes even a file sorted by label
DAYS = "the days in the files' paths"
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    home().mkdir(parents=True, exist_ok=True)
    file = tempfile.TemporaryFile(dir=home())  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # on a full disk, closing fails again and would hide the first error
            file.close()


@dataclass(frozen=True)
class Chunk:
    """Parsed rows. `hashes` are of a row's cells, without its label. `times` order the rows, or are NaN."""

    cells: Cells
    labels: np.ndarray
    hashes: np.ndarray
    times: np.ndarray


class Spool:
    """A table that was parsed once, and can be gone through again and again.

    `clock` says what gives its rows' times: a column, the days of its files, or "" for nothing.
    """

    def __init__(self, file: IO[bytes], pieces: Iterable[Piece], schema: Schema) -> None:
        self.file = file
        columns, reader = schema.columns, Labels(schema.label, schema.positive)
        self.numeric, self.categorical, self.lists = (
            columns.numeric,
            columns.categorical,
            tuple(columns.lists),
        )
        self.derived, self.clock, self.dated = columns.derived, schema.time, bool(schema.time_form)
        self.rows = self.clicks = 0
        text = pa.dictionary(pa.int32(), pa.string())
        kinds = [pa.int8(), pa.uint64(), pa.float64(), *[pa.float32()] * len(self.numeric)]
        kinds += [text] * len(self.categorical)
        layout = pa.schema((str(place), kind) for place, kind in enumerate(kinds))
        digest = hashlib.sha256(repr((self.numeric, self.categorical)).encode())
        with pa.ipc.new_stream(file, layout) as writer:
            for piece in pieces:
                labels, (cells, dates) = reader.read(piece), columns.read(piece)
                hashes = _row_hashes(cells, dates.values())
                times = dates[schema.time] if schema.time in dates else _times(piece, schema)
                self.clock = self.clock or ("" if math.isnan(piece.day) else DAYS)
                digest.update((hashes + labels.astype(np.uint64)).tobytes())
                writer.write_batch(
                    pa.record_batch([labels, hashes, times, *cells.numbers.T, *cells.texts], layout)
                )
                self.rows, self.clicks = self.rows + len(labels), self.clicks + int(labels.sum())
        self.fingerprint = digest.hexdigest()

    def __iter__(self) -> Iterator[Chunk]:
        self.file.seek(0)
        for batch in pa.ipc.open_stream(self.file):
            labels, hashes, times, *columns = batch.columns
            numbers = np.array(columns[: len(self.numeric)], np.float32).reshape(-1, len(batch)).T
            cells = Cells(numbers, tuple(columns[len(self.numeric) :]))
            yield Chunk(cells, labels.to_numpy(), hashes.to_numpy(), times.to_numpy())

    def numbered(self) -> Iterator[tuple[np.ndarray, Chunk]]:
        """Each chunk, after the numbers of its rows in the table."""
        done = 0
        for chunk in self:
            yield np.arange(done, done := done + len(chunk.labels)), chunk


class RowFile:
    """Encoded rows of one width, which can be read in any order."""

    def __init__(self, file: IO[bytes], numeric: int, columns: int) -> None:
        self.file, self.rows = file, 0
        self.block_rows = max(1, BLOCK_CELLS // columns)
        self.layout = np.dtype(
            [("ids", "i4", (columns,)), ("numbers", "f4", (numeric,)), ("labels", "i1"), ("folds", "i1")],
            align=True,
        )

    def append(self, ids: np.ndarray, numbers: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> None:
        records = np.zeros(len(labels), self.layout)
        records["ids"], records["numbers"] = ids, numbers
        records["labels"], records["folds"] = labels, folds
        self.file.write(records.tobytes())
        self.rows += len(records)

    def blocks(self, training: bool = True) -> Iterator[Rows]:
        """Every row, in order. Rows that are not for `training` have no folds."""
        for start in range(0, self.rows, self.block_rows):
            yield _rows(self._read(start, self.block_rows), training)

    def sample(self, most: int, training: bool = True) -> Rows:
        """Up to `most` rows, spread evenly over the file."""
        chosen = np.linspace(0, self.rows - 1, min(most, self.rows)).round().astype(np.int64)
        starts = range(0, self.rows, self.block_rows)
        parts = np.split(chosen, np.searchsorted(chosen, starts[1:]))
        records = [self._read(at, self.block_rows)[own - at] for at, own in zip(starts, parts, strict=False)]
        return _rows(np.concatenate([np.empty(0, self.layout), *records]), training)

    def shuffled(
        self, rng: np.random.Generator, size: int, steps: int, rank: int, workers: int
    ) -> Iterator[Rows]:
        """One worker's share of an epoch: blocks of whole batches of `size` rows, `steps` batches in all.

        Workers with the same `rng` read different pages of the file. One that runs short begins again.
        """
        page = max(1, min(self.block_rows, self.rows // workers) // PAGES_PER_BLOCK)
        pages = np.resize(
            rng.permutation(np.arange(0, self.rows, page)), max(math.ceil(self.rows / page), workers)
        )
        mine = pages[rank::workers]
        groups = np.array_split(mine, math.ceil(len(mine) * page / self.block_rows))
        wanted, left = size * steps, np.empty(0, self.layout)
        for group in cycle(groups):
            records = np.concatenate([left, *(self._read(start, page) for start in np.sort(group))])
            records = records.take(rng.permutation(len(records)))
            used = min(wanted, len(records) // size * size)
            wanted, left = wanted - used, records[used:]
            if used:
                yield _rows(records[:used], training=True)
            if not wanted:
                return

    def _read(self, start: int, rows: int) -> np.ndarray:
        self.file.seek(int(start) * self.layout.itemsize)
        return np.frombuffer(self.file.read(rows * self.layout.itemsize), self.layout)


def _rows(records: np.ndarray, training: bool) -> Rows:
    return Rows(records["ids"], records["numbers"], records["labels"], records["folds"] if training else None)


def _times(piece: Piece, schema: Schema) -> np.ndarray:
    if not schema.time:
        return np.full(len(piece.table), piece.day)
    [header] = find_columns(piece, [schema.time])
    return seconds_of(piece, header, schema.time_form) if schema.time_form else numbers_of(piece, header)


def _row_hashes(cells: Cells, dates: Iterable[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(len(cells), np.uint64)
    # NaN has many bit patterns and zero has two.
    for numbers in (*cells.numbers.T, *dates):
        hashes = hashes * HASH_FACTOR + pd.util.hash_array(np.nan_to_num(numbers, nan=np.inf) + np.float32(0))
    for text in cells.texts:
        values = text.dictionary.to_numpy(zero_copy_only=False)
        hashes = hashes * HASH_FACTOR + pd.util.hash_array(values, categorize=False).take(text.indices)
    return hashes
