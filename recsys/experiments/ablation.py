"""What each feature set buys: the run is trained again without it, and the two are compared.

The variants live only in memory, one at a time. Nothing is written until all are measured, and then only
the table of results, so the workspace's runs and the choice of the active one are never touched.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from features.clicks import click_sets
from recsys.clicks.run import ClickRun
from recsys.datasets.clicks.find import find_clicks
from recsys.datasets.clicks.synthetic import SYNTHETIC
from recsys.errors import NotFoundError, RecsysError
from recsys.experiments.ablations import COLUMNS, Ablation, save_ablation
from recsys.experiments.compare import Run, compare, describe_data, obstacle
from recsys.experiments.paired import Difference
from recsys.experiments.variants import Variant, trainings, variants_of, whole_model, why_not
from recsys.movies.dataset import dataset_of
from recsys.movies.reuse import SharedBuilder
from recsys.movies.run import MovieRun
from recsys.movies.training import train_movielens
from recsys.progress import Progress, Reporter, silent
from recsys.runs import store
from recsys.runs.archive import RunRecord

Trainer = Callable[[Variant, Reporter], Run]

FROM_SCRATCH = "The run had a warm start, so the whole model was also trained again from scratch."


def ablate(run: str | None = None, *, data: str | Path | None = None, report: Reporter = silent) -> Ablation:
    """Retrain every variant of a run, by default the active movie run, with its data, settings and seed.

    A movie run holds its data. A click run's table is looked for where it was, then in the workspace;
    `data` says where it is now. The result is saved for `saved_ablation`.
    """
    started = time.perf_counter()
    record = store.read_record(store.choose_run(run, "movielens"))
    if reason := why_not(record):
        raise RecsysError(reason, "run")
    base, train = (_movie_trainer if record.task == "movielens" else _click_trainer)(record, data)
    whole, planned, gaps, size = whole_model(record), trainings(record), {}, 0
    for turn, variant in enumerate(planned):
        steps = partial(_report_step, report, variant, turn, len(planned))
        if variant == whole:
            base = _checked(record, train(variant, steps))
        else:
            gaps[variant.sets], size = _measure(base, _checked(record, train(variant, steps)))
    rows = [_describe(whole) | {"value": gaps[planned[-1].sets].a, "verdict": ""}]
    rows += [_describe(each) | _figures(gaps[each.sets]) for each in variants_of(record)]
    seconds, notices = time.perf_counter() - started, (FROM_SCRATCH,) if whole in planned else ()
    save_ablation(ablation := Ablation(record, pd.DataFrame(rows)[COLUMNS], size, seconds, notices))
    report(Progress("Saved", 1.0))
    return ablation


def _movie_trainer(record: RunRecord, data: str | Path | None) -> tuple[Run, Trainer]:
    if data is not None:
        raise RecsysError(f"Run {record.name!r} holds its own ratings. Leave the data out.", "data")
    base = MovieRun.load(record.name)
    dataset, builder = dataset_of(base), SharedBuilder(base.ranker.model.layout)

    def train(variant: Variant, report: Reporter) -> Run:
        settings = record.config | variant.settings
        return train_movielens(dataset, save=False, builder=builder, report=report, **settings)

    return base, train


def _click_trainer(record: RunRecord, data: str | Path | None) -> tuple[Run, Trainer]:
    table = _find_table(record) if data is None else data
    # It imports TensorFlow, which takes seconds, so a missing table is reported first.
    from recsys.clicks.training import train_criteo

    crossing = {each.name for each in click_sets() if each.needs == "crosses"}

    def train(variant: Variant, report: Reporter) -> Run:
        crosses: dict[str, Any] = {} if crossing & set(variant.wide) else {"crosses": ()}
        return train_criteo(table, save=False, report=report, **record.config | variant.settings | crosses)

    return ClickRun.load(record.name), train


def _find_table(record: RunRecord) -> str:
    name, path = record.data["name"], record.data.get("path")
    if path and Path(path).exists():
        return path
    if not path and name == find_clicks(SYNTHETIC).name:
        return SYNTHETIC
    try:
        find_clicks(name)
    except NotFoundError:
        raise NotFoundError(
            f"Run {record.name!r} does not hold its rows, and their table {name} cannot be found. "
            "Add it with `recsys data add PATH`, or give its path to `recsys ablate --data`.",
            "data",
        ) from None
    return name


def _checked(base: RunRecord, trained: Run) -> Run:
    if obstacle(base, trained.record):
        raise RecsysError(
            f"The rows of {describe_data(trained.record)} are not those that run {base.name!r} learned from. "
            "Give the original table to `recsys ablate --data`, or train a new run on this one.",
            "data",
        )
    return trained


def _measure(base: Run, trained: Run) -> tuple[Difference, int]:
    comparison = compare(base, trained)
    if comparison.obstacle:
        raise RecsysError(f"The run and its variants are not comparable: {comparison.obstacle}")
    return comparison.headline, comparison.size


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


def _figures(gap: Difference) -> dict[str, Any]:
    return {"value": gap.b, "difference": gap.value, "low": gap.low, "high": gap.high, "verdict": gap.verdict}
