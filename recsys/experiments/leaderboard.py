"""Runs beside their baselines. Only figures from the same held-out data share a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recsys.runs.record import SIDES, Metrics, RunRecord
from recsys.task import get_task, metric_label

BOUNDS = {"value": "", "low": " low", "high": " high"}


@dataclass(frozen=True)
class Leaderboard:
    """Runs that were measured alike, newest first."""

    records: tuple[RunRecord, ...]

    @property
    def title(self) -> str:
        return self.records[0].data_title

    @property
    def method(self) -> str:
        """What was held out, as a sentence."""
        newest = self.records[0]
        return newest.method + (" The data are generated, not real." if newest.data.generated else "")

    @property
    def metrics(self) -> list[str]:
        """The metrics' names: the task's headline, the same on any other horizon, and then the rest."""
        headline, names = get_task(self.records[0].task).headline, self.records[0].metrics
        return list(dict.fromkeys([headline, *(name for name in names if name.endswith(headline)), *names]))

    @property
    def labels(self) -> list[str]:
        """The metrics' names as people write them. The headline says which horizon it is for."""
        newest, (first, *rest) = self.records[0], map(metric_label, self.metrics)
        horizon = get_task(newest.task).horizon_labels.get(newest.horizon)
        return [f"{first}, {horizon}" if horizon else first, *rest]

    @property
    def table(self) -> pd.DataFrame:
        """name, kind ("run" or "baseline"), and "M", "M low" and "M high" for each metric M. Best first."""
        entries = [(record.name, "run", record.metrics) for record in self.records]
        entries += [(name, "baseline", figures) for name, figures in self._baselines().items()]
        table = pd.DataFrame({"name": name, "kind": kind} | self._flat(own) for name, kind, own in entries)
        return table.sort_values(self.metrics[0], ascending=False, kind="stable", ignore_index=True)

    def _baselines(self) -> dict[str, Metrics]:
        """Each run's own baselines. Where runs differ in one, each version is named for its runs."""
        versions: dict[str, dict[str, list[RunRecord]]] = {}
        for record in self.records:
            for name, figures in record.baselines.items():
                shown = f"{self._flat(figures)[self.metrics[0]]:.4f}"
                versions.setdefault(name, {}).setdefault(shown, []).append(record)
        found = {}
        for name, groups in versions.items():
            for runs in groups.values():
                whose = f" (for {', '.join(run.name for run in runs)})" if len(groups) > 1 else ""
                found[name + whose] = runs[0].baselines[name]
        return found

    def _flat(self, figures: Metrics) -> dict[str, float]:
        return {
            metric + ending: np.nan if (value := figures.get(metric, {}).get(bound)) is None else value
            for metric in self.metrics
            for bound, ending in BOUNDS.items()
        }


def leaderboards(records: Sequence[RunRecord]) -> list[Leaderboard]:
    """Group one task's runs, given newest first, by what they were measured on."""
    groups: list[list[RunRecord]] = []
    for record in records:
        if alike := next((group for group in groups if group[0].measured_like(record)), None):
            alike.append(record)
        else:
            groups.append([record])
    return [Leaderboard(tuple(group)) for group in groups]


def describe_sets(record: RunRecord) -> str:
    """A run's feature sets in short: "6 wide + 5 deep sets"."""
    sizes = {side: len(record.config[side]) for side in SIDES if record.config[side]}
    ending = "set" if sum(sizes.values()) == 1 else "sets"
    return f"{' + '.join(f'{size} {side}' for side, size in sizes.items())} {ending}"
