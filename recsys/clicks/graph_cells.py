"""Reading text cells inside a SavedModel: the TensorFlow counterparts of recsys/datasets/clicks/."""

import unicodedata
from collections.abc import Callable, Iterable

import numpy as np

from features.clicks.sets import Tensor
from features.clicks.vocabulary import BETWEEN_ITEMS, Lookup
from recsys.datasets.clicks import lists
from recsys.datasets.clicks.cells import SPELLINGS
from recsys.datasets.clicks.times import FORMS, HOUR, PARTS, THURSDAY
from recsys.datasets.tables import times
from recsys.datasets.tables.numbers import MISSING
from recsys.datasets.tables.times import DAY
from recsys.model.backend import tf

NO_ID = np.iinfo(np.int32).max
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _MONTH, _DAY = r"((?:19|2[01])\d\d)", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
# Compact and worded dates, such as 20240131 and Wed, 31 Jan 2024, with the year first.
_YEAR_FIRST = (
    (rf"^{_YEAR}{_MONTH}{_DAY}$", r"\1-\2-\3"),
    (rf"^{_YEAR}{_MONTH}{_DAY}(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6"),
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)\pL*,? ", ""),
    (r"^(\pL+)\.? +(\d\d?),? ([\d:]+) (\d{4})$", r"\4-\1-\2 \3"),
    (r"^(\pL+)\.? +(\d\d?),? (\d{4})", r"\3-\1-\2"),
    (r"^(\d\d?)[ -](\pL+)\.?[ -](\d{4})", r"\3-\2-\1"),
    *((rf"(?i)-{name}\pL*-", f"-{number}-") for number, name in enumerate(MONTHS, 1)),
)
# Year, month, day, hour, minute, am or pm, and the zone's sign, hours and minutes.
_DATE = (
    r"(?i)^(\d{4})[./-](\d\d?)[./-](\d\d?)"
    r"(?:,?[ T]+(\d\d?):(\d\d)[\d:.]* ?(?:([ap])\.?m\.?)? ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?)?$"
)


def hash_table(lookup: Lookup) -> tf.lookup.StaticHashTable:
    """One column's ids by value. TensorFlow cannot compose accents, so both forms of a value are keys."""
    ids = lookup.ids
    found = {" ": ids[0]}  # a table cannot be empty, and no trimmed cell equals this key
    for value, own in zip(lookup.keys.to_pylist(), ids[1:], strict=True):
        found.setdefault(value, own)
        found.setdefault(unicodedata.normalize("NFD", value), own)
    initializer = tf.lookup.KeyValueTensorInitializer(list(found), np.array(list(found.values())))
    return tf.lookup.StaticHashTable(initializer, ids[0])


def find(lookup: Lookup, table: tf.lookup.StaticHashTable, values: Tensor) -> Tensor:
    return table.lookup(values if lookup.case_sensitive else tf.strings.lower(values, "utf-8"))


def respelled(cells: Tensor, replacements: Iterable[tuple[str, str]] = SPELLINGS) -> Tensor:
    for pattern, replacement in replacements:
        cells = tf.strings.regex_replace(cells, pattern, replacement)
    return cells


def numbers_of(cells: Tensor) -> Tensor:
    """float64, NaN where missing. Any other word fails, and the error quotes it."""
    missing = tf.reduce_any(tf.strings.lower(cells)[..., None] == np.array(sorted(MISSING)), axis=-1)
    return tf.strings.to_number(tf.where(missing, "nan", cells), tf.float64)


def item_ids(cells: Tensor, separator: str, width: int, ids_of: Callable[[Tensor], Tensor]) -> Tensor:
    """[rows, width], as `Lookup.find_items` gives them."""

    def where(texts: Tensor, pattern: str, matching: Tensor, other: Tensor) -> Tensor:
        return tf.where(tf.strings.regex_full_match(texts, pattern), matching, other)

    split = tf.strings.split(lists.marked(cells, separator, tf.strings.regex_replace, where), BETWEEN_ITEMS)
    items = respelled(split.values)
    ids = split.with_values(tf.where(items == "", NO_ID, ids_of(items))).to_tensor(NO_ID)
    ids = tf.sort(tf.pad(ids, [[0, 0], [0, width]], constant_values=NO_ID))
    repeated = tf.pad(ids[:, 1:] == ids[:, :-1], [[0, 0], [1, 0]])
    ids = tf.ensure_shape(tf.sort(tf.where(repeated, NO_ID, ids))[:, :width], [None, width])
    last = tf.reduce_max(tf.where(ids == NO_ID, -1, ids), axis=1, keepdims=True)
    return tf.where(ids == NO_ID, tf.where(last < 0, ids_of(tf.constant([""])), last), ids)


def parts_of(cells: Tensor, form: str) -> list[Tensor]:
    """Each time's hour and weekday as text, "" where it is missing."""
    cells = respelled(cells, (*SPELLINGS, *FORMS[form], *_YEAR_FIRST))
    dated = tf.strings.regex_full_match(cells, _DATE)
    counted = _from_counts(numbers_of(tf.where(dated, "", cells)))
    seconds = tf.where(dated, _from_dates(tf.where(dated, cells, "1970-01-01")), counted)
    missing = tf.math.is_nan(seconds) | (seconds == 0)
    known = tf.cast(tf.floor(tf.where(missing, tf.zeros_like(seconds), seconds)), tf.int64)
    places = (known // HOUR % 24, (known // DAY + THURSDAY) % 7)
    return [
        tf.where(missing, "", tf.gather(names, own))
        for own, names in zip(places, PARTS.values(), strict=True)
    ]


def _from_dates(cells: Tensor) -> Tensor:
    def group(number: int, before: str = "") -> Tensor:
        return before + tf.strings.regex_replace(cells, _DATE, f"\\{number}")

    year, month, day, hour, minute, zone_hours, zone_minutes = (
        tf.strings.to_number(group(number, "0"), tf.int64) for number in (1, 2, 3, 4, 5, 8, 9)
    )
    half = tf.strings.lower(group(6))
    hour = tf.where(half == "", hour, hour % 12 + 12 * tf.cast(half == "p", tf.int64))
    zone = (60 * zone_hours + zone_minutes) * (1 - 2 * tf.cast(group(7) == "-", tf.int64))
    # Years start in March, so that a leap day is their last; 719,469 days precede 1970.
    year, month = year - tf.cast(month < 3, tf.int64), (month + 9) % 12
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719_469
    return tf.cast(days * DAY + hour * HOUR + (minute - zone) * 60, tf.float64)


def _from_counts(counts: Tensor) -> Tensor:
    """Seconds from a spreadsheet's days, or from a count of seconds or of a finer unit."""
    seconds = counts
    for unit in times.FINER_UNITS:
        seconds = tf.where(seconds > times.LAST_SECOND, counts / unit, seconds)
    first, last = times.SERIAL_RANGE
    return tf.where(
        (counts >= first) & (counts <= last), tf.round((counts - times.SERIAL_OF_1970) * DAY), seconds
    )
