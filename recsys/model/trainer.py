"""One joint training step for both sides of a network, each under its own optimiser."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras
import numpy as np
import tensorflow as tf

from recsys.model.network import Batch, Network, Tensor, Weights
from recsys.model.optimisers import Optimiser

Loss = Callable[[Tensor, Batch], Tensor]


@dataclass(frozen=True)
class Recipe:
    """How to train. `wide` updates the wide side's tables, and `deep` every other weight.

    `ceilings` [wide_columns] caps the dense wide weights, so that a column can be made to lower a score.
    """

    loss: Loss
    wide: Optimiser
    deep: Optimiser
    ceilings: np.ndarray | None = None


class Trainer:
    """Holds a network's weights as TensorFlow variables, and moves them a batch at a time."""

    def __init__(self, network: Network, weights: Weights, recipe: Recipe, seed: int) -> None:
        self.network, self.recipe, self.seed = network, recipe, seed
        self.fixed = {name: value for name, value in weights.items() if name.endswith("/facet")}
        self.variables = {name: tf.Variable(w) for name, w in weights.items() if name not in self.fixed}
        wide = {table.name for table in network.tables if table.side == "wide"}
        self.optimisers = {name: recipe.wide if name in wide else recipe.deep for name in self.variables}
        self.state = {
            name: [tf.Variable(np.full_like(weights[name], start)) for start in optimiser.slots]
            for name, optimiser in self.optimisers.items()
        }
        self.steps = 0
        self._step = tf.function(self._train, autograph=False)
        self._logits = tf.function(self._forward, autograph=False)

    def step(self, batch: Batch, pace: float = 1.0) -> float:
        """Train on a batch at `pace` times the learning rate. Returns its summed loss before the update."""
        self.steps += 1
        return float(self._step(batch, np.array([self.steps, pace], np.float32)))

    def logits(self, batch: Batch) -> np.ndarray:
        return self._logits(batch).numpy()

    def loss(self, batch: Batch) -> float:
        return float(self.recipe.loss(self._logits(batch), batch))

    def weights(self) -> Weights:
        return self.fixed | {name: variable.numpy() for name, variable in self.variables.items()}

    def _forward(self, batch: Batch) -> Tensor:
        return self.network.logits(keras.ops, self.fixed | self.variables, batch)

    def _train(self, batch: Batch, clock: Tensor) -> Tensor:
        network, step, pace = self.network, clock[0], clock[1]
        weights = self.fixed | self.variables
        # Gradients are taken on the rows looked up, never on a whole table.
        rows = {t.name: tf.gather(self.variables[t.name], batch[f"{t.name}/ids"]) for t in network.tables}
        with tf.GradientTape() as tape:
            tape.watch(rows)
            outputs = network.table_outputs(keras.ops, weights, batch, rows)
            drop = partial(self._drop, step=step)
            loss = self.recipe.loss(network.combine(keras.ops, weights, batch, outputs, drop), batch)
        for name, gradient in tape.gradient(loss, self.variables | rows).items():
            if gradient is None:
                continue
            used = None
            if name in rows:
                # The kernels would apply a repeated row twice; it must be summed first.
                used, slot = tf.unique(tf.reshape(batch[f"{name}/ids"], [-1]))
                flat = tf.reshape(gradient, [-1, gradient.shape[-1]])
                gradient = tf.math.unsorted_segment_sum(flat, slot, tf.size(used))
            self.optimisers[name].apply(self.variables[name], self.state[name], gradient, used, step, pace)
        if self.recipe.ceilings is not None:
            kernel = self.variables["wide/kernel"]
            kernel.assign(tf.minimum(kernel, self.recipe.ceilings[:, None]))
        return loss

    def _drop(self, hidden: Tensor, rate: float, step: Tensor) -> Tensor:
        seed = tf.stack([tf.constant(self.seed + hidden.shape[-1], tf.int64), tf.cast(step, tf.int64)])
        return tf.nn.experimental.stateless_dropout(hidden, rate, seed)
