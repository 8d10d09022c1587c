"""Fits a movie model to a log of ratings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.log import RatingLog
from features.sets import Arrays
from recsys.errors import RecsysError
from recsys.model.network import Batch, Weights
from recsys.movies import examples
from recsys.movies.config import MovieConfig
from recsys.movies.model import MovieModel, field_weights, network_for, standardise
from recsys.progress import Progress, Reporter
from recsys.threads import ahead

VALIDATION_SHARE = 0.05  # of the users, whose points only decide when to stop
SCALING_POINTS = 2000
TOLERANCE = 0.01
WEIGHT_DECAY = 0.3
L2 = 10.0
EMBEDDING_RATE = 0.003  # AdaGrad's; any faster and the embeddings learn the training users by heart
CONSTANT = 1e-4  # a column that varies less than this is not rescaled

WarmStart = Callable[[Weights, Arrays], None]  # overwrites fresh weights and scaling, in place


@dataclass(frozen=True)
class Counted:
    """The points of a log, their examples, and the random state that training carries on from."""

    points: examples.Points
    fetch: examples.Examples
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        log: RatingLog,
        catalogue: Catalogue,
        layout: Layout,
        config: MovieConfig,
        report: Reporter,
        builder: examples.Builder,
    ) -> "Counted":
        rng = np.random.default_rng(config.seed)
        points = examples.choose_points(log, config.points, rng)
        if not len(points):
            raise RecsysError(
                "There is too little to learn from: no user has a rating followed by one that they did not "
                "dislike. Give a dataset with several ratings for each user."
            )

        def advance(done: float) -> None:
            report(Progress("Counting features", done))

        advance(0.0)
        return cls(points, builder(log, catalogue, layout, points, config, advance), rng)


def fit_movies(
    counted: Counted,
    catalogue: Catalogue,
    layout: Layout,
    config: MovieConfig,
    report: Reporter,
    warm: WarmStart | None,
) -> tuple[MovieModel, dict[str, Any]]:
    """The model of the best epoch, and facts about its training."""
    points, fetch, rng = counted.points, counted.fetch, counted.rng
    users = rng.permutation(np.unique(points.users))
    checking = np.isin(points.users, users[: max(round(len(users) * VALIDATION_SHARE), len(users) > 1)])
    training, validation = np.flatnonzero(~checking), np.flatnonzero(checking)

    network = network_for(layout, catalogue, config)
    weights = network.initial_weights(rng) | field_weights(layout, catalogue)
    scaling = _scaling(fetch(training[:SCALING_POINTS]))
    if warm:
        warm(weights, scaling)

    # Only now, so that a mistake in the data or the settings is reported without waiting for TensorFlow.
    from recsys.model.loop import Schedule, fit
    from recsys.model.losses import ranking_loss
    from recsys.model.optimisers import Adagrad, Adam, Ftrl
    from recsys.model.trainer import Recipe, Trainer, use_one_thread

    use_one_thread()
    size = min(config.batch_size, len(training))
    recipe = Recipe(
        ranking_loss,
        Ftrl(config.wide_rate, config.l1, L2),
        Adam(config.learning_rate, WEIGHT_DECAY),
        _bounds(layout, scaling),
        Adagrad(EMBEDDING_RATE),
    )
    trainer = Trainer(network, weights, recipe, config.seed)

    def batches(rows: np.ndarray) -> Iterator[Batch]:
        """Whole batches only, so that the step is traced for one shape; or the one short batch there is."""
        starts = range(0, len(rows) - size + 1, size) or range(min(len(rows), 1))
        return ahead(trainer.tensors(standardise(fetch(rows[at : at + size]), scaling)) for at in starts)

    fitted = fit(
        trainer,
        lambda epoch: batches(rng.permutation(training)),
        lambda: batches(validation),
        Schedule(config.epochs, len(training) // size, tolerance=TOLERANCE),
        report,
    )
    model = MovieModel(layout, network, fitted.weights, scaling)
    outputs = model.table_outputs(fetch(training[: SCALING_POINTS // 4]))
    scaling |= {f"{name}/mean": np.array(values.mean(), np.float32) for name, values in outputs.items()}
    return model, {"curve": list(fitted.curve), "best_epoch": fitted.best_epoch, "points": len(points)}


def _scaling(batch: Arrays) -> Arrays:
    scaling = {}
    for side in SIDES:
        sample = np.ascontiguousarray(batch[side][:, ::3])
        spread = sample.std(axis=(0, 1), dtype=float)
        scaling[f"{side}/mean"] = sample.mean(axis=(0, 1), dtype=float).astype(np.float32)
        scaling[f"{side}/scale"] = np.where(spread > CONSTANT, 1 / np.maximum(spread, CONSTANT), 1).astype(
            np.float32
        )
    return scaling


def _bounds(layout: Layout, scaling: Arrays) -> np.ndarray | None:
    """[2, wide columns]: the sets' limits on their weights, in the units of the scaled columns."""
    raw = [s.bounds.get(name, (-np.inf, np.inf)) for s in layout.sets if s.side == "wide" for name in s.names]
    return (np.transpose(raw) / scaling["wide/scale"]).astype(np.float32) if raw else None
