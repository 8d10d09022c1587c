"""A trained movie model: its feature layout, scaling and weights, scored with NumPy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.sets import Arrays, Context, Cross, FeatureSet
from recsys.model.blocks import Table, Vocabularies, Weights, matches, table_named
from recsys.model.network import Network
from recsys.movies.config import MovieConfig

CHUNK = 4096  # candidates scored at a time: their hidden layers stay in the processor's cache
CROSS_BLOCKS = {"wide": "cross_table", "deep": "cross_embedding"}  # where a cross names none


def network_for(layout: Layout, catalogue: Catalogue, config: MovieConfig) -> Network:
    tables = []
    for each, cross in layout.crosses:
        rows, tokens = (len(catalogue.fields[f].labels) for f in (cross.history_field, cross.candidate_field))
        block = table_named(cross.block or CROSS_BLOCKS[each.side])
        tables.append(
            block(cross.name, each.side, rows, config.embedding_width, tokens=tokens, dense=not cross.sparse)
        )
    return Network(layout.widths["wide"], layout.widths["deep"], tuple(tables), config.layers)


def field_weights(layout: Layout, catalogue: Catalogue) -> Weights:
    """The fixed matrices that tell each crossed table which tokens a candidate's code stands for."""
    return {
        f"{cross.name}/field": np.ascontiguousarray(catalogue.fields[cross.candidate_field].matrix.T)
        for _, cross in layout.crosses
    }


def standardise(arrays: Arrays, scaling: Mapping[str, np.ndarray]) -> Arrays:
    """Bring the dense columns to mean 0 and standard deviation 1, in place."""
    for side in SIDES:
        arrays[side] -= scaling[f"{side}/mean"]
        arrays[side] *= scaling[f"{side}/scale"]
    return arrays


@dataclass(frozen=True)
class MovieModel:
    """`scaling` has each side's "/mean" and "/scale", and each table's mean output as "TABLE/mean"."""

    layout: Layout
    network: Network
    weights: Weights
    scaling: Arrays

    def inputs(self, context: Context) -> Arrays:
        """The batch that the network is given."""
        return standardise(self.layout.arrays(context), self.scaling)

    def crosses_in(self, *blocks: type[Table]) -> list[tuple[FeatureSet, Cross]]:
        """The crosses that one of these blocks learns, for views that read its weights."""
        return [(s, c) for s, c in self.layout.crosses if type(self.network.table(c.name)) in blocks]

    def vocabularies(self, catalogue: Catalogue) -> Vocabularies:
        """The names along the axes of the weights: of columns, and of each table's rows and tokens."""
        names: dict[str, list[str]] = {side: self.layout.columns(side) for side in SIDES}
        for _, cross in self.layout.crosses:
            names[f"{cross.name}/rows"] = catalogue.fields[cross.history_field].labels.tolist()
            names[f"{cross.name}/tokens"] = catalogue.fields[cross.candidate_field].labels.tolist()
        return self.network.vocabularies(names)

    def warm_start(self, catalogue: Catalogue, old: "MovieModel", old_catalogue: Catalogue) -> None:
        """Take over `old`'s weights and scaling by name. New movies, genres, tags and sets stay fresh."""
        for side in SIDES:
            ours, theirs = matches(self.layout.columns(side), old.layout.columns(side))
            for name in (f"{side}/mean", f"{side}/scale"):
                self.scaling[name][ours] = old.scaling[name][theirs]
        # A ranking loss cannot see the bias, so there is nothing learned in it.
        learned = {name: values for name, values in old.weights.items() if name != "wide/bias"}
        self.network.warm_start(
            self.weights, self.vocabularies(catalogue), learned, old.vocabularies(old_catalogue)
        )

    def table_outputs(self, batch: Arrays) -> Arrays:
        return self.network.table_outputs(
            np, self.weights, batch, self.network.look_up(np, self.weights, batch)
        )

    def scores(self, context: Context, off: Collection[str] = ()) -> np.ndarray:
        """[C] for one history. A set that is `off` takes its mean in training."""
        chunks = range(0, context.candidates.shape[1], CHUNK)
        return np.concatenate(
            [self._scores(context.on(context.candidates[:, i : i + CHUNK]), off) for i in chunks]
        )

    def _scores(self, context: Context, off: Collection[str]) -> np.ndarray:
        batch = self.inputs(context)
        outputs = self.table_outputs(batch)
        for each in self.layout.sets:
            if each.name in off:
                batch[each.side][..., self.layout.spans[each.name]] = 0
                for cross in each.crosses:
                    outputs[cross.name][:] = self.scaling[f"{cross.name}/mean"]
        return self.network.combine(np, self.weights, batch, outputs)[:, 0]
