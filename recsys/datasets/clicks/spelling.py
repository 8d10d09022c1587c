"""The one spelling of a category, whether it comes from text, a typed column, a request or a SavedModel."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

_SPACE = r"[\s\pZ\v\x1c-\x1f\x{85}]+"
_DAY = r"\d{4}-\d\d-\d\d"
_ZONE = r"(Z| UTC|[+-]\d\d(?::?\d\d)?)?"

TRUTHS = (("^(?i:true)$", "1"), ("^(?i:false)$", "0"))
# Replacements in the syntax of RE2, which Arrow and TensorFlow share. They are made in this order.
SPELLINGS = (
    (r"\x{feff}", ""),
    (r"[^\P{Zs} ]", " "),  # no-break and other spaces
    (r"\r\n?", "\n"),
    (f"^{_SPACE}|{_SPACE}$", ""),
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


def respelled(values: pa.Array) -> pa.Array:
    """Each value in its one spelling, with accents composed."""
    if pc.any(pc.invert(pc.string_is_ascii(values))).as_py():
        composed = [value and unicodedata.normalize("NFC", value) for value in values.to_pylist()]
        values = pa.array(composed, pa.string())
    if pc.any(pc.match_substring_regex(values, _ANY)).as_py():
        for pattern, replacement in SPELLINGS:
            values = pc.replace_substring_regex(values, pattern, replacement)
    return values
