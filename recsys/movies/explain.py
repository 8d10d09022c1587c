"""A score's parts: what the baseline and each feature set add to it."""

import math
from collections.abc import Collection
from functools import cache

import numpy as np

from features.sets import Arrays, Context, FeatureSet
from recsys.movies.model import MovieModel

BASELINE = "baseline"
MAX_EXACT = 8  # deep sets; with more, there are too many subsets to score
ORDERS = 12  # of joining that are then tried, each forwards and backwards


def score_parts(model: MovieModel, context: Context, head: int, off: Collection[str]) -> Arrays:
    """[C] for the baseline, which is the score with every set at its mean, and for each set.

    Wide parts are exact. Deep parts are Shapley values, with the deep sets as the players.
    """
    layout, batch = model.layout, model.inputs(context)
    outputs = {name: out - model.scaling[f"{name}/mean"] for name, out in model.table_outputs(batch).items()}
    parts = {BASELINE: np.full(context.candidates.shape[1], model.weights["wide/bias"][head], float)}
    parts |= {each.name: np.zeros_like(parts[BASELINE]) for each in layout.sets}
    for each in layout.sets:
        if each.side == "wide":
            span = layout.spans[each.name]
            fed = [cross.name for cross in each.crosses if head in model.network.table(cross.name).feeds]
            parts[BASELINE] += sum(model.scaling[f"{name}/mean"].sum() for name in fed)
            if each.name not in off:
                parts[each.name] += batch["wide"][0, :, span] @ model.weights["wide/kernel"][span, head]
                parts[each.name] += sum(outputs[name].sum(axis=1) for name in fed)
    if model.network.deep_inputs:
        players = [each for each in layout.sets if each.side == "deep" and each.name not in off]
        members, shares = shapley(len(players))
        worth = _coalitions(model, batch, outputs, players, members)[..., head]
        parts[BASELINE] += worth[0]
        parts |= dict(zip((each.name for each in players), shares @ worth, strict=True))
    return parts


def _coalitions(
    model: MovieModel, batch: Arrays, outputs: Arrays, players: list[FeatureSet], members: np.ndarray
) -> np.ndarray:
    """[coalitions, C, heads]: the deep logits with only the `members` [coalitions, players] of each on."""
    deep = [each for each in model.layout.sets if each.side == "deep"]
    tables = [(each, cross.name) for each in deep for cross in each.crosses]
    owners = [each for each in deep for _ in each.names] + [
        each for each, name in tables for _ in outputs[name].T
    ]
    departures = np.column_stack([batch["deep"][0], *(outputs[name] for _, name in tables)])
    means = np.hstack(
        [np.zeros(model.layout.widths["deep"], "f4"), *(model.scaling[f"{name}/mean"] for _, name in tables)]
    )
    masks = members @ np.array(
        [[each.name == owner.name for owner in owners] for each in players], bool
    ).reshape(-1, len(owners))
    inputs = (masks[:, None] * departures + means).reshape(-1, len(owners))
    return (
        model.network.mlp.forward(np, model.weights, inputs)
        .reshape(len(masks), len(departures), -1)
        .astype(float)
    )


@cache
def shapley(players: int) -> tuple[np.ndarray, np.ndarray]:
    """Coalitions [coalitions, players], the empty one first, and `shares` [players, coalitions].

    `shares @ worth` is each player's mean marginal worth over orders of joining: all of them, or past
    `MAX_EXACT` players a fixed sample (Castro et al., 2009). Either way the values add up to the whole.
    """
    if players <= MAX_EXACT:
        members = np.arange(1 << players)[:, None] >> np.arange(players) & 1 == 1
        chances = [1 / (players * math.comb(players - 1, size)) for size in range(players)]
        others = members.sum(axis=1, keepdims=True) - members
        return members, (np.where(members, 1, -1) * np.array(chances)[others]).T
    turns = np.random.default_rng(0).random((ORDERS, players)).argsort(axis=1)
    turns = np.vstack([turns, players - 1 - turns])[:, None]  # [orders, 1, players]: when each one joins
    steps = np.arange(players + 1)[:, None]
    shares = ((steps == turns + 1) * 1.0 - (steps == turns)) / len(turns)
    return (turns < steps).reshape(-1, players), shares.reshape(-1, players).T
