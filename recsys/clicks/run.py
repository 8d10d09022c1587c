"""A saved click run: its figures, and probabilities for new rows. It needs no TensorFlow."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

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
from recsys.datasets.clicks.cells import cells_of, respelled
from recsys.datasets.clicks.pieces import LABEL, ClickSource, pieces_to_score
from recsys.errors import RecsysError
from recsys.model.network import Network
from recsys.runs.run import Parts, Run

ROW, PROBABILITY = "row", "probability"

Notify = Callable[[str], object]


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
    def columns(self) -> dict[str, Any]:
        """The columns that a row needs, each "numeric" or "categorical"."""
        vocabulary = self.model.encoder.vocabulary
        return dict.fromkeys(vocabulary.numeric, "numeric") | dict.fromkeys(
            vocabulary.categorical, "categorical"
        )

    @property
    def held_out(self) -> pd.DataFrame:
        """The rows that the metrics come from, each scored by a model that had not seen it.

        Its columns are row (from 0), label, probability, and each baseline's probability under its name.
        """
        first = [ROW, LABEL, PROBABILITY]
        return pd.DataFrame(self.measured)[first + [name for name in self.measured if name not in first]]

    def predict(self, rows: ClickSource, notify: Notify = warnings.warn) -> np.ndarray:
        """A click probability for each row of a DataFrame, a list of dicts or a file, in order.

        `notify` is told of each column that has far more unseen values than training had.
        """
        return np.concatenate([np.empty(0), *self.predict_chunks(rows, notify)])

    def predict_chunks(self, rows: ClickSource, notify: Notify = warnings.warn) -> Iterator[np.ndarray]:
        """Like `predict`, a piece at a time and in flat memory. Notices follow the last piece."""
        unseen = UnseenValues(self.model.encoder.support, self.record.details.plan["min_count"])
        for encoded in self._encoded(rows):
            unseen.add(encoded)
            yield self.model.probabilities(encoded)
        for notice in unseen.notices():
            notify(notice)

    def keras_inputs(self, rows: ClickSource) -> Arrays:
        """What the model of `to_keras` takes: each cell's vocabulary id, and the numeric columns' numbers."""
        if not (pieces := list(self._encoded(rows))):
            raise RecsysError("There are no rows. Give at least one.", "rows")
        return {name: np.concatenate([getattr(each, name) for each in pieces]) for name in ("ids", "numbers")}

    def _encoded(self, rows: ClickSource) -> Iterator[Rows]:
        encoder, vocabulary = self.model.encoder, self.model.encoder.vocabulary
        for piece in pieces_to_score(rows, vocabulary.names):
            yield encoder.rows(cells_of(piece, vocabulary.numeric, vocabulary.categorical))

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
