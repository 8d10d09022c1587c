"""The network's outputs for many candidates of a history, with the work that they share done once.

They are what `Network.logits` gives for the standardised columns. Here the scaling is folded into each side's
first weights, and any input that is the same for all of a history's candidates into its bias.
"""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from features.sets import Side
from recsys.model.blocks import Weights
from recsys.model.network import Network

PIECE = 2048  # candidates whose hidden layers stay in the processor's cache

Inputs = Mapping[Side, Iterable[np.ndarray]]  # each side's columns and then its tables' outputs, unscaled


class Folded(NamedTuple):
    """A layer that gives history q the outputs `inputs[q] @ kernel + biases[q]`."""

    inputs: np.ndarray  # [Q, C, varying inputs]
    kernel: np.ndarray  # [varying inputs, outputs]
    biases: np.ndarray  # [Q, outputs]


def folded_logits(
    network: Network, weights: Weights, scaling: Weights, inputs: Inputs, shape: tuple[int, ...]
) -> np.ndarray:
    """[Q, C, heads], from inputs that each broadcast to the `shape` [Q, C]."""
    # A wide table's outputs are added as they are to the heads that it feeds.
    fed = [
        [head in table.feeds for head in range(network.heads)]
        for table in network.tables
        if table.side == "wide"
        for _ in range(table.outputs)
    ]
    kernel = np.concatenate([weights["wide/kernel"], np.reshape(fed, (-1, network.heads))])
    wide = _fold(
        inputs["wide"], scaling["wide/mean"], scaling["wide/scale"], kernel, weights["wide/bias"], shape
    )
    logits = (wide.kernel.T @ wide.inputs.transpose(0, 2, 1) + wide.biases[..., None]).transpose(0, 2, 1)
    if network.deep_inputs:
        first = weights["deep/0/kernel"], weights["deep/0/bias"]
        deep = _fold(inputs["deep"], scaling["deep/mean"], scaling["deep/scale"], *first, shape)
        for own, columns, bias in zip(logits, deep.inputs, deep.biases, strict=True):
            folded = weights | {"deep/0/kernel": deep.kernel, "deep/0/bias": bias}
            for start in range(0, len(own), PIECE):
                own[start : start + PIECE] += network.mlp.forward(np, folded, columns[start : start + PIECE])
    return logits


def _fold(
    inputs: Iterable[np.ndarray],
    means: np.ndarray,
    scales: np.ndarray,
    kernel: np.ndarray,
    bias: np.ndarray,
    shape: tuple[int, ...],
) -> Folded:
    """The layer `(inputs - means) * scales @ kernel + bias`. The inputs past the last mean are not scaled."""
    kernel = kernel.astype(np.float32)
    kernel[: len(scales)] *= scales[:, None]
    # Inputs lie one after another in memory, which is far quicker to fill than interleaving them.
    varying, fixed = np.empty((len(kernel), *shape), np.float32), np.zeros((len(kernel), shape[0], 1))
    places: list[int] = []
    for place, (values, mean) in enumerate(zip_longest(inputs, means, fillvalue=np.float32(0))):
        if np.shape(values)[-1:] > (1,):
            np.subtract(values, mean, out=varying[len(places)])
            places.append(place)
        else:
            fixed[place] = values - mean
    biases = (fixed[..., 0].T @ kernel + bias).astype(np.float32)
    return Folded(varying[: len(places)].transpose(1, 2, 0), kernel[places], biases)
