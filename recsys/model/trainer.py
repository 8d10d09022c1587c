"""One joint training step for both sides of a network, each under its own optimiser."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from recsys.model.backend import keras, tf
from recsys.model.blocks import Batch, Block, Tensor, Weights
from recsys.model.cluster import Cluster, connected
from recsys.model.losses import Loss
from recsys.model.network import Network
from recsys.model.optimisers import Optimiser

DROPOUT_LEVELS = 2**16  # of the random number that decides on a unit


@dataclass(frozen=True)
class Recipe:
    """How to train. `wide`, `deep` and `embeddings` are the optimisers of the blocks in those groups.

    Without `embeddings`, `deep` updates that group too.
    """

    loss: Loss
    wide: Optimiser
    deep: Optimiser
    embeddings: Optimiser | None = None

    def optimiser(self, block: Block) -> Optimiser:
        groups = {"wide": self.wide, "deep": self.deep, "embeddings": self.embeddings or self.deep}
        chosen: Any = groups[block.group]
        return replace(chosen, rate=chosen.rate * block.rate_multiplier)


class Trainer:
    """Holds a network's weights as TensorFlow variables, and moves them a batch at a time.

    In a `cluster` every worker must take the same steps, each with its own rows in a batch of one shape.
    """

    def __init__(
        self, network: Network, weights: Weights, recipe: Recipe, seed: int, cluster: Cluster | None = None
    ) -> None:
        self.network, self.recipe, self.seed = network, recipe, seed
        self.cluster = cluster or Cluster()
        self.optimisers = {
            name: recipe.optimiser(block)
            for block in network.blocks
            if block.rate_multiplier
            for name in block.weights()
        }
        self.variables = {name: tf.Variable(weights[name]) for b in network.blocks for name in b.weights()}
        self.fixed = {name: values for name, values in weights.items() if name not in self.variables}
        self.state = {
            name: [tf.Variable(start) for start in optimiser.start(weights[name])]
            for name, optimiser in self.optimisers.items()
        }
        self.steps = 0
        train = partial(self.cluster.run, self._train)
        self._step = _Compiled(train)
        self._steps = _Compiled(
            partial(tf.map_fn, train, fn_output_signature=tf.float32, parallel_iterations=1), any_length=True
        )
        self._logits = _Compiled(self._forward)
        self._loss = _Compiled(lambda batch: recipe.loss(keras.ops, self._forward(batch), batch))

    def step(self, batch: Batch, multiplier: float = 1.0) -> float:
        """Train on a batch at the learning rate times `multiplier`.

        Returns its summed loss before the update; in a cluster, the mean of the workers' sums.
        """
        with connected():
            return float(self._step({**batch, "clock": self._advance([multiplier])[0]}))

    def step_through(self, stack: Batch, multipliers: Sequence[float]) -> list[float]:
        """Take a `step` for each of some batches, whose arrays are stacked along a new first axis.

        It is one call into TensorFlow, which pays for small batches. It takes longer to trace.
        """
        with connected():
            return self._steps({**stack, "clock": self._advance(multipliers)}).tolist()

    @staticmethod
    def tensors(batch: Batch) -> Batch:
        """A batch copied into TensorFlow, which a step would otherwise do itself."""
        return {name: tf.constant(values) for name, values in batch.items()}

    def logits(self, batch: Batch) -> np.ndarray:
        return self._logits(batch)

    def loss(self, batch: Batch) -> float:
        return float(self._loss(batch))

    def weights(self) -> Weights:
        return self.fixed | {name: variable.numpy() for name, variable in self.variables.items()}

    def snapshot(self) -> Weights:
        """Everything that a step changes: the weights, the optimisers' state and the count of steps."""
        return {"steps": np.array(self.steps)} | {key: value.numpy() for key, value in self._all().items()}

    def restore(self, snapshot: Weights) -> None:
        self.steps = int(snapshot["steps"])
        for key, variable in self._all().items():
            variable.assign(snapshot[key])

    def _advance(self, multipliers: Sequence[float]) -> np.ndarray:
        """Count that many more steps. Returns each one's number, from 1, and multiplier: [steps, 2]."""
        first, self.steps = self.steps + 1, self.steps + len(multipliers)
        return np.array(list(enumerate(multipliers, first)), np.float32)

    def _all(self) -> dict[str, tf.Variable]:
        return {
            f"{name}:{place}": variable
            for name, weight in self.variables.items()
            for place, variable in enumerate([weight, *self.state.get(name, ())])
        }

    def _forward(self, batch: Batch) -> Tensor:
        return self.network.logits(keras.ops, self.fixed | self.variables, batch)

    def _train(self, batch: Batch) -> Tensor:
        network, step, multiplier = self.network, batch["clock"][0], batch["clock"][1]
        # Gradients are taken on the rows looked up, never on a whole table.
        rows = {t.name: tf.gather(self.variables[t.name], batch[f"{t.name}/ids"]) for t in network.looked_up}
        dense = {name: variable for name, variable in self.variables.items() if name not in rows}
        moving = {name: each for name, each in (dense | rows).items() if name in self.optimisers}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(moving)
            outputs = network.table_outputs(keras.ops, self.fixed | dense, batch, rows)
            logits = network.combine(keras.ops, dense, batch, outputs, self._dropout(step))
            loss = self.recipe.loss(keras.ops, logits, batch)
        gradients = {name: g for name, g in tape.gradient(loss, moving).items() if g is not None}

        whole = [name for name in gradients if name in dense]
        loss, *sums = self.cluster.add([loss, *(gradients[name] for name in whole)])
        for name, gradient in zip(whole, sums, strict=True):
            self.optimisers[name].apply(dense[name], self.state[name], gradient, None, step, multiplier)

        sparse = [name for name in gradients if name in rows]
        joined = self.cluster.join([t for name in sparse for t in (batch[f"{name}/ids"], gradients[name])])
        for name, ids, gradient in zip(sparse, joined[::2], joined[1::2], strict=True):
            # The kernels would apply a repeated row twice; it must be summed first.
            used, slot = tf.unique(tf.reshape(ids, [-1]))
            flat = tf.reshape(gradient, [-1, gradient.shape[-1]])
            summed = tf.math.unsorted_segment_sum(flat, slot, tf.size(used))
            self.optimisers[name].apply(
                self.variables[name], self.state[name], summed, used, step, multiplier
            )

        return loss / self.cluster.size

    def _dropout(self, step: Tensor) -> Callable[[Tensor, float], Tensor]:
        """Masks that depend only on the seed, the step, the layer and the worker.

        Random bits are the cost of dropout, so each random word serves two units.
        """
        streams = itertools.count((self.seed << 32) + self.cluster.rank, self.cluster.size)

        def drop(hidden: Tensor, rate: float) -> Tensor:
            seed = tf.stack([tf.constant(next(streams), tf.int64), tf.cast(step, tf.int64)])
            size = tf.size(hidden)
            words = tf.random.stateless_uniform([(size + 1) // 2], seed, None, None, tf.int32, alg="philox")
            draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.int16), [-1])[:size], tf.shape(hidden))
            return hidden * (tf.cast(draws >= int((rate - 0.5) * DROPOUT_LEVELS), tf.float32) / (1 - rate))

        return drop


class _Compiled:
    """A function of a batch, traced once for each shape or, with `any_length`, whatever its first axis."""

    def __init__(self, function: Callable[[Batch], Tensor], any_length: bool = False) -> None:
        self.function, self.any_length = function, any_length
        self.traces: dict[tuple[object, ...], Any] = {}

    def __call__(self, batch: Batch) -> np.ndarray:
        tensors = [tf.constant(each) if isinstance(each, np.ndarray) else each for each in batch.values()]
        shapes = [(None, *each.shape[1:]) if self.any_length else each.shape for each in batch.values()]
        names = list(batch)
        if (key := (*names, *shapes)) not in self.traces:
            flat = tf.function(lambda *t: self.function(dict(zip(names, t, strict=True))), autograph=False)
            specs = [tf.TensorSpec(shape, each.dtype) for shape, each in zip(shapes, tensors, strict=True)]
            self.traces[key] = flat.get_concrete_function(*specs)
        trace = self.traces[key]
        # The public call checks every argument against the signature, which costs a tenth of a small step.
        return trace._call_flat(tensors, trace.captured_inputs).numpy()
