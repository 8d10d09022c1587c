"""Training examples: moments in users' histories, each with its targets on both horizons and some negatives.

An example's features use only the user's earlier ratings, and statistics of the users outside their fold.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from features import retrieval
from features.catalogue import Catalogue
from features.histories import WINDOW, Histories
from features.layout import Layout, count
from features.log import DISLIKED, LIKED, RatingLog, spans
from features.sets import Arrays, Context
from recsys.errors import RecsysError
from recsys.files import explained
from recsys.model import load_tensorflow
from recsys.model.blocks import Batch, Tensor
from recsys.model.losses import MASKED, Loss
from recsys.movies.config import MovieConfig
from recsys.movies.model import HEADS, stars_of
from recsys.movies.task import SITTING, VISIT
from recsys.process import Advance, Mapper, shared_memory, while_loading
from recsys.workspace import home

FOLDS = 5
TARGETS = 10  # on each horizon
# Most of the next visit's targets are among its first ratings. The others are spread over what follows.
VISIT_PLACES, FAR_TARGETS, FAR_REACH = 10, 4, 200
# Someone who never comes back shows only what they rate further on in the sitting, which counts for little.
STAND_IN_SKIP, STAND_IN_WEIGHT = 15, 0.1
STAND_IN_SHARE = 1 / 3  # of a history is the most that is skipped, so that short ones have such targets too
# Up to `points` * RETURN_SHARE * returns ** LENGTH_POWER of a user's returns are examples too.
RETURN_SHARE = 0.25
LATER_STARS_WEIGHT = 0.3  # of the stars of the next visit's targets, against the sitting's
STARS_WEIGHT = 0.3  # of a squared star of error, against the ranking losses
UNLIKED_WEIGHT = 0.05  # of a target that was rated, but neither liked nor disliked
TYPICAL_LENGTH, LENGTH_POWER = 70, 0.4  # a longer history gives more examples, but far from in proportion
UNDATED_SHARE = 0.08  # of the examples are shown without order or date, as a typed-in profile is
OPENING, OPENING_SHARE = 20, 0.15  # and this many more come, undated, from the first ratings
FIRST_SHARE = 0.1  # and, if users have fields, this many more from before the first rating
HELD_BYTES = 2 << 30  # of counted features; any more wait in a temporary file
CHUNK_CELLS = 500_000  # histories x movies in the dense rows of one chunk, which should fit in the cache
MIN_CHUNK, MAX_CHUNK = 8, 128  # histories
SIDE_BY_SIDE = 300_000  # with more ratings the folds are counted in turn, to save memory
BLOCK = 32  # movies that the sampler sums at a time

Fetch = Callable[[np.ndarray], Arrays]  # from the numbers of some examples to a new batch of them


@dataclass(frozen=True)
class Examples:
    """Example i is user `users[i]` just before row `ends[i]` of the log."""

    users: np.ndarray
    ends: np.ndarray
    dated: np.ndarray
    sampling_offset: np.ndarray  # from 0 to 1; where the systematic sampling of its negatives starts

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, which: Any) -> "Examples":
        return Examples(self.users[which], self.ends[which], self.dated[which], self.sampling_offset[which])

    def histories(self, log: RatingLog) -> Histories:
        """Half of the undated ones hide who the user is, as a typed-in profile does."""
        histories = Histories.before(log, self.users, self.ends, self.dated)
        return replace(histories, users=np.where(self.dated | (self.ends % 2 == 0), self.users, -1))


def wanted_examples(log: RatingLog, typical: int, firsts: bool) -> np.ndarray:
    """[4, users]: how many each user should give along their history, at returns, early on, and before it."""
    returns = log.return_counts
    along = np.minimum(
        np.maximum(log.lengths - 1, 0), typical * (log.lengths / TYPICAL_LENGTH) ** LENGTH_POWER
    )
    at_returns = np.minimum(returns, typical * RETURN_SHARE * returns**LENGTH_POWER)
    at_first = np.maximum(along * FIRST_SHARE, log.lengths > 0) * firsts
    return np.array([along, at_returns, along * OPENING_SHARE, at_first])


def choose_examples(log: RatingLog, wanted: np.ndarray, rng: np.random.Generator) -> Examples:
    """About as many as are `wanted`, in the form of `wanted_examples`, in random order. Each has a target.

    Those with no history at all teach what a user's fields alone say.
    """
    room, returns = np.maximum(log.lengths - 1, 0), log.return_counts
    along, at_returns, opening, at_first = wanted
    users, share = _evenly_spaced(along, rng)
    returners, which = _evenly_spaced(at_returns, rng)
    openers, early = _evenly_spaced(opening, rng)
    ends = np.r_[
        log.starts[users] + 1 + (share * room[users]).astype(np.int64),
        log.returns[
            (np.cumsum(returns) - returns)[returners] + (which * returns[returners]).astype(np.int64)
        ],
        log.starts[openers] + ((np.minimum(room[openers], OPENING) + 1) ** early).astype(np.int64),
    ]
    dated = np.r_[rng.random(len(users) + len(returners)) >= UNDATED_SHARE, np.zeros(len(openers), bool)]
    users = np.r_[users, returners, openers]
    if at_first.any():
        new = _evenly_spaced(at_first, rng)[0]
        users, ends, dated = (
            np.r_[users, new],
            np.r_[ends, log.starts[new]],
            np.r_[dated, np.ones_like(new, bool)],
        )
    examples = Examples(users, ends, dated, rng.random(len(ends)))
    examples = examples[targets_of(log, examples).label_weights.any(axis=(1, 2))]
    return examples[rng.permutation(len(examples))]


def _evenly_spaced(wanted: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `wanted[u]` places in [0, 1) for each user u, evenly spaced from a random start."""
    counts = (wanted + rng.random(len(wanted))).astype(np.int64)
    users, nth = spans(np.zeros_like(counts), counts)
    return users, (nth + rng.random(len(wanted))[users]) / counts[users]


class Targets(NamedTuple):
    """The next ratings of P examples, then those of their next visit: T = 2 * TARGETS in all."""

    rows: np.ndarray  # [P, T] of the log
    label_weights: np.ndarray  # [P, horizons, T] how much each is worth ranking first
    star_weights: np.ndarray  # [P, T] how much its stars are worth predicting
    reach: np.ndarray  # [P, horizons] the row before which a rated movie is no negative


def targets_of(log: RatingLog, examples: Examples) -> Targets:
    ends, stops, offsets = examples.ends, log.starts[examples.users + 1], examples.sampling_offset[:, None]
    coming = log.next_return(ends)
    coming = np.where(ends == log.starts[examples.users], ends, coming)  # The first visit is still to come.
    returns = coming < stops
    skip = np.minimum(STAND_IN_SKIP, STAND_IN_SHARE * log.lengths[examples.users]).astype(int)
    visit = np.where(returns, coming, ends + skip)
    near = (np.arange(TARGETS - FAR_TARGETS) + offsets) * VISIT_PLACES / (TARGETS - FAR_TARGETS)
    beyond = np.clip(stops - visit - VISIT_PLACES, VISIT_PLACES, FAR_REACH)[:, None]
    far = VISIT_PLACES + (np.arange(FAR_TARGETS) + offsets) * beyond / FAR_TARGETS
    rows = np.hstack(
        [ends[:, None] + np.arange(TARGETS), visit[:, None] + np.hstack([near, far]).astype(int)]
    )
    present, rows = rows < stops[:, None], np.minimum(rows, stops[:, None] - 1)

    stars = log.stars[rows]
    worth = np.where(stars >= LIKED, 1, UNLIKED_WEIGHT * (stars >= DISLIKED)) * present
    label_weights = np.zeros((len(ends), len(HEADS), 2 * TARGETS), np.float32)
    label_weights[:, HEADS[SITTING], :TARGETS] = worth[:, :TARGETS]
    label_weights[:, HEADS[VISIT], TARGETS:] = (
        worth[:, TARGETS:] * np.where(returns, 1, STAND_IN_WEIGHT)[:, None]
    )
    star_weights = (present * np.repeat([1, LATER_STARS_WEIGHT], TARGETS)).astype(np.float32)
    reach = np.empty((len(ends), len(HEADS)), int)
    reach[:, HEADS[SITTING]], reach[:, HEADS[VISIT]] = ends + TARGETS, visit + VISIT_PLACES
    return Targets(rows, label_weights, star_weights, reach)


def build(
    log: RatingLog,
    catalogue: Catalogue,
    layout: Layout,
    examples: Examples,
    config: MovieConfig,
    advance: Advance,
) -> Fetch:
    """Every example's unscaled inputs, and the arrays that `joint_loss` reads."""
    folds = np.random.default_rng(config.seed).permutation(log.user_count) % FOLDS
    step = max(MIN_CHUNK, min(MAX_CHUNK, CHUNK_CELLS // len(catalogue)))
    needs = [*layout.needs, *retrieval.SAMPLING_NEEDS]

    def arrays(statistics: dict[str, Arrays], places: np.ndarray) -> Arrays:
        chunk = examples[places]
        context = Context(catalogue, statistics, chunk.histories(log))
        targets = targets_of(log, chunk)
        candidates, logq_correction = _with_negatives(log, chunk, context, targets, config.negatives)
        return layout.arrays(context.on(candidates)) | {
            "label_weights": targets.label_weights,
            "logq_correction": logq_correction,
            "stars": log.stars[targets.rows],
            "star_weights": targets.star_weights,
        }

    def fill(statistics: dict[str, Arrays], places: np.ndarray) -> int:
        for name, values in arrays(statistics, places).items():
            inputs[name][places] = values
        return len(places)

    def fill_fold(fold: int, add: Advance, mapper: Mapper) -> None:
        statistics = count(needs, log.of_users(folds != fold), catalogue, FOLDS / (FOLDS - 1), mapper)
        own = np.flatnonzero(folds[examples.users] == fold)
        # Histories of like length share a chunk, so that little of it is padding.
        lengths = np.minimum(examples.ends[own] - log.starts[examples.users[own]], WINDOW)
        own = own[np.argsort(lengths, kind="stable")]
        for filled in mapper(
            partial(fill, statistics), [own[i : i + step] for i in range(0, len(own), step)]
        ):
            add(filled / len(examples))

    # One example, with statistics of nobody, shows the arrays' shapes.
    sample = arrays(count(needs, log.of_users(folds < 0), catalogue), np.zeros(1, int))
    size = len(examples) * sum(one.nbytes for one in sample.values())
    folder = _room_for(size) if size > HELD_BYTES else None
    inputs = {
        name: np.ndarray(
            (len(examples), *one.shape[1:]), one.dtype, shared_memory(len(examples) * one.nbytes, folder)
        )
        for name, one in sample.items()
    }
    while_loading(
        load_tensorflow,
        [partial(fill_fold, fold) for fold in range(FOLDS)],
        advance,
        len(log.movies) <= SIDE_BY_SIDE,
    )
    return lambda rows: {name: values.take(rows, axis=0) for name, values in inputs.items()}


def _room_for(size: int) -> Path:
    """The workspace, if its disk can take so many bytes. A mapped file that outgrows it ends the process."""
    with explained(f"use {home()}"):
        home().mkdir(parents=True, exist_ok=True)
        free = shutil.disk_usage(home()).free
    if size > free:
        raise RecsysError(
            f"The examples take {size / 2**30:.1f} GB, and {home()} has {free / 2**30:.1f} GB free. "
            "Make room, or learn from fewer examples (--examples).",
            "examples",
        )
    return home()


def _with_negatives(
    log: RatingLog,
    examples: Examples,
    context: Context,
    targets: Targets,
    negatives: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Targets then negatives [P, C], and their logQ correction on each horizon [P, horizons, C].

    Negatives are drawn where a mistake is likely, and the correction, -log of the expected draws, keeps the
    loss an estimate of the softmax over the whole catalogue. Both horizons share the draw. A negative that
    the user went on to rate within a horizon, or that is one of its targets, is masked for it.
    """
    chances, movies = retrieval.plausibility(context), log.movies[targets.rows]
    of_targets = np.take_along_axis(chances, movies, axis=1)
    chances[context.histories.lifetimes.history, context.histories.lifetimes.movies] = 0
    drawn, totals = _draw(chances, negatives, examples.sampling_offset)
    expected = np.hstack([of_targets, np.take_along_axis(chances, drawn, axis=1)]) * (negatives / totals)
    correction = np.where(expected > 0, -np.log(np.maximum(expected, 1e-30)), MASKED).astype(np.float32)

    rated_at = np.full(chances.shape, np.iinfo(np.int32).max, np.int32)
    example, rows = spans(
        examples.ends, np.minimum(targets.reach.max(axis=1), log.starts[examples.users + 1])
    )
    rated_at[example, log.movies[rows]] = rows
    masked = np.take_along_axis(rated_at, drawn, axis=1)[:, None] < targets.reach[..., None]
    masked |= targets.label_weights @ (movies[:, :, None] == drawn[:, None]) > 0
    correction = correction[:, None].repeat(len(HEADS), axis=1)
    correction[..., movies.shape[1] :][masked] = MASKED
    return np.hstack([movies, drawn]), correction


def joint_loss(ranking: Loss, nearness: float, xp: Any, logits: Tensor, batch: Batch) -> Tensor:
    """A ranking loss on each horizon's head, plus the weighted squared error of the targets' stars.

    The sitting's kth target weighs in proportion to k ** -nearness.
    """
    by_place = (1 + np.arange(TARGETS)) ** -nearness
    by_place = np.r_[by_place / by_place.mean(), np.ones(TARGETS)].astype(np.float32)
    batch = {**batch, "label_weights": batch["label_weights"] * by_place}
    stars = xp.reshape(stars_of(logits), (batch["stars"].shape[0], -1))[:, : batch["stars"].shape[1]]
    total = STARS_WEIGHT * xp.sum(batch["star_weights"] * xp.square(stars - batch["stars"]))
    for head in HEADS.values():
        own = {name: batch[name][:, head] for name in ("label_weights", "logq_correction")}
        total += ranking(xp, logits[:, head : head + 1], own)
    return total


def _draw(chances: np.ndarray, count: int, sampling_offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Systematic sampling: `count` columns of each row, at even steps along its running total.

    It also returns the rows' totals [P, 1]. A running total is slow to take, so it is taken over blocks,
    and then inside the blocks that were hit.
    """
    rows, size = chances.shape
    blocks = np.pad(chances, ((0, 0), (0, -size % BLOCK))).reshape(rows, -1, BLOCK)
    sums = blocks @ np.ones(BLOCK, np.float32)
    ladder = np.cumsum(sums, axis=1, dtype=float)
    steps = (np.arange(count) + sampling_offset[:, None]) / count * ladder[:, -1:]
    hit = (
        np.arange(rows)[:, None],
        np.array([row.searchsorted(at) for row, at in zip(ladder, steps, strict=True)]),
    )
    inside = blocks[hit] @ np.tri(BLOCK, dtype=np.float32).T
    drawn = hit[1] * BLOCK + (inside < (steps - ladder[hit] + sums[hit])[..., None]).sum(axis=2)
    return np.minimum(drawn, size - 1), np.maximum(ladder[:, -1:], 1e-9)
