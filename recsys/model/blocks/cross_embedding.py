"""The dot product of a history's embedding and a candidate's: the deep side's learned crosses."""

from typing import Any

from recsys.model.blocks import Batch, Table, Tensor, Weight, small_normal


class CrossEmbedding(Table):
    """y = (sum over i of h_i U_i) . (sum over j of c_j V_j), as in FISM (Kabbur et al., 2013).

    It is a cross table of low rank. h [B, F] weighs the history's tokens and c [tokens] the candidate's.
    U is [rows, width], V is [width, tokens], and y is [B * C, 1].
    """

    def weights(self) -> dict[str, Weight]:
        tokens = f"{self.name}/tokens"
        return {
            self.name: Weight((self.rows, self.width), small_normal, (f"{self.name}/rows",)),
            tokens: Weight((self.width, self.tokens), small_normal, (None, tokens)),
        }

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        scores = self.pooled(xp, batch, rows) @ weights[f"{self.name}/tokens"]
        return self.of_candidates(xp, weights, batch, scores)


BLOCK = CrossEmbedding
