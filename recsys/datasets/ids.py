"""Ids are opaque text. This puts them in a stable order and undoes what spreadsheets do to them."""

import re

import numpy as np
import pandas as pd

_DIGITS = re.compile(r"([0-9]+)")


def natural_order(ids: pd.Index) -> np.ndarray:
    """The positions that sort ids with runs of digits by value: 2 before 10, u2 before u10."""
    if ids.str.fullmatch(r"0|[1-9][0-9]{0,17}").all():
        return np.argsort(ids.astype("int64").to_numpy(), kind="stable")

    def key(text: str) -> tuple[list[tuple[int, str]], str]:
        parts = _DIGITS.split(text)
        bare = [part.lstrip("0") if place % 2 else part for place, part in enumerate(parts)]
        return [(len(part) if place % 2 else 0, part) for place, part in enumerate(bare)], text

    keys = [key(text) for text in ids.tolist()]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.int64)


def natural_sorted(ids: pd.Index) -> pd.Index:
    """The different ids, in natural order."""
    ids = ids.unique()
    return ids[natural_order(ids)]


def without_point(ids: pd.Index) -> pd.Index:
    """Read 12.0 as 12 if every id is a whole number, which is how a column of floats is saved."""
    if ids.str.contains(r"[.,]").any() and ids.str.fullmatch(r"([0-9]+([.,]0{1,2})?)?").all():
        return ids.str.replace(r"[.,]0+$", "", regex=True)
    return ids


def spelled_like(ids: pd.Index, known: pd.Index) -> pd.Index:
    """Give ids the leading zeros that they have in `known`, where one of two files has lost them.

    Nothing changes if zeros tell two ids apart on either side.
    """
    unknown = known.get_indexer(ids) < 0
    if not unknown.any():
        return ids
    bare, known_bare = (side.str.replace(r"^0+([0-9]+)$", r"\1", regex=True) for side in (ids, known))
    if not known_bare.is_unique or bare.nunique() != ids.nunique():
        return ids
    places = known_bare.get_indexer(bare)
    return ids.where(places < 0, known[places]) if len(known) else ids


def recode(column: pd.Series, spellings: pd.Index, categories: pd.Index) -> pd.Categorical:
    """A categorical column whose categories are respelled as `spellings`, and coded by `categories`."""
    codes = categories.get_indexer(spellings).astype(np.int32)[column.cat.codes.to_numpy()]
    return pd.Categorical.from_codes(codes, categories=categories, validate=False)
