"""What a caller can ask of a list, checked once for every interface."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from recsys.config import MAX_N
from recsys.errors import RecsysError
from recsys.movies.task import HORIZON_LABELS, VISIT, Horizon

MAX_STARS = 5
GROUP = 32  # most scores of which `best_first` first takes the highest
Movies: TypeAlias = Collection[Any] | pd.DataFrame | str | PathLike[str]


@dataclass(frozen=True)
class Options:
    """The keywords of a list.

    horizon: "visit" for what someone will like when they come back, "sitting" for what follows right now.
    n: the length of the list; fewer come back only when the filters leave fewer movies.
    genres: keep movies that have any of these. years: keep those from this range, ends included.
    exclude_genres: drop movies that have any of these.
    among: keep only these movies, such as a watchlist. exclude: drop these. Each is a list of ids or titles,
        a table with movieId, or the path of a file.
    min_stars: keep movies whose predicted rating is at least this; for a group, everyone's.
    niche: from 0 to 1, how much to favour less-known movies. variety: how much to avoid similar ones.
    off: feature sets that take their training mean, as a preview of a run without them.
    today: rank as of the catalogue's last day, and not the user's last rating.
    explain: add each movie's reasons and the parts of its score.
    """

    n: int = 10
    genres: Collection[str] = ()
    years: tuple[int, int] | None = None
    niche: float = 0.0
    variety: float = 0.0
    off: Collection[str] = ()
    today: bool = False
    explain: bool = False
    horizon: Horizon = VISIT
    exclude_genres: Collection[str] = ()
    among: Movies | None = None
    exclude: Movies | None = None
    min_stars: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or not 1 <= self.n <= MAX_N:
            raise RecsysError(f"N must be a whole number from 1 to {MAX_N:,}, not {self.n!r}.", "n")
        if not isinstance(self.horizon, str) or self.horizon not in HORIZON_LABELS:
            raise RecsysError(
                f"The horizon must be {' or '.join(HORIZON_LABELS)}, not {self.horizon!r}.", "horizon"
            )
        for name in ("niche", "variety"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= 1:
                raise RecsysError(f"{name} must be from 0 to 1, not {value!r}.", name)
        if (stars := self.min_stars) is not None and not (
            isinstance(stars, Real) and 0 <= stars <= MAX_STARS
        ):
            raise RecsysError(f"The fewest stars must be from 0 to {MAX_STARS}, not {stars!r}.", "min_stars")
        if self.years is not None and not _is_range(self.years):
            raise RecsysError(
                f"The years must be a first and a last, such as 1990-1999, not {self.years}.", "years"
            )


class ListOptions(TypedDict, total=False):
    """The fields of `Options` as keyword arguments, for type checkers."""

    genres: Collection[str]
    years: tuple[int, int] | None
    niche: float
    variety: float
    off: Collection[str]
    today: bool
    explain: bool
    horizon: Horizon
    exclude_genres: Collection[str]
    among: Movies | None
    exclude: Movies | None
    min_stars: float | None


def _is_range(years: Any) -> bool:
    return np.shape(years) == (2,) and all(isinstance(each, Real) for each in years) and years[0] <= years[1]


def best_first(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n highest scores. Equal scores keep their order."""
    if n >= len(scores):
        return np.argsort(-scores, kind="stable")
    # Each group's highest score gives a floor. np.partition of them all is slow where many are equal.
    group = min(GROUP, max(len(scores) // (4 * n), 1))
    highest = scores[: len(scores) // group * group].reshape(group, -1).max(axis=0)
    best = np.flatnonzero(scores >= np.partition(highest, -n)[-n])
    return best[np.argsort(-scores[best], kind="stable")[:n]]
