"""A network as Keras layers, one for each block, which run the blocks' own forward passes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from recsys.model.backend import keras
from recsys.model.blocks import Batch, Block, Table, Tensor, Weights
from recsys.model.blocks.mlp import Mlp
from recsys.model.network import Network

SUMMARY_COLUMNS = (0.45, 0.65, 0.82, 1.0)  # where each ends; Keras's own cut most names short


class WideDeep(keras.Model):
    """A functional model whose summary has room for its layers' names."""

    def summary(self, line_length: int | None = None, positions: Any = None, **options: Any) -> None:
        super().summary(line_length, positions or SUMMARY_COLUMNS, **options)


class Step(keras.layers.Layer):
    """A layer that calls `function(weights, tensors)`. Its `learned` weights can be trained further."""

    def __init__(
        self, name: str, function: Callable[[Batch, Any], Any], learned: Weights | None = None
    ) -> None:
        super().__init__(name=keras_name(name), autocast=False)
        self.function, self.supports_jit, self.built = function, False, True
        self.learned = {
            key: self.add_weight(
                shape=values.shape, initializer=_copy_of(values), name=keras_name(f"w/{key}")
            )
            for key, values in (learned or {}).items()
        }

    def call(self, tensors: Any) -> Any:
        weights = {key: keras.ops.convert_to_tensor(each) for key, each in self.learned.items()}
        return self.function(weights, tensors)

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(
            "A .keras file cannot hold a run's blocks. Use `save_weights`, or `recsys.export`."
        )


def keras_name(name: str) -> str:
    """A name that TensorFlow takes. Fields may bring any character, so an unusual one becomes its code."""
    return re.sub(r"[^A-Za-z0-9_]", lambda found: f".{ord(found[0]):x}.", name.replace("/", "_"))


def logit_layers(network: Network, weights: Weights, batch: Batch) -> Tensor:
    """What `Network.logits` gives, for a batch of Keras tensors."""
    outputs = {table.name: _table_layer(table, weights, batch) for table in network.tables}
    wide = {table.name: outputs.pop(table.name) for table in network.tables if table.side == "wide"}
    sides = []
    if network.deep_inputs:
        columns = {"deep": batch["deep"]} if network.deep_columns else {}
        sides.append(_relu_layers(network.mlp, weights, [*columns.values(), *outputs.values()]))

    only_wide = replace(network, deep_columns=0, tables=tuple(map(network.table, wide)))
    # With nothing on the wide side only its bias is left, and any tensor will do to call the layer on.
    read = wide | ({"wide": batch["wide"]} if network.wide_columns else {}) or {"deep": sides[0]}
    linear = _block_layer(
        network.linear,
        "wide_logits",
        weights,
        lambda own, given: only_wide.combine(keras.ops, own, given, given),
    )
    sides.append(linear(read))
    return keras.layers.Add(name="logits")(sides) if len(sides) > 1 else sides[0]


def _table_layer(table: Table, weights: Weights, batch: Batch) -> Tensor:
    fixed = {key: weights[key] for key in _of_table(table, weights) if key not in table.weights()}

    def forward(own: Batch, given: Batch) -> Tensor:
        rows = own[table.name]
        if not table.dense:
            rows = keras.ops.take(rows, given[f"{table.name}/ids"], axis=0)
        return table.forward(keras.ops, {**fixed, **own}, given, rows)

    layer = _block_layer(table, f"{table.side}_{table.name}", weights, forward)
    return layer({key: batch[key] for key in _of_table(table, batch)})


def _relu_layers(mlp: Mlp, weights: Weights, inputs: list[Tensor]) -> Tensor:
    def join(_: Batch, parts: list[Tensor]) -> Tensor:
        return keras.ops.concatenate([keras.ops.reshape(p, (-1, p.shape[-1])) for p in parts], axis=1)

    hidden = Step("deep_inputs", join)(inputs)
    for place, width in enumerate((*mlp.layers, mlp.heads)):
        is_hidden = place < len(mlp.layers)
        hidden = keras.layers.Dense(
            width,
            "relu" if is_hidden else None,
            kernel_initializer=_copy_of(weights[f"deep/{place}/kernel"]),
            bias_initializer=_copy_of(weights[f"deep/{place}/bias"]),
            name=f"relu_{place + 1}" if is_hidden else "deep_logits",
        )(hidden)
        if is_hidden and mlp.dropout:
            hidden = keras.layers.Dropout(mlp.dropout[place], name=f"dropout_{place + 1}")(hidden)
    return hidden


def _block_layer(block: Block, name: str, weights: Weights, forward: Callable[[Batch, Any], Any]) -> Step:
    """A summary shows each layer's class, so the layer's is called after the block's."""
    kind = type(type(block).__name__, (Step,), {})
    return kind(name, forward, {key: weights[key] for key in block.weights() if weights[key].size})


def _of_table(table: Table, names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(f"{table.name}/")]


def _copy_of(values: np.ndarray) -> Callable[..., np.ndarray]:
    return lambda shape, dtype=None: values
