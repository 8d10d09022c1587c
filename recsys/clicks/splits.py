"""Splits of a click table into training, validation and test rows, and their encoding.

Within each class, rows get places spread evenly over [0, 1). A part is a stretch of that line, so it has
the table's click rate. The places depend on no seed, so all runs on one table are tested on the same rows.
A split by time tests on the latest rows, and gives places only to the earlier ones.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from features.clicks.sets import FOLDS, Rows
from features.clicks.vocabulary import Vocabulary
from recsys.clicks.presets import Plan
from recsys.datasets.clicks.spool import Chunk, RowFile, Spool, scratch_file
from recsys.errors import RecsysError

TRAINING, VALIDATION, TEST, UNUSED = range(4)

CROSS_FOLDS = 5
MIN_PER_CLASS = CROSS_FOLDS
ENOUGH = 1_000  # rows of the rarer class; with fewer, a tenth of them is too noisy to measure on
MAX_CROSS_VALIDATED = 100_000
HELD_OUT_SHARE = 0.1
HELD_OUT_ROWS = 50_000  # of a large table, as long as they hold ENOUGH of the rarer class
SMALL_VALIDATION_SHARE = 0.15
PLACE_OFFSET = 0.499  # just off the middle of a row's interval, so that no place lies on a boundary
GOLDEN = (math.sqrt(5) - 1) / 2

FOLD_HASH_DIVISOR = 2**16  # drops the low bits of a row's hash, which choose the sample
SAMPLE_CELLS = 5_000_000  # what scalers, the choice of crosses and the baselines see of a large table


@dataclass(frozen=True)
class Cutoff:
    """Where the latest rows start: at a time and, among the rows of that very time, at a row."""

    time: float
    row: int = 0
    earlier: tuple[int, int] = (0, 0)  # how many rows before it may be held out, by label

    def reached(self, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Which rows are among the latest. One without a time is not."""
        return (times > self.time) | ((times == self.time) & (rows >= self.row))


@dataclass(frozen=True)
class Split:
    """Test rows have places from `start` for a length of `test`, and validation rows follow them.

    With `latest`, the rows from there on are the test rows. With `end`, those from there on are in no part.
    """

    start: float
    test: float
    validation: float
    latest: Cutoff | None = None
    end: Cutoff | None = None

    def parts(self, places: np.ndarray) -> np.ndarray:
        """Each row's part. A row whose place is NaN always trains."""
        ahead = (places - self.start) % 1
        return np.select(
            [ahead < self.test, ahead < self.test + self.validation], [TEST, VALIDATION], TRAINING
        )


EVERY_ROW = Split(0, 0, 0)


def plan_splits(classes: tuple[int, int]) -> list[Split]:
    """One split, or the folds of a cross-validation, for that many rows without and with a click."""
    rows, rarer = sum(classes), min(classes)
    if rarer < ENOUGH and rows <= MAX_CROSS_VALIDATED:
        validation = max(SMALL_VALIDATION_SHARE, 1 / rarer)
        return [Split(fold / CROSS_FOLDS, 1 / CROSS_FOLDS, validation) for fold in range(CROSS_FOLDS)]
    share = max(min(HELD_OUT_SHARE, max(HELD_OUT_ROWS / rows, ENOUGH / rarer)), 1 / rarer)
    return [Split(0, share, share)]


class StratifiedPlaces:
    """Gives each row of a stream its place in [0, 1). `classes` counts the stream's rows by label."""

    def __init__(self, classes: tuple[int, int]) -> None:
        self.classes, self.given = classes, [0, 0]

    def next(self, labels: np.ndarray) -> np.ndarray:
        places = np.empty(len(labels))
        for label, total in enumerate(self.classes):
            # A stride near the golden section of the total visits every place, and keeps neighbours apart.
            stride = next(
                step for step in range(int(GOLDEN * total), total + 2) if math.gcd(step, total) == 1
            )
            own = np.flatnonzero(labels == label)
            places[own] = ((self.given[label] + np.arange(len(own))) * stride % total + PLACE_OFFSET) / total
            self.given[label] += len(own)
        return places


@dataclass(frozen=True)
class HoldOutPool:
    """The rows that may be held out. `holds(row hashes)` is their mask; `classes` counts them by label."""

    classes: tuple[int, int]
    holds: Callable[[np.ndarray], np.ndarray] = lambda hashes: np.ones(len(hashes), bool)


@dataclass(frozen=True)
class Parts:
    """The encoded rows of one split. The vocabulary and `click_rate` come from its training rows alone.

    `test_rows` says where in the table each test row is, and `test_hashes` are their hashes.
    """

    vocabulary: Vocabulary
    training: RowFile
    validation: RowFile
    test: RowFile
    test_rows: np.ndarray
    test_hashes: np.ndarray
    click_rate: float

    @cached_property
    def sample(self) -> Rows:
        """The training rows, or an even sample of a large table's."""
        return self.training.sample(SAMPLE_CELLS // len(self.vocabulary.fields))

    @cached_property
    def validation_sample(self) -> Rows:
        return self.validation.sample(SAMPLE_CELLS // len(self.vocabulary.fields), training=False)


@contextmanager
def divided(
    spool: Spool, pool: HoldOutPool, split: Split, plan: Plan, earlier: Vocabulary | None
) -> Iterator[Parts]:
    """The split's parts, on disk until the block ends. An `earlier` vocabulary is extended."""

    def chunks() -> Iterator[tuple[np.ndarray, Chunk, np.ndarray]]:
        places = StratifiedPlaces(split.latest.earlier if split.latest else pool.classes)
        for rows, chunk in spool.numbered():
            pooled, place = pool.holds(chunk.hashes), np.full(len(rows), np.nan)
            late = pooled & (split.latest.reached(chunk.times, rows) if split.latest else False)
            place[pooled & ~late] = places.next(chunk.labels[pooled & ~late])
            parts = np.where(late, TEST, split.parts(place))
            if split.end:
                parts[split.end.reached(chunk.times, rows)] = UNUSED
            if plan.validation_tail and not split.latest:
                tail = rows >= round(spool.rows * (1 - plan.validation_tail))
                parts = np.where(parts == TEST, TEST, np.where(tail, VALIDATION, TRAINING))
            yield rows, chunk, parts

    columns = len(spool.numeric) + len(spool.categorical)
    if earlier is None:
        every = math.ceil(spool.rows * columns / SAMPLE_CELLS)
        sample = [
            c.cells.numbers[(parts == TRAINING) & (_scrambled(rows) % every == 0)]
            for rows, c, parts in chunks()
        ]
        earlier = Vocabulary.of_numbers(spool.numeric, spool.categorical, np.concatenate(sample), spool.lists)
    vocabulary = earlier.with_values(
        (c.cells.where(parts == TRAINING) for _, c, parts in chunks()), plan.min_count
    )

    with ExitStack() as stack:
        files = {
            part: RowFile(stack.enter_context(scratch_file()), len(spool.numeric), len(vocabulary.fields))
            for part in (TRAINING, VALIDATION, TEST)
        }
        test_rows, test_hashes, clicks = [], [], 0
        for rows, chunk, parts in chunks():
            encoded, folds = vocabulary.encode(chunk.cells), _scrambled(rows) // FOLD_HASH_DIVISOR % FOLDS
            for part, file in files.items():
                own = parts == part
                file.append(encoded[own], chunk.cells.numbers[own], chunk.labels[own], folds[own])
            test_rows.append(rows[parts == TEST])
            test_hashes.append(chunk.hashes[parts == TEST])
            clicks += int(chunk.labels[parts == TRAINING].sum())
        rate = clicks / max(files[TRAINING].rows, 1)
        if not 0 < rate < 1:
            raise RecsysError(
                "The rows that precede the validation rows all have one label. "
                "Shuffle the table, or use the default preset."
            )
        tested = np.concatenate(test_rows), np.concatenate(test_hashes)
        yield Parts(vocabulary, files[TRAINING], files[VALIDATION], files[TEST], *tested, rate)


def _scrambled(rows: np.ndarray) -> np.ndarray:
    """Row numbers scrambled, so that no pattern in a file's order lines up with a sample or a fold."""
    return pd.util.hash_array(rows)
