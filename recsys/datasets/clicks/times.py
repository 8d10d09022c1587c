"""Dates and times in a click table: telling them from other columns, and their hour and weekday in UTC."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.datasets.clicks.cells import respelled, texts_of
from recsys.datasets.clicks.pieces import Piece
from recsys.datasets.tables.numbers import CellError, plain_numbers
from recsys.datasets.tables.reader import SHOWN_CHARACTERS
from recsys.datasets.tables.times import DAY, parse_times

HOUR = 3600
THURSDAY = 3  # 1 January 1970
PARTS = {
    "hour": tuple(f"{hour:02}:00" for hour in range(24)),
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
}
PLAUSIBLE = (631_152_000, 4_102_444_800)  # 1990 to 2100, in seconds: numbers outside them are no dates
DATE_SHARE = 0.9  # of cells that look like dates, in a date column with slips

STANDARD, DAY_FIRST, MONTH_FIRST, UNSETTLED = "standard", "day first", "month first", "unsettled"
_SLASHED = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b,?"
_TO_ISO = (
    (r"^([0-6]\d)/", r"20\1/"),
    (r"^(\d\d)/", r"19\1/"),
    (r"^(\d{4})/(\d)-", r"\1/0\2-"),
    (r"^(\d{4}/\d\d)-(\d)\b", r"\1-0\2"),
    (r"^(\d{4})/(\d\d-)", r"\1-\2"),
)
# The spellings that a cell alone does not settle, and RE2 replacements that give them in ISO form.
# A run keeps each column's, so that a single new row is read as training read its table.
FORMS: dict[str, tuple[tuple[str, str], ...]] = {
    STANDARD: (),
    DAY_FIRST: ((_SLASHED, r"\3/\2-\1"), *_TO_ISO),
    MONTH_FIRST: ((_SLASHED, r"\3/\1-\2"), *_TO_ISO),
    "YYMMDDHH": ((r"^(\d\d)(\d\d)(\d\d)(\d\d)$", r"20\1-\2-\3 \4:00:00"),),
    "YYYYMMDDHH": ((r"^(\d{4})(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:00:00"),),
}

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL{0,6}\.?"
_CLOCK = r"(,?[ T]+\d\d?:\d\d.*)?$"
_DATE = (
    rf"^(\d{{4}}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-](19|20)\d\d|\d\d?/\d\d?/\d\d){_CLOCK}"
    rf"|^(\pL+,? )?(\d\d?[ -]{_MONTH}[ -]|{_MONTH} +\d\d?,? (\d\d:[\d:]+ )?)\d{{4}}{_CLOCK}"
)
_SHORT_DATE = rf"^\d\d?[.-]\d\d?[.-]\d\d{_CLOCK}"  # under another name it may be a version
_NAME = re.compile(
    r"(^|_)(ts|dt|ds|day|hour|week|epoch|when|created|at)$|(^|_)(date|time)|(date|time|stamp)$"
)


def is_named_as_time(header: str) -> bool:
    """Such as `ts`, `Event Time`, `created_at` or `clickDate`."""
    return bool(_NAME.search(re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", header).lower()))


def time_form(header: str, texts: pa.ChunkedArray, named: bool) -> str | None:
    """How a column's cells, none missing, spell times, or None if they do not. Numbers must be `named` so."""
    cells = respelled(pc.unique(texts))
    if (numbers := plain_numbers(pa.chunked_array([cells]))) is not None:
        cells = cells.filter(numbers != 0)  # how programs write "no time"
        forms = ["YYYYMMDDHH", STANDARD, "YYMMDDHH"]
        if "hour" in header.lower():  # 20010110 is a date in both
            forms.reverse()
        return next((form for form in forms if named and len(cells) and _are_plausible(cells, form)), None)
    dated = pc.match_substring_regex(texts, f"{_DATE}|{_SHORT_DATE}" if named else _DATE)
    return day_order(cells) if pc.mean(dated).as_py() >= DATE_SHARE else None


def day_order(cells: pa.Array) -> str:
    """STANDARD if no cell is like 01/02/2024, or else the order that the cells prove, or UNSETTLED."""
    parts = pc.extract_regex(cells, r"^(?P<a>\d\d?)(?P<mark>[./-])(?P<b>\d\d?)[./-]\d\d").drop_null()
    if not len(parts):
        return STANDARD
    first, second = (pc.max(parts.field(name).cast(pa.int8())).as_py() for name in "ab")
    # Nobody who writes dates with points puts the month first.
    if first > 12 or (second <= 12 and parts[0]["mark"].as_py() == "."):
        return DAY_FIRST
    return MONTH_FIRST if second > 12 else UNSETTLED


def seconds_of(piece: Piece, header: str, form: str) -> np.ndarray:
    """A column as seconds since 1970, NaN where missing."""
    encoded = texts_of(piece, header).combine_chunks().dictionary_encode()
    cells = _rewritten(respelled(encoded.dictionary), form)
    try:
        seconds = parse_times(pa.chunked_array([cells]))
    except CellError as error:
        place = max(pc.index(cells, error.value).as_py(), 0)
        cell = encoded.dictionary[place].as_py()[:SHOWN_CHARACTERS]
        problem = f"{cell!r} in the date column {header} {error.problem}."
        raise piece.error(pc.index(encoded.indices, place).as_py(), problem) from None
    return np.where(seconds == 0, np.nan, seconds)[encoded.indices.to_numpy()]


def parts_of(seconds: np.ndarray) -> list[pa.DictionaryArray]:
    """Each time's PARTS as categories, "" where it is missing."""
    known = np.nan_to_num(seconds)
    places = (known // HOUR % 24, (known // DAY + THURSDAY) % 7)
    return [
        pa.DictionaryArray.from_arrays(np.where(np.isnan(seconds), 0, own + 1).astype(np.int32), ["", *names])
        for own, names in zip(places, PARTS.values(), strict=True)
    ]


def _rewritten(cells: pa.Array, form: str) -> pa.Array:
    for pattern, replacement in FORMS[form]:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _are_plausible(cells: pa.Array, form: str) -> bool:
    rewritten = _rewritten(cells, form)
    with suppress(CellError, pa.ArrowInvalid):
        if form != STANDARD:  # a cast refuses at once what is no date
            rewritten = rewritten.cast(pa.timestamp("s")).cast(pa.string())
        seconds = parse_times(pa.chunked_array([rewritten]))
        return bool(PLAUSIBLE[0] <= seconds.min() and seconds.max() < PLAUSIBLE[1])
    return False
