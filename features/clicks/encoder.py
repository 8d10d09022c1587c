"""The fitted feature sets of one run: cells in, the network's inputs out. Training and serving share it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from features.clicks import click_sets
from features.clicks.sets import TRAINING_ONLY, ClickSet, Rows, Tensor, Training
from features.clicks.support import Support
from features.clicks.vocabulary import Cells, Vocabulary
from features.sets import Arrays

VOCABULARY, SUPPORT = "slots", "support"  # their names among a saved run's parts


@dataclass(frozen=True)
class Encoder:
    """`arrays` holds what each of the run's sets was fitted to, by its name."""

    vocabulary: Vocabulary
    arrays: dict[str, Arrays]
    support: Support

    @classmethod
    def fit(cls, sets: Iterable[ClickSet], training: Training, earlier: "Encoder | None") -> "Encoder":
        """Fit `sets`, extending those that `earlier` had."""
        before = earlier.arrays if earlier else {}
        arrays = {each.name: each.fit(training, before.get(each.name, {})) for each in sets}
        return cls(training.vocabulary, arrays, Support.fit(training, earlier.support if earlier else None))

    @property
    def sets(self) -> list[ClickSet]:
        return [each for each in click_sets() if each.name in self.arrays]

    def rows(self, cells: Cells) -> Rows:
        return Rows(self.vocabulary.encode(cells), cells.numbers)

    def inputs(self, rows: Rows, xp: Any = np) -> dict[str, Tensor]:
        """A batch: "NAME/ids" for each set that is a table, and each side's other sets side by side.

        With many-valued columns, "NAME/weights" is 1 for an id that counts and 0 for one that only fills up.
        """
        batch: dict[str, Tensor] = {}
        dense: dict[str, list[Tensor]] = {"wide": [], "deep": []}
        for each in self.sets:
            values = each.compute(xp, self.arrays[each.name], rows)
            if each.table:
                batch[f"{each.name}/ids"] = values
                if each.counted and self.vocabulary.lists:
                    counted = each.counted(xp, self.arrays[each.name], rows)
                    batch[f"{each.name}/weights"] = xp.where(counted, np.float32(1), np.float32(0))
            else:
                dense[each.side].append(values)
        return batch | {side: xp.concatenate(parts, axis=1) for side, parts in dense.items() if parts}

    def for_serving(self) -> "Encoder":
        """Without the arrays that only training rows need."""
        kept = {
            name: {key: array for key, array in arrays.items() if not key.startswith(TRAINING_ONLY)}
            for name, arrays in self.arrays.items()
        }
        return Encoder(self.vocabulary, kept, self.support)

    def as_parts(self) -> dict[str, Arrays]:
        return {VOCABULARY: self.vocabulary.as_arrays(), SUPPORT: self.support.as_arrays(), **self.arrays}

    @classmethod
    def from_parts(cls, parts: dict[str, Arrays], names: Iterable[str]) -> "Encoder":
        vocabulary = Vocabulary.from_arrays(parts[VOCABULARY])
        return cls(vocabulary, {name: parts[name] for name in names}, Support(vocabulary, **parts[SUPPORT]))
