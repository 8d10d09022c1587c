"""Click features. Every module in `wide/` and `deep/` declares one feature set, as `SET`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from features.clicks import deep, wide
from features.clicks.sets import ClickSet


@cache
def click_sets() -> tuple[ClickSet, ...]:
    """Wide sets first, then deep ones, each side in the order of its names."""
    names = [name for side in (wide, deep) for _, name, _ in iter_modules(side.__path__, f"{side.__name__}.")]
    return tuple(import_module(name).SET for name in names)
