"""What each feature set buys: the run is trained again without it, and the two are compared.

The variants live only in memory, one at a time, so the workspace's runs are never touched. The result is a
small file in `ablations/`, named after the run's id. That id survives a rename and changes when the run is
replaced, so a result is never shown for another model.
"""

import hashlib
import json
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from recsys.errors import RecsysError
from recsys.experiments.compare import Comparison, Difference, compare
from recsys.files import explained, replacing
from recsys.progress import Progress, Reporter, silent
from recsys.runs import store
from recsys.runs.record import RunRecord
from recsys.runs.run import Run
from recsys.task import DEFAULT_TASK, get_task, metric_label, on_horizon
from recsys.text import to_json
from recsys.workspace import home

FIGURES = ["value", "difference", "low", "high"]
COLUMNS = ["variant", "label", "side", "left_out", "wide", "deep", *FIGURES, "verdict"]
FROM_SCRATCH = "{}, so the whole model was also trained again from scratch."


@dataclass(frozen=True)
class Variant:
    """A run's feature sets, less the set `left_out` or, if that is empty, less all of one `side`."""

    name: str
    label: str
    wide: tuple[str, ...]
    deep: tuple[str, ...]
    side: str = ""
    left_out: str = ""

    @property
    def sets(self) -> tuple[str, ...]:
        return self.wide + self.deep

    @property
    def settings(self) -> dict[str, Any]:
        return {"wide": self.wide or ("none",), "deep": self.deep or ("none",)}


@dataclass(frozen=True, eq=False)
class Ablation:
    """`variants` has COLUMNS, and the whole model first.

    `wide` and `deep` are the sets that a variant kept. `difference`, its interval and the verdict are the
    variant's against the whole model, paired over `size` users or rows: "worse" means that what was taken
    out helps. They are for `horizon`, if the task has several.

    For each metric M of `beside`, `variants` also has the columns "M" and "M difference" and, if M is paired,
    "M low", "M high" and "M verdict".
    """

    record: RunRecord
    variants: pd.DataFrame
    metric: str
    paired_over: str
    size: int
    seconds: float
    notices: tuple[str, ...] = ()
    horizon: str | None = None
    beside: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def table(self) -> pd.DataFrame:
        """variant, the metric, difference, low, high and verdict, and then the columns of `beside`."""
        described = ["label", "side", "left_out", "wide", "deep"]
        return self.variants.drop(columns=described).rename(columns={"value": self.metric})

    @property
    def titles(self) -> dict[str, str]:
        """`metric` and those `beside` it, each with its name as people write it."""
        first = metric_label(self.metric) + on_horizon(self.record.task, self.horizon)
        return {self.metric: first} | {name: metric_label(name) for name in self.beside}

    def figures(self, metric: str) -> pd.DataFrame:
        """Each variant's value and difference in one metric and, if it is paired, low, high and verdict."""
        names = {
            figure if metric == self.metric else _column(metric, figure): figure
            for figure in (*FIGURES, "verdict")
        }
        return self.variants.filter(list(names)).rename(columns=names)

    @property
    def summary(self) -> str:
        """What the table says, as plain text."""
        verdicts = self.variants["verdict"].value_counts()
        counts = ", ".join(
            f"{verdicts.get(verdict, 0)} {verdict}" for verdict in ("worse", "better", "not distinguishable")
        )
        return " ".join(
            [
                f"{len(self.variants) - 1} variants of run {self.name!r} against the whole model, by "
                f"{self.titles[self.metric]}, paired over {self.size:,} {self.paired_over}: {counts}.",
                *self.notices,
            ]
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            "run": self.name,
            "metric": self.metric,
            "horizon": self.horizon,
            "beside": list(self.beside),
            "summary": self.summary,
            "paired": self.size,
            "paired_over": self.paired_over,
            "seconds": self.seconds,
            "notices": list(self.notices),
            "variants": self.variants.to_dict("records"),
        }


def ablate(run: str | None = None, *, data: str | Path | None = None, report: Reporter = silent) -> Ablation:
    """Retrain every variant of a run, by default the active movie run, with its data, settings and seed.

    A movie run holds its data. A click run's table is looked for where it was, then in the workspace;
    `data` says where it is now. The result is saved for `saved_ablation`.
    """
    started = time.perf_counter()
    record = store.read_record(store.choose_run(run, DEFAULT_TASK))
    if reason := why_not(record):
        raise RecsysError(reason, "run")
    task = get_task(record.task)
    base = task.run_class.load(record.name)
    train, whole, planned, gaps = task.retrainer(base, data), whole_model(record), trainings(record), {}
    for turn, variant in enumerate(planned):
        steps = partial(_report_step, report, variant, turn, len(planned))
        if variant == whole:
            base = _checked(record, train(variant.settings, steps))
            continue
        comparison = _measure(base, _checked(record, train(variant.settings, steps)))
        gaps[variant.sets] = comparison.differences
        metric, unit, size = comparison.metric, comparison.paired_over, comparison.size
        horizon, beside = comparison.horizon, comparison.beside
        del comparison  # It holds the variant's model, which should not outlive its turn.
    table = pd.DataFrame(map(_describe, [whole, *variants_of(record)]))
    for name in (metric, *beside):
        figures = _figures([gaps[each.sets][name] for each in variants_of(record)], judged=name == metric)
        table = table.join(figures if name == metric else figures.rename(columns=partial(_column, name)))
    seconds = time.perf_counter() - started
    notices = (FROM_SCRATCH.format(record.unlike_a_retrain),) if whole in planned else ()
    save_ablation(ablation := Ablation(record, table, metric, unit, size, seconds, notices, horizon, beside))
    report(Progress("Saved", 1.0))
    return ablation


def whole_model(record: RunRecord) -> Variant:
    return Variant("whole model", "Whole model", record.wide, record.deep)


def variants_of(record: RunRecord) -> list[Variant]:
    """Wide only, deep only, and each set left out. None of them is empty or the whole model."""
    whole = whole_model(record)
    variants = [
        Variant("wide only", "Wide only", whole.wide, (), "deep"),
        Variant("deep only", "Deep only", (), whole.deep, "wide"),
    ]
    labels = {each.name: each.label for each in get_task(record.task).feature_sets()} | record.details.labels
    for name in whole.sets:
        wide, deep = (tuple(each for each in side if each != name) for side in (whole.wide, whole.deep))
        side = "wide" if name in whole.wide else "deep"
        variants.append(Variant(f"without {name}", labels.get(name, name), wide, deep, side, name))
    return [each for each in variants if 0 < len(each.sets) < len(whole.sets)]


def trainings(record: RunRecord) -> list[Variant]:
    """The distinct variants. Leaving out a side's only set is the same as leaving out that side.

    A run that was not trained as its variants will be is no fair base, so its whole model comes first.
    """
    first = [whole_model(record)] if record.unlike_a_retrain else []
    return list({each.sets: each for each in first + variants_of(record)}.values())


def why_not(record: RunRecord) -> str:
    """Why an ablation of this run could show nothing, with the remedy, or "" if it could."""
    if not variants_of(record):
        return f"Run {record.name!r} has one feature set, so none can be left out. Train a run with more."
    return record.why_no_verdict


def save_ablation(ablation: Ablation) -> None:
    """Keep a result, whole or not at all, and drop those of deleted runs and killed writers."""
    path = _path(ablation.record)
    with explained(f"save the ablation in {path.parent}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / ".lock"):
            with replacing(path) as file:
                file.write(to_json(ablation.as_dict()).encode())
            for other in set(path.parent.glob("*.json*")) - set(map(_path, store.list_runs())):
                other.unlink()


def saved_ablation(record: RunRecord) -> Ablation | None:
    """A run's last finished ablation. None if it has none, or if the file is damaged."""
    try:
        saved = json.loads(_path(record).read_bytes())
        variants, beside = pd.DataFrame(saved["variants"]), tuple(saved.get("beside", ()))
        variants = variants[[*COLUMNS, *variants.columns.drop(COLUMNS)]]
        numbers = variants.filter([*FIGURES, *(_column(name, each) for name in beside for each in FIGURES)])
        variants = variants.astype(dict.fromkeys(numbers, float))
        unit = saved.get("paired_over", get_task(record.task).paired_over)
        size, seconds = int(saved["paired"]), float(saved["seconds"])
        notices, horizon = tuple(saved["notices"]), saved.get("horizon", record.horizon)
        return Ablation(record, variants, saved["metric"], unit, size, seconds, notices, horizon, beside)
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _path(record: RunRecord) -> Path:
    # A run's file may come from someone else, so its id is not trusted to be a file name.
    return home() / "ablations" / f"{hashlib.sha256(record.id.encode()).hexdigest()[:16]}.json"


def _checked(base: RunRecord, trained: Run) -> Run:
    if base.obstacle(trained.record):
        raise RecsysError(
            f"The rows of {trained.record.data_title} are not those that run {base.name!r} learned from. "
            "Restore or give the original table (`recsys ablate --data`), or train a new run on this one.",
            "data",
        )
    return trained


def _measure(base: Run, trained: Run) -> Comparison:
    comparison = compare(base, trained)
    if comparison.obstacle:
        raise RecsysError(f"The run and its variants are not comparable: {comparison.obstacle}")
    return comparison


def _report_step(report: Reporter, variant: Variant, turn: int, turns: int, progress: Progress) -> None:
    report(Progress(f"Training {turn + 1} of {turns}: {variant.name}", (turn + progress.fraction) / turns))


def _describe(variant: Variant) -> dict[str, Any]:
    sets = {"wide": list(variant.wide), "deep": list(variant.deep)}
    return {
        "variant": variant.name,
        "label": variant.label,
        "side": variant.side,
        "left_out": variant.left_out,
    } | sets


def _figures(gaps: list[Difference], judged: bool) -> pd.DataFrame:
    """One metric of the whole model and of each variant, with verdicts if it is `judged` or paired."""
    rows = [{"value": gaps[0].a, "verdict": ""}]
    rows += [gap.as_row() | {"value": gap.b, "verdict": gap.verdict} for gap in gaps]
    paired = judged or gaps[0].has_interval
    return pd.DataFrame(rows)[[*FIGURES, "verdict"] if paired else ["value", "difference"]]


def _column(metric: str, figure: str) -> str:
    return metric if figure == "value" else f"{metric} {figure}"
