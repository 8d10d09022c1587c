"""Training examples: moments in users' histories, each with the ratings that came next and some negatives.

An example's features use only the user's earlier ratings, and statistics of the users outside their fold.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from features import retrieval
from features.catalogue import Catalogue
from features.histories import WINDOW, Histories
from features.layout import Layout, count
from features.log import DISLIKED, LIKED, RatingLog, spans
from features.sets import Arrays, Context
from recsys.errors import RecsysError
from recsys.model import load_tensorflow
from recsys.model.losses import MASKED
from recsys.movies.config import MovieConfig
from recsys.process import Advance, Mapper, shared_memory, while_loading
from recsys.progress import Progress, Reporter

FOLDS = 5
TARGETS = 10
UNLIKED_WEIGHT = 0.05  # of a target that was rated, but neither liked nor disliked
TYPICAL_LENGTH, LENGTH_POWER = 70, 0.4  # a longer history gives more examples, but far from in proportion
UNDATED_SHARE = 0.08  # of those examples are shown without order or date, as a typed-in profile is
OPENING, OPENING_SHARE = 20, 0.15  # and this many more come, undated, from the first ratings
MAX_EXAMPLES = 64_000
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


def choose_examples(log: RatingLog, typical: int, rng: np.random.Generator) -> Examples:
    """Examples spread evenly along each history, in random order. Each has a target to learn from."""
    room = np.maximum(log.lengths - 1, 0)
    wanted = np.minimum(room, typical * (log.lengths / TYPICAL_LENGTH) ** LENGTH_POWER)
    wanted *= min(1, MAX_EXAMPLES / (1 + OPENING_SHARE) / max(wanted.sum(), 1))
    users, share = _evenly_spaced(wanted, rng)
    openers, early = _evenly_spaced(wanted * OPENING_SHARE, rng)
    before = np.r_[1 + share * room[users], (np.minimum(room[openers], OPENING) + 1) ** early].astype(
        np.int64
    )
    dated = np.r_[rng.random(len(users)) >= UNDATED_SHARE, np.zeros(len(openers), bool)]
    users = np.r_[users, openers]
    examples = Examples(users, log.starts[users] + before, dated, rng.random(len(users)))
    examples = examples[_targets(log, examples)[1].any(axis=1)]
    return examples[rng.permutation(len(examples))]


def _evenly_spaced(wanted: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `wanted[u]` places in [0, 1) for each user u, evenly spaced from a random start."""
    counts = (wanted + rng.random(len(wanted))).astype(np.int64)
    users, nth = spans(np.zeros_like(counts), counts)
    return users, (nth + rng.random(len(wanted))[users]) / counts[users]


def _targets(log: RatingLog, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """The next movies [P, TARGETS], and their label weights: how much each is worth ranking first."""
    rows = examples.ends[:, None] + np.arange(TARGETS)
    last = log.starts[examples.users + 1, None] - 1
    stars = log.stars[np.minimum(rows, last)]
    label_weights = np.where(stars >= LIKED, 1, UNLIKED_WEIGHT * (stars >= DISLIKED)) * (rows <= last)
    return log.movies[np.minimum(rows, last)], label_weights.astype(np.float32)


def build(
    log: RatingLog,
    catalogue: Catalogue,
    layout: Layout,
    examples: Examples,
    config: MovieConfig,
    advance: Advance,
) -> Fetch:
    """Every example's unscaled inputs, and the loss's "label_weights" and "logq_correction"."""
    folds = np.random.default_rng(config.seed).permutation(log.user_count) % FOLDS
    step = max(MIN_CHUNK, min(MAX_CHUNK, CHUNK_CELLS // len(catalogue)))
    needs = [*layout.needs, *retrieval.SAMPLING_NEEDS]

    def arrays(statistics: dict[str, Arrays], places: np.ndarray) -> Arrays:
        chunk = examples[places]
        context = Context(catalogue, statistics, Histories.before(log, chunk.users, chunk.ends, chunk.dated))
        targets, label_weights = _targets(log, chunk)
        candidates, logq_correction = _with_negatives(log, chunk, context, targets, config.negatives)
        return layout.arrays(context.on(candidates)) | {
            "label_weights": label_weights,
            "logq_correction": logq_correction,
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
    inputs = {
        name: np.ndarray(
            (len(examples), *one.shape[1:]), one.dtype, shared_memory(len(examples) * one.nbytes)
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


Builder = Callable[[RatingLog, Catalogue, Layout, Examples, MovieConfig, Advance], Fetch]


@dataclass(frozen=True)
class TrainingSet:
    """The examples of a log, their inputs, and the random state that training carries on from."""

    examples: Examples
    fetch: Fetch
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        log: RatingLog,
        catalogue: Catalogue,
        layout: Layout,
        config: MovieConfig,
        report: Reporter,
        builder: Builder,
    ) -> "TrainingSet":
        rng = np.random.default_rng(config.seed)
        examples = choose_examples(log, config.points, rng)
        if not len(examples):
            raise RecsysError(
                "There is too little to learn from: no user has a rating followed by one that they did not "
                "dislike. Give a dataset with several ratings for each user."
            )

        def advance(done: float) -> None:
            report(Progress("Counting features", done))

        advance(0.0)
        return cls(examples, builder(log, catalogue, layout, examples, config, advance), rng)


def _with_negatives(
    log: RatingLog,
    examples: Examples,
    context: Context,
    targets: np.ndarray,
    negatives: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Targets then negatives [P, C], and their logQ correction: -log of the expected draws of each.

    Negatives are drawn where a mistake is likely, and that correction keeps the loss an estimate of the
    softmax over the whole catalogue.
    """
    chances = retrieval.plausibility(context)
    of_targets = np.take_along_axis(chances, targets, axis=1)
    rated, rows = spans(
        log.starts[examples.users], np.minimum(examples.ends + TARGETS, log.starts[examples.users + 1])
    )
    chances[rated, log.movies[rows]] = 0
    drawn, totals = _draw(chances, negatives, examples.sampling_offset)
    expected = np.hstack([of_targets, np.take_along_axis(chances, drawn, axis=1)]) * (negatives / totals)
    logq_correction = np.where(expected > 0, -np.log(np.maximum(expected, 1e-30)), MASKED)
    return np.hstack([targets, drawn]), logq_correction.astype(np.float32)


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
