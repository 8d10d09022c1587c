"""A vector for each id: the deep side's view of a click's categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys.model.blocks import Batch, Table, Tensor, Weight, small_normal


@dataclass(frozen=True)
class Embedding(Table):
    """y = [E[id_1], ..., E[id_F]], embeddings side by side (Cheng et al., 2016, section 3.2).

    ids are [B, fields], E is [rows, width], and y is [B, fields * width].
    With `bags`, the fields come in runs of those lengths, one for each column. Each run gives the sum of its
    embeddings, weighted by "NAME/weights", over the square root of their weight (TensorFlow's "sqrtn").
    """

    bags: Sequence[int] = ()

    @property
    def outputs(self) -> int:
        return (len(self.bags) or self.fields) * self.width

    def weights(self) -> dict[str, Weight]:
        return {self.name: Weight((self.rows, self.width), small_normal, (f"{self.name}/rows",))}

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        if self.bags:
            owners = np.repeat(np.eye(len(self.bags), dtype=np.float32), self.bags, axis=1)
            shares = xp.expand_dims(batch[f"{self.name}/weights"], 2)
            rows = xp.matmul(owners, rows * shares) / xp.sqrt(xp.matmul(owners, shares))
        return xp.reshape(rows, (-1, self.outputs))


BLOCK = Embedding
