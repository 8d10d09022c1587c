"""A weight for each pair of a history's token and a candidate's token: the wide side's learned crosses."""

from typing import Any

from recsys.model.blocks import Batch, Table, Tensor, Weight


class CrossTable(Table):
    """y = sum over i, j of h_i W_ij c_j, the cross-product transformation of Cheng et al. (2016), equation 1.

    h [B, F] weighs the history's tokens and c [tokens] the candidate's. W is [rows, tokens] and starts at
    zero. y is [B * C, 1].
    """

    def weights(self) -> dict[str, Weight]:
        axes = (f"{self.name}/rows", f"{self.name}/tokens")
        return {self.name: Weight((self.rows, self.tokens), axes=axes)}

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        return self.of_candidates(xp, weights, batch, self.pooled(xp, batch, rows))


BLOCK = CrossTable
