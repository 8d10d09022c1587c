"""How a click feature set is declared, and what it is fitted on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from features.clicks.vocabulary import Vocabulary
from features.sets import Arrays, Side

Tensor = Any  # a NumPy array, or a TensorFlow tensor in an exported model
Crosses = tuple[tuple[int, int], ...]  # pairs of column numbers
Scaling = Literal["standard", "log", "quantile"]

FOLDS = 5
TRAINING_ONLY = "training/"  # starts the names of fitted arrays that a saved run does without


@dataclass(frozen=True)
class Rows:
    """Encoded rows. Training rows have `folds`, so that what is counted from labels can leave them out."""

    ids: Tensor  # [rows, fields] int32, numeric columns first
    numbers: Tensor  # [rows, numeric columns] float32, NaN where missing
    labels: Tensor = None  # [rows] 0 or 1
    folds: Tensor = None  # [rows] below FOLDS

    @property
    def ranges(self) -> Tensor:
        """The ids of the numeric columns."""
        return self.ids[:, : self.numbers.shape[1]]

    @property
    def categories(self) -> Tensor:
        """The ids of the categorical columns."""
        return self.ids[:, self.numbers.shape[1] :]

    def counted(self, xp: Any = np) -> Tensor:
        """[rows, fields] False for the repeats that fill a many-valued column's spare fields."""
        return xp.concatenate([self.ids[:, :1] >= 0, self.ids[:, 1:] != self.ids[:, :-1]], axis=1)


def counted_categories(xp: Any, arrays: Arrays, rows: Rows) -> Tensor:
    """Which of `rows.categories` count."""
    return rows.counted(xp)[:, rows.numbers.shape[1] :]


@dataclass(frozen=True)
class Training:
    """The training rows and the settings that a set is fitted with. `blocks()` streams every row."""

    vocabulary: Vocabulary
    sample: Rows
    blocks: Callable[[], Iterable[Rows]]
    scaling: Scaling
    bins: int
    embedding_count: int  # how often a value must occur to get an embedding of its own
    crosses: Crosses
    repeats: bool = False  # whether some of these rows were already counted by an earlier run


@dataclass(frozen=True)
class ClickSet:
    """Features that are switched on and off together.

    `fit(training, earlier)` gives the set's arrays. `earlier` is empty, or a previous run's arrays to extend.
    `compute(xp, arrays, rows)` gives [rows, width], with `xp` either `numpy` or `keras.ops`.
    A `table` set gives rows of a weight table, whose length is its array "size". Others give numbers.
    `block` names the file in recsys/model/blocks that holds its table, if that is not its side's usual one.
    `counted(xp, arrays, rows)` says which of a table's ids count, where a table has many-valued columns.
    """

    name: str
    side: Side
    label: str
    description: str
    needs: Literal["numeric", "categorical", "crosses"]
    fit: Callable[[Training, Arrays], Arrays]
    compute: Callable[[Any, Arrays, Rows], Tensor]
    table: bool = False
    default: bool = True
    block: str = ""
    counted: Callable[[Any, Arrays, Rows], Tensor] | None = None
