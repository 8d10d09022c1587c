"""From a click table to a saved, measured run, which may start from an earlier run."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np

from features.clicks.sets import ClickSet, Crosses
from features.clicks.vocabulary import Vocabulary
from recsys.clicks.cautions import copies, drift
from recsys.clicks.config import ClickConfig, ClickSettings
from recsys.clicks.evaluation import held_out, measure, result_notices
from recsys.clicks.experiments import find_table
from recsys.clicks.fitting import FitSequence, Fitter, checkpoint_folder, run_details
from recsys.clicks.latest import plan_measuring
from recsys.clicks.presets import make_plan, preset_sets
from recsys.clicks.run import ClickRun, pack_run
from recsys.clicks.splits import MIN_PER_CLASS, HoldOutPool
from recsys.clicks.task import ClickDetails, ClickRecord, TableSummary
from recsys.config import choose_sets, keywords
from recsys.datasets.clicks.find import ClickData, find_clicks
from recsys.datasets.clicks.pieces import LABEL, ClickSource, Piece
from recsys.datasets.clicks.schema import Schema, infer_schema
from recsys.datasets.clicks.spool import Spool, scratch_file
from recsys.datasets.tables.headers import Column, locate
from recsys.errors import RecsysError
from recsys.files import explained
from recsys.model.cluster import find_cluster
from recsys.progress import Progress, Reporter, silent
from recsys.runs import store

NEEDS = {"numeric": "a numeric column", "categorical": "a categorical column", "crosses": "two columns"}

MAX_SEEN = 250_000  # row hashes that a run keeps: the smallest, which are an even sample
CHANCE_SHARE = 0.01  # of rows that may be in two tables without those overlapping
MIN_FRESH = 25  # of each class, to measure on
COLUMN_SETTINGS = ("numeric", "categorical", "many_valued", "ignore")


@keywords(ClickSettings, ClickConfig.of())
def train_criteo(
    data: ClickSource | None = None,
    *,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
    save: bool = True,
    warm_start: str | None = None,
    report: Reporter = silent,
    **settings: Unpack[ClickSettings],
) -> ClickRun:
    """Train on a click table, measure the model beside two baselines, and save the run.

    `data` is a path, a name in the workspace, "synthetic", a DataFrame, or None for the Criteo sample.
    With `warm_start`, None is the table of that run.
    `settings` are the fields of ClickConfig. A run that is not saved has no name: that is so without `save`,
    and under TF_CONFIG for every worker but the first.
    """
    started = time.perf_counter()
    earlier = ClickRun.load(warm_start) if warm_start else None
    config = inherited(earlier, dict(settings)) if earlier else ClickConfig.of(**settings)
    store.claim_name(name, "criteo", replace)
    source = find_clicks(find_table(earlier.record) if earlier and data is None else data, report)
    schema = infer_schema(source, config, earlier.reading if earlier else None)
    sets, unusable = usable_sets(config, schema, earlier)
    crosses = named_crosses(config, schema, earlier)
    cluster = find_cluster()

    with spooled(source, schema, report) as spool:
        plan = make_plan(config, spool.rows)
        pool, overlap = fresh_rows(spool, earlier)
        measuring = plan_measuring(spool, pool, config.split)
        fitter = Fitter(plan, sets, config.seed, cluster, earlier.model if earlier else None)
        checkpoints = checkpoint_folder(
            f"{config!r} {spool.fingerprint} {earlier and earlier.record.id}", cluster
        )
        sequence = FitSequence(
            spool, pool, measuring.splits, fitter, crosses, bool(overlap), report, checkpoints
        )
        served = sequence.run()
        seen = smallest_hashes(spool, earlier)
        copied = copies(
            spool, [each.scores for each in sequence.measured], [each.hashes for each in sequence.measured]
        )

    scores = held_out([each.scores for each in sequence.measured])
    metrics, baselines = measure(scores)
    details = run_details(sequence.measured, served, plan)
    details["held_out_click_rate"] = float(scores[LABEL].mean())
    details["latest_by"] = spool.clock if measuring.by_time else ""
    details["cautions"] = [*sequence.leaks, *copied, *drift(details["earlier"], metrics)]
    about: dict[str, Any] = {
        "name": source.name,
        "path": source.path and str(source.path),
        "fingerprint": spool.fingerprint,
        "generated": source.generated or bool(earlier and earlier.record.data.generated),
        "rows": spool.rows,
        "clicks": spool.clicks,
        "label": schema.label,
        "positive": schema.positive,
        "columns": schema.roles,
        "lists": dict(schema.columns.lists),
        "dates": dict(schema.columns.dates),
    }
    cased = _case_notices(served.model.encoder.vocabulary)
    about["notices"] = [*schema.notices(), *cased, *unusable, *overlap, *filter(None, [measuring.notice])]
    about["notices"] += [*result_notices(about, details), *details["cautions"]]
    details |= {"warm_start": warm_start, "workers": cluster.size, "seconds": time.perf_counter() - started}
    chosen = {side: [each.name for each in sets if each.side == side] for side in ("wide", "deep")}
    record = ClickRecord(
        config=config.model_dump(mode="json") | chosen,
        data=TableSummary(**about),
        metrics=metrics,
        baselines=baselines,
        details=ClickDetails(**details),
    )
    arrays = pack_run(served.model, scores, seen)
    if cluster.rank == 0:
        if save:
            record = store.save_run(record, arrays, name=name, replace=replace, activate=activate)
        if checkpoints:
            shutil.rmtree(checkpoints, ignore_errors=True)
    report(Progress("Done", 1.0, sequence.measured[0].fitted.curve))
    return ClickRun(record, arrays)


@contextmanager
def spooled(source: ClickData, schema: Schema, report: Reporter) -> Iterator[Spool]:
    """A table with enough rows of each class to train on, on disk until the block ends."""
    with explained("keep the rows on disk while training"), scratch_file() as file:
        spool = Spool(file, _reported_pieces(source, schema, report), schema)
        _check_classes(source, schema, spool)
        yield spool


def _reported_pieces(source: ClickData, schema: Schema, report: Reporter) -> Iterator[Piece]:
    for piece in source.pieces([schema.label]):
        report(Progress(f"Reading {source.name}", 0.0))
        yield piece


def _check_classes(source: ClickData, schema: Schema, spool: Spool) -> None:
    for label, count in enumerate((spool.rows - spool.clicks, spool.clicks)):
        if count < MIN_PER_CLASS:
            value = schema.positive if label else f"other than {schema.positive}"
            problem = (
                f"is {value} in only {count} rows" if count else f"has only one class: it is never {value}"
            )
            raise RecsysError(
                f"{source.name}: the label column {schema.label} {problem}. Training and measuring need "
                f"at least {MIN_PER_CLASS} rows with a click and {MIN_PER_CLASS} without. Add rows."
            )


def _case_notices(vocabulary: Vocabulary) -> list[str]:
    return [
        f"Column {name} has values that differ only in case, such as "
        f"{' and '.join(map(repr, lookup.case_variants()))}. They are kept apart, as ids must be. "
        "If they mean the same, write them alike and train again."
        for name, lookup in zip(vocabulary.categorical, vocabulary.lookups, strict=True)
        if lookup.case_sensitive
    ]


def usable_sets(
    config: ClickConfig, schema: Schema, earlier: ClickRun | None
) -> tuple[list[ClickSet], list[str]]:
    """The sets to train, and a notice for each that was asked for but that the table has no columns for."""
    wanted = choose_sets(preset_sets(config), config)
    if config.crosses and not any(each.needs == "crosses" for each in wanted):
        raise RecsysError(
            "Crosses are named, but the wide set of crosses is off. Switch it on, or name none."
        )

    numeric, categorical = len(schema.columns.numeric), len(schema.columns.categorical)
    has = {"numeric": numeric, "categorical": categorical, "crosses": numeric + categorical > 1}
    sets = [each for each in wanted if has[each.needs]]
    notices = [f"The set “{s.label}” is off: it needs {NEEDS[s.needs]}." for s in wanted if s not in sets]
    if not sets:
        raise RecsysError(
            " ".join(["No chosen feature set can use this table.", notices[0], *schema.notices()])
        )
    if earlier and {each.name for each in sets} != set(earlier.sets):
        raise unlike(earlier, "feature sets", ", ".join(earlier.sets))
    return sets, notices


def named_crosses(config: ClickConfig, schema: Schema, earlier: ClickRun | None) -> Crosses:
    """The earlier run's crosses and the config's, as pairs of column numbers."""
    columns = schema.columns.numeric + schema.columns.categorical
    pairs = []
    for pair in [*(earlier.record.details.crosses if earlier else ()), *config.crosses]:
        found = locate(columns, [Column(name) for name in pair])
        if absent := [name for name in pair if name not in found]:
            cause = {
                "ignored": "is ignored. Name it with --categorical",
                "date": f"is a date. Cross “hour of {absent[0]}” or “weekday of {absent[0]}”",
            }.get(schema.roles.get(absent[0], ""), "is no feature column. Check its name")
            raise RecsysError(f"Cannot cross {pair[0]} with {pair[1]}: {absent[0]} {cause}.")
        pairs.append((min(found.values()), max(found.values())))
    return tuple(dict.fromkeys(pairs))


def inherited(earlier: ClickRun, settings: dict[str, Any]) -> ClickConfig:
    """The earlier run's settings under the given ones. Those that shape the weights cannot change."""
    network, old = earlier.record.details.plan, earlier.config
    fixed = {
        "preset": old.preset,
        "layers": tuple(network["layers"]),
        "embedding_width": network["embedding_width"],
    }
    fixed |= {name: getattr(old, name) for name in COLUMN_SETTINGS}
    given = {name: value for name, value in settings.items() if value is not None}
    config = ClickConfig.of(**earlier.record.config | fixed | given)
    for name, value in fixed.items():
        if getattr(config, name) != value:
            raise unlike(earlier, name, value)
    return config


def unlike(earlier: ClickRun, setting: str, value: object) -> RecsysError:
    return RecsysError(
        f"A warm start keeps the {setting} of run {earlier.name!r}: {value}. "
        "Leave that setting out, or train without a warm start (--from)."
    )


def smallest_hashes(spool: Spool, earlier: ClickRun | None) -> np.ndarray:
    """The smallest row hashes of this table and of earlier runs, by which a warm start spots overlap."""
    kept = earlier.seen if earlier else np.empty(0, np.uint64)
    for chunk in spool:
        merged = np.sort(np.concatenate([kept, chunk.hashes[chunk.hashes <= largest_known_hash(kept)]]))
        kept = merged[np.append(True, merged[1:] != merged[:-1])][:MAX_SEEN]  # np.unique is far slower
    return kept


def fresh_rows(spool: Spool, earlier: ClickRun | None) -> tuple[HoldOutPool, list[str]]:
    """The rows that are fair to measure on, and a notice if the earlier run had seen some of the table."""
    everything = HoldOutPool((spool.rows - spool.clicks, spool.clicks))
    if earlier is None:
        return everything, []
    seen = earlier.seen

    def fresh(hashes: np.ndarray) -> np.ndarray:
        return (hashes <= largest_known_hash(seen)) & ~is_among(hashes, seen)

    classes, checked = np.zeros(2, np.int64), 0
    for chunk in spool:
        classes += np.bincount(chunk.labels[fresh(chunk.hashes)], minlength=2)
        checked += int((chunk.hashes <= largest_known_hash(seen)).sum())
    share = 1 - classes.sum() / checked if checked else 0.0
    if share <= CHANCE_SHARE:
        return everything, []
    notice = f"{share:.0%} of these rows match rows that run {earlier.name!r} learned from"
    if classes.min() < MIN_FRESH:
        return everything, [f"{notice}. Too few others are left to measure on, so the figures are too good."]
    return HoldOutPool((int(classes[0]), int(classes[1])), fresh), [
        f"{notice}, so only the others are measured on."
    ]


def is_among(hashes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return seen.take(np.searchsorted(seen, hashes), mode="clip") == hashes


def largest_known_hash(seen: np.ndarray) -> np.uint64:
    """The largest row hash that `seen` covers. It keeps the MAX_SEEN smallest, as a bottom-k sketch."""
    return seen[-1] if len(seen) == MAX_SEEN else np.uint64(np.iinfo(np.uint64).max)
