"""How a feature set is declared, and what its computation is given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from features.catalogue import Catalogue
from features.fields import USER_PREFIX, Field
from features.histories import Histories
from features.log import RatingLog

T = TypeVar("T")
Side = Literal["wide", "deep"]
Arrays = dict[str, np.ndarray]
Columns = Iterable[tuple[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Statistic:
    """Arrays counted from ratings. `fit(log, catalogue, scale)` sees 1 / scale of the users.

    In training those are the users outside the example's fold, so none is counted into its own features.
    `fit` is also given the arrays of each statistic that it `builds_on`.
    """

    name: str
    fit: Callable[..., Arrays]
    builds_on: tuple["Statistic", ...] = ()

    def counted(
        self, log: RatingLog, catalogue: Catalogue, scale: float, known: Mapping[str, Arrays]
    ) -> Arrays:
        """Its arrays. Those that are `known` already are not fitted again."""
        if self.name in known:
            return known[self.name]
        return self.fit(
            log, catalogue, scale, *(each.counted(log, catalogue, scale, known) for each in self.builds_on)
        )


def timeless(compute: T) -> T:
    """Marks a slow function for `Context.once` whose result does not depend on the histories' `now`."""
    vars(compute)["timeless"] = True
    return compute


@dataclass(frozen=True)
class Context:
    """Q histories, each with C candidates, and all that is known about the movies."""

    catalogue: Catalogue
    statistics: Mapping[str, Arrays]
    histories: Histories
    candidates: np.ndarray = field(default_factory=lambda: np.zeros((1, 0), np.intp))  # [Q, C] movie indices
    span: slice | None = None  # the candidates, if they are one range of movies for every history
    _of_histories: dict[Any, Any] = field(default_factory=dict)
    _of_pairs: dict[Any, Any] = field(default_factory=dict, init=False)

    def __getitem__(self, statistic: Statistic) -> Arrays:
        return self.statistics[statistic.name]

    def on(self, candidates: np.ndarray | slice) -> "Context":
        """The same histories with other candidates. A slice of the catalogue spares looking each one up."""
        if not isinstance(candidates, slice):
            return replace(self, candidates=candidates, span=None)
        span = slice(*candidates.indices(len(self.catalogue))[:2])
        movies = np.arange(span.start, span.stop)
        return replace(
            self, candidates=np.broadcast_to(movies, (len(self.histories.users), len(movies))), span=span
        )

    def as_of(self, now: np.ndarray) -> "Context":
        """The same histories at other moments [Q]. Of what `once` kept, the `timeless` results stay."""
        kept = {key: result for key, result in self._of_histories.items() if hasattr(key[0], "timeless")}
        return replace(self, histories=replace(self.histories, now=now), _of_histories=kept)

    def once(self, compute: Callable[..., T], *arguments: Any) -> T:
        """`compute(self, *arguments)`, kept for other sets. It must not depend on the candidates."""
        return self._keep(self._of_histories, compute, arguments)

    def shared(self, compute: Callable[..., T], *arguments: Any) -> T:
        """As `once`, for a result that depends on the candidates."""
        return self._keep(self._of_pairs, compute, arguments)

    def _keep(self, kept: dict[Any, Any], compute: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        if (compute, arguments) not in kept:
            kept[compute, arguments] = compute(self, *arguments)
        return kept[compute, arguments]

    def of_history(self, row: int) -> "Context":
        """One of the histories alone, with no candidates yet."""
        if len(self.histories.users) == 1:
            return self
        return Context(self.catalogue, self.statistics, self.histories[row : row + 1])

    def dot(self, vectors: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Each history's K vectors [Q, K, D] dotted with its candidates' rows of [movies, D]: [K, Q, C]."""
        if self.span:
            products = vectors.reshape(-1, vectors.shape[2]) @ table[self.span].T
            return products.reshape(*vectors.shape[:2], -1).transpose(1, 0, 2)
        return (self.of_candidates(table) @ vectors.transpose(0, 2, 1)).transpose(2, 0, 1)

    def dot_tokens(self, vectors: np.ndarray, field: Field) -> np.ndarray:
        """`dot` with the tokens of a small field. Movies share few codes, so each is worked out once."""
        return self.pick_each(vectors.transpose(1, 0, 2) @ field.matrix.T, field.codes)

    def of_candidates(self, values: np.ndarray) -> np.ndarray:
        """A movie table [movies, ...] at the candidates: [Q, C, ...]."""
        if self.span:
            return values[None, self.span].repeat(len(self.candidates), axis=0)
        return values.take(self.candidates, axis=0)

    def of_rows(self, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The `rows` [..., Q] of a table [N, movies], each at its history's candidates: [..., Q, C]."""
        if self.span:
            return table[rows, self.span]
        return table.take(rows[..., None] * table.shape[1] + self.candidates)

    def pick(self, rows: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        """Each history's own row of [Q, N, ...] at its candidates, or at their `codes`: [Q, C, ...]."""
        if self.span:
            return rows[:, self.span].copy() if codes is None else rows.take(codes[self.span], axis=1)
        columns = self.candidates if codes is None else self.of_candidates(codes)
        cells = columns + np.arange(len(rows))[:, None] * rows.shape[1]
        return rows.reshape(-1, *rows.shape[2:]).take(cells, axis=0)

    def pick_each(self, rows: np.ndarray, codes: np.ndarray | None = None) -> np.ndarray:
        """`pick` for each of K tables [K, Q, N]: [K, Q, C]."""
        if self.span:
            return rows[..., self.span].copy() if codes is None else rows.take(codes[self.span], axis=2)
        columns = self.candidates if codes is None else self.of_candidates(codes)
        return rows[:, np.arange(len(columns))[:, None], columns]


@dataclass(frozen=True)
class Bag:
    """Tokens of a field that describe each history, and how much each counts."""

    weights: np.ndarray  # [Q, F] float32, or [Q, views, F] for a block that reads several
    ids: np.ndarray | None = None  # [Q, F] int32; None if the weights are those of all tokens, in order


@dataclass(frozen=True)
class Cross:
    """A learned table over pairs of a history's token and a candidate's token.

    On the wide side every pair has a weight of its own. On the deep side each token has an embedding.
    `block` names another file in recsys/model/blocks to learn it with. The history's field may be the user's.
    """

    name: str
    history_field: str
    candidate_field: str
    bag: Callable[[Context], Bag]
    sparse: bool = False  # whether its bags name a few tokens by id
    block: str = ""
    rate_multiplier: float = 1.0  # of its optimiser's learning rate
    width: int = 0  # of its embeddings, if that is not the run's
    pretrained: bool = False  # whether it learns from every rating, before the rest of the model does

    def arrays(self, context: Context, codes: np.ndarray) -> Arrays:
        """What its table reads to score the `codes` [Q, C] of the candidate's field."""
        bag = context.once(self.bag)
        arrays = {f"{self.name}/weights": bag.weights, f"{self.name}/codes": codes}
        return arrays if bag.ids is None else arrays | {f"{self.name}/ids": bag.ids}


def no_columns(context: Context) -> Columns:
    return ()


@dataclass(frozen=True)
class FeatureSet:
    """Features that are switched on and off together.

    `compute` yields each column as (name, values), where the values broadcast to [Q, C]. If `columns` lists
    the names, it yields the values alone, in that order.
    `reason` is the phrase for a movie that this set raised. `reads` names the fields that `compute` reads,
    which matters for the users' fields: someone who has one needs no history.
    """

    name: str
    side: Side
    label: str
    description: str
    reason: str = ""
    columns: tuple[str, ...] = ()
    compute: Callable[[Context], Iterable[Any]] = no_columns
    crosses: tuple[Cross, ...] = ()
    needs: tuple[Statistic, ...] = ()
    needs_dates: bool = False
    needs_stars: bool = False
    default: bool = True
    default_if_large: bool = False  # for a set that is no default otherwise
    reads: tuple[str, ...] = ()

    @cached_property
    def user_fields(self) -> frozenset[str]:
        """The fields of the user that it reads or crosses."""
        names = [*self.reads, *(cross.history_field for cross in self.crosses)]
        return frozenset(name for name in names if name.startswith(USER_PREFIX))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns' names. They are found by computing the set for one movie that nobody has rated."""
        if self.columns:
            return self.columns
        catalogue, log = Catalogue.blank(), RatingLog.blank()
        statistics = {statistic.name: statistic.counted(log, catalogue, 1.0, {}) for statistic in self.needs}
        context = Context(catalogue, statistics, Histories.blank(), np.zeros((1, 1), np.intp))
        return tuple(name for name, _ in self.compute(context))

    def lacks(self, log: RatingLog) -> str:
        """What it needs and these ratings do not have: "dates", "stars" or ""."""
        if self.needs_dates and not log.dated:
            return "dates"
        return "stars" if self.needs_stars and not log.graded else ""

    def values(self, context: Context) -> Arrays:
        """Each column by its name."""
        computed = self.compute(context)
        return dict(zip(self.columns, computed, strict=True) if self.columns else computed)
