"""Click features. Every module in `wide/` and `deep/` declares one feature set, as `SET`."""

from functools import cache

from features.clicks import deep, wide
from features.clicks.sets import ClickSet
from features.discovery import declared_in


@cache
def click_sets() -> tuple[ClickSet, ...]:
    """Wide sets first, then deep ones, each side in the order of its names."""
    return declared_in(wide, deep)
