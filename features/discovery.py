"""Finds feature sets by their files, so that adding one needs no list to be kept."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any


def declared_in(*packages: ModuleType) -> tuple[Any, ...]:
    """The `SET` of every module in some packages, each package's in the order of their names."""
    names = [name for each in packages for _, name, _ in iter_modules(each.__path__, f"{each.__name__}.")]
    return tuple(import_module(name).SET for name in names)
