"""Finds the movie feature sets: every module in `wide/` and `deep/` declares one, as `SET`."""

from functools import cache

from features import deep, wide
from features.discovery import declared_in
from features.sets import FeatureSet


@cache
def movie_sets() -> tuple[FeatureSet, ...]:
    """Wide sets first, then deep ones, each side in the order of its names."""
    return declared_in(wide, deep)
