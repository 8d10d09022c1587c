"""`recsys train`, `recsys tune` and `recsys features`."""

import dataclasses
import typing
import warnings
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any, Literal

import recsys
from recsys import api
from recsys.cli.options import Command, add_data_flags, add_json, comma_separated
from recsys.cli.output import (
    note,
    print_frame,
    print_json,
    print_results,
    print_table,
    printable,
    progress_display,
)
from recsys.config import AUTOMATIC, RunConfig, is_automatic, kind_of
from recsys.runs import store
from recsys.runs.record import SuspectRunWarning
from recsys.task import DEFAULT_TASK, TASKS, TRIALS, all_tasks, get_task

# Fields that hold a list of lists take their flag once for each item.
REPEATED = {"crosses": ("--cross", "A,B"), "cross": ("--cross", "FIELD,FIELD")}
REPORTED = ("task", "suspect", "horizon", "metrics", "baselines", "data", "config", "details")


def features(parser: ArgumentParser) -> Command:
    parser.add_argument("--task", choices=TASKS, default=DEFAULT_TASK, help=f"Default: {DEFAULT_TASK}")
    add_json(parser)
    return _features


def train(parser: ArgumentParser) -> Command:
    _add_tasks(parser, "warm_start", "Start from that run's weights and, without --data, its data")
    return _train


def tune(parser: ArgumentParser) -> Command:
    for flags in _add_tasks(parser, "start", "Start from that run's settings and, without --data, its data"):
        flags.description = "A setting that is given is held fixed. The same command resumes a search."
        flags.add_argument(
            "--trials", type=int, default=TRIALS, metavar="N", help=f"Trials in all. Default: {TRIALS}"
        )
        flags.add_argument("--restart", action="store_true", help="Drop the trials of an earlier search")
    return _tune


def _add_tasks(parser: ArgumentParser, start: str, start_help: str) -> list[ArgumentParser]:
    """A parser for each task, with the flags for its data, its run and its settings. `start` gets --from."""
    tasks = parser.add_subparsers(dest="task", required=True, metavar="|".join(TASKS))
    for task in all_tasks():
        flags = tasks.add_parser(task.name, help=task.purpose)
        source = flags.add_mutually_exclusive_group()
        source.add_argument("--data", metavar="PATH|NAME", help=task.data_help)
        if task.runs_hold_data:
            source.add_argument("--data-of", metavar="RUN", help="The ratings that a run holds")
        flags.add_argument("--name", metavar="RUN", help=f"The run's name. Default: {task.name}-1, -2, ...")
        flags.add_argument("--replace", action="store_true", help="Replace the run of that name")
        flags.add_argument("--from", dest=start, metavar="RUN", help=start_help)
        flags.add_argument(
            "--no-activate", dest="activate", action="store_false", help="Leave the active run as it is"
        )
        add_json(flags)
        add_data_flags(flags, task.table_flags, task.reading_flags)
        _add_settings(flags, task.config_class)
    return list(tasks.choices.values())


def _add_settings(parser: ArgumentParser, config: type[RunConfig]) -> None:
    """A flag for each field. Values stay text for the config to validate, and absent flags stay absent."""
    group = parser.add_argument_group("settings")
    for name, field in config.model_fields.items():
        flag, (kind, _) = f"--{name.replace('_', '-')}", kind_of(field)
        default = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
        options: dict[str, Any] = {"metavar": "N" if kind in (int, float) else name.upper()}
        if name in REPEATED:
            flag, metavar = REPEATED[name]
            options = {"action": "append", "metavar": metavar}
        elif is_automatic(field):
            options, default = {"metavar": f"N|{AUTOMATIC}"}, AUTOMATIC if default is None else default
        elif typing.get_origin(kind) is Literal:
            options = {"choices": typing.get_args(kind)}
        elif typing.get_origin(kind) is tuple:
            options = {"type": comma_separated, "action": "extend", "metavar": "A,B,..."}
        meaning = f"{field.description}" + ("" if default in (None, "") else f". Default: {default}")
        group.add_argument(flag, dest=name, default=SUPPRESS, help=meaning.replace("%", "%%"), **options)


def _features(arguments: Namespace) -> None:
    sides = api.feature_sets(arguments.task)
    if arguments.json:
        return print_json(sides)
    rows = [
        {**each, "side": side, "default": "on" if each["default"] else "off"}
        for side, sets in sides.items()
        for each in sets
    ]
    return print_table(rows, ["side", "name", "default", "description"])


def _train(arguments: Namespace) -> None:
    settings = vars(arguments)
    task, as_json = get_task(settings.pop("task")), settings.pop("json")
    # Mistakes show at once, not after the seconds that importing the trainer takes.
    config = task.config_class
    config.of(**{name: value for name, value in settings.items() if name in config.model_fields})
    store.claim_name(arguments.name, task.name, arguments.replace)

    with progress_display() as report, warnings.catch_warnings(action="ignore", category=SuspectRunWarning):
        record = task.train(**settings, report=report).record
    note(*record.data.notices)
    if record.name:  # Of several workers, only the chief saves a run.
        note(store.describe_saved(record))
    if as_json:
        facts = dataclasses.asdict(record) | {"suspect": record.suspect, "horizon": record.horizon}
        print_json({"run": record.name} | {key: facts[key] for key in REPORTED})
    else:
        print_results(record)


def _tune(arguments: Namespace) -> None:
    settings = vars(arguments)
    as_json = settings.pop("json")
    try:
        with (
            progress_display() as report,
            warnings.catch_warnings(action="ignore", category=SuspectRunWarning),
        ):
            tuning = recsys.tune(**settings, report=report)
    except KeyboardInterrupt:
        note("The finished trials are kept. The same command, without --restart, resumes the search.")
        raise
    note(*tuning.notices, store.describe_saved(store.read_record(tuning.name)))
    if as_json:
        return print_json(tuning.as_dict())
    print(printable(f"The validation figure is {tuning.method}."))
    print_frame(tuning.table)
    return print(f"\n{printable(tuning.summary)}")
