"""Finds the movie feature sets: every module in `wide/` and `deep/` declares one, as `SET`."""

import importlib
import pkgutil
from functools import cache

from features import deep, wide
from features.sets import FeatureSet


@cache
def movie_sets() -> tuple[FeatureSet, ...]:
    """Wide sets first, then deep ones, each side in the order of its names."""
    return tuple(
        importlib.import_module(f"{side.__name__}.{module.name}").SET
        for side in (wide, deep)
        for module in pkgutil.iter_modules(side.__path__)
    )
