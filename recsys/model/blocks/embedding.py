"""A vector for each id: the deep side's view of a click's categories."""

from typing import Any

from recsys.model.blocks import Batch, Table, Tensor, Weight, small_normal


class Embedding(Table):
    """y = [E[id_1], ..., E[id_F]], embeddings side by side (Cheng et al., 2016, section 3.2).

    ids are [B, fields], E is [rows, width], and y is [B, fields * width].
    """

    @property
    def outputs(self) -> int:
        return self.fields * self.width

    def weights(self) -> dict[str, Weight]:
        return {self.name: Weight((self.rows, self.width), small_normal, (f"{self.name}/rows",))}

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        return xp.reshape(rows, (-1, self.outputs))


BLOCK = Embedding
