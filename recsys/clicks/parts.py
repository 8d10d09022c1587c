"""A spooled table divided by a split and encoded, with slots that were fitted on its training rows alone."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from features.clicks.sets import FOLDS
from features.clicks.slots import Slots
from recsys.clicks.plan import Plan
from recsys.clicks.splits import TEST, TRAINING, VALIDATION, Places, Split
from recsys.datasets.clicks.spool import Chunk, RowFile, Spool, scratch_file
from recsys.errors import RecsysError

SAMPLE_CELLS = 5_000_000  # what scalers, the choice of crosses and the baselines see of a large table


@dataclass(frozen=True)
class Pool:
    """The rows that may be held out: `holds(hashes)` tells them, and `classes` counts them by label."""

    classes: tuple[int, int]
    holds: Callable[[np.ndarray], np.ndarray] = lambda hashes: np.ones(len(hashes), bool)


@dataclass(frozen=True)
class Parts:
    """`test_rows` says where in the table each test row is, and `click_rate` is that of the training rows."""

    slots: Slots
    training: RowFile
    validation: RowFile
    test: RowFile
    test_rows: np.ndarray
    click_rate: float

    @property
    def sample_size(self) -> int:
        return SAMPLE_CELLS // len(self.slots.names)


@contextmanager
def divided(spool: Spool, pool: Pool, split: Split, plan: Plan, earlier: Slots | None) -> Iterator[Parts]:
    """The split's parts, on disk until the block ends. `earlier` slots are kept and extended."""

    def chunks() -> Iterator[tuple[np.ndarray, Chunk, np.ndarray]]:
        places, done = Places(pool.classes), 0
        for chunk in spool:
            rows, pooled = done + np.arange(len(chunk.labels)), pool.holds(chunk.hashes)
            place = np.full(len(rows), np.nan)
            place[pooled] = places.next(chunk.labels[pooled])
            parts = split.parts(place)
            if plan.validation_tail:
                tail = rows >= round(spool.rows * (1 - plan.validation_tail))
                parts = np.where(parts == TEST, TEST, np.where(tail, VALIDATION, TRAINING))
            yield rows, chunk, parts
            done += len(rows)

    columns = len(spool.numeric) + len(spool.categorical)
    if earlier is None:
        every = math.ceil(spool.rows * columns / SAMPLE_CELLS)
        sample = [
            c.cells.numbers[(parts == TRAINING) & (_mixed(rows) % every == 0)] for rows, c, parts in chunks()
        ]
        earlier = Slots.of_numbers(spool.numeric, spool.categorical, np.concatenate(sample))
    slots = earlier.with_values(
        (c.cells.where(parts == TRAINING) for _, c, parts in chunks()), plan.min_count
    )

    with ExitStack() as stack:
        files = {
            part: RowFile(stack.enter_context(scratch_file()), len(spool.numeric), columns)
            for part in (TRAINING, VALIDATION, TEST)
        }
        test_rows, clicks = [], 0
        for rows, chunk, parts in chunks():
            encoded, folds = slots.encode(chunk.cells), _mixed(rows) // 2**16 % FOLDS
            for part, file in files.items():
                own = parts == part
                file.append(encoded[own], chunk.cells.numbers[own], chunk.labels[own], folds[own])
            test_rows.append(rows[parts == TEST])
            clicks += int(chunk.labels[parts == TRAINING].sum())
        rate = clicks / max(files[TRAINING].rows, 1)
        if not 0 < rate < 1:
            raise RecsysError(
                "The rows that precede the validation rows all have one label. "
                "Shuffle the table, or use the default preset."
            )
        yield Parts(slots, files[TRAINING], files[VALIDATION], files[TEST], np.concatenate(test_rows), rate)


def _mixed(rows: np.ndarray) -> np.ndarray:
    """Row numbers scrambled, so that no pattern in a file's order lines up with a sample or a fold."""
    return pd.util.hash_array(rows)
