"""Which feature sets a run's settings ask for, in either task."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from recsys.config import RunConfig
from recsys.errors import RecsysError
from recsys.movies.options import known_names


class Declared(Protocol):
    """What a feature set of either task says of itself."""

    @property
    def name(self) -> str: ...
    @property
    def side(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def default(self) -> bool: ...


S = TypeVar("S", bound=Declared)


def choose_sets(declared: Sequence[S], config: RunConfig) -> tuple[S, ...]:
    """The sets that `config.wide` and `config.deep` name, in the order of their declaration."""
    chosen: list[S] = []
    for side, wanted in (("wide", config.wide), ("deep", config.deep)):
        sets = [each for each in declared if each.side == side]
        if wanted is None:
            chosen += [each for each in sets if each.default]
            continue
        names = known_names(
            wanted, [*(each.name for each in sets), "all", "none"], f"{side} feature set", side
        )
        if "none" in names and len(set(names)) > 1:
            raise RecsysError(
                f"The {side} sets cannot be both 'none' and others. Give one or the other.", side
            )
        chosen += [each for each in sets if each.name in names or "all" in names]
    if not chosen:
        raise RecsysError("No feature sets are chosen. Switch on at least one, wide or deep.", "wide")
    return tuple(chosen)
