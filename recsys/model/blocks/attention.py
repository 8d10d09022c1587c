"""Attention over the embeddings of a history's latest movies, matched with the candidate's embedding."""

from typing import Any

import numpy as np

from recsys.model.blocks import Batch, Table, Tensor, Weight, glorot_uniform, small_normal

VIEWS = 6  # weightings of a history that its bag gives, from the sharpest to the broadest
QUERIES = 2  # what comes next, and what is liked later
EXPANSION = 4  # the ReLU layer's width, in embeddings
ATTENDED_GAIN = 3.0  # a mean of embeddings is about this much shorter than the views, which keep their length
FAINTEST = 1e-9


class Attention(Table):
    """A one-layer relative of SASRec (Kang and McAuley, 2018) that attends from the last position only.

        v_k = sum over i of h_ki E_i                                  each view of the history, by position
        a   = sum over i of softmax_i(log h_Ki + (v_2 Q) . E_i) E_i   attention by content, over the broadest
        u   = x S + relu(x W + c) R,   where x = [v_1, ..., v_K, a]
        y_j = u_j . E_candidate + b_candidate,j                       for each of the queries j

    h [B, VIEWS, F] weighs the movies "NAME/ids". E is [rows, width], and y is [B * C, QUERIES]. A candidate
    with no embedding gets 0. In pretraining the examples share their candidates, so "NAME/codes" is [1, C].
    "NAME/asked" [B, QUERIES] then picks one query for each example, and y is [B * C, 1].
    """

    @property
    def outputs(self) -> int:
        return QUERIES

    def weights(self) -> dict[str, Weight]:
        name, width, tokens = self.name, self.width, (f"{self.name}/rows",)
        joined, hidden = (VIEWS + 1) * width, EXPANSION * width
        return {
            name: Weight((self.rows, width), small_normal, tokens),
            f"{name}/bias": Weight((self.rows, QUERIES), axes=tokens),
            f"{name}/query": Weight((width, width), glorot_uniform),
            f"{name}/skip": Weight((joined, QUERIES * width), glorot_uniform),
            f"{name}/hidden": Weight((joined, hidden), glorot_uniform),
            f"{name}/hidden_bias": Weight((hidden,)),
            f"{name}/output": Weight((hidden, QUERIES * width), glorot_uniform),
        }

    def forward(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        queries, biases = self._queries(xp, weights, batch, rows), weights[f"{self.name}/bias"]
        if (asked := batch.get(f"{self.name}/asked")) is not None:
            picked = xp.concatenate([xp.sum(queries * asked[:, :, None], axis=1), asked], axis=1)
            shared = xp.concatenate(
                [self.embedded(xp, weights, batch, each)[0] for each in (rows, biases)], 1
            )
            return xp.reshape(picked @ xp.transpose(shared), (-1, 1))
        scores = xp.reshape(queries, (-1, self.width)) @ xp.transpose(rows)
        scores = xp.reshape(scores, (-1, QUERIES, self.rows)) + xp.transpose(biases)
        return xp.concatenate(
            [self.of_candidates(xp, weights, batch, scores[:, j]) for j in range(QUERIES)], 1
        )

    def _queries(self, xp: Any, weights: Batch, batch: Batch, rows: Tensor) -> Tensor:
        """u: [B, QUERIES, width]"""
        query, skip, hidden, bias, output = (
            weights[f"{self.name}/{part}"] for part in ("query", "skip", "hidden", "hidden_bias", "output")
        )
        shares, history = batch[f"{self.name}/weights"], xp.take(rows, batch[f"{self.name}/ids"], axis=0)
        views = shares @ history
        likeness = xp.sum(history * (views[:, 1] @ query)[:, None], axis=2)
        attention = shares[:, -1] * xp.exp(likeness - xp.max(likeness, axis=1, keepdims=True))
        attention *= ATTENDED_GAIN / (xp.sum(attention, axis=1, keepdims=True) + FAINTEST)
        attended = (attention[:, None] @ history)[:, 0]
        joined = xp.concatenate([xp.reshape(views, (-1, VIEWS * self.width)), attended], axis=1)
        active = joined @ hidden + bias
        active = np.maximum(active, 0) if xp is np else xp.relu(active)
        return xp.reshape(joined @ skip + active @ output, (-1, QUERIES, self.width))


BLOCK = Attention
