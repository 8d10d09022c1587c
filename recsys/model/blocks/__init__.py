"""The blocks that a network is built from. Each other module here declares one, as `BLOCK`.

A block is a shape and holds no arrays. It declares its weights, and its initial values and warm start follow
from that. Its forward pass is written once: `xp` is NumPy when serving and `keras.ops` when training.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Literal

import numpy as np

from recsys.errors import RecsysError

Tensor = Any  # a NumPy array when serving, a TensorFlow tensor when training
Batch = Mapping[str, Tensor]
Weights = dict[str, np.ndarray]
Shape = tuple[int, ...]
Group = Literal["wide", "deep", "embeddings"]  # the optimisers of a `Recipe`
Vocabularies = Mapping[str, Sequence[Hashable]]  # the names along an axis: of columns, rows or tokens

EMBEDDING_STD = 0.05


def zeros(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return np.zeros(shape)


def small_normal(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    return rng.normal(0, EMBEDDING_STD, shape)


def glorot_uniform(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Uniform within sqrt(6 / (inputs + outputs)) of zero (Glorot and Bengio, 2010)."""
    limit = np.sqrt(6 / sum(shape))
    return rng.uniform(-limit, limit, shape)


@dataclass(frozen=True)
class Weight:
    """A learned array. `axes` gives the vocabulary that names the places along each of its axes.

    A warm start matches an axis by those names. An axis without a vocabulary is matched by position.
    """

    shape: Shape
    initialiser: Callable[[np.random.Generator, Shape], np.ndarray] = zeros
    axes: tuple[str | None, ...] = ()


class Block(ABC):
    """A part of a network that has weights."""

    rate_multiplier: float = 1.0  # of its optimiser's learning rate; 0 holds it still

    @property
    def group(self) -> Group:
        """Which optimiser updates its weights."""
        return "deep"

    @abstractmethod
    def weights(self) -> dict[str, Weight]:
        """Its weights, by the names that a run stores them under."""

    @property
    def size(self) -> int:
        """How many values it learns."""
        return sum(math.prod(weight.shape) for weight in self.weights().values())

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        return {name: w.initialiser(rng, w.shape).astype(np.float32) for name, w in self.weights().items()}

    def warm_start(
        self, weights: Weights, vocabularies: Vocabularies, old: Weights, old_vocabularies: Vocabularies
    ) -> None:
        """Overwrite its part of `weights` wherever `old` has a counterpart."""
        for name, weight in self.weights().items():
            if name not in old:
                continue
            axes, places = dict(enumerate(weight.axes)), []
            for axis, lengths in enumerate(zip(weight.shape, old[name].shape, strict=True)):
                if (key := axes.get(axis)) and key in vocabularies:
                    places.append(matches(vocabularies[key], old_vocabularies[key]))
                else:
                    places.append((np.arange(min(lengths)),) * 2)
            ours, theirs = zip(*places, strict=True)
            weights[name][np.ix_(*ours)] = old[name][np.ix_(*theirs)]


@dataclass(frozen=True)
class Table(Block):
    """A block that a feature set feeds with ids. This is the class that a new block extends.

    Its weight `name` has a row for each id, and a training step touches only the rows that it uses. Any
    other weights are called "NAME/...". With B examples that each score C candidates, it can read:

        batch["NAME/ids"]       [B, F]           rows of the table; absent if it is `dense`
        batch["NAME/weights"]   [B, F]           how much each row counts; clicks seldom have it
        batch["NAME/codes"]     [B, C]           movies only: each candidate's code in its field

    Fixed weights say which tokens a code holds. `of_candidates` and `embedded` read them:

        weights["NAME/field"]   [tokens, codes]  for a small field
        weights["NAME/held"]    [codes, K]       for a large one: ids, whose weights are "NAME/shares"

    Movies supply the vocabularies "NAME/rows" and "NAME/tokens". Clicks have no C axis.
    """

    name: str
    side: Literal["wide", "deep"]
    rows: int
    width: int  # of an embedding
    fields: int = 1  # clicks only: the ids in each example
    tokens: int = 0  # movies only: the values that a candidate can hold, such as genres
    dense: bool = False  # so small that every example weighs all its rows, and needs no ids
    feeds: tuple[int, ...] = (0,)  # on the wide side, the heads that its output is added to
    rate_multiplier: float = 1.0

    @property
    def kind(self) -> str:
        """The name of its module, by which a feature set asks for it."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def group(self) -> Group:
        return "wide" if self.side == "wide" else "embeddings"

    @property
    def outputs(self) -> int:
        """How many values it gives for a candidate. The wide side adds them up; the deep side reads them."""
        return 1

    @abstractmethod
    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        """[B * C, outputs]. `rows` [B, F, ...] is the table at the batch's ids, or all of a `dense` one."""

    def pooled(self, xp: Any, batch: Batch, rows: Tensor) -> Tensor:
        """The weighted sum of each example's rows: [B, a row's length]."""
        shares = batch[f"{self.name}/weights"]
        return shares @ rows if self.dense else xp.squeeze(xp.expand_dims(shares, 1) @ rows, 1)

    def of_candidates(self, xp: Any, weights: Batch, batch: Batch, scores: Tensor) -> Tensor:
        """[B * C, 1]: each candidate's sum of the `scores` [B, tokens] of the tokens that it holds."""
        if (matrix := weights.get(f"{self.name}/field")) is not None:
            codes = batch[f"{self.name}/codes"][:, :, None]
            return xp.reshape(_own_columns(xp, scores @ matrix, codes), (-1, 1))
        held, shares = self._held(xp, weights, batch)
        return xp.reshape(xp.sum(_own_columns(xp, scores, held) * shares, axis=2), (-1, 1))

    def embedded(self, xp: Any, weights: Batch, batch: Batch, vectors: Tensor) -> Tensor:
        """[B, C, D]: each candidate's weighted sum of the `vectors` [tokens, D] of its tokens."""
        if (matrix := weights.get(f"{self.name}/field")) is not None:
            return xp.take(xp.transpose(matrix) @ vectors, batch[f"{self.name}/codes"], axis=0)
        held, shares = self._held(xp, weights, batch)
        return xp.sum(xp.take(vectors, held, axis=0) * shares[:, :, :, None], axis=2)

    def _held(self, xp: Any, weights: Batch, batch: Batch) -> list[Tensor]:
        codes = batch[f"{self.name}/codes"]
        return [xp.take(weights[f"{self.name}/{part}"], codes, axis=0) for part in ("held", "shares")]


def _own_columns(xp: Any, rows: Tensor, columns: Tensor) -> Tensor:
    """Each of `rows` [B, N] at its own `columns` [B, C, K]."""
    starts = xp.arange(xp.shape(rows)[0], dtype="int32")[:, None, None] * rows.shape[1]
    return xp.take(xp.reshape(rows, (-1,)), columns + starts)


def table_named(kind: str) -> type[Table]:
    """The `BLOCK` of the module `kind` in this package."""
    found = {name: import_module(f"{__name__}.{name}").BLOCK for _, name, _ in iter_modules(__path__)}
    tables = {name: block for name, block in found.items() if issubclass(block, Table)}
    if kind not in tables:
        raise RecsysError(f"There is no block {kind!r}. A feature set can name: {', '.join(tables)}.")
    return tables[kind]


def matches(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> tuple[np.ndarray, np.ndarray]:
    """The places, in each vocabulary, of the names that both hold."""
    known = {name: place for place, name in enumerate(theirs)}
    places = np.array([known.get(name, -1) for name in ours], np.intp)
    return np.flatnonzero(places >= 0), places[places >= 0]
