"""From a click table to a saved, measured run."""

import dataclasses
import shutil
import time
from collections.abc import Iterator
from typing import Any

from recsys.clicks import measuring, warm
from recsys.clicks.choices import named_crosses, usable_sets
from recsys.clicks.config import ClickConfig
from recsys.clicks.fitting import Fitter
from recsys.clicks.plan import make_plan
from recsys.clicks.run import ClickRun
from recsys.clicks.session import Session, checkpoint_folder
from recsys.clicks.splits import MIN_PER_CLASS
from recsys.datasets.clicks.library import ClickData, find_clicks
from recsys.datasets.clicks.schema import Schema, infer_schema
from recsys.datasets.clicks.sources import LABEL, ClickSource, Piece
from recsys.datasets.clicks.spool import Spool, scratch_file
from recsys.errors import RecsysError
from recsys.files import explained
from recsys.model.cluster import find_cluster
from recsys.progress import Progress, Reporter, silent
from recsys.runs import store
from recsys.runs.archive import RunRecord


def train_criteo(
    data: ClickSource | None = None,
    *,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
    save: bool = True,
    warm_start: str | None = None,
    report: Reporter = silent,
    **settings: Any,
) -> ClickRun:
    """Train on a click table, measure the model beside two baselines, and save the run.

    `data` is a path, a name in the workspace, "synthetic", a DataFrame, or None for the Criteo sample.
    `settings` are the fields of ClickConfig. A run that is not saved has no name: that is so without `save`,
    and under TF_CONFIG for every worker but the first.
    """
    started = time.perf_counter()
    earlier = ClickRun.load(warm_start) if warm_start else None
    config = warm.inherited(earlier, settings) if earlier else ClickConfig.of(**settings)
    store.claim_name(name, "criteo", replace)
    source = find_clicks(data, report)
    schema = infer_schema(source.first_piece(config.label), config, earlier.columns if earlier else None)
    sets, unusable = usable_sets(config, schema, earlier)
    crosses = named_crosses(config, schema, earlier)
    cluster = find_cluster()

    with explained("keep the rows on disk while training"), scratch_file() as file:
        spool = Spool(file, _announced(source, schema, report), schema)
        _check_classes(source, schema, spool)
        plan = make_plan(config, spool.rows)
        pool, overlap = warm.fresh_rows(spool, earlier)
        fitter = Fitter(plan, sets, config.seed, cluster, earlier.model if earlier else None)
        checkpoints = checkpoint_folder(
            f"{config!r} {spool.fingerprint} {earlier and earlier.record.id}", cluster
        )
        session = Session(spool, pool, fitter, crosses, bool(overlap), report, checkpoints)
        served = session.run()
        seen = warm.smallest_hashes(spool, earlier)

    scores = measuring.held_out(session.trials)
    metrics, baselines = measuring.measure(scores)
    details = measuring.details(session.trials, served, plan)
    details["held_out_click_rate"] = float(scores[LABEL].mean())
    about: dict[str, Any] = {
        "name": source.name,
        "path": source.path and str(source.path),
        "fingerprint": spool.fingerprint,
        "generated": source.generated or bool(earlier and earlier.record.data["generated"]),
        "rows": spool.rows,
        "clicks": spool.clicks,
        "label": schema.label,
        "columns": schema.roles,
    }
    about["notices"] = [*schema.notices(), *unusable, *overlap, *measuring.notices(about, details)]
    details |= {"warm_start": warm_start, "workers": cluster.size, "seconds": time.perf_counter() - started}
    chosen = {side: [each.name for each in sets if each.side == side] for side in ("wide", "deep")}
    record = RunRecord("criteo", config.model_dump(mode="json") | chosen, about, metrics, baselines, details)
    run = ClickRun(record, served.model, scores, seen)
    if cluster.rank == 0:
        if save:
            record = store.save_run(record, run.as_parts(), name=name, replace=replace, activate=activate)
        if checkpoints:
            shutil.rmtree(checkpoints, ignore_errors=True)
    report(Progress("Done", 1.0, session.trials[0].fitted.curve))
    return dataclasses.replace(run, record=record)


def _announced(source: ClickData, schema: Schema, report: Reporter) -> Iterator[Piece]:
    for piece in source.pieces([schema.label]):
        report(Progress(f"Reading {source.name}", 0.0))
        yield piece


def _check_classes(source: ClickData, schema: Schema, spool: Spool) -> None:
    for label, count in enumerate((spool.rows - spool.clicks, spool.clicks)):
        if count < MIN_PER_CLASS:
            problem = (
                f"is {label} in only {count} rows"
                if count
                else f"has only one class: it is always {1 - label}"
            )
            raise RecsysError(
                f"{source.name}: the label column {schema.label} {problem}. Training and measuring need "
                f"at least {MIN_PER_CLASS} rows with a click and {MIN_PER_CLASS} without. Add rows."
            )
