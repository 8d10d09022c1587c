"""Counts features once for runs that differ only in their feature sets or in how the weights are fitted."""

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.log import RatingLog
from features.sets import Arrays
from recsys.config import MovieConfig
from recsys.model.loading import Advance
from recsys.training.movies import examples


class SharedBuilder:
    """An `examples.Builder` that counts all of `whole`'s sets on its first call, and then only picks columns.

    A call about other examples, or with a set that `whole` lacks, is counted afresh.
    """

    def __init__(self, whole: Layout) -> None:
        self.whole = whole
        self._sources: list[np.ndarray] = []
        self._counted: Arrays = {}

    def count(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        points: examples.Points,
        config: MovieConfig,
        advance: Advance,
    ) -> bool:
        """Count if nothing has been yet, and say whether what is held are these examples."""
        sources = [*log.arrays().values(), *catalogue.arrays().values(), *vars(points).values()]
        sources.append(np.array([config.seed, config.negatives]))
        if not self._counted:
            self._counted = examples.build(log, catalogue, self.whole, points, config, advance)
            self._sources = sources
        return all(map(np.array_equal, sources, self._sources))

    def __call__(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        layout: Layout,
        points: examples.Points,
        config: MovieConfig,
        advance: Advance,
    ) -> Arrays:
        whole = self.whole
        if not (
            set(layout.inputs) <= set(whole.inputs) and self.count(log, catalogue, points, config, advance)
        ):
            return examples.build(log, catalogue, layout, points, config, advance)
        unused = {cross.name for _, cross in whole.crosses} - {cross.name for _, cross in layout.crosses}
        batch = {name: values for name, values in self._counted.items() if name.split("/")[0] not in unused}
        for side in SIDES:
            batch[side] = batch[side].compress(np.isin(whole.columns(side), layout.columns(side)), axis=2)
        return batch
