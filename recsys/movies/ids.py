"""Opaque ids at the edge, row numbers inside."""

from functools import cached_property
from numbers import Real

import numpy as np

from recsys.errors import NotFoundError

MAX_DIGITS = 15  # what JSON readers and spreadsheets hold exactly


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

    def row(self, given: object, field: str) -> int:
        """The row of an id. Leading zeros may be left off, unless that leaves two ids to choose from."""
        text = (
            str(int(float(given)))
            if isinstance(given, Real) and given % 1 == 0 and not isinstance(given, int | np.integer)
            else str(given).strip()
        )
        if text in self._rows:
            return self._rows[text]
        if _is_number(text) and len(rows := self._rows_by_number.get(int(text), [])) == 1:
            return rows[0]
        raise NotFoundError(
            f"There is no {self.what} {text!r} in this run's data. "
            f"Its {len(self.texts):,} {self.what}s have ids from {self.texts[0]} to {self.texts[-1]}.",
            field,
        )


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= MAX_DIGITS
