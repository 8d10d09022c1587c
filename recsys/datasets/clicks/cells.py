"""A piece's columns as numbers, categories and labels, alike whatever type the source gave them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.clicks.slots import Cells
from recsys.datasets.clicks.sources import Piece
from recsys.datasets.tables.headers import SHOWN_COLUMNS, Column, locate
from recsys.datasets.tables.numbers import CellError, distinct, parse_numbers
from recsys.datasets.tables.reader import SHOWN_CHARACTERS
from recsys.errors import RecsysError

LARGEST = float(np.finfo(np.float32).max)
# A column of codes that had a gap comes back from pandas as 5.0, and a spreadsheet writes true as TRUE.
SPELLINGS = ((r"^(-?\d+)\.0+$", r"\1"), ("^(?i:true)$", "true"), ("^(?i:false)$", "false"), ("\xa0", " "))
RESPELLED = "|".join(pattern for pattern, _ in SPELLINGS)


def find_columns(piece: Piece, names: Sequence[str], remedy: str = "Add or rename that column") -> list[str]:
    """The piece's header for each of `names`. Case, spaces and punctuation do not matter."""
    headers = piece.table.column_names
    found = locate(headers, [Column(name) for name in names])
    if absent := [name for name in names if name not in found]:
        raise RecsysError(
            f"{piece.source} has no column {_some(absent)}. Its columns are: {_some(headers)}. {remedy}."
        )
    return [headers[found[name]] for name in names]


def cells_of(piece: Piece, numeric: Sequence[str], categorical: Sequence[str]) -> Cells:
    headers = find_columns(piece, [*numeric, *categorical])
    numbers = np.empty((len(piece.table), len(numeric)), np.float32)
    for place, header in enumerate(headers[: len(numeric)]):
        numbers[:, place] = numbers_of(piece, header).clip(-LARGEST, LARGEST)
    return Cells(numbers, tuple(categories_of(piece, header) for header in headers[len(numeric) :]))


def numbers_of(piece: Piece, header: str) -> np.ndarray:
    """A column as float64, NaN where missing."""
    column = piece.table[header]
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64(), safe=False).to_numpy()
        if not np.isinf(numbers).any():
            return numbers
    texts = texts_of(piece, header)
    try:
        numbers = parse_numbers(texts, piece.commas_likely)
        # Among counts, 3.157 is as likely to be thousands as a fraction.
        doubtful = piece.counts and (np.floor(numbers) < numbers).any()
        return parse_numbers(texts, commas_likely=True) if doubtful else numbers
    except CellError as error:
        problem = f"{error.value[:SHOWN_CHARACTERS]!r} in the numeric column {header} {error.problem}."
        raise piece.error(pc.index(texts, error.value).as_py(), problem) from None


def categories_of(piece: Piece, header: str) -> pa.DictionaryArray:
    """A column as text in one spelling, "" where missing. A value may be in the dictionary twice."""
    encoded = texts_of(piece, header).combine_chunks().dictionary_encode()
    values = encoded.dictionary
    if pc.any(pc.match_substring_regex(values, RESPELLED)).as_py():
        for pattern, replacement in SPELLINGS:
            values = pc.replace_substring_regex(values, pattern, replacement)
    return pa.DictionaryArray.from_arrays(encoded.indices, values, safe=False)


def labels_of(piece: Piece, header: str) -> np.ndarray:
    """The label column as int8."""
    cells, places = distinct(texts_of(piece, header))
    labels = [_label(cell) for cell in cells]
    if None in labels:
        cell = cells[labels.index(None)]
        shown = repr(cell[:SHOWN_CHARACTERS]) if cell else "an empty cell"
        problem = f"the label column {header} holds {shown}. Write 1 for a click and 0 for none."
        raise piece.error(int(np.argmax(places == labels.index(None))), problem)
    return np.array(labels, np.int8)[places]


def _label(cell: str) -> int | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return {"false": 0, "true": 1}.get(cell.lower())
    return int(number) if number in (0, 1) else None


def texts_of(piece: Piece, header: str) -> pa.ChunkedArray:
    """Any column as trimmed text, "" where missing."""
    column = piece.table[header]
    try:
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
            # Cast as they are, whole numbers from 1e10 on would get an exponent.
            whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
            integers = pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string())
            column = pc.coalesce(integers, column.cast(pa.string()))
        texts = column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        raise RecsysError(
            f"{piece.source}: column {header} holds {column.type}, not plain numbers or text. "
            "Convert it, or leave it out with --ignore."
        ) from None
    return texts if piece.unit == "line" else pc.utf8_trim_whitespace(texts)


def _some(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > SHOWN_COLUMNS else ""
    return ", ".join(name[:SHOWN_CHARACTERS] for name in names[:SHOWN_COLUMNS]) + more
