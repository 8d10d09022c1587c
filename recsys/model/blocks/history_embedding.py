"""The embedding of a user's field, or of a field of their liked movies, as inputs of the ReLU layers."""

from typing import Any

from recsys.model.blocks import Batch, Table, Tensor, Weight, small_normal


class HistoryEmbedding(Table):
    """y = sum over i of h_i U_i, the same for each candidate (Cheng et al., 2016, figure 4).

    h [B, F] weighs the tokens. U is [rows, outputs], no wider than it has rows, and y is [B * C, outputs].
    """

    @property
    def outputs(self) -> int:
        return min(self.width, self.rows)

    def weights(self) -> dict[str, Weight]:
        return {self.name: Weight((self.rows, self.outputs), small_normal, (f"{self.name}/rows",))}

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        candidates = xp.shape(batch[f"{self.name}/codes"])[1]
        return xp.repeat(self.pooled(xp, batch, rows), candidates, axis=0)


BLOCK = HistoryEmbedding
