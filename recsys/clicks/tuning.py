"""Trials of click settings, fitted on a table's training rows and measured on its validation rows.

A small table's run is cross-validated, so that every row is a test row once. The search then keeps to the
first fold, and only that fold's test rows judge the winner. Under a split by time the earlier rows are split
again by the same rule, and trials are measured on the latest of them.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from features.clicks.sets import ClickSet, Training
from features.sets import Arrays
from recsys.clicks.config import ClickConfig
from recsys.clicks.evaluation import METRICS, Scored
from recsys.clicks.experiments import compare_clicks, find_table, settings_to_retrain
from recsys.clicks.fitting import Fitter, training_for
from recsys.clicks.latest import plan_measuring, split_again
from recsys.clicks.presets import make_plan
from recsys.clicks.run import ClickRun
from recsys.clicks.splits import divided
from recsys.clicks.task import CLICKS, METRIC_LABELS
from recsys.clicks.training import fresh_rows, named_crosses, spooled, train_criteo, usable_sets
from recsys.datasets.clicks.find import find_clicks
from recsys.datasets.clicks.pieces import ClickSource
from recsys.datasets.clicks.schema import infer_schema
from recsys.errors import RecsysError
from recsys.experiments.compare import Comparison
from recsys.experiments.search import MULTIPLES, Search, Settings, Validation, set_settings
from recsys.model.cluster import Cluster
from recsys.progress import Reporter
from recsys.runs.record import SIDES

ONE_FOLD = (
    "This small table is cross-validated, so the search kept to one fold and only that fold's test rows "
    "judge the winner. The run's own figures also cover rows that the search used, which flatters them."
)
TOO_FEW_EARLIER = (
    "The earlier rows are too few to split by time again, so trials are measured on random ones among them."
)


class ClickSearch(Search):
    """The rows are read and encoded once, into `files`, and each feature set is fitted once."""

    def __init__(
        self,
        data: ClickSource | None,
        config: ClickConfig,
        fixed: Collection[str],
        files: ExitStack,
        report: Reporter,
    ) -> None:
        source = find_clicks(data, report)
        schema = infer_schema(source, config, None)
        chosen, unusable = usable_sets(config, schema, None)
        every = config.model_copy(update={side: ("all",) for side in SIDES if side not in fixed})
        self.offered = usable_sets(every, schema, None)[0]
        self.sets = [each for each in self.offered if not (each.needs == "crosses" and config.crosses)]
        self.data, self.config, self.named = data, config, named_crosses(config, schema, None)

        spool = files.enter_context(spooled(source, schema, report))
        pool, self.plan = fresh_rows(spool, None)[0], make_plan(config, spool.rows)
        measuring = plan_measuring(spool, pool, config.split)
        split = measuring.splits[0]
        inner = split_again(spool, pool, split) if measuring.by_time else None
        self.parts = files.enter_context(divided(spool, pool, inner or split, self.plan, None))
        self.judging = self.parts.test if inner else self.parts.validation
        self.judging_title = (
            f"{self.judging.rows:,} validation rows" + f", the latest by {spool.clock}" * bool(inner)
        )
        self.tested = None if inner else self.parts.test_rows
        self.source, self.fingerprint = source.name, spool.fingerprint
        self.notices = [*schema.notices(), *unusable, *filter(None, [measuring.notice])]
        self.notices += [ONE_FOLD] * (len(measuring.splits) > 1)
        self.notices += [TOO_FEW_EARLIER] * (measuring.by_time and not inner)
        planned = ClickConfig.of(**{name: getattr(self.plan, name) for name in MULTIPLES})
        self.start = config.model_dump(mode="json") | set_settings(chosen)
        self.start |= planned.model_dump(mode="json", include=set(MULTIPLES))
        self._fitted: dict[str, Arrays] = {}

    def validate(self, settings: Settings, report: Reporter) -> Validation:
        config, parts = ClickConfig.of(**settings), self.parts
        plan = replace(self.plan, **{name: getattr(config, name) for name in MULTIPLES})
        sets = [self._once(each) for each in self.offered if each.name in settings[each.side]]
        model, _ = Fitter(plan, sets, config.seed, Cluster()).fit(parts, self.training, report)
        blocks = [(rows.labels, model.probabilities(rows)) for rows in self.judging.blocks(training=False)]
        figures = Scored(*map(np.concatenate, zip(*blocks, strict=True))).measure()
        method = f"{METRIC_LABELS[CLICKS.headline]} on {self.judging_title}"
        return Validation(float(figures[METRICS.index(CLICKS.headline)]), method)

    def train(self, settings: Settings, report: Reporter, **saving: Any) -> ClickRun:
        """A setting that the search left alone stays automatic."""
        changed = {name: value for name, value in settings.items() if value != self.start[name]}
        return train_criteo(self.data, report=report, **saving, **self.config.model_dump() | changed)

    def compare(self, a: ClickRun, b: ClickRun) -> Comparison:
        if b.record.data.fingerprint != self.fingerprint:
            raise RecsysError(
                f"{self.source} changed during the search, so run {b.name!r} is saved without a verdict. "
                "Search again on a table that stays as it is (--restart)."
            )
        return compare_clicks(a, b, among=self.tested)

    @cached_property
    def training(self) -> Training:
        return training_for(self.offered, self.parts, self.plan, self.named)

    def _once(self, each: ClickSet) -> ClickSet:
        if each.name not in self._fitted:
            self._fitted[each.name] = each.fit(self.training, {})
        return replace(each, fit=lambda *_: self._fitted[each.name])


@contextmanager
def search_clicks(
    data: ClickSource | None, base: ClickRun | None, settings: Settings, report: Reporter
) -> Iterator[ClickSearch]:
    """The first trial has `settings` over those of `base`, which also gives the default table."""
    if os.environ.get("TF_CONFIG"):
        raise RecsysError("A search runs on one machine. Unset TF_CONFIG, and train its winner on several.")
    config = ClickConfig.of(**(settings_to_retrain(base.record) if base else {}) | settings)
    table = find_table(base.record) if base and data is None else data
    with ExitStack() as files:
        yield ClickSearch(table, config, settings, files, report)
