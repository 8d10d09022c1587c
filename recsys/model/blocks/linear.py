"""The wide side's linear model over dense columns."""

from dataclasses import dataclass
from typing import Any

from recsys.model.blocks import Batch, Block, Tensor, Weight


@dataclass(frozen=True)
class Linear(Block):
    """y = x W + b, the wide component of Cheng et al. (2016), section 3.1.

    x is batch["wide"] [..., columns] and W is [columns, heads]. y is [examples] for each head, or only its
    bias if there are no columns. Its columns are never sparse, so the deep side's optimiser updates it.
    """

    columns: int
    heads: int

    def weights(self) -> dict[str, Weight]:
        return {
            "wide/kernel": Weight((self.columns, self.heads), axes=("wide",)),
            "wide/bias": Weight((self.heads,)),
        }

    def forward(self, xp: Any, weights: Batch, batch: Batch) -> list[Tensor]:
        biases = xp.split(weights["wide/bias"], self.heads)
        if not self.columns:
            return biases
        products = xp.reshape(batch["wide"], (-1, self.columns)) @ weights["wide/kernel"]
        return [bias + products[:, head] for head, bias in enumerate(biases)]


BLOCK = Linear
