"""Scoring click runs on a new table, without the rows that any of them has learned from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recsys.clicks.evaluation import Scored
from recsys.clicks.experiments import paired_bootstrap
from recsys.clicks.run import ROW, ClickRun
from recsys.clicks.scoring import UnseenValues
from recsys.clicks.splits import MIN_PER_CLASS
from recsys.clicks.task import CLICKS
from recsys.clicks.training import CHANCE_SHARE, is_among, largest_known_hash
from recsys.datasets.clicks.cells import find_columns
from recsys.datasets.clicks.find import ClickData, find_clicks
from recsys.datasets.clicks.pieces import LABEL, ClickSource
from recsys.datasets.clicks.schema import infer_schema
from recsys.datasets.clicks.spool import Spool, scratch_file
from recsys.errors import RecsysError
from recsys.experiments.scoreboard import Scoreboard
from recsys.files import explained
from recsys.progress import Progress, Reporter
from recsys.text import counted


@dataclass(frozen=True)
class Predicted:
    """A table as one run reads it. `fresh` marks the rows that are fair to score the run on."""

    labels: np.ndarray
    probabilities: np.ndarray
    fresh: np.ndarray
    notices: list[str]


def score_clicks(runs: Mapping[str, ClickRun], data: ClickSource, report: Reporter) -> Scoreboard:
    """Each run's figures on the labelled rows of `data` that are new to them all."""
    source, predicted = find_clicks(data, report), {}
    for turn, (name, run) in enumerate(runs.items()):
        report(Progress(f"Scoring run {name}", turn / len(runs)))
        predicted[name] = _predict(name, run, source)
    first, *later = runs
    if other := next((n for n in later if (predicted[n].labels != predicted[first].labels).any()), None):
        raise RecsysError(f"Runs {first!r} and {other!r} predict different labels. Evaluate them apart.")
    fresh = np.logical_and.reduce([each.fresh for each in predicted.values()])
    labels, notices = predicted[first].labels[fresh], [n for each in predicted.values() for n in each.notices]
    if np.bincount(labels, minlength=2).min() < MIN_PER_CLASS:
        problem = (
            f"{source.name} has {counted(len(labels), 'new row')}, {labels.sum():,} of them with a click. "
            f"Scoring needs {MIN_PER_CLASS} with a click and {MIN_PER_CLASS} without. Give newer rows."
        )
        raise RecsysError(" ".join([problem, *notices]), "data")
    scores = {name: each.probabilities[fresh] for name, each in predicted.items()}
    return Scoreboard(
        {name: Scored(labels, own).metrics() for name, own in scores.items()},
        {name: paired_bootstrap(labels, scores[first], scores[name]) for name in later},
        CLICKS.headline,
        counted(len(labels), "row"),
        f"Measured on {len(labels):,} of the {len(fresh):,} rows of {source.name}.",
        tuple(notices),
    )


def _predict(name: str, run: ClickRun, source: ClickData) -> Predicted:
    config, model = run.config, run.model
    label, remedy = run.record.data.label, f"Run {name!r} is scored on that label: add or rename the column"
    find_columns(source.first_piece(config.label), [label], remedy)
    schema = infer_schema(source, config.model_copy(update={"time": None}), run.reading)
    unseen, columns = UnseenValues(model.encoder.support, run.record.details.plan["min_count"]), []
    with explained("keep the rows on disk while scoring"), scratch_file() as file:
        for chunk in Spool(file, source.pieces([schema.label]), schema):
            unseen.add(rows := model.encoder.rows(chunk.cells))
            columns.append((chunk.labels.copy(), chunk.hashes.copy(), model.probabilities(rows)))
    labels, hashes, probabilities = map(np.concatenate, zip(*columns, strict=True))
    fresh, overlap = _fresh(run, labels, hashes)
    notices = [f"Run {name!r}: {notice}" for notice in (*overlap, *unseen.notices())]
    return Predicted(labels, probabilities, fresh, notices)


def _fresh(run: ClickRun, labels: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The rows that the run has not learned from, and sentences on any others.

    A run knows its rows by their hashes: all of them, or an even sample of a large table's.
    """
    checked, matched = hashes <= largest_known_hash(run.seen), is_among(hashes, run.seen)
    fresh, notices = np.ones(len(labels), bool), []
    if _starts_with_own_table(run, labels, matched | ~checked):
        fresh[: run.record.data.rows] = False
        notices.append(f"It learned from the first {run.record.data.rows:,} rows, so they are left out.")
    if not (matches := np.count_nonzero(matched & fresh)):
        return fresh, notices
    share, chance = matches / np.count_nonzero(checked & fresh), _chance_of_a_match(run)
    found = f"{share:.1%} of the {'other ' * bool(notices)}rows match rows that it learned from"
    if share > chance + CHANCE_SHARE:
        sample = "" if checked.all() else " So are those that its sample of its rows cannot vouch for."
        return fresh & checked & ~matched, [*notices, f"{found}, and are left out.{sample}"]
    if chance <= CHANCE_SHARE:
        return fresh & ~matched, [*notices, f"Rows left out because it learned from them: {matches:,}."]
    kept = "Rows repeat that often within its own table, so they are taken for new views and kept."
    return fresh, [*notices, f"{found}. {kept}"]


def _starts_with_own_table(run: ClickRun, labels: np.ndarray, familiar: np.ndarray) -> bool:
    """Whether a table is the run's own, perhaps with rows added. Its held-out labels are the evidence."""
    size, held = run.record.data.rows, run.measured
    return bool(len(labels) >= size and familiar[:size].all() and (labels[held[ROW]] == held[LABEL]).all())


def _chance_of_a_match(run: ClickRun) -> float:
    """The largest share of new rows that would have the very cells of a row in the run's table.

    By leaving one out, it is the share of that table's rows that have a twin. Twins come in pairs at the
    least, so that is at most twice the share of rows that repeat an earlier one.
    """
    distinct = len(run.seen) * 2.0**64 / float(largest_known_hash(run.seen))
    return 2 * max(1 - distinct / run.record.data.rows, 0)
