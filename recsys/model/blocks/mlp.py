"""The deep side's multilayer perceptron."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from recsys.model.blocks import Batch, Block, Tensor, Weight, glorot_uniform

Dropout = Callable[[Tensor, float], Tensor]  # from a layer's output and a rate; given only in training


@dataclass(frozen=True)
class Mlp(Block):
    """a_(l+1) = relu(a_l W_l + b_l), then a linear layer (Cheng et al., 2016, equation 2).

    It maps [examples, inputs] to [examples, heads], so the heads share every hidden layer. `dropout` holds a
    rate for each hidden layer, or is empty. With no inputs it has no weights.
    """

    inputs: int
    layers: tuple[int, ...]
    heads: int
    dropout: tuple[float, ...] = ()

    def weights(self) -> dict[str, Weight]:
        weights = {}
        for layer, shape in enumerate(pairwise((self.inputs, *self.layers, self.heads))):
            weights[f"deep/{layer}/kernel"] = Weight(shape, glorot_uniform, () if layer else ("deep",))
            weights[f"deep/{layer}/bias"] = Weight(shape[1:])
        return weights if self.inputs else {}

    def forward(self, xp: Any, weights: Batch, inputs: Tensor, drop: Dropout | None = None) -> Tensor:
        hidden = inputs
        for layer in range(len(self.layers) + 1):
            kernel = weights[f"deep/{layer}/kernel"]
            # NumPy is quickest with the outputs in the inputs' order in memory.
            by_input = xp is np and hidden.strides[0] < hidden.strides[1]
            hidden = (kernel.T @ hidden.T).T if by_input else hidden @ kernel
            hidden += weights[f"deep/{layer}/bias"]
            if layer < len(self.layers):
                hidden = _relu(hidden) if xp is np else xp.relu(hidden)
                if drop and self.dropout:
                    hidden = drop(hidden, self.dropout[layer])
        return hidden


def _relu(hidden: np.ndarray) -> np.ndarray:
    """In place. A line of zeros is compared several times faster than the number 0."""
    return np.maximum(
        hidden, np.zeros_like(hidden[:1] if hidden.flags.c_contiguous else hidden[:, :1]), out=hidden
    )


BLOCK = Mlp
