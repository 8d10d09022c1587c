"""A trained click model, scored by NumPy: its encoder, its network and its weights."""

from dataclasses import dataclass

import numpy as np

from features.clicks.encoder import Encoder
from features.clicks.sets import Rows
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
        logits = np.empty(len(rows.slots))

        def score(start: int) -> None:
            part = slice(start, start + batch_size)
            batch = self.encoder.inputs(Rows(rows.slots[part], rows.numbers[part]))
            logits[part] = self.network.logits(np, self.weights, batch)

        if len(logits) > batch_size:
            with threads() as pool:
                list(pool.map(score, range(0, len(logits), batch_size)))
        elif len(logits):
            score(0)
        return np.exp(-np.logaddexp(0, -logits))

    def sparsity(self) -> dict[str, dict[str, int]]:
        """For each table of the wide side, how many weights it has and how many are not zero."""
        tables = {
            table.name: self.weights[table.name] for table in self.network.tables if table.side == "wide"
        }
        return {name: {"weights": w.size, "nonzero": int(np.count_nonzero(w))} for name, w in tables.items()}
