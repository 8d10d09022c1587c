"""Counts features once for runs that differ only in their feature sets or in how the weights are fitted."""

import numpy as np

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.log import RatingLog
from features.sets import Arrays
from recsys.model.loading import Advance
from recsys.movies import examples
from recsys.movies.config import MovieConfig


class SharedBuilder:
    """An `examples.Builder` that counts all of `whole`'s sets on its first call, and then only picks columns.

    A call about other examples, or with a set that `whole` lacks, is counted afresh.
    """

    def __init__(self, whole: Layout) -> None:
        self.whole = whole
        self._sources: list[np.ndarray] = []
        self._counted: examples.Examples | None = None

    def _count(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        points: examples.Points,
        config: MovieConfig,
        advance: Advance,
    ) -> examples.Examples | None:
        """Count if nothing has been yet, and return what is held if it is these examples."""
        sources = [*log.arrays().values(), *catalogue.arrays().values(), *vars(points).values()]
        sources.append(np.array([config.seed, config.negatives]))
        if not self._counted:
            self._counted = examples.build(log, catalogue, self.whole, points, config, advance)
            self._sources = sources
        return self._counted if all(map(np.array_equal, sources, self._sources)) else None

    def __call__(
        self,
        log: RatingLog,
        catalogue: Catalogue,
        layout: Layout,
        points: examples.Points,
        config: MovieConfig,
        advance: Advance,
    ) -> examples.Examples:
        whole = self.whole
        covered = set(layout.inputs) <= set(whole.inputs)
        if not (counted := self._count(log, catalogue, points, config, advance) if covered else None):
            return examples.build(log, catalogue, layout, points, config, advance)
        unused = {cross.name for _, cross in whole.crosses} - {cross.name for _, cross in layout.crosses}
        kept = {side: np.flatnonzero(np.isin(whole.columns(side), layout.columns(side))) for side in SIDES}

        def pick(rows: np.ndarray) -> Arrays:
            batch = {
                name: values for name, values in counted(rows).items() if name.split("/")[0] not in unused
            }
            return batch | {
                side: batch[side].take(kept[side], axis=2)
                for side in SIDES
                if len(kept[side]) < whole.widths[side]
            }

        return pick
