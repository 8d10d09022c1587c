"""Click features. Every module in `wide/` and `deep/` declares one feature set, as `SET`."""

from features.clicks import deep, wide
from features.clicks.sets import ClickSet
from features.discovery import sets_of

RUN_PARTS = ("slots", "support", "weights", "measured", "seen")  # stored beside the sets, by name


def click_sets() -> tuple[ClickSet, ...]:
    """Wide sets first, then deep ones, each side in the order of its names."""
    sets = sets_of(ClickSet, wide, deep)
    names = [*RUN_PARTS, *(each.name for each in sets)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The name {taken[0]!r} of a click feature set is taken. Give the set another.")
    return sets
