"""How a table's columns become a model's. Training, scoring and the export all follow one `Columns`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from features.clicks.vocabulary import Cells, Vocabulary
from recsys.datasets.clicks.cells import LARGEST, categories_of, find_columns, numbers_of
from recsys.datasets.clicks.lists import items_of
from recsys.datasets.clicks.pieces import Piece
from recsys.datasets.clicks.times import PARTS, parts_of, seconds_of

Role = Literal["numeric", "categorical", "many-valued", "date", "ignored"]


@dataclass(frozen=True)
class Columns:
    """The table's columns that are read. The model has the same, but two categorical ones for each date."""

    numeric: tuple[str, ...]
    texts: tuple[str, ...]  # categorical or many-valued
    lists: Mapping[str, str] = field(default_factory=dict)  # each many-valued one's separator
    dates: Mapping[str, str] = field(default_factory=dict)  # each date column's form

    @classmethod
    def of(cls, vocabulary: Vocabulary, lists: Mapping[str, str], dates: Mapping[str, str]) -> Self:
        """The columns that a vocabulary was made from."""
        texts = vocabulary.categorical[: len(vocabulary.categorical) - len(PARTS) * len(dates)]
        return cls(vocabulary.numeric, texts, lists, dict(sorted(dates.items())))

    @property
    def roles(self) -> dict[str, Role]:
        roles: dict[str, Role] = dict.fromkeys(self.numeric, "numeric")
        roles |= {name: "many-valued" if name in self.lists else "categorical" for name in self.texts}
        return roles | dict.fromkeys(self.dates, "date")

    @property
    def derived(self) -> dict[str, str]:
        """The model's columns that the table lacks, such as "hour of ts", and the source of each."""
        return {f"{part} of {name}": name for name in self.dates for part in PARTS}

    @property
    def categorical(self) -> tuple[str, ...]:
        """The model's categorical columns."""
        return (*self.texts, *self.derived)

    def read(self, piece: Piece) -> tuple[Cells, dict[str, np.ndarray]]:
        """The model's columns, and each date column as seconds since 1970."""
        headers = dict(zip(self.roles, find_columns(piece, list(self.roles)), strict=True))
        numbers = np.empty((len(piece.table), len(self.numeric)), np.float32)
        for place, name in enumerate(self.numeric):
            numbers[:, place] = numbers_of(piece, headers[name]).clip(-LARGEST, LARGEST)
        texts = [
            items_of(piece, headers[name], self.lists[name])
            if name in self.lists
            else categories_of(piece, headers[name])
            for name in self.texts
        ]
        seconds = {name: seconds_of(piece, headers[name], form) for name, form in self.dates.items()}
        return Cells(
            numbers, (*texts, *(part for own in seconds.values() for part in parts_of(own)))
        ), seconds
