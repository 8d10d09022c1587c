"""Ids are opaque text. This orders them, undoes what spreadsheets do to them, and finds an id's row."""

import re
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from recsys.errors import NotFoundError

_LINK = r"(?s)^(?:.*\btt0*([1-9][0-9]*)(?:[.,]0+|[/?].*)?|0*([1-9][0-9]*)(?:[.,]0+)?|.*)$"
_DIGITS = re.compile(r"([0-9]+)")

MAX_DIGITS = 15  # what JSON readers and spreadsheets hold exactly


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


def link_digits(cells: pd.Series) -> pd.Series:
    """An IMDb or TMDB id without leading zeros, from `tt0133093`, `0133093`, `862.0` or an IMDb address.

    A cell that is none of these gives "".
    """
    return cells.str.replace(_LINK, r"\1\2", regex=True)


def recode(column: pd.Series, spellings: pd.Index, categories: pd.Index) -> pd.Categorical:
    """A categorical column whose categories are respelled as `spellings`, and coded by `categories`."""
    codes = categories.get_indexer(spellings).astype(np.int32)[column.cat.codes.to_numpy()]
    return pd.Categorical.from_codes(codes, categories=categories, validate=False)


class Ids:
    """A dataset's ids, as text. They may be given as numbers or as text."""

    def __init__(self, texts: np.ndarray, what: str) -> None:
        self.texts, self.what = texts, what

    @cached_property
    def values(self) -> np.ndarray:
        """Integers where every id is one, written plainly. Otherwise the text, so that 007 stays 007."""
        if all(_is_number(text) and str(int(text)) == text for text in self._rows):
            return np.array(list(map(int, self._rows)), np.int64)
        return self.texts.astype(object)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.texts.tolist())}

    @cached_property
    def _rows_by_number(self) -> dict[int, list[int]]:
        rows: dict[int, list[int]] = {}
        for text, row in self._rows.items():
            if _is_number(text):
                rows.setdefault(int(text), []).append(row)
        return rows

    def find(self, given: object) -> int | None:
        """The row of an id, or None. Leading zeros may be left off, unless two ids then look alike."""
        text = _as_text(given)
        if text in self._rows:
            return self._rows[text]
        if _is_number(text) and len(rows := self._rows_by_number.get(int(text), [])) == 1:
            return rows[0]
        return None

    def row(self, given: object, field: str) -> int:
        """Like `find`, but an unknown id is an error about the argument called `field`."""
        if (row := self.find(given)) is not None:
            return row
        raise NotFoundError(self.unknown(given), field)

    def unknown(self, given: object) -> str:
        """What to say of an id that is not among these."""
        return (
            f"There is no {self.what} {_as_text(given)!r} in this run's data. "
            f"Its {len(self.texts):,} {self.what}s have ids from {self.texts[0]} to {self.texts[-1]}."
        )


def _as_text(given: object) -> str:
    if isinstance(given, Real) and given % 1 == 0 and not isinstance(given, int | np.integer):
        return str(int(float(given)))
    return str(given).strip()


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS
