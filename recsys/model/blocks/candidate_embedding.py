"""The embedding of a field of the candidate, as inputs of the ReLU layers."""

from typing import Any

from recsys.model.blocks import Batch, Table, Tensor, Weight, small_normal


class CandidateEmbedding(Table):
    """y = sum over j of c_j V_j, whatever the history (Cheng et al., 2016, figure 4).

    c [tokens] weighs the candidate's tokens. V is [tokens, outputs], no wider than it has tokens, and y is
    [B * C, outputs].
    """

    @property
    def outputs(self) -> int:
        return min(self.width, self.tokens)

    def weights(self) -> dict[str, Weight]:
        return {self.name: Weight((self.tokens, self.outputs), small_normal, (f"{self.name}/tokens",))}

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        return xp.reshape(self.embedded(xp, weights, batch, rows), (-1, self.outputs))


BLOCK = CandidateEmbedding
