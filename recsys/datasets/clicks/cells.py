"""A piece's columns as numbers and categories, alike whatever type the source gave them.

A category has one spelling, whether it comes from text, a typed column, a request or a SavedModel.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.datasets.clicks.pieces import Piece
from recsys.datasets.tables.headers import SHOWN_COLUMNS, Column, locate
from recsys.datasets.tables.numbers import CellError, parse_numbers
from recsys.datasets.tables.reader import SHOWN_CHARACTERS
from recsys.errors import RecsysError

LARGEST = float(np.finfo(np.float32).max)

SPACE = r"[\s\pZ\v\x1c-\x1f\x{85}]+"
_DAY = r"\d{4}-\d\d-\d\d"
_ZONE = r"(Z| UTC|[+-]\d\d(?::?\d\d)?)?"

TRUTHS = (("^(?i:true)$", "1"), ("^(?i:false)$", "0"))
# Replacements in the syntax of RE2, which Arrow and TensorFlow share. They are made in this order.
SPELLINGS = (
    (r"\x{feff}", ""),
    (r"[^\P{Zs} ]", " "),  # no-break and other spaces
    (r"\r\n?", "\n"),
    (f"^{SPACE}|{SPACE}$", ""),
    (r"^(-?\d+)\.0+$", r"\1"),  # a column of codes that had a gap comes back from pandas as 5.0
    *TRUTHS,
    # An ISO time ends up as 2024-01-31 09:30:00.5+0100, less its zone if UTC, and then its time if midnight.
    (rf"^({_DAY})T(\d\d:\d\d)", r"\1 \2"),
    (rf"^({_DAY} \d\d:\d\d){_ZONE}$", r"\1:00\2"),
    (rf"^((?:{_DAY} )?\d\d:\d\d:\d\d)(?:(\.\d*[1-9])0+|\.0+){_ZONE}$", r"\1\2\3"),
    (rf"^({_DAY} [\d:.]+)(?:Z| UTC|[+-]00(?::?00)?)$", r"\1"),
    (rf"^({_DAY} [\d:.]+[+-]\d\d)(?::(\d\d))$", r"\1\2"),
    (rf"^({_DAY} [\d:.]+[+-]\d\d)$", r"\100"),
    (rf"^({_DAY}) 00:00:00$", r"\1"),
)
_ANY = "|".join(pattern for pattern, _ in SPELLINGS)


def find_columns(piece: Piece, names: Sequence[str], remedy: str = "Add or rename that column") -> list[str]:
    """The piece's header for each of `names`. Case, spaces and punctuation do not matter."""
    headers = piece.table.column_names
    found = locate(headers, [Column(name) for name in names])
    if absent := [name for name in names if name not in found]:
        raise RecsysError(
            f"{piece.source} has no column {_some(absent)}. Its columns are: {_some(headers)}. {remedy}."
        )
    return [headers[found[name]] for name in names]


def numbers_of(piece: Piece, header: str) -> np.ndarray:
    """A column as float64, NaN where missing."""
    column = piece.table[header]
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64(), safe=False).to_numpy()
        if not np.isinf(numbers).any():
            return numbers
    return _parsed(piece, header, texts_of(piece, header))


def _parsed(piece: Piece, header: str, texts: pa.ChunkedArray) -> np.ndarray:
    try:
        numbers = parse_numbers(texts, piece.commas_likely)
        # Among counts, 3.157 is as likely to be thousands as a fraction.
        doubtful = piece.counts and (np.floor(numbers) < numbers).any()
        return parse_numbers(texts, commas_likely=True) if doubtful else numbers
    except CellError as error:
        for pattern, digit in TRUTHS:
            if pc.match_substring_regex(error.value, pattern).as_py():
                return _parsed(piece, header, pc.replace_substring_regex(texts, pattern, digit))
        problem = f"{error.value[:SHOWN_CHARACTERS]!r} in the numeric column {header} {error.problem}."
        raise piece.error(pc.index(texts, error.value).as_py(), problem) from None


def categories_of(piece: Piece, header: str) -> pa.DictionaryArray:
    """A column as text in one spelling, "" where missing. A value may be in the dictionary twice."""
    encoded = texts_of(piece, header).combine_chunks().dictionary_encode()
    return pa.DictionaryArray.from_arrays(encoded.indices, respelled(encoded.dictionary), safe=False)


def texts_of(piece: Piece, header: str) -> pa.ChunkedArray:
    """Any column as trimmed text, "" where missing."""
    column = piece.table[header]
    try:
        if pa.types.is_dictionary(column.type):
            column = pa.chunked_array(
                [chunk.dictionary_decode() for chunk in column.chunks], column.type.value_type
            )
        if isinstance(column.type, pa.BaseExtensionType) or pa.types.is_duration(column.type):
            # Periods, intervals, durations and UUIDs, as pandas writes them to a text file.
            cells = column.to_pandas()
            column = pa.chunked_array(
                [pa.array([str(c) for c in cells], pa.string(), mask=cells.isna().to_numpy())]
            )
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
            # Cast as they are, whole numbers from 1e10 on would get an exponent.
            whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
            integers = pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string())
            column = pc.coalesce(integers, column.cast(pa.string()))
        texts = column.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise RecsysError(
            f"{piece.source}: column {header} holds neither plain numbers nor text. "
            "Convert it, or leave it out with --ignore."
        ) from None
    return texts if piece.unit == "line" else pc.utf8_trim_whitespace(texts)


def _some(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > SHOWN_COLUMNS else ""
    return ", ".join(name[:SHOWN_CHARACTERS] for name in names[:SHOWN_COLUMNS]) + more


def respelled(values: pa.Array) -> pa.Array:
    """Each value in its one spelling, with accents composed."""
    if pc.any(pc.invert(pc.string_is_ascii(values))).as_py():
        composed = [value and unicodedata.normalize("NFC", value) for value in values.to_pylist()]
        values = pa.array(composed, pa.string())
    if pc.any(pc.match_substring_regex(values, _ANY)).as_py():
        for pattern, replacement in SPELLINGS:
            values = pc.replace_substring_regex(values, pattern, replacement)
    return values
