"""A trained movie model: its feature layout, scaling and weights, scored with NumPy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.log import NEUTRAL
from features.sets import Arrays, Context, Cross, FeatureSet
from features.statistics.stars import EXPECTED_STARS, terms
from recsys.model.blocks import Table, Tensor, Vocabularies, Weights, matches, table_named
from recsys.model.network import Network
from recsys.movies.config import MovieConfig
from recsys.movies.task import SITTING, VISIT, Horizon

MOST = 0.8  # of the catalogue; past this, scoring all of it in order is quicker than picking the candidates
CHUNK = 3400  # candidates scored at a time: their hidden layers stay in the processor's cache
HEADS: dict[Horizon, int] = {SITTING: 0, VISIT: 1}  # the network's ranking outputs
STARS_HEAD = 2
STARS_PER_UNIT = 0.4  # of that head, which is 0 at neutral. A small unit keeps its steps fine.
CROSS_BLOCKS = {"wide": "cross_table", "deep": "cross_embedding"}  # where a cross names none


def network_for(
    layout: Layout, catalogue: Catalogue, config: MovieConfig, heads: int = STARS_HEAD + 1
) -> Network:
    """The learned crosses feed the ranking heads. A run of format 1 has the sitting's head alone."""
    tables, feeds = [], tuple(HEADS.values())[:heads]
    for each, cross in layout.crosses:
        rows, tokens = (len(catalogue.fields[f].labels) for f in (cross.history_field, cross.candidate_field))
        block = table_named(cross.block or CROSS_BLOCKS[each.side])
        tables.append(
            block(
                cross.name,
                each.side,
                rows,
                config.embedding_width,
                tokens=tokens,
                dense=not cross.sparse,
                feeds=feeds,
                rate_multiplier=cross.rate_multiplier,
            )
        )
    return Network(layout.widths["wide"], layout.widths["deep"], tuple(tables), config.layers, heads=heads)


def field_weights(layout: Layout, catalogue: Catalogue) -> Weights:
    """The fixed arrays that tell each table which tokens a candidate's code stands for."""
    weights = {}
    for _, cross in layout.crosses:
        if (field := catalogue.fields[cross.candidate_field]).small:
            weights[f"{cross.name}/field"] = np.ascontiguousarray(field.matrix.T)
        else:
            weights |= {
                f"{cross.name}/held": np.maximum(field.held, 0),
                f"{cross.name}/shares": field.weights,
            }
    return weights


def standardise(arrays: Arrays, scaling: Mapping[str, np.ndarray]) -> Arrays:
    """Bring the dense columns to mean 0 and standard deviation 1, in place."""
    for side in SIDES:
        arrays[side] -= scaling[f"{side}/mean"]
        arrays[side] *= scaling[f"{side}/scale"]
    return arrays


def stars_of(logits: Tensor) -> Tensor:
    """The predicted stars in the network's outputs [..., heads]."""
    return NEUTRAL + STARS_PER_UNIT * logits[..., STARS_HEAD]


class Predictions(NamedTuple):
    """[Q, C] each: the ranking logits on one horizon, and the predicted stars."""

    scores: np.ndarray
    stars: np.ndarray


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
        self.network.warm_start(
            self.weights, self.vocabularies(catalogue), old.weights, old.vocabularies(old_catalogue)
        )

    def table_outputs(self, batch: Arrays) -> Arrays:
        return self.network.table_outputs(
            np, self.weights, batch, self.network.look_up(np, self.weights, batch)
        )

    @property
    def horizons(self) -> tuple[Horizon, ...]:
        """Those that it has a head for, the default first."""
        return tuple(each for each in (VISIT, SITTING) if HEADS[each] < self.network.heads)

    def served(self, horizon: Horizon) -> Horizon:
        """The horizon that answers a request for this one: itself, or else the only one there is."""
        return horizon if horizon in self.horizons else SITTING

    def head(self, horizon: Horizon) -> int:
        return HEADS[self.served(horizon)]

    def predict(self, context: Context, horizon: Horizon, off: Collection[str] = ()) -> Predictions:
        """A set that is `off` takes its mean in training.

        A run of format 1 has no head for stars, and gives those that the regression expects.
        """
        wanted, size = context.candidates, len(context.catalogue)
        if len(wanted) == 1 and MOST * size < wanted.size < size:
            whole = self.predict(context.on(np.arange(size)[None]), horizon, off)
            return Predictions(*(each.take(wanted[0], axis=1) for each in whole))
        starts = range(0, max(context.candidates.shape[1], 1), CHUNK)
        chunks = [self._logits(context.on(context.candidates[:, i : i + CHUNK]), off) for i in starts]
        logits = np.concatenate(chunks, axis=1).astype(float)
        stars = (
            stars_of(logits) if self.network.heads > STARS_HEAD else sum(terms(context), 0 * logits[..., 0])
        )
        return Predictions(logits[..., self.head(horizon)], np.clip(stars, *context[EXPECTED_STARS]["range"]))

    def _logits(self, context: Context, off: Collection[str]) -> np.ndarray:
        """[Q, C, heads]"""
        if not context.candidates.size:
            return np.zeros((*context.candidates.shape, self.network.heads))
        batch = self.inputs(context)
        outputs = self.table_outputs(batch)
        for each in self.layout.sets:
            if each.name in off:
                batch[each.side][..., self.layout.spans[each.name]] = 0
                for cross in each.crosses:
                    outputs[cross.name][:] = self.scaling[f"{cross.name}/mean"]
        return self.network.combine(np, self.weights, batch, outputs).reshape(*context.candidates.shape, -1)
