"""Times as people write them, read as seconds since 1970. A time with no zone is taken as UTC."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from recsys.datasets.tables.numbers import MISSING, CellError, distinct, parse_numbers, plain_numbers

DAY = 86_400
EPOCH = pd.Timestamp(0, tz="UTC")
LAST_SECOND = 7_258_118_400  # the year 2200; a larger count is in a finer unit
FINER_UNITS = (1e3, 1e6, 1e9)
SERIAL_OF_1970 = 25_569  # spreadsheets count days from 30 December 1899
SERIAL_RANGE = (29_221, 73_051)  # 1980 to 2100
COMPACT_DATES = (("%Y%m%d", 1900e4, 2200e4), ("%Y%m%d%H%M%S", 1900e10, 2200e10))
WORDED_FORMS = ("%a %b %d %H:%M:%S %Y", "%d %b %Y", "%d %b %Y %H:%M:%S")  # common, so read in bulk

_NUMERIC_DATE = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})(?!\d),?(.*)$"
_TIME_OF_DAY = r"(?i)^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?|z|utc)?$"
_UNREADABLE = "is not a date or a timestamp. Write it like 2024-01-31, or as seconds since 1970"


def parse_times(texts: pa.ChunkedArray) -> np.ndarray:
    """A column of dates, or of counts of (milli, micro, nano)seconds or spreadsheet days, as float64 seconds.

    The order of day and month is settled by the whole column, and fails if no cell settles it.
    """
    if (counts := plain_numbers(texts)) is not None:
        return _from_counts(counts, texts)
    for zone in (None, "UTC"):  # ISO dates, all without a zone or all with one
        with suppress(pa.ArrowInvalid):
            return pc.cast(pc.cast(texts, pa.timestamp("us", zone)), pa.int64()).to_numpy() / 1e6
    values, places = distinct(texts)
    cells = pd.Series(values, dtype="str")
    seconds = np.full(len(cells), np.nan)
    dotted = cells.str.match(_NUMERIC_DATE) | cells.str.fullmatch(r"\d{4}\.\d{1,2}\.\d{1,2}")
    counted = cells.str.fullmatch("[0-9., \xa0\u202f]+") & ~dotted
    dated = ~counted & ~cells.str.lower().isin(MISSING)
    if counted.any():
        numbers = pa.chunked_array([cells[counted].tolist()])
        seconds[counted] = _from_counts(parse_numbers(numbers), numbers)
    if dated.any():
        seconds[dated] = _from_dates(cells[dated])
    return seconds[places]


def times_of_day(cells: pd.Series) -> np.ndarray | None:
    """Seconds since midnight, 0 where missing, if the cells are all like `20:15` or `8:15:30 PM`."""
    if not cells.str.contains(":", regex=False).any():
        return None
    places, values = cells.factorize()
    parts = pd.Series(values).str.extract(_TIME_OF_DAY)
    if (parts[0].isna() & ~values.str.lower().isin(MISSING)).any():
        return None
    hours, minutes, seconds = (parts[part].astype(float).fillna(0) for part in range(3))
    hours = hours.mask(parts[3].notna(), hours % 12 + 12 * parts[3].isin(["p", "P"]))
    return (3600 * hours + 60 * minutes + seconds).to_numpy()[places]


def _from_counts(counts: np.ndarray, texts: pa.ChunkedArray) -> np.ndarray:
    # Zero is how programs write "no time", so it says nothing about the unit.
    low, high = np.min(counts, where=counts > 0, initial=np.inf), np.max(counts, where=counts > 0, initial=0)
    if SERIAL_RANGE[0] <= low <= high <= SERIAL_RANGE[1]:
        return np.where(counts > 0, np.round((counts - SERIAL_OF_1970) * DAY), counts)
    for form, first, last in COMPACT_DATES:
        if first <= low <= high < last:
            digits = pd.Series(np.floor(counts)).astype("Int64").astype("str")
            dates = pd.to_datetime(digits, format=form, utc=True, errors="coerce")
            if dates.count() == np.count_nonzero(counts > 0):
                return _seconds(dates)
    if high > LAST_SECOND:
        units = [counts / unit <= LAST_SECOND for unit in (1, *FINER_UNITS)]
        if (beyond := counts / FINER_UNITS[-1] > LAST_SECOND).any():
            raise CellError(texts[int(beyond.argmax())].as_py(), _UNREADABLE)
        return counts / np.select(units, (1, *FINER_UNITS), 1)
    return counts


def _from_dates(cells: pd.Series) -> np.ndarray:
    texts = _year_first(cells)
    seconds = _seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    seconds[~texts.str.match(r"\d{4}")] = np.nan  # pandas reads "now" and "today"
    for form in WORDED_FORMS:
        if (left := np.isnan(seconds) & texts.str.contains(r"\d").to_numpy()).any():
            seconds[left] = _seconds(pd.to_datetime(texts[left], format=form, utc=True, errors="coerce"))
    for place in np.flatnonzero(np.isnan(seconds)):
        seconds[place] = _from_words(texts.iloc[place], cells.iloc[place])
    return seconds


def _year_first(cells: pd.Series) -> pd.Series:
    """Rewrite 31/01/2024 and 1/31/24 as 2024-01-31, keeping any time of day."""
    parts = cells.str.extract(_NUMERIC_DATE).dropna()
    if parts.empty:
        return cells
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first, month_first = first > 12, second > 12
    if day_first.any() and month_first.any():
        cause = f"puts the month first, but {cells[day_first.idxmax()]!r} puts the day first"
        raise CellError(cells[month_first.idxmax()], f"{cause}. Write dates like 2024-01-31")
    # Nobody who writes dates with points puts the month first.
    unsure = (first != second) & (parts[1] != ".")
    if not day_first.any() and not month_first.any() and unsure.any():
        cause = "is ambiguous: it may be day/month or month/day, and no other date settles it"
        raise CellError(cells[unsure.idxmax()], f"{cause}. Write dates like 2024-01-31")
    month, day = (parts[0], parts[2]) if month_first.any() else (parts[2], parts[0])
    century = np.where(parts[3].str.len() == 4, "", np.where(parts[3] < "70", "20", "19"))
    rewritten = century + parts[3] + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[4]
    return rewritten.reindex(cells.index).fillna(cells)


def _from_words(text: str, cell: str) -> float:
    """A date such as `14 Mar 2019`. It must give its own year and month, and a zone that is known."""
    try:
        with warnings.catch_warnings(action="error"):
            one, other = (parser.parse(text, default=datetime(2000 + n, n, 1)) for n in (1, 3))
    except (ValueError, OverflowError, Warning):
        raise CellError(cell, _UNREADABLE) from None
    swapped = (month := re.match(r"\d{4}\D(\d\d?)\D\d", text)) and int(month[1]) != one.month
    if one != other or swapped:
        raise CellError(cell, _UNREADABLE)
    return one.replace(tzinfo=one.tzinfo or UTC).timestamp()


def _seconds(dates: pd.Series) -> np.ndarray:
    return (dates - EPOCH.as_unit("s")).dt.total_seconds().to_numpy(dtype=np.float64, copy=True)
