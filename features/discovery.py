"""Finds feature sets by their files, so that no list of them is kept by hand, and holds registered ones."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

REGISTERED: dict[tuple[type, str], Any] = {}  # the sets that this process was handed, by class and name


@cache
def declared_in(*packages: ModuleType) -> tuple[Any, ...]:
    """The `SET` of every module in some packages, each package's in the order of their names."""
    names = [name for each in packages for _, name, _ in iter_modules(each.__path__, f"{each.__name__}.")]
    return tuple(import_module(name).SET for name in names)


def sets_of(kind: type, *packages: ModuleType) -> tuple[Any, ...]:
    """The declared sets and the registered ones of one class, the wide side's first."""
    registered = [REGISTERED[kind, name] for name in sorted(name for own, name in REGISTERED if own is kind)]
    return tuple(sorted([*declared_in(*packages), *registered], key=lambda each: each.side != "wide"))
