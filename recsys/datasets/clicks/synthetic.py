"""Generated rows in Criteo's layout. Their clicks follow single values, numbers and planted crosses."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from recsys.datasets.clicks.pieces import CRITEO, CRITEO_CATEGORICAL, CRITEO_NUMERIC, LABEL, PIECE_ROWS

SYNTHETIC = "synthetic"
SYNTHETIC_ROWS = 20_000
# In each pair, neither column says anything about a click on its own.
PLANTED = (("C6", "C9"), ("C14", "C17"))
CROSS_EFFECT = 0.9
VALUE_EFFECT = 0.25
NUMBER_EFFECT = 0.25
BASE_LOGIT = -1.5
MISSING_NUMBER_STEP = 0.1  # numeric columns lack 0 to 4 times this share of their cells
MISSING_VALUE_SHARE, FIRST_WITH_GAPS = 0.3, 18  # the categorical columns from that position on have gaps
# How many values each column can take: the orders of magnitude in Criteo's logs.
VALUES = (
    1_500, 600, 10_000_000, 2_000_000, 300, 8, 12_000, 600, 4, 90_000, 6_000, 8_000_000, 3_000,
    10, 15_000, 5_000_000, 6, 6_000, 2_000, 4, 7_000_000, 18, 15, 300_000, 100, 150_000,
)  # fmt: skip
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


def generate_clicks(rows: int = SYNTHETIC_ROWS, seed: int = 0) -> Iterator[pa.Table]:
    """Pieces of a table. The `seed` draws the rows; what makes a click is the same for every seed."""
    rng = np.random.default_rng(seed)
    for start in range(0, rows, PIECE_ROWS):
        yield _piece(rng, min(PIECE_ROWS, rows - start))


def write_clicks(path: Path, rows: int, seed: int = 0) -> Path:
    """Write generated rows in Criteo's original form: tabs, and no header."""
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with path.open("wb") as file:
        for table in generate_clicks(rows, seed):
            csv.write_csv(table, file, options)
    return path


def _piece(rng: np.random.Generator, rows: int) -> pa.Table:
    columns, signs, logits = {}, {}, np.full(rows, BASE_LOGIT)
    for place, name in enumerate(CRITEO_NUMERIC):
        level, missing = rng.normal(size=rows), rng.random(rows) < MISSING_NUMBER_STEP * (place % 5)
        columns[name] = pa.array(np.exp(1 + place % 4 + level).astype(np.int64), mask=missing)
        logits += np.where(missing, 0, level) * NUMBER_EFFECT * (place % 3 - 1)
    crossed = {name for pair in PLANTED for name in pair}
    for place, (name, size) in enumerate(zip(CRITEO_CATEGORICAL, VALUES, strict=True)):
        draws = rng.random(rows)
        values = (draws * size if name in crossed else size**draws).astype(np.uint64)
        hashes = _scramble(values * np.uint64(len(VALUES)) + np.uint64(place))
        missing = (rng.random(rows) < MISSING_VALUE_SHARE) & (place >= FIRST_WITH_GAPS)
        columns[name] = _as_hex(hashes, missing)
        if name in crossed:
            signs[name] = 1 - 2 * (values % 2).astype(np.int64)
        else:
            logits += np.where(missing, 0, hashes / 2**31 - 1) * VALUE_EFFECT
    for first, second in PLANTED:
        logits += CROSS_EFFECT * signs[first] * signs[second]
    columns[LABEL] = (rng.random(rows) < 1 / (1 + np.exp(-logits))).astype(np.int8)
    return pa.table({name: columns[name] for name in CRITEO})


def _scramble(values: np.ndarray) -> np.ndarray:
    """32 bits that look random, by the SplitMix64 finaliser."""
    mixed = (values + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)) >> np.uint64(32)


def _as_hex(hashes: np.ndarray, missing: np.ndarray) -> pa.Array:
    digits = _HEX[(hashes[:, None] >> np.arange(28, -4, -4).astype(np.uint64)) & np.uint64(15)]
    return pa.array(digits.view("S8")[:, 0], pa.binary(), mask=missing).cast(pa.string())
