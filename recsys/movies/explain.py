"""A score's parts: what the baseline and each feature set add to it."""

import math
from collections.abc import Collection

import numpy as np

from features.sets import Arrays, Context, FeatureSet
from recsys.movies.model import MovieModel

BASELINE = "baseline"


def score_parts(model: MovieModel, context: Context, head: int, off: Collection[str]) -> Arrays:
    """[C] for the baseline, which is the score with every set at its mean, and for each set.

    Wide parts are exact. Deep parts are exact Shapley values, from every subset of the deep sets.
    """
    layout, batch = model.layout, model.inputs(context)
    outputs = {name: out - model.scaling[f"{name}/mean"] for name, out in model.table_outputs(batch).items()}
    parts = {BASELINE: np.full(context.candidates.shape[1], model.weights["wide/bias"][head], float)}
    parts |= {each.name: np.zeros_like(parts[BASELINE]) for each in layout.sets}
    for each in layout.sets:
        if each.side == "wide":
            span = layout.spans[each.name]
            parts[BASELINE] += sum(model.scaling[f"{cross.name}/mean"].sum() for cross in each.crosses)
            if each.name not in off:
                parts[each.name] += batch["wide"][0, :, span] @ model.weights["wide/kernel"][span, head]
                parts[each.name] += sum(outputs[cross.name].sum(axis=1) for cross in each.crosses)
    if model.network.deep_inputs:
        players = [each for each in layout.sets if each.side == "deep" and each.name not in off]
        worth = _coalitions(model, batch, outputs, players)[..., head]
        parts[BASELINE] += worth[0]
        parts |= dict(zip((each.name for each in players), shapley(worth), strict=True))
    return parts


def _coalitions(model: MovieModel, batch: Arrays, outputs: Arrays, players: list[FeatureSet]) -> np.ndarray:
    """[2^players, C, heads]: the deep logits with only some sets on. Bit i of the row number is player i."""
    deep = [each for each in model.layout.sets if each.side == "deep"]
    tables = [(each, cross.name) for each in deep for cross in each.crosses]
    owners = [each for each in deep for _ in each.names] + [
        each for each, name in tables for _ in outputs[name].T
    ]
    bits = np.array([1 << players.index(each) if each in players else 0 for each in owners])
    departures = np.column_stack([batch["deep"][0], *(outputs[name] for _, name in tables)])
    means = np.hstack(
        [np.zeros(model.layout.widths["deep"], "f4"), *(model.scaling[f"{name}/mean"] for _, name in tables)]
    )
    masks = (np.arange(1 << len(players))[:, None] & bits) > 0
    inputs = (masks[:, None] * departures + means).reshape(-1, len(owners))
    return (
        model.network.mlp.forward(np, model.weights, inputs)
        .reshape(len(masks), len(departures), -1)
        .astype(float)
    )


def shapley(worth: np.ndarray) -> list[np.ndarray]:
    """Each player's mean marginal worth over all orders of joining, from `worth` [2^players, ...]."""
    coalitions, players = np.arange(len(worth)), len(worth).bit_length() - 1
    chance = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    values = []
    for player in range(players):
        without = coalitions[coalitions >> player & 1 == 0]
        values.append(chance[np.bitwise_count(without)] @ (worth[without | 1 << player] - worth[without]))
    return values
