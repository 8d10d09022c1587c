"""A trained click model, scored by NumPy: its encoder, its network and its weights."""

from dataclasses import dataclass

import numpy as np

from features.clicks.encoder import Encoder
from features.clicks.sets import Rows
from features.clicks.support import STAND_INS
from recsys.model.network import Network, Weights
from recsys.threads import threads

SCORED_AT_ONCE = 1024  # rows whose activations stay in the processor's cache


@dataclass(frozen=True)
class ClickModel:
    encoder: Encoder
    network: Network
    weights: Weights

    def probabilities(self, rows: Rows, batch_size: int = SCORED_AT_ONCE) -> np.ndarray:
        """[rows] float64."""
        support = self.encoder.support
        probabilities, lacking = np.empty(len(rows.slots)), support.lacks(np, rows)

        def score(part: np.ndarray) -> None:
            own = support.bounded(np, Rows(rows.slots[part], rows.numbers[part]))
            batch = self.encoder.inputs(support.filled(np, own) if lacking[part[0]] else own)
            logits = self.network.logits(np, self.weights, batch).astype(np.float64)
            probabilities[part] = np.exp(-np.logaddexp(0, -logits)).reshape(len(part), -1).mean(axis=1)

        groups = (
            (np.flatnonzero(~lacking), batch_size),
            (np.flatnonzero(lacking), max(1, batch_size // STAND_INS)),
        )
        parts = [own[start : start + size] for own, size in groups for start in range(0, len(own), size)]
        if len(parts) > len(groups):
            with threads() as pool:
                list(pool.map(score, parts))
        else:
            for part in parts:
                score(part)
        return probabilities

    def sparsity(self) -> dict[str, dict[str, int]]:
        """For each table of the wide side, how many weights it has and how many are not zero."""
        tables = {
            table.name: self.weights[table.name] for table in self.network.tables if table.side == "wide"
        }
        return {name: {"weights": w.size, "nonzero": int(np.count_nonzero(w))} for name, w in tables.items()}
