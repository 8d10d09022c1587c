"""Wide&Deep (Cheng et al., 2016) as a sum of blocks, for NumPy and for `keras.ops`.

    logits = linear(wide columns) + sum of the wide tables' outputs + MLP(deep columns, deep tables' outputs)

A batch maps names to arrays. With B examples that each score C candidates (clicks have no C axis), "wide" and
"deep" are the dense inputs [B, C, columns], already scaled. `Table` lists the arrays that a table reads.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from recsys.model.blocks import Batch, Block, Table, Tensor, Vocabularies, Weights, table_named
from recsys.model.blocks.linear import Linear
from recsys.model.blocks.mlp import Dropout, Mlp

PLAIN_TABLES = {"wide": "lookup", "deep": "embedding"}  # the blocks for ids, where none is named


@dataclass(frozen=True)
class Network:
    """The shape of a model with `heads` outputs. A side with no columns and no tables is absent."""

    wide_columns: int
    deep_columns: int
    tables: tuple[Table, ...]
    layers: tuple[int, ...]
    dropout: tuple[float, ...] = ()
    heads: int = 1

    @property
    def deep_inputs(self) -> int:
        return self.deep_columns + sum(table.outputs for table in self.tables if table.side == "deep")

    @property
    def linear(self) -> Linear:
        return Linear(self.wide_columns, self.heads)

    @property
    def mlp(self) -> Mlp:
        return Mlp(self.deep_inputs, self.layers, self.heads, self.dropout)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.linear, *self.tables, self.mlp)

    @property
    def looked_up(self) -> tuple[Table, ...]:
        return tuple(table for table in self.tables if not table.dense)

    def table(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"tables": [asdict(table) | {"kind": table.kind} for table in self.tables]}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Network":
        """The inverse of `as_dict`. Format 1 stored no heads, and no table's kind."""
        tables = []
        for stored in saved["tables"]:
            shape: dict[str, Any] = dict(stored, feeds=tuple(stored.get("feeds", (0,))))
            tables.append(table_named(shape.pop("kind", PLAIN_TABLES[stored["side"]]))(**shape))
        layers, dropout, heads = tuple(saved["layers"]), tuple(saved["dropout"]), saved.get("heads", 1)
        return cls(saved["wide_columns"], saved["deep_columns"], tuple(tables), layers, dropout, heads)

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        return {name: values for block in self.blocks for name, values in block.initial_weights(rng).items()}

    def vocabularies(self, known: Vocabularies) -> Vocabularies:
        """`known`, with the deep tables' outputs named after the "deep" columns, as the MLP reads them."""
        outputs = [(t.name, place) for t in self.tables if t.side == "deep" for place in range(t.outputs)]
        return {**known, "deep": [*known.get("deep", range(self.deep_columns)), *outputs]}

    def warm_start(
        self, weights: Weights, vocabularies: Vocabularies, old: Weights, old_vocabularies: Vocabularies
    ) -> None:
        """Overwrite `weights` wherever `old` has a counterpart. Each network gives its `vocabularies`."""
        for block in self.blocks:
            block.warm_start(weights, vocabularies, old, old_vocabularies)

    def look_up(self, xp: Any, weights: Batch, batch: Batch) -> dict[str, Tensor]:
        """The rows that a batch uses, [B, F, width] for each table that has ids."""
        return {t.name: xp.take(weights[t.name], batch[f"{t.name}/ids"], axis=0) for t in self.looked_up}

    def table_outputs(self, xp: Any, weights: Batch, batch: Batch, rows: Batch) -> dict[str, Tensor]:
        """What each table hands to its side, [examples, outputs], with candidates flattened into examples."""
        return {
            t.name: t.forward(xp, weights, batch, weights[t.name] if t.dense else rows[t.name])
            for t in self.tables
        }

    def combine(
        self, xp: Any, weights: Batch, batch: Batch, outputs: Batch, drop: Dropout | None = None
    ) -> Tensor:
        """Add the two sides, given the tables' outputs: [examples, heads]."""
        totals = self.linear.forward(xp, weights, batch)
        deep = [xp.reshape(batch["deep"], (-1, self.deep_columns))] if self.deep_columns else []
        for table in self.tables:
            if table.side == "wide":
                summed = xp.sum(outputs[table.name], axis=1)
                for head in table.feeds:
                    totals[head] = totals[head] + summed
            else:
                deep.append(outputs[table.name])
        if deep:
            logits = self.mlp.forward(xp, weights, xp.concatenate(deep, axis=1), drop)
            by_head = zip(totals, xp.split(logits, self.heads, axis=1), strict=True)
            totals = [total + xp.squeeze(own, 1) for total, own in by_head]
        if self.heads > 1:  # A head that nothing feeds is only its bias, which needs the others' shape.
            zeros = xp.zeros_like(sum(totals))
            totals = [total + zeros for total in totals]
        return xp.concatenate([xp.reshape(total, (-1, 1)) for total in totals], axis=1)

    def logits(self, xp: Any, weights: Batch, batch: Batch) -> Tensor:
        """The model's output, [examples, heads]: B rows for clicks, B * C for movies."""
        rows = self.look_up(xp, weights, batch)
        return self.combine(xp, weights, batch, self.table_outputs(xp, weights, batch, rows))
