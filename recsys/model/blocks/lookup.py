"""A weight for each id: the wide side of a click model."""

from typing import Any

from recsys.model.blocks import Batch, Table, Tensor, Weight


class Lookup(Table):
    """y_f = w[id_f], a linear model over one-hot values and crosses (Cheng et al., 2016, section 3.1).

    ids are [B, fields], w is [rows, 1] and starts at zero, and y is [B, fields].
    "NAME/weights", if the batch has it, says how much each id counts.
    """

    @property
    def outputs(self) -> int:
        return self.fields

    def weights(self) -> dict[str, Weight]:
        return {self.name: Weight((self.rows, 1), axes=(f"{self.name}/rows",))}

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        outputs, shares = xp.reshape(rows, (-1, self.outputs)), batch.get(f"{self.name}/weights")
        return outputs if shares is None else outputs * shares


BLOCK = Lookup
