"""Typed columns, from a DataFrame or a Parquet file, as the text that a CSV file of them would hold."""

import json
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.datasets import limits
from recsys.errors import RecsysError

UNCONVERTIBLE = (pa.ArrowInvalid, pa.ArrowNotImplementedError, OverflowError, UnicodeError, TypeError)


def check_names(source: str, names: list[str]) -> None:
    """Refuse too many columns, or two of one name."""
    limits.check_columns(source, len(names))
    if twice := [name for name in names if names.count(name) > 1]:
        raise RecsysError(f"{source} has two columns called {twice[0]}. Rename one.")


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each level of its index that has a name as a column."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def as_parquet(frame: pd.DataFrame, name: str) -> bytes:
    """A DataFrame as a Parquet file. An index that has a name is a column too."""
    from pyarrow import parquet

    frame = with_named_index(frame)
    check_names(name, [str(header) for header in frame.columns])
    table = pa.table({str(header): _arrow(column) for header, column in frame.items()})
    parquet.write_table(table, sink := pa.BufferOutputStream(), compression="none")
    return sink.getvalue().to_pybytes()


def as_text(cells: pa.Array) -> pa.Array:
    """Trimmed text, and "" where a value is missing. Times are in ISO form, and lists and dicts are JSON."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        with suppress(pa.ArrowInvalid):  # Whole numbers may be ids, which an exponent would spoil.
            cells = cells.cast(pa.int64())
    elif pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
    elif pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    try:
        texts = cells.cast(pa.string())
    except UNCONVERTIBLE:
        texts = pa.array(map(_text, cells.to_pylist()), pa.string())
    texts = texts.fill_null("")
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], pa.string())
    return pc.utf8_trim_whitespace(texts)


def _arrow(column: pd.Series) -> pa.Array:
    with suppress(*UNCONVERTIBLE):
        cells = pa.array(column, from_pandas=True)
        if not pa.types.is_nested(cells.type) and not isinstance(cells.type, pa.BaseExtensionType):
            return cells
    return pa.array(map(_text, column), pa.string())


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | set | frozenset | dict | np.ndarray):
        text = json.dumps(value, default=_plain, ensure_ascii=False, skipkeys=True)
    else:
        text = "" if pd.isna(value) is True else str(value)
    return text.encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
