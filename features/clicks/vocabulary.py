"""The vocabulary: an integer id for each cell of a click table. Every feature set is computed from the ids.

A numeric column has one id for a missing number and one for each narrow range. A categorical column has
one id that its rare and unseen values share, and one for each other value, the empty one included.
Ids are numbered across all columns, and newer data only adds to the end, so old weights keep their rows.
Letter case is ignored in a column unless two of its values differ in nothing else.

A many-valued column is a categorical one with several fields in a row. They hold its items' ids in rising
order, and the last id is repeated in those that are left over.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.sets import Arrays

RANGES = 128  # the most that a numeric column is cut into, apart from its repeated values
MAX_VALUES = 1_000_000  # shared evenly among the categorical columns
SLACK = 2  # candidates held for each value that may be kept
MAX_ITEMS = 32  # of a many-valued cell; a longer one keeps the most frequent
BETWEEN_ITEMS = "\x1f"  # in `Cells`, whatever the table has


@dataclass(frozen=True)
class Cells:
    """Rows as they were read."""

    numbers: np.ndarray  # [rows, numeric columns] float32, NaN where missing
    texts: tuple[pa.DictionaryArray, ...]  # one for each categorical column, "" where missing

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, chosen: np.ndarray) -> "Cells":
        return Cells(self.numbers[chosen], tuple(text.filter(chosen) for text in self.texts))


@dataclass(frozen=True)
class Lookup:
    """One categorical column's ids: the shared one, then one for each key."""

    keys: pa.Array  # the column's values, in lower case unless it is case-sensitive
    ids: np.ndarray
    case_sensitive: bool

    @classmethod
    def of(cls, values: pa.Array, ids: np.ndarray) -> "Lookup":
        lower = _lower_case(values)
        case_sensitive = not lower.equals(values) and len(lower.unique()) < len(values.unique())
        return cls(values if case_sensitive else lower, ids, case_sensitive)

    def case_variants(self) -> list[str]:
        """Two of a case-sensitive column's values that differ only in case."""
        first: dict[str, str] = {}
        pairs = ([first.setdefault(key.lower(), key), key] for key in self.keys.to_pylist())
        return next(sorted(pair) for pair in pairs if pair[0] != pair[1])

    def find(self, values: pa.Array) -> np.ndarray:
        return _find(values if self.case_sensitive else _lower_case(values), self.keys, self.ids)

    def find_items(self, cells: pa.Array, width: int) -> np.ndarray:
        """[cells, width] the lowest different ids of each many-valued cell, with the last repeated."""
        items, cell = _items(cells)
        cell, ids = np.divmod(np.unique(cell << 31 | self.find(items)), 2**31)
        bounds = np.searchsorted(cell, np.arange(len(cells) + 1))[:, None]
        return ids[np.minimum(bounds[:-1] + np.arange(width), bounds[1:] - 1)]


@dataclass(frozen=True)
class Vocabulary:
    """Maps a table's cells to vocabulary ids. Columns are numbered with the numeric ones first."""

    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    column: np.ndarray  # [ids] the column that each belongs to
    count: np.ndarray  # [ids] training rows with that value; 0 for shared ids, and for numeric ones
    start: np.ndarray  # [numeric ids] the lowest number in the range; NaN for missing
    quantile: np.ndarray  # [numeric ids] share of training numbers below the range's middle; NaN for missing
    values: pa.Array  # [ids] the text of each, null for numeric and shared ids
    lists: dict[str, int] = field(default_factory=dict)  # the many-valued columns, and their fields

    @classmethod
    def of_numbers(
        cls,
        numeric: tuple[str, ...],
        categorical: tuple[str, ...],
        sample: np.ndarray,
        lists: Iterable[str] = (),
    ) -> "Vocabulary":
        """Ranges cut from a sample of training numbers, and no categorical values yet."""
        ranges = [_ranges(numbers) for numbers in sample.T]
        start, quantile = np.concatenate([np.empty((2, 0), np.float32), *ranges], axis=1)
        sizes = [cuts.shape[1] for cuts in ranges] + [1] * len(categorical)
        column = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        count, values = np.zeros(len(column), np.int64), pa.nulls(len(column), pa.string())
        return cls(numeric, categorical, column, count, start, quantile, values, dict.fromkeys(lists, 1))

    def with_values(self, training: Iterable[Cells], min_count: int) -> "Vocabulary":
        """This vocabulary, extended by each new value that `training` holds at least `min_count` times."""
        tallies = [Tally(MAX_VALUES // len(self.categorical), pa.string()) for _ in self.categorical]
        lists = dict(self.lists)
        for cells in training:
            for name, tally, text in zip(self.categorical, tallies, cells.texts, strict=True):
                found, counts = text.dictionary, np.bincount(text.indices, minlength=len(text.dictionary))
                if name in lists:
                    found, cell = _items(found)
                    counts = counts[cell]
                    longest = int(np.bincount(cell[counts > 0]).max(initial=1))
                    lists[name] = min(max(lists[name], longest), MAX_ITEMS)
                tally.add(found, counts)
        column, count, values = [self.column], [self.count.copy()], [self.values]
        for place, tally in enumerate(tallies):
            found, counts = tally.frequent(min_count)
            ids = _find(found, *self.by_column[place])
            new = ids == self.shared[place]
            count[0][ids[~new]] += counts[~new]
            column.append(np.full(new.sum(), len(self.numeric) + place, np.int32))
            count.append(counts[new])
            values.append(found.filter(new))
        return Vocabulary(
            self.numeric, self.categorical, np.concatenate(column), np.concatenate(count),
            self.start, self.quantile, pa.concat_arrays(values), lists,
        )  # fmt: skip

    def __len__(self) -> int:
        return len(self.column)

    @property
    def names(self) -> tuple[str, ...]:
        return self.numeric + self.categorical

    @cached_property
    def widths(self) -> np.ndarray:
        """[columns] how many of a row's ids each has."""
        return np.array([self.lists.get(name, 1) for name in self.names])

    @cached_property
    def fields(self) -> np.ndarray:
        """[ids in a row] the column that each belongs to."""
        return np.repeat(np.arange(len(self.names)), self.widths)

    @property
    def shared(self) -> np.ndarray:
        """[categorical columns] the out-of-vocabulary id, which rare and unseen values share."""
        return len(self.start) + np.arange(len(self.categorical), dtype=np.int32)

    @cached_property
    def edges(self) -> list[tuple[int, np.ndarray]]:
        """Each numeric column's id for missing, and the starts of the ranges that follow that id."""
        missing = np.flatnonzero(np.isnan(self.start))
        return [
            (int(at), starts[1:])
            for at, starts in zip(missing, np.split(self.start, missing)[1:], strict=True)
        ]

    @cached_property
    def by_column(self) -> list[tuple[pa.Array, np.ndarray]]:
        """Each categorical column's values, and its ids: the shared one, then one for each value."""
        columns = range(len(self.numeric), len(self.names))
        ids = [np.flatnonzero(self.column == column).astype(np.int32) for column in columns]
        return [(self.values.take(own[1:]), own) for own in ids]

    @cached_property
    def lookups(self) -> list[Lookup]:
        """How each categorical column's cells find their ids."""
        return [Lookup.of(values, ids) for values, ids in self.by_column]

    def encode(self, cells: Cells) -> np.ndarray:
        """Each cell's id: [rows, fields] int32."""
        ids = np.empty((len(self.fields), len(cells)), np.int32)
        for column, ((missing, starts), numbers) in enumerate(zip(self.edges, cells.numbers.T, strict=True)):
            ids[column] = missing + np.searchsorted(starts, numbers, "right") * ~np.isnan(numbers)
        for place, (name, text) in enumerate(zip(self.categorical, cells.texts, strict=True)):
            lookup, width = self.lookups[place], self.lists.get(name)
            found = lookup.find_items(text.dictionary, width).T if width else lookup.find(text.dictionary)
            ids[self.fields == len(self.numeric) + place] = found.take(text.indices, axis=-1)
        return np.ascontiguousarray(ids.T)

    def bins(self, most: int) -> np.ndarray:
        """Merge each numeric column's ranges into at most `most` quantile bins.

        Returns [ids]: the first id of the bin that each id falls in. A categorical id is its own bin.
        """
        rank = np.floor(np.nan_to_num(self.quantile, nan=-1) * most)
        opens = np.ones(len(self), bool)
        opens[: len(rank)] = np.diff(rank, prepend=np.inf) != 0
        return np.maximum.accumulate(np.arange(len(self)) * opens)

    def describe(self, first: int, last: int) -> str:
        """What the ids `first` to `last` of one column mean, such as `3 <= I1 < 8` or `C1 = 05db9164`."""
        name = self.names[self.column[first]]
        if first >= len(self.start):
            value = self.values[first].as_py()
            return (
                f"{name} = {value}" if value else f"{name} is {'rare or new' if value is None else 'missing'}"
            )
        low, high = self.start[first], np.append(self.start, np.nan)[last + 1]
        if np.isnan(low):
            return f"{name} is missing"
        if np.isnan(high):
            return f"{name} >= {low:g}" if np.isfinite(low) else f"{name} is given"
        return f"{low:g} <= {name} < {high:g}" if np.isfinite(low) else f"{name} < {high:g}"

    def as_arrays(self) -> Arrays:
        texts = json.dumps([self.numeric, self.categorical, self.values.to_pylist(), self.lists])
        arrays = {name: getattr(self, name) for name in ("column", "count", "start", "quantile")}
        return arrays | {"texts": np.frombuffer(texts.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Vocabulary":
        numeric, categorical, values, *later = json.loads(arrays["texts"].tobytes())
        rest = {name: array for name, array in arrays.items() if name != "texts"}
        values, lists = pa.array(values, pa.string()), dict(*later)  # format 1 has no lists
        return cls(tuple(numeric), tuple(categorical), values=values, lists=lists, **rest)


def _items(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The items of many-valued cells, and the cell that each is from. An empty cell has the item ""."""
    split = pc.split_pattern(cells, BETWEEN_ITEMS)
    return split.flatten(), split.value_parent_indices().to_numpy()


def _find(values: pa.Array, known: pa.Array, ids: np.ndarray) -> np.ndarray:
    return ids.take(pc.index_in(values, known).fill_null(-1).to_numpy() + 1)


def _lower_case(values: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(values)).as_py():
        return pc.ascii_lower(values)
    # Python lowers a final sigma and a dotted I as TensorFlow does, and Arrow does not.
    return pa.array([value.lower() for value in values.to_pylist()], pa.string())


def _ranges(numbers: np.ndarray) -> np.ndarray:
    """The start and the quantile of one column's ids, [2, ids]. The first id is for missing."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not len(values):
        return np.array([[np.nan, -np.inf], [np.nan, 0.5]], np.float32)
    # Ranking a value by its middle gives a frequent one, such as 0, a range of its own.
    middles = (np.cumsum(counts) - counts / 2) / counts.sum()
    firsts = np.flatnonzero(np.diff(np.floor(middles * RANGES), prepend=-1))
    quantiles = np.add.reduceat(middles * counts, firsts) / np.add.reduceat(counts, firsts)
    return np.array([[np.nan, -np.inf, *values[firsts[1:]]], [np.nan, *quantiles]], np.float32)


class Tally:
    """Counts the most frequent values of a stream in bounded memory.

    Counts are exact until there are more than SLACK * `capacity` different values.
    Past that the rarest are forgotten, and count from zero if they come back.
    """

    def __init__(self, capacity: int, kind: pa.DataType) -> None:
        self.capacity = capacity
        self.pieces = [pa.table({"value": pa.array([], kind), "count": pa.array([], pa.int64())})]
        self.waiting = 0

    def add(self, values: pa.Array | np.ndarray, counts: np.ndarray) -> None:
        """Count each of `values`, which may repeat, that many times."""
        self.pieces.append(pa.table({"value": values, "count": counts}).filter(counts > 0))
        self.waiting += len(self.pieces[-1])
        if self.waiting > SLACK * self.capacity:
            self._merge()

    def frequent(self, min_count: int) -> tuple[pa.Array, np.ndarray]:
        """Up to `capacity` values seen `min_count` times or more, and their counts, most frequent first."""
        table = self._merge()
        order = [("count", "descending"), ("value", "ascending")]
        table = table.filter(table["count"].to_numpy() >= min_count).sort_by(order)[: self.capacity]
        return table["value"].combine_chunks(), table["count"].to_numpy()

    def _merge(self) -> pa.Table:
        groups = pa.concat_tables(self.pieces).group_by("value", use_threads=False)
        table = groups.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})
        if len(table) > SLACK * self.capacity:
            table = table.take(np.argsort(-table["count"].to_numpy(), kind="stable")[: SLACK * self.capacity])
        self.pieces, self.waiting = [table], 0
        return table
