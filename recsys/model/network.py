"""The forward pass of Wide&Deep (Cheng et al., 2016), written once for NumPy and for `keras.ops`.

    logit = wide columns . w + sum of wide table lookups + MLP(deep columns, deep table lookups)

A batch maps names to arrays. With B examples that each score C candidates (clicks have no C axis):

    "wide", "deep"      [B, C, columns]  dense inputs, already scaled
    "TABLE/ids"         [B, F]           rows of a table
    "TABLE/weights"     [B, F]           for a crossed table: how much each row counts
    "TABLE/codes"       [B, C]           for a crossed table: each candidate's column of "TABLE/field"

"TABLE/field", [tokens, codes], is a fixed matrix among the weights that says which tokens a code holds.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

Tensor = Any  # a NumPy array when serving, a TensorFlow tensor when training
Batch = Mapping[str, Tensor]
Weights = dict[str, np.ndarray]

EMBEDDING_SPREAD = 0.05


@dataclass(frozen=True)
class Table:
    """Weights that are looked up by id, so that a step touches only the rows it uses.

    A plain table gives its rows to its side: summed on the wide one, side by side on the deep one.

    A crossed table has `tokens`, the values that a candidate can hold (genres, say). The weighted sum of
    its rows gives a score for each token, and the candidate collects the scores of those that it holds.
    On the wide side a row is `tokens` long, a free weight for each pair. On the deep side rows and tokens
    are both embeddings and the score is their dot product, which becomes one input of the network.
    A `dense` one is so small that every example weighs all its rows, and needs no ids.
    """

    name: str
    side: Literal["wide", "deep"]
    rows: int
    width: int
    fields: int = 1
    tokens: int = 0
    dense: bool = False

    @property
    def outputs(self) -> int:
        return 1 if self.tokens else self.fields * self.width


@dataclass(frozen=True)
class Network:
    """The shape of a model. A side with no columns and no tables is absent."""

    wide_columns: int
    deep_columns: int
    tables: tuple[Table, ...]
    layers: tuple[int, ...]
    dropout: tuple[float, ...] = ()

    @property
    def deep_inputs(self) -> int:
        return self.deep_columns + sum(table.outputs for table in self.tables if table.side == "deep")

    @property
    def looked_up(self) -> tuple[Table, ...]:
        return tuple(table for table in self.tables if not table.dense)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Network":
        tables = tuple(Table(**table) for table in saved["tables"])
        layers, dropout = tuple(saved["layers"]), tuple(saved["dropout"])
        return cls(saved["wide_columns"], saved["deep_columns"], tables, layers, dropout)

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """Zeros on the wide side, Glorot-uniform layers and small random embeddings on the deep side."""
        weights = {"wide/kernel": np.zeros((self.wide_columns, 1)), "wide/bias": np.zeros(1)}
        for table in self.tables:
            if table.side == "wide":
                weights[table.name] = np.zeros((table.rows, table.width))
                continue
            weights[table.name] = rng.normal(0, EMBEDDING_SPREAD, (table.rows, table.width))
            if table.tokens:
                weights[f"{table.name}/tokens"] = rng.normal(0, EMBEDDING_SPREAD, (table.width, table.tokens))
        if self.deep_inputs:
            for layer, (inputs, outputs) in enumerate(pairwise((self.deep_inputs, *self.layers, 1))):
                limit = np.sqrt(6 / (inputs + outputs))
                weights[f"deep/{layer}/kernel"] = rng.uniform(-limit, limit, (inputs, outputs))
                weights[f"deep/{layer}/bias"] = np.zeros(outputs)
        return {name: value.astype(np.float32) for name, value in weights.items()}

    def look_up(self, xp: Any, weights: Batch, batch: Batch) -> dict[str, Tensor]:
        """The rows that a batch uses, [B, F, width] for each table."""
        return {t.name: xp.take(weights[t.name], batch[f"{t.name}/ids"], axis=0) for t in self.looked_up}

    def table_outputs(self, xp: Any, weights: Batch, batch: Batch, rows: Batch) -> dict[str, Tensor]:
        """What each table hands to its side, [examples, outputs], with candidates flattened into examples."""
        return {
            table.name: _cross(xp, table, weights, batch, rows)
            if table.tokens
            else xp.reshape(rows[table.name], (-1, table.outputs))
            for table in self.tables
        }

    def deep_logits(
        self, xp: Any, weights: Batch, inputs: Tensor, drop: Callable[[Tensor, float], Tensor] | None = None
    ) -> Tensor:
        """The ReLU network: [examples, deep_inputs] to [examples]. `drop` applies dropout in training."""
        hidden = inputs
        for layer in range(len(self.layers) + 1):
            hidden = hidden @ weights[f"deep/{layer}/kernel"]
            hidden += weights[f"deep/{layer}/bias"]
            if layer < len(self.layers):
                hidden = np.maximum(hidden, 0, out=hidden) if xp is np else xp.relu(hidden)
                if drop and self.dropout:
                    hidden = drop(hidden, self.dropout[layer])
        return xp.squeeze(hidden, 1)

    def combine(
        self,
        xp: Any,
        weights: Batch,
        batch: Batch,
        outputs: Batch,
        drop: Callable[[Tensor, float], Tensor] | None = None,
    ) -> Tensor:
        """Add the two sides, given the tables' outputs: [examples]."""
        total = weights["wide/bias"]
        if self.wide_columns:
            total = (
                total + (xp.reshape(batch["wide"], (-1, self.wide_columns)) @ weights["wide/kernel"])[:, 0]
            )
        deep = [xp.reshape(batch["deep"], (-1, self.deep_columns))] if self.deep_columns else []
        for table in self.tables:
            if table.side == "wide":
                total = total + xp.sum(outputs[table.name], axis=1)
            else:
                deep.append(outputs[table.name])
        if deep:
            total = total + self.deep_logits(xp, weights, xp.concatenate(deep, axis=1), drop)
        return total

    def logits(self, xp: Any, weights: Batch, batch: Batch) -> Tensor:
        """The model's output, [examples]: B values for clicks, B * C for movies."""
        rows = self.look_up(xp, weights, batch)
        return self.combine(xp, weights, batch, self.table_outputs(xp, weights, batch, rows))


def _cross(xp: Any, table: Table, weights: Batch, batch: Batch, rows: Batch) -> Tensor:
    shares = batch[f"{table.name}/weights"]
    if table.dense:
        scores = shares @ weights[table.name]
    else:
        scores = xp.squeeze(xp.expand_dims(shares, 1) @ rows[table.name], 1)
    if table.side == "deep":
        scores = scores @ weights[f"{table.name}/tokens"]
    scores = scores @ weights[f"{table.name}/field"]
    starts = xp.arange(scores.shape[0], dtype="int32")[:, None] * scores.shape[1]
    return xp.take(xp.reshape(scores, (-1,)), xp.reshape(batch[f"{table.name}/codes"] + starts, (-1, 1)))
