"""The click task as the shared code sees it, and the record of a click run. Importing it loads no NumPy."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from recsys.errors import Notify
from recsys.runs.record import DIVERGED, DataSummary, Details, Estimate, Metrics, RunRecord, describe_estimate
from recsys.task import DataEntry, Retrainer, Task, TaskName

if TYPE_CHECKING:
    from features.clicks.sets import ClickSet
    from recsys.clicks.config import ClickConfig
    from recsys.clicks.run import ClickRun
    from recsys.experiments.compare import Comparison
    from recsys.experiments.scoreboard import Scoreboard
    from recsys.experiments.search import Search
    from recsys.progress import Reporter

CHANCE_AUC = 0.5
# Three standard errors, in margins of a 95% interval. At one margin, 1 in 40 shuffled tables would pass.
THREE_SIGMA = 3 / 1.96

METRIC_LABELS = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "calibration": "Calibration",
    "calibration_error": "Calibration error",
}
GLOSSARY = """
- **AUC** is the chance that a clicked row outscores one that was not. Guessing gives 0.5.
- **Log loss** is the error of the probabilities. Lower is better.
- **Calibration** is predicted clicks over real ones, so 1 is right. Its **error** is the mean gap by tenth.
"""


@dataclass(frozen=True, kw_only=True)
class TableSummary(DataSummary):
    """`path` is where the table was, if it was a file. `columns` gives each column's role.

    `lists` has the separator of each many-valued column, and `dates` the form of each date column.
    """

    path: str | None = None
    rows: int = 0
    clicks: int = 0
    label: str = ""
    positive: str = "1"
    columns: dict[str, str] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)
    dates: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ClickDetails(Details):
    plan: dict[str, Any] = field(default_factory=dict)  # the settings, with the preset's values filled in
    network: dict[str, Any] = field(default_factory=dict)
    sets: list[str] = field(default_factory=list)
    crosses: list[list[str]] = field(default_factory=list)  # pairs of columns
    rows: dict[str, int] = field(default_factory=dict)  # how many each split has
    refitted: bool = False  # whether the served model was fitted again after measuring
    folds: list[float] = field(default_factory=list)  # each fold's AUC, if cross-validated
    sparsity: dict[str, int] = field(default_factory=dict)  # the wide side's "weights" and "nonzero"
    sparsity_by_set: dict[str, dict[str, int]] = field(default_factory=dict)
    resumed_steps: int = 0
    held_out_click_rate: float | None = None
    latest_by: str = ""  # what dates the rows, if the latest were held out
    earlier: Metrics = field(default_factory=dict)  # the figures on earlier rows, which then validated
    cautions: list[str] = field(default_factory=list)  # the notices that put the figures in doubt
    workers: int = 1


@dataclass(frozen=True, kw_only=True)
class ClickRecord(RunRecord):
    """The record of a click run."""

    task: TaskName = "criteo"
    data: TableSummary = field(default_factory=TableSummary)
    details: ClickDetails = field(default_factory=ClickDetails)

    @property
    def data_title(self) -> str:
        return f"{self.data.name} ({self.data.rows:,} rows)"

    @property
    def method(self) -> str:
        if self.details.folds:
            return f"Cross-validated in {len(self.details.folds)} folds."
        if self.details.latest_by:
            return f"Measured on the latest {self.details.rows['test']:,} rows, by {self.details.latest_by}."
        return f"Measured on {self.details.rows['test']:,} held-out rows."

    def obstacle(self, other: Self) -> str:
        if self._same_data(other) and self.details.latest_by != other.details.latest_by:
            return "they held out different rows. Train both with the same split (--split)."
        return super().obstacle(other)

    def _same_data(self, other: Self) -> bool:
        """A fingerprint covers only the columns in use, so one table that is read in two ways has two."""
        a, b = self.data, other.data
        alike = (a.name, a.rows, a.clicks, a.label) == (b.name, b.rows, b.clicks, b.label)
        return super()._same_data(other) or (alike and a.columns != b.columns)

    def _failure_to_learn(self) -> str:
        auc, loss = self.metrics["auc"], self.metrics["log_loss"]
        overall = self.data.clicks / self.data.rows
        constant = _entropy(self.details.held_out_click_rate or overall)
        losses = f"its log loss is {describe_estimate(loss)}, and a constant guess gets {constant:.3f}"
        by_chance = (
            f"its AUC of {describe_estimate(auc)} is within three standard errors of chance, {CHANCE_AUC}"
        )
        # A model that did well until the cutoff has not diverged, however wrong its later probabilities are.
        earlier = self.details.earlier
        if earlier and _beats_chance(earlier["auc"]) and earlier["log_loss"]["value"] < _entropy(overall):
            stale = (
                f"What it learned does not last: on the latest rows {by_chance}. Train on recent rows only."
            )
            return "" if _beats_chance(auc) else stale
        if loss["low"] > constant:
            return f"{DIVERGED}: {losses}. Lower the learning rate."
        if not _beats_chance(auc):
            found = by_chance
        elif loss["value"] >= constant:
            found = losses
        else:
            return ""
        return f"It shows no sign of learning: {found}. Check the label column, or add rows."


def _entropy(rate: float) -> float:
    """The log loss of always guessing the click rate."""
    return -sum(share * math.log(share) for share in (rate, 1 - rate))


def _beats_chance(auc: Estimate) -> bool:
    return auc["value"] - CHANCE_AUC > THREE_SIGMA * (auc["value"] - auc["low"])


class ClickTask(Task["ClickRun"]):
    """A click probability for each row of a table."""

    name = "criteo"
    label = "Clicks"
    purpose = "Predict clicks"
    data_help = "A click table, one in the workspace, or `synthetic`. Default: the Criteo sample"
    runs_hold_data = False
    record_class = ClickRecord

    headline = "auc"
    paired_over = "held-out rows"
    metric_labels = METRIC_LABELS
    glossary = GLOSSARY

    job = "recsys.clicks.training:train_criteo"

    @property
    def config_class(self) -> type[ClickConfig]:
        from recsys.clicks.config import ClickConfig

        return ClickConfig

    @property
    def run_class(self) -> type[ClickRun]:
        from recsys.clicks.run import ClickRun

        return ClickRun

    def feature_sets(self) -> Sequence[ClickSet]:
        from features.clicks import click_sets

        return click_sets()

    def recognises(self, path: Path) -> bool:
        from recsys.datasets.clicks.find import holds_clicks

        return path.exists() and holds_clicks(path)

    def list_data(self) -> list[DataEntry]:
        from recsys.datasets.clicks.find import list_click_tables
        from recsys.datasets.clicks.synthetic import SYNTHETIC

        kept = [DataEntry(name, True) for name in list_click_tables()]
        return [*kept, DataEntry(SYNTHETIC, False, "Generated rows in Criteo's layout")]

    def add_data(self, path: Path, name: str | None, replace: bool, notify: Notify, **options: Any) -> str:
        from recsys.datasets.clicks.find import add_click_table

        return add_click_table(path, name, replace=replace)

    def settings_for(self, name: str) -> dict[str, str]:
        from recsys.datasets.clicks.find import CLICK_TABLES, find_clicks, label_settings

        return label_settings(find_clicks(CLICK_TABLES.require(name)))

    def remove_data(self, name: str) -> Path | None:
        from recsys.datasets.clicks.find import remove_click_table

        return remove_click_table(name)

    def train(self, **arguments: Any) -> ClickRun:
        from recsys.clicks.training import train_criteo

        return train_criteo(**arguments)

    def retrainer(self, run: ClickRun, data: str | Path | None) -> Retrainer[ClickRun]:
        from recsys.clicks.experiments import retrainer

        return retrainer(run, data)

    def compare(self, a: ClickRun, b: ClickRun) -> Comparison:
        from recsys.clicks.experiments import compare_clicks

        return compare_clicks(a, b)

    def evaluate(
        self, runs: Mapping[str, ClickRun], data: Any, report: Reporter, **options: Any
    ) -> Scoreboard:
        from recsys.clicks.new_rows import score_clicks

        return score_clicks(runs, data, report)

    def search(
        self, data: Any, base: ClickRun | None, settings: dict[str, Any], report: Reporter, **options: Any
    ) -> AbstractContextManager[Search]:
        from recsys.clicks.tuning import search_clicks

        return search_clicks(data, base, settings, report)

    def to_keras(self, run: ClickRun) -> Any:
        from recsys.clicks.export import clicks_in_keras

        return clicks_in_keras(run.model)

    def export(self, run: ClickRun, folder: Path) -> None:
        from recsys.clicks.export import export_clicks

        export_clicks(run, folder)


CLICKS = ClickTask()
