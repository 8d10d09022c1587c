"""Choosing between random rows and the latest ones to measure a run on, and finding where those start.

Validation rows are drawn at random from the earlier rows. The model that is measured has then learned right
up to the cutoff, as the one that serves has up to the table's end, and both are equally out of date.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from recsys.clicks.splits import MIN_PER_CLASS, Cutoff, HoldOutPool, Split, plan_splits
from recsys.datasets.clicks.spool import Spool
from recsys.datasets.tables.times import DAY
from recsys.errors import RecsysError

SAMPLED_TIMES = 200_000
MIN_PER_SIDE = 25  # rows of each class on each side of the cutoff, unless the split was asked for
MAX_SHARE, MAX_ROWS = 2 / 3, 1_000_000  # held out; past these, rows of one time are taken in their order
WEEK = 7  # days


@dataclass(frozen=True)
class Measuring:
    """A run's splits, and a sentence on how they were chosen if that is not plain."""

    splits: list[Split]
    notice: str = ""

    @property
    def by_time(self) -> bool:
        return self.splits[0].latest is not None


def plan_measuring(spool: Spool, pool: HoldOutPool, wish: str | None) -> Measuring:
    """Split by time where the rows have times, unless the `wish` is "random" or they are too few."""
    random = plan_splits(pool.classes)
    flatters = "If clicks change over time, the figures are better than new rows will give."
    if not spool.clock:
        if wish == "time":
            raise RecsysError(
                "Nothing says when the rows happened. Name such a column with --time, or give a folder for "
                "each day.",
                "split",
            )
        return Measuring(random)
    if wish == "random":
        return Measuring(random, f"Rows are held out at random, not by {spool.clock}. {flatters}")

    usual, small = random[0], len(random) > 1
    times, rows = _sampled_times(spool, pool)
    obstacle, least = "", MIN_PER_CLASS if wish else MIN_PER_SIDE
    if not len(times) or times[0] == times[-1]:
        obstacle = "all rows have the same time"
    elif not wish and small and spool.dated and times[-1] // DAY - times[0] // DAY < WEEK:
        obstacle = "this small table spans a week at most, so no earlier row has the last one's weekday"
    else:
        cutoff, late = _counted(_cutoff(times, rows, usual.test, sum(pool.classes)), spool, pool)
        if min(*cutoff.earlier, *late) < least:
            obstacle = f"the latest rows or the earlier ones have under {least} with a click or without"
    if obstacle and wish:
        raise RecsysError(f"Cannot split by {spool.clock}: {obstacle}. Choose random with --split.", "split")
    if obstacle:
        return Measuring(random, f"Rows are held out at random, not by {spool.clock}: {obstacle}. {flatters}")
    start = f", from {np.datetime64(int(cutoff.time), 's')} UTC".replace("T", " ", 1) if spool.dated else ""
    return Measuring([_at(cutoff, usual)], f"The held-out rows are the latest by {spool.clock}{start}.")


def split_again(spool: Spool, pool: HoldOutPool, split: Split) -> Split | None:
    """A split by time of the rows that precede the test rows of `split`, or None if they are too few."""
    end, (times, rows) = split.latest, _sampled_times(spool, pool)
    assert end
    earlier = ~end.reached(times, rows)
    if len(np.unique(times[earlier])) < 2:
        return None
    usual = plan_splits(end.earlier)[0]
    cutoff = _counted(_cutoff(times[earlier], rows[earlier], usual.test, sum(end.earlier)), spool, pool)[0]
    if min(*cutoff.earlier, *np.subtract(end.earlier, cutoff.earlier)) < MIN_PER_SIDE:
        return None
    return replace(_at(cutoff, usual), end=end)


def _at(cutoff: Cutoff, usual: Split) -> Split:
    """The split at a cutoff, whose validation rows are the usual share of the earlier ones."""
    return Split(0, 0, max(usual.validation, 1 / min(cutoff.earlier)), cutoff)


def _sampled_times(spool: Spool, pool: HoldOutPool) -> tuple[np.ndarray, np.ndarray]:
    """The times of an even sample of the pool's dated rows, in order, and the numbers of those rows."""
    every, sample = math.ceil(sum(pool.classes) / SAMPLED_TIMES), []
    for rows, chunk in spool.numbered():
        taken = np.flatnonzero(pool.holds(chunk.hashes) & ~np.isnan(chunk.times))[::every]
        sample.append((chunk.times[taken], rows[taken]))
    times, rows = map(np.concatenate, zip(*sample, strict=True))
    order = np.argsort(times, kind="stable")
    return times[order], rows[order]


def _cutoff(times: np.ndarray, rows: np.ndarray, share: float, total: int) -> Cutoff:
    """The start of the last `share` of the rows, moved back so that the rows of one time stay together."""
    place = min(round(len(times) * (1 - share)), len(times) - 1)
    steps = np.flatnonzero(np.diff(times)) + 1
    before, after = steps[steps <= place], steps[steps > place]
    # A day that holds nearly the share is enough: the one before it would double the held-out rows.
    near = len(after) and len(times) - after[0] >= (len(times) - place) / 2
    start = after[0] if near and place not in before else before[-1] if len(before) else 0
    held = 1 - start / len(times)
    if held > MAX_SHARE or held * total > max(MAX_ROWS, 2 * share * total):
        return Cutoff(float(times[place]), int(rows[place]))
    return Cutoff(float(times[start]))


def _counted(cutoff: Cutoff, spool: Spool, pool: HoldOutPool) -> tuple[Cutoff, list[int]]:
    """The cutoff with its count of earlier rows, and the count of the latest, by label."""
    late = np.zeros(2, np.int64)
    for rows, chunk in spool.numbered():
        late += np.bincount(
            chunk.labels[pool.holds(chunk.hashes) & cutoff.reached(chunk.times, rows)], minlength=2
        )
    without, clicked = (np.array(pool.classes) - late).tolist()
    return replace(cutoff, earlier=(without, clicked)), late.tolist()
