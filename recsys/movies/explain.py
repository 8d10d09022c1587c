"""Why a movie got its score: its parts by feature set, and the rated movies that raised it."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from features.log import LIKED
from features.sets import Arrays, Context, FeatureSet
from recsys.movies.model import MovieModel
from recsys.movies.options import best_first

BASELINE = "baseline"
CHUNK = 200
MAX_CITED = 2
MIN_CREDIT = 0.02  # of a logit
FAINT_LIKENESS, LIKENESS_POWER = 0.05, 4
RUNNER_UP = 0.2  # a second movie is cited if it is this apt, as a share of the first
MIN_PART = 0.1
MAX_REASONS = 3


@dataclass(frozen=True)
class Explanation:
    """`parts` add up to the model's score. `cited` are (movie index, liked), and `phrases` other reasons."""

    parts: dict[str, float]
    cited: list[tuple[int, bool]]
    phrases: list[str]

    def reasons(self, title: Callable[[int], str]) -> list[str]:
        """Sentences, the most personal first."""
        sentences = [
            f"Because you {verb} {' and '.join(titles)}"
            for verb, liked in (("liked", True), ("watched", False))
            if (titles := [title(movie) for movie, was_liked in self.cited if was_liked == liked])
        ]
        return [*sentences, *self.phrases][:MAX_REASONS]


def explain(
    model: MovieModel, context: Context, off: Collection[str], likeness: np.ndarray
) -> list[Explanation]:
    """One explanation for each candidate of one history. `likeness` [movies, D] says which movies are alike.

    The latest ratings earn something for nearly every candidate. So of the movies that raised a score, the
    ones cited are those that also resemble the candidate.
    """
    explanations = []
    history = context.histories
    for first in range(0, context.candidates.shape[1], CHUNK):
        chunk = context.on(context.candidates[:, first : first + CHUNK])
        parts = score_parts(model, chunk, off)
        credit = credits(model, chunk, parts)
        alike = np.maximum(likeness[chunk.candidates[0]] @ likeness[history.movies[0]].T, FAINT_LIKENESS)
        for row, aptness in enumerate(credit * (credit >= MIN_CREDIT) * alike**LIKENESS_POWER):
            own = {name: float(values[row]) for name, values in parts.items()}
            places = [p for p in best_first(aptness, MAX_CITED) if aptness[p] > RUNNER_UP * aptness.max()]
            cited = [(int(history.movies[0, p]), bool(history.stars[0, p] >= LIKED)) for p in places]
            raising = sorted((s for s in model.layout.sets if s.reason), key=lambda s: -own[s.name])
            phrases = [each.reason for each in raising if own[each.name] >= MIN_PART]
            explanations.append(Explanation(own, cited, phrases[: MAX_REASONS - 1]))
    return explanations


def score_parts(model: MovieModel, context: Context, off: Collection[str]) -> Arrays:
    """[C] for the baseline, which is the score with every set at its mean, and for each set.

    Wide parts are exact. Deep parts are exact Shapley values, from every subset of the deep sets.
    """
    layout, batch = model.layout, model.inputs(context)
    outputs = {name: out - model.scaling[f"{name}/mean"] for name, out in model.table_outputs(batch).items()}
    parts = {BASELINE: np.full(context.candidates.shape[1], model.weights["wide/bias"][0], float)}
    parts |= {each.name: np.zeros_like(parts[BASELINE]) for each in layout.sets}
    for each in layout.sets:
        if each.side == "wide":
            span = layout.spans[each.name]
            parts[BASELINE] += sum(model.scaling[f"{cross.name}/mean"].sum() for cross in each.crosses)
            if each.name not in off:
                parts[each.name] += batch["wide"][0, :, span] @ model.weights["wide/kernel"][span, 0]
                parts[each.name] += sum(outputs[cross.name].sum(axis=1) for cross in each.crosses)
    if model.network.deep_inputs:
        players = [each for each in layout.sets if each.side == "deep" and each.name not in off]
        worth = _coalitions(model, batch, outputs, players)
        parts[BASELINE] += worth[0]
        parts |= dict(zip((each.name for each in players), shapley(worth), strict=True))
    return parts


def _coalitions(model: MovieModel, batch: Arrays, outputs: Arrays, players: list[FeatureSet]) -> np.ndarray:
    """[2^players, C]: the deep logit with only some sets on. Bit i of the row number is player i."""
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
    return model.network.mlp.forward(np, model.weights, inputs)[:, 0].reshape(len(masks), -1).astype(float)


def shapley(worth: np.ndarray) -> list[np.ndarray]:
    """Each player's mean marginal worth over all orders of joining, from `worth` [2^players, ...]."""
    coalitions, players = np.arange(len(worth)), len(worth).bit_length() - 1
    chance = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    values = []
    for player in range(players):
        without = coalitions[coalitions >> player & 1 == 0]
        values.append(chance[np.bitwise_count(without)] @ (worth[without | 1 << player] - worth[without]))
    return values


def credits(model: MovieModel, context: Context, parts: Arrays) -> np.ndarray:
    """[C, L]: how much each movie of the history added through the wide sets that raised each candidate."""
    total = np.zeros((context.candidates.shape[1], context.histories.movies.shape[1]))
    raw_weights = model.weights["wide/kernel"][:, 0] * model.scaling["wide/scale"]
    for each in model.layout.sets:
        if each.credit is None:
            continue
        earned = each.credit(
            context, dict(zip(each.names, raw_weights[model.layout.spans[each.name]], strict=True))
        )
        for cross in each.crosses:
            bag = context.once(cross.bag)
            if bag.ids is not None and bag.places is not None:
                tokens = context.of_candidates(context.catalogue.fields[cross.candidate_field].vectors)[0]
                pairs = model.network.table(cross.name).credit(model.weights, bag.ids[0], tokens)
                np.add.at(earned.T, bag.places[0], pairs * bag.weights[0, :, None])
        total += earned * (parts[each.name] > 0)[:, None]
    return total
