"""How long work tells its caller where it stands."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    """One report. `curve` holds {"epoch", "train_loss", "validation_loss"} for each finished epoch."""

    stage: str
    fraction: float
    curve: tuple[dict[str, float], ...] = ()


Reporter = Callable[[Progress], None]


def silent(progress: Progress) -> None:
    """The reporter for callers that do not listen."""


def within(report: Reporter, start: float, end: float) -> Reporter:
    """A reporter for one part of the work, whose 0 to 1 is the whole's `start` to `end`."""
    return lambda progress: report(replace(progress, fraction=start + (end - start) * progress.fraction))
