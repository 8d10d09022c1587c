"""Reading a Parquet file a batch at a time, within the limits on input."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from recsys.datasets import limits
from recsys.datasets.frames import as_text, check_names
from recsys.datasets.sources import File, reading, starts_with
from recsys.errors import RecsysError

MAGIC = b"PAR1"
PART_ROWS = 2**16


def is_parquet(file: File) -> bool:
    return starts_with(file, MAGIC)


def parquet_columns(file: File) -> list[str]:
    """The columns' names, without the unnamed index that pandas stores."""
    with _opened(file) as reader:
        names = [name for name in reader.schema_arrow.names if not name.startswith("__index_level_")]
    check_names(file.name, names)
    return names


def parquet_batches(
    file: File, names: Sequence[str], rows: int, limit: int = limits.MAX_UNPACKED_BYTES
) -> Iterator[pa.RecordBatch]:
    """The columns `names`, at most `rows` rows at a time. `limit` bounds their size in memory, in bytes."""
    unpacked = 0
    with _opened(file) as reader:
        for batch in reader.iter_batches(rows, columns=list(names)):
            limits.check_unpacked(file.name, file.size, unpacked := unpacked + batch.nbytes, limit)
            yield batch


def joined(name: str, parts: Sequence[File]) -> File:
    """One Parquet file in memory, from the parts in which Spark or Dask saved a table."""
    from pyarrow import parquet

    batches, names, size = [], parquet_columns(parts[0]), 0
    for part in parts:
        for batch in parquet_batches(part, parquet_columns(part), PART_ROWS):
            limits.check_size(name, size := size + batch.nbytes, limits.MAX_TABLE_BYTES, "a table")
            if batch.schema.names != names:
                raise RecsysError(f"{name}: the part {part.name} has other columns than the first. Move it.")
            batches.append(pa.table([as_text(column) for column in batch.columns], names))
    table = pa.concat_tables(batches) if batches else pa.table({header: [] for header in names})
    parquet.write_table(table, sink := pa.BufferOutputStream(), compression="none")
    content = sink.getvalue()
    return File(name, content.size, lambda: pa.BufferReader(content))


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    """Explain the two errors that are about a file's bytes. Any other is not the file's fault."""
    from pyarrow import parquet

    try:
        with reading(file.name), file.open() as stream:
            yield parquet.ParquetFile(stream, pre_buffer=False, buffer_size=limits.MB)
    except pa.ArrowInvalid as error:
        raise RecsysError(f"{file.name} is not a whole Parquet file ({error}). Get a fresh copy.") from None
    except pa.ArrowNotImplementedError as error:
        raise RecsysError(
            f"{file.name} uses a part of Parquet that cannot be read here ({error}). Save it as CSV."
        ) from None
