"""A saved click run: its figures, and probabilities for new rows. It needs no TensorFlow."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa

from features.clicks.encoder import SUPPORT, VOCABULARY, Encoder
from features.clicks.sets import Rows
from features.clicks.support import Support
from features.clicks.vocabulary import Vocabulary
from features.clicks.wide import crosses
from features.sets import Arrays
from recsys.clicks.config import ClickConfig
from recsys.clicks.scoring import ClickModel, UnseenValues
from recsys.clicks.task import CLICKS, ClickRecord
from recsys.config import stored_sets
from recsys.datasets.clicks.cells import find_columns, respelled
from recsys.datasets.clicks.columns import Columns
from recsys.datasets.clicks.pieces import LABEL, ClickSource, Piece, pieces_to_score
from recsys.datasets.tables.headers import header_key
from recsys.errors import Notify, RecsysError
from recsys.model.network import Network
from recsys.runs.run import Parts, Run

ROW, PROBABILITY = "row", "probability"

Names = str | Sequence[str]


def pack_run(model: ClickModel, measured: Arrays, seen: np.ndarray) -> dict[str, Arrays]:
    """A run's arrays. `measured` has the columns of `held_out`, and `seen` its rows' smallest hashes."""
    own = {"weights": model.weights, "measured": measured, "seen": {"hashes": seen}}
    return model.encoder.as_parts() | own


class ClickRun(Run):
    """A trained click model, and the rows that it was measured on."""

    task = CLICKS
    record: ClickRecord

    def __init__(self, record: ClickRecord, arrays: Parts) -> None:
        super().__init__(record, arrays)
        self.measured, self.seen = arrays["measured"], arrays["seen"]["hashes"]

    @cached_property
    def model(self) -> ClickModel:
        parts, details = dict(self.arrays), self.record.details
        stored_sets(self.task.feature_sets(), details.sets, self.name)
        encoder = Encoder.from_parts(parts if SUPPORT in parts else _upgraded(parts), details.sets)
        return ClickModel(encoder, Network.from_dict(details.network), parts["weights"])

    def check_model(self) -> None:
        _ = self.model

    @property
    def config(self) -> ClickConfig:
        return ClickConfig.of(**self.record.config)

    @property
    def sets(self) -> tuple[str, ...]:
        return tuple(self.model.encoder.arrays)

    @property
    def reading(self) -> Columns:
        """How it reads a table's columns."""
        return Columns.of(self.model.encoder.vocabulary, self.record.data.lists, self.record.data.dates)

    @property
    def columns(self) -> dict[str, Any]:
        """The columns that a row needs, each "numeric", "categorical", "many-valued" or "date"."""
        return self.reading.roles

    @property
    def held_out(self) -> pd.DataFrame:
        """The rows that the metrics come from, each scored by a model that had not seen it.

        Its columns are row (from 0), label, probability, and each baseline's probability under its name.
        """
        first = [ROW, LABEL, PROBABILITY]
        return pd.DataFrame(self.measured)[first + [name for name in self.measured if name not in first]]

    @overload
    def predict(self, rows: ClickSource, notify: Notify = ..., *, keep: None = None) -> np.ndarray: ...
    @overload
    def predict(self, rows: ClickSource, notify: Notify = ..., *, keep: Names) -> pd.DataFrame: ...
    def predict(
        self, rows: ClickSource, notify: Notify = warnings.warn, *, keep: Names | None = None
    ) -> np.ndarray | pd.DataFrame:
        """A click probability for each row of a DataFrame, a list of dicts or a file, in order.

        With `keep`, a DataFrame of those columns, such as an id, and then `probability`.
        `notify` is told of each column that has far more unseen values than training had.
        """
        if keep is None:
            return np.concatenate([np.empty(0), *self.predict_chunks(rows, notify)])
        table = pd.concat(self.predict_tables(rows, keep, notify), ignore_index=True)
        return table.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else table

    def predict_chunks(self, rows: ClickSource, notify: Notify = warnings.warn) -> Iterator[np.ndarray]:
        """Like `predict`, a piece at a time and in flat memory. Notices follow the last piece."""
        return (probabilities for _, probabilities in self._scored(rows, [], notify))

    def predict_tables(
        self, rows: ClickSource, keep: Names, notify: Notify = warnings.warn
    ) -> Iterator[pd.DataFrame]:
        """Like `predict` with `keep`, a piece at a time. There is at least one, which may be empty."""
        names, empty = list(dict.fromkeys([keep] if isinstance(keep, str) else keep)), True
        if PROBABILITY in names:
            raise RecsysError(
                f"Cannot keep a column called {PROBABILITY}, as the result is. Rename it.", "keep"
            )
        for piece, probabilities in self._scored(rows, names, notify):
            remedy = "Choose another to keep"
            kept = {name: piece.table[find_columns(piece, [name], remedy)[0]] for name in names}
            empty = False
            yield pa.table(kept | {PROBABILITY: probabilities}).to_pandas(integer_object_nulls=True)
        if empty:
            yield pd.DataFrame(columns=names).assign(**{PROBABILITY: np.empty(0)})

    def keras_inputs(self, rows: ClickSource) -> Arrays:
        """What the model of `to_keras` takes: each cell's vocabulary id, and the numeric columns' numbers."""
        if not (pieces := [encoded for _, encoded in self._encoded(rows, [])]):
            raise RecsysError("There are no rows. Give at least one.", "rows")
        return {name: np.concatenate([getattr(each, name) for each in pieces]) for name in ("ids", "numbers")}

    def _scored(
        self, rows: ClickSource, keep: list[str], notify: Notify
    ) -> Iterator[tuple[Piece, np.ndarray]]:
        unseen = UnseenValues(self.model.encoder.support, self.record.details.plan["min_count"])
        for piece, encoded in self._encoded(rows, keep):
            unseen.add(encoded)
            yield piece, self.model.probabilities(encoded)
        for notice in unseen.notices():
            notify(notice)

    def _encoded(self, rows: ClickSource, keep: list[str]) -> Iterator[tuple[Piece, Rows]]:
        reading = self.reading
        others = [name for name in keep if header_key(name) not in map(header_key, reading.roles)]
        for piece in pieces_to_score(rows, [*reading.roles, *others]):
            yield piece, self.model.encoder.rows(reading.read(piece)[0])

    def strongest_crosses(self, n: int = 10) -> pd.DataFrame:
        """The `n` pairs of values that raise the log-odds most, and the `n` that lower them most."""
        encoder, name = self.model.encoder, crosses.SET.name
        found = []
        if name in encoder.arrays:
            found = crosses.strongest(encoder.vocabulary, encoder.arrays[name], self.model.weights[name], n)
        return pd.DataFrame(found, columns=["first", "second", "weight"])


def _upgraded(parts: dict[str, Arrays]) -> dict[str, Arrays]:
    """The parts of a run that was saved without its support, and with values in earlier spellings."""
    vocabulary = Vocabulary.from_arrays(parts[VOCABULARY])
    vocabulary = replace(vocabulary, values=respelled(vocabulary.values))
    counted = parts["rates"]["counts"].sum(axis=1) if "rates" in parts else None
    support = Support.recovered(vocabulary, counted, parts.get("numerics") or parts.get("linear"))
    return parts | {VOCABULARY: vocabulary.as_arrays(), SUPPORT: support.as_arrays()}
