"""Counting a stream's most frequent values in bounded memory."""

import numpy as np
import pyarrow as pa

SLACK = 2  # candidates held for each value that may be kept


class Tally:
    """Counts are exact until there are more than SLACK * `capacity` different values.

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
