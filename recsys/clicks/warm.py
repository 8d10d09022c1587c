"""Starting from an earlier run: which settings carry over, and which rows it has already learned from."""

from typing import Any

import numpy as np

from recsys.clicks.config import ClickConfig
from recsys.clicks.parts import Pool
from recsys.clicks.run import ClickRun
from recsys.datasets.clicks.spool import Spool
from recsys.errors import RecsysError

MAX_SEEN = 250_000  # row hashes that a run keeps: the smallest, which are an even sample
CHANCE_SHARE = 0.01  # of rows that may be in two tables without those overlapping
MIN_FRESH = 25  # of each class, to measure on
COLUMN_SETTINGS = ("numeric", "categorical", "ignore")


def inherited(earlier: ClickRun, settings: dict[str, Any]) -> ClickConfig:
    """The earlier run's settings under the given ones. Those that shape the weights cannot change."""
    network, old = earlier.record.details["plan"], earlier.config
    fixed = {
        "preset": old.preset,
        "layers": tuple(network["layers"]),
        "embedding_width": network["embedding_width"],
    }
    fixed |= {name: getattr(old, name) for name in COLUMN_SETTINGS}
    given = {name: value for name, value in settings.items() if value is not None}
    config = ClickConfig.of(**earlier.record.config | fixed | given)
    for name, value in fixed.items():
        if getattr(config, name) != value:
            raise unlike(earlier, name, value)
    return config


def unlike(earlier: ClickRun, setting: str, value: object) -> RecsysError:
    return RecsysError(
        f"A warm start keeps the {setting} of run {earlier.name!r}: {value}. "
        "Leave that setting out, or train without --from."
    )


def smallest_hashes(spool: Spool, earlier: ClickRun | None) -> np.ndarray:
    """What a run keeps to recognise its rows, and those of the runs that it started from."""
    kept = earlier.seen if earlier else np.empty(0, np.uint64)
    for chunk in spool:
        merged = np.sort(np.concatenate([kept, chunk.hashes[chunk.hashes <= _reach(kept)]]))
        kept = merged[np.append(True, merged[1:] != merged[:-1])][:MAX_SEEN]  # np.unique is far slower
    return kept


def fresh_rows(spool: Spool, earlier: ClickRun | None) -> tuple[Pool, list[str]]:
    """The rows that are fair to measure on, and a notice if the earlier run had seen some of the table."""
    everything = Pool((spool.rows - spool.clicks, spool.clicks))
    if earlier is None:
        return everything, []
    seen = earlier.seen

    def fresh(hashes: np.ndarray) -> np.ndarray:
        return (hashes <= _reach(seen)) & (seen.take(np.searchsorted(seen, hashes), mode="clip") != hashes)

    classes, checked = np.zeros(2, np.int64), 0
    for chunk in spool:
        classes += np.bincount(chunk.labels[fresh(chunk.hashes)], minlength=2)
        checked += int((chunk.hashes <= _reach(seen)).sum())
    share = 1 - classes.sum() / checked if checked else 0.0
    if share <= CHANCE_SHARE:
        return everything, []
    notice = f"{share:.0%} of these rows match rows that run {earlier.name!r} learned from"
    if classes.min() < MIN_FRESH:
        return everything, [f"{notice}. Too few others are left to measure on, so the figures are too good."]
    return Pool((int(classes[0]), int(classes[1])), fresh), [f"{notice}, so only the others are measured on."]


def _reach(seen: np.ndarray) -> np.uint64:
    """The largest hash of which `seen` can tell whether it was there."""
    return seen[-1] if len(seen) == MAX_SEEN else np.uint64(np.iinfo(np.uint64).max)
