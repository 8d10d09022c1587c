"""What the weights are fitted on: a log's examples with their inputs, and the slow work that makes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from features.catalogue import Catalogue
from features.layout import Layout
from features.log import RatingLog
from recsys.errors import RecsysError
from recsys.model.blocks import Weights
from recsys.movies.config import MovieConfig
from recsys.movies.examples import Examples, Fetch, build, choose_examples, wanted_examples
from recsys.movies.pretraining import Stage, pretrain
from recsys.process import Advance
from recsys.progress import Progress, Reporter


class Builder:
    """The two slow steps that come before the fit. Runs that have them in common can share the results."""

    def inputs(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        layout: Layout,
        chosen: Examples,
        config: MovieConfig,
        advance: Advance,
    ) -> Fetch:
        return build(log, catalogue, layout, chosen, config, advance)

    def pretrained(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        stages: Sequence[Stage],
        weights: Weights,
        config: MovieConfig,
        report: Reporter,
    ) -> Weights:
        return pretrain(log, catalogue, stages, weights, config, report)


@dataclass(frozen=True)
class TrainingSet:
    """`rng` is the state that training carries on from, and `share` is of the examples that were wanted."""

    log: RatingLog
    examples: Examples
    share: float
    fetch: Fetch
    builder: Builder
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
        wanted = wanted_examples(log, config.points, catalogue.describes_users)
        share = min(1, config.examples / max(wanted.sum(), 1))
        chosen = choose_examples(log, wanted * share, rng)
        if not len(chosen):
            raise RecsysError(
                "There is too little to learn from: no user has a rating followed by one that they did not "
                "dislike. Give a dataset with several ratings for each user."
            )

        def advance(done: float) -> None:
            report(Progress("Counting features", done))

        advance(0.0)
        fetch = builder.inputs(log, catalogue, layout, chosen, config, advance)
        return cls(log, chosen, share, fetch, builder, rng)
