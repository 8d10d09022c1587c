"""Numbers as people write them: decimal commas, grouped thousands, and words for a missing value."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "\\n"})

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+(\D\d*)?") for mark in ".,"}
_GAP = re.compile(r"(?<=\d)[ '’](?=\d{3}(\D|$))")
_OTHER_MARK = {".": ",", ",": "."}


class CellError(Exception):
    """A cell that cannot be read. The table reader adds the file, the line and the column."""

    def __init__(self, value: str, problem: str) -> None:
        self.value, self.problem = value, problem


def plain_numbers(texts: pa.ChunkedArray) -> np.ndarray | None:
    """The column as float64 if every cell is empty (NaN) or a finite number in the plain form."""
    if pc.min(pc.binary_length(texts)).as_py() == 0:
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
    try:
        values = pc.cast(texts, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(values).any() else values


def distinct(texts: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The different cells in order of appearance, and each row's place among them."""
    values = pc.unique(texts)
    return values.to_pylist(), pc.index_in(texts, values).to_numpy()


def parse_numbers(texts: pa.ChunkedArray, commas_likely: bool = False) -> np.ndarray:
    """A column as float64, NaN where missing.

    `1,234` takes its meaning from the column's other cells, and fails if they do not settle it.
    So does `1.234` when decimal commas are likely, as in a file separated by semicolons.
    """
    if not commas_likely and (values := plain_numbers(texts)) is not None:
        return values
    cells, places = distinct(texts)
    readings = [_readings(cell) for cell in cells]
    proven = {mark for reading in readings if len(reading) == 1 for mark in reading}
    if not commas_likely and "," not in proven and any("," not in c and "." in c for c in cells):
        proven.add(".")
    numbers = []
    for cell, reading in zip(cells, readings, strict=True):
        if not reading:
            raise CellError(cell, "is not a number. Correct it")
        if reading.get(".", 0) != reading.get(",", 0) and len(reading) == 2 and not np.isnan(reading["."]):
            if len(proven) != 1:
                raise CellError(
                    cell, "may hold a decimal mark or a thousands mark. Write it without thousands marks"
                )
            reading = {mark: reading[mark] for mark in proven}
        numbers.append(next(iter(reading.values())))
    return np.array(numbers, dtype=np.float64)[places]


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    if cell.casefold() in MISSING:
        return dict.fromkeys(".,", np.nan)
    # Only full-width forms and spaces are folded: folding "4½" or "10²" would change the number.
    text = "".join(
        unicodedata.normalize("NFKC", sign) if sign.isspace() or "！" <= sign <= "～" else sign
        for sign in cell
    )
    text = _GAP.sub("", text.replace("−", "-"))
    readings = {}
    for mark, other in _OTHER_MARK.items():
        bare = text.replace(other, "") if _GROUPED[other].fullmatch(text) else text
        if other not in bare and _PLAIN.fullmatch(bare := bare.replace(mark, ".")):
            readings[mark] = float(bare)
    return {mark: value for mark, value in readings.items() if np.isfinite(value)}
