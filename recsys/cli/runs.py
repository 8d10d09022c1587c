"""`recsys runs`, `recsys predict` and `recsys export`."""

import dataclasses
import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path
from typing import Any

from recsys import api
from recsys.cli.options import (
    Command,
    add_actions,
    add_json,
    add_run,
    chosen_run,
    comma_separated,
    run_action,
)
from recsys.cli.output import interval, note, print_json, print_results, print_table
from recsys.clicks.task import CLICKS
from recsys.runs import store
from recsys.task import TASKS, on_horizon
from recsys.text import to_csv


def runs(parser: ArgumentParser) -> Command:
    add_json(parser)
    add = add_actions(parser, _list)
    add_json(add("list", _list, "List the runs, newest first"))
    add_json(add("show", _show, "Print a run's figures beside its baselines'", "run"))
    add("activate", _activate, "Make a run the one that serves its task", "run")
    add("rename", _rename, "Rename a run", "old", "new")
    add("delete", _delete, "Delete a run", "run")
    return run_action


def predict(parser: ArgumentParser) -> Command:
    parser.add_argument("file", metavar="FILE", type=Path, help="A click table, with or without its label")
    parser.add_argument(
        "--keep",
        metavar="COLUMN",
        type=comma_separated,
        action="extend",
        default=[],
        help="Print this column, such as an id, before each probability. May be repeated",
    )
    add_run(parser)
    return _predict


def export(parser: ArgumentParser) -> Command:
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("folder", metavar="DIR", help="A new or empty folder")
    return _export


def _list(arguments: Namespace) -> None:
    note(*store.unreadable_runs().values())
    records, active = store.list_runs(), {store.active_run(task) for task in TASKS}
    if arguments.json:
        print_json([_facts(record, record.name in active) for record in records])
    elif records:
        print_table([_row(record, record.name in active) for record in records])
        note(*(f"Run {record.name!r} is suspect. {record.suspect}" for record in records if record.suspect))
    else:
        note("There are no runs yet. Make one with `recsys train movielens`.")


def _show(arguments: Namespace) -> None:
    record = store.read_record(arguments.run)
    if record.suspect:
        note(f"Run {record.name!r} is suspect. {record.suspect}")
    if record.horizon_notice:
        note(record.horizon_notice)
    if arguments.json:
        print_json(_facts(record, store.active_run(record.task) == record.name))
    else:
        print_results(record)


def _facts(record: store.RunRecord, active: bool) -> dict[str, Any]:
    facts = {"active": active, "suspect": record.suspect, "horizon": record.horizon}
    return dataclasses.asdict(record) | facts


def _headline(record: store.RunRecord) -> str:
    """The first metric with its interval, and then its value on any other horizon."""
    if not (name := next(iter(record.metrics), "")):
        return ""
    pieces = [f"{name} {interval(record.metrics[name])}{on_horizon(record.task, record.horizon)}"]
    for other in record.results[1:]:
        if value := interval({"value": other.metrics.get(name, {}).get("value")}):
            pieces.append(value + on_horizon(record.task, other.horizon))
    return ", ".join(pieces)


def _row(record: store.RunRecord, active: bool) -> dict[str, str]:
    return {
        "run": record.name,
        "active": "yes" if active else "",
        "task": record.task,
        "data": f"{record.data.name}" + (" (generated)" if record.data.generated else ""),
        "created": f"{datetime.fromisoformat(record.created).astimezone():%Y-%m-%d %H:%M}",
        "result": _headline(record) + (" (suspect)" if record.suspect else ""),
    }


def _activate(arguments: Namespace) -> None:
    run = api.load_run(arguments.run)  # Loaded in full, so that a damaged run never becomes the active one.
    store.activate(run.name)
    note(f"Run {run.name!r} is now the active {run.record.task} run.")
    if run.record.suspect:
        note(f"It is suspect. {run.record.suspect}")


def _rename(arguments: Namespace) -> None:
    store.rename(arguments.old, arguments.new)
    note(f"Run {arguments.old!r} is now {arguments.new!r}.")


def _delete(arguments: Namespace) -> None:
    before = {task: store.active_run(task) for task in TASKS}
    store.delete(arguments.run)
    note(f"Deleted run {arguments.run!r}.")
    for task, name in before.items():
        if (now := store.active_run(task)) != name:
            note(f"Run {now!r} is now the active {task} run." if now else f"No {task} run is active now.")


def _predict(arguments: Namespace) -> None:
    run = chosen_run(arguments, CLICKS)
    if run.record.data.generated:
        note(f"Run {run.name!r} was trained on generated rows.")
    for number, table in enumerate(run.predict_tables(arguments.file, arguments.keep, note)):
        printed = list(map("{:.9g}".format, table["probability"].tolist()))
        if arguments.keep:
            sys.stdout.write(to_csv(table.assign(probability=printed), header=not number, ids=arguments.keep))
        else:  # Numbers need no quoting, which takes longer than printing them.
            sys.stdout.write("\n".join([*["probability"] * (not number), *printed, ""]))


def _export(arguments: Namespace) -> None:
    folder = api.export(arguments.run, arguments.folder)
    note(f"Wrote a SavedModel of run {arguments.run!r} to {folder}.")
