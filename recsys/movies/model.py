"""A trained movie model: its feature layout, scaling and weights, scored with NumPy."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.log import NEUTRAL
from features.sets import Arrays, Context, Cross, FeatureSet, Side
from features.statistics.stars import EXPECTED_STARS, terms
from recsys.model.blocks import Table, Tensor, Vocabularies, Weights, matches, table_named
from recsys.model.network import Network
from recsys.movies.config import MovieConfig
from recsys.movies.folding import folded_logits
from recsys.movies.task import SITTING, VISIT, Horizon

CHUNK = 50_000  # histories x candidates that are scored at a time, to bound the memory
HEADS: dict[Horizon, int] = {SITTING: 0, VISIT: 1}  # the network's ranking outputs
STARS_HEAD = 2
STARS_PER_UNIT = 0.4  # of that head, which is 0 at neutral. A small unit keeps its steps fine.
CROSS_BLOCKS = {"wide": "cross_table", "deep": "cross_embedding"}  # where a cross names none


def network_for(
    layout: Layout, catalogue: Catalogue, config: MovieConfig, heads: int = STARS_HEAD + 1
) -> Network:
    """The learned crosses feed the ranking heads. A run of format 1 has the sitting's head alone.

    A pretrained table is held still. A wide one has learned what comes next, so it feeds only the sitting.
    """
    tables, feeds = [], tuple(HEADS.values())[:heads]
    for each, cross in layout.crosses:
        rows, tokens = (len(catalogue.fields[f].labels) for f in (cross.history_field, cross.candidate_field))
        block = table_named(cross.block or CROSS_BLOCKS[each.side])
        tables.append(
            block(
                cross.name,
                each.side,
                rows,
                cross.width or config.embedding_width,
                tokens=tokens,
                dense=not cross.sparse,
                feeds=(HEADS[SITTING],) if cross.pretrained else feeds,
                rate_multiplier=0.0 if cross.pretrained else cross.rate_multiplier,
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


@dataclass(frozen=True, eq=False)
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
        logits = np.concatenate([self._logits(each, off) for each in _chunks(context)], axis=1, dtype=float)
        stars = (
            stars_of(logits) if self.network.heads > STARS_HEAD else sum(terms(context), 0 * logits[..., 0])
        )
        return Predictions(logits[..., self.head(horizon)], np.clip(stars, *context[EXPECTED_STARS]["range"]))

    def _logits(self, context: Context, off: Collection[str]) -> np.ndarray:
        """[Q, C, heads]"""
        if not context.candidates.size:
            return np.zeros((*context.candidates.shape, self.network.heads))
        inputs = {side: self._inputs_of(side, context, off) for side in SIDES}
        return folded_logits(self.network, self.weights, self.scaling, inputs, context.candidates.shape)

    def _inputs_of(self, side: Side, context: Context, off: Collection[str]) -> Iterator[np.ndarray]:
        """A side's columns and then its tables' outputs, a set at a time, so that few are held at once."""
        for each in self.layout.sets:
            if each.side == side and each.name in off:
                yield from self.scaling[f"{side}/mean"][self.layout.spans[each.name]]
            elif each.side == side:
                yield from map(each.values(context).__getitem__, each.names)
        for each, cross in self.layout.crosses:
            if each.side == side:
                yield from (
                    self.scaling[f"{cross.name}/mean"] if each.name in off else self._outputs(context, cross)
                )

    def _outputs(self, context: Context, cross: Cross) -> np.ndarray:
        """[outputs, Q, C or 1]: a table's. It scores its field's codes if they are the fewer."""
        field = context.catalogue.fields[cross.candidate_field]
        if len(field.held) > context.candidates.shape[1]:
            return self.table_scores(context, cross, context.of_candidates(field.codes))
        by_code = context.once(self.table_scores, cross)
        return context.pick_each(by_code, field.codes) if field.varies else by_code

    def table_scores(self, context: Context, cross: Cross, codes: np.ndarray | None = None) -> np.ndarray:
        """[outputs, Q, C]: a table's outputs for some `codes` [Q, C] of its field, or else for every code."""
        if codes is None:
            count = len(context.catalogue.fields[cross.candidate_field].held)
            codes = np.arange(count)[None].repeat(len(context.histories.users), axis=0)
        alone, batch = (
            replace(self.network, tables=(self.network.table(cross.name),)),
            cross.arrays(context, codes),
        )
        outputs = alone.table_outputs(np, self.weights, batch, alone.look_up(np, self.weights, batch))
        return outputs[cross.name].T.reshape(-1, *codes.shape)


def _chunks(context: Context) -> Iterator[Context]:
    """The candidates in equal parts of at most about CHUNK cells."""
    count = context.candidates.shape[1]
    parts = min(math.ceil(context.candidates.size / CHUNK), count)
    if parts <= 1:
        yield context
        return
    for start, stop in pairwise(count * part // parts for part in range(parts + 1)):
        if context.span:
            yield context.on(slice(context.span.start + start, context.span.start + stop))
        else:
            yield context.on(context.candidates[:, start:stop])
