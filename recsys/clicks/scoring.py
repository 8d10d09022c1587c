"""Scoring rows with a trained click model in NumPy, and noticing rows unlike the training ones."""

from dataclasses import dataclass

import numpy as np

from features.clicks.encoder import Encoder
from features.clicks.sets import Rows
from features.clicks.support import IMPUTATIONS, Support
from recsys.model.blocks import Weights
from recsys.model.network import Network
from recsys.threads import threads

SCORED_AT_ONCE = 1024  # rows whose activations stay in the processor's cache

# A column gets a notice when its share of unseen values passes the expected share by both of these margins.
FAR_SHARE = 0.2  # of the cells that should have been known
FAR_ERRORS = 4.0  # standard errors
FEWEST = 5  # unseen cells; fewer say nothing about a column


@dataclass(frozen=True)
class ClickModel:
    """A trained click model: its fitted features, its network and its weights."""

    encoder: Encoder
    network: Network
    weights: Weights

    def probabilities(self, rows: Rows, batch_size: int = SCORED_AT_ONCE) -> np.ndarray:
        """Each row's click probability, as float64. An imputed row gets the mean over its imputations."""
        support = self.encoder.support
        probabilities, lacking = np.empty(len(rows.ids)), support.lacks(np, rows)

        def score(part: np.ndarray) -> None:
            own = support.bounded(np, Rows(rows.ids[part], rows.numbers[part]))
            logits = self._repeated_logits(support.filled(np, own)) if lacking[part[0]] else self._logits(own)
            probabilities[part] = np.exp(-np.logaddexp(0, -logits)).reshape(len(part), -1).mean(axis=1)

        groups = (
            (np.flatnonzero(~lacking), batch_size),
            (np.flatnonzero(lacking), max(1, batch_size // IMPUTATIONS)),
        )
        parts = [own[start : start + size] for own, size in groups for start in range(0, len(own), size)]
        with threads() as pool:
            list((pool.map if len(parts) > len(groups) else map)(score, parts))
        return probabilities

    def _logits(self, rows: Rows) -> np.ndarray:
        return self.network.logits(np, self.weights, self.encoder.inputs(rows))[:, 0].astype(np.float64)

    def _repeated_logits(self, rows: Rows) -> np.ndarray:
        """Score each different row once. A column of few values gives the same imputation many times."""
        cells = np.ascontiguousarray(np.hstack([rows.ids, rows.numbers.astype(np.float32).view(np.int32)]))
        as_bytes = cells.view(f"V{cells[0].nbytes}").ravel()
        _, firsts, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        return self._logits(Rows(rows.ids[firsts], rows.numbers[firsts]))[places]

    def sparsity(self) -> dict[str, dict[str, int]]:
        """For each table of the wide side, how many weights it has and how many are not zero."""
        tables = {
            table.name: self.weights[table.name] for table in self.network.tables if table.side == "wide"
        }
        return {name: {"weights": w.size, "nonzero": int(np.count_nonzero(w))} for name, w in tables.items()}


class UnseenValues:
    """Counts each categorical column's unseen values over the pieces of a table."""

    def __init__(self, support: Support, min_count: int) -> None:
        self.support, self.min_count = support, min_count
        self.values, self.unseen = np.zeros((2, len(support.vocabulary.categorical)))

    def add(self, rows: Rows) -> None:
        vocabulary = self.support.vocabulary
        numeric = len(vocabulary.numeric)
        columns, counted = vocabulary.fields[numeric:] - numeric, rows.counted()[:, numeric:]
        unseen = counted & (rows.categories == vocabulary.shared[columns])
        self.values += np.bincount(columns, counted.sum(axis=0))
        self.unseen += np.bincount(columns, unseen.sum(axis=0))

    def notices(self) -> list[str]:
        if self.unseen.max(initial=0) < FEWEST:
            return []
        names = self.support.vocabulary.categorical
        shares, usual = self.unseen / self.values, self.support.unseen_shares(self.min_count)
        margins = np.maximum(FAR_SHARE * (1 - usual), FAR_ERRORS * np.sqrt(usual * (1 - usual) / self.values))
        return [
            f"Column {names[place]}: {shares[place]:.0%} of the values are new to "
            f"this run, against {usual[place]:.0%} in training, so they tell it little. "
            "Check that they are written as in the training table, or train on newer rows."
            for place in np.flatnonzero((self.unseen >= FEWEST) & (shares > usual + margins))
        ]
