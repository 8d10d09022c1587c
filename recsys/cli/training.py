"""`recsys train` and `recsys features`."""

import typing
import warnings
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any, Literal

import recsys
from recsys import api
from recsys.cli.options import Command, add_json, comma_separated
from recsys.cli.output import interval, note, print_json, print_table, progress_display
from recsys.clicks.config import ClickConfig
from recsys.config import RunConfig
from recsys.movies.config import MovieConfig
from recsys.runs import store
from recsys.runs.suspicion import SuspectRunWarning

CONFIGS: dict[store.Task, type[RunConfig]] = {"movielens": MovieConfig, "criteo": ClickConfig}
DATA_HELP = {
    "movielens": "A folder or zip of ratings, a dataset in the workspace, or a MovieLens edition. "
    "Default: ml-latest-small",
    "criteo": "A click table, one in the workspace, or `synthetic`. Default: the Criteo sample",
}
# Fields that hold a list of lists take their flag once for each item.
REPEATED = {"crosses": ("--cross", "A,B")}
REPORTED = ("task", "suspect", "metrics", "baselines", "data", "config", "details")


def features(parser: ArgumentParser) -> Command:
    parser.add_argument("--task", choices=store.TASKS, default="movielens", help="Default: movielens")
    add_json(parser)
    return _features


def train(parser: ArgumentParser) -> Command:
    tasks = parser.add_subparsers(dest="task", required=True, metavar="|".join(CONFIGS))
    for task, config in CONFIGS.items():
        flags = tasks.add_parser(task, help="Recommend movies" if task == "movielens" else "Predict clicks")
        source = flags.add_mutually_exclusive_group()
        source.add_argument("--data", metavar="PATH|NAME", help=DATA_HELP[task])
        if task == "movielens":
            source.add_argument("--data-of", metavar="RUN", help="The ratings that a run holds")
        flags.add_argument("--name", metavar="RUN", help=f"The run's name. Default: {task}-1, {task}-2, ...")
        flags.add_argument("--replace", action="store_true", help="Replace the run of that name")
        flags.add_argument("--from", dest="warm_start", metavar="RUN", help="Start from that run's weights")
        flags.add_argument(
            "--no-activate", dest="activate", action="store_false", help="Leave the active run as it is"
        )
        add_json(flags)
        _add_settings(flags, config)
    return _train


def _add_settings(parser: ArgumentParser, config: type[RunConfig]) -> None:
    """A flag for each field. Values stay text for the config to validate, and absent flags stay absent."""
    group = parser.add_argument_group("settings")
    for name, field in config.model_fields.items():
        flag, kind = f"--{name.replace('_', '-')}", field.annotation
        if type(None) in typing.get_args(kind):
            kind = typing.get_args(kind)[0]
        options: dict[str, Any] = {"metavar": "N" if kind in (int, float) else name.upper()}
        if name in REPEATED:
            flag, metavar = REPEATED[name]
            options = {"action": "append", "metavar": metavar}
        elif typing.get_origin(kind) is Literal:
            options = {"choices": typing.get_args(kind)}
        elif typing.get_origin(kind) is tuple:
            options = {"type": comma_separated, "action": "extend", "metavar": "A,B,..."}
        default = ",".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
        meaning = f"{field.description}" + ("" if default in (None, "") else f". Default: {default}")
        group.add_argument(flag, dest=name, default=SUPPRESS, help=meaning.replace("%", "%%"), **options)


def _features(arguments: Namespace) -> None:
    sides = api.feature_sets(arguments.task)
    if arguments.json:
        return print_json(sides)
    rows = [
        each | {"side": side, "default": "on" if each["default"] else "off"}
        for side, sets in sides.items()
        for each in sets
    ]
    return print_table(rows, ["side", "name", "default", "description"])


def _train(arguments: Namespace) -> None:
    settings = vars(arguments)
    task, as_json = settings.pop("task"), settings.pop("json")
    # Mistakes show at once, not after the seconds that importing the trainer takes.
    config = CONFIGS[task]
    config.of(**{name: value for name, value in settings.items() if name in config.model_fields})
    store.claim_name(arguments.name, task, arguments.replace)

    with progress_display() as report, warnings.catch_warnings(action="ignore", category=SuspectRunWarning):
        record = getattr(recsys, f"train_{task}")(**settings, report=report).record
    note(*record.data.get("notices", ()))
    if record.name:  # Of several workers, only the chief saves a run.
        note(store.describe_saved(record))
    if as_json:
        print_json({"run": record.name} | {key: getattr(record, key) for key in REPORTED})
    else:
        models = {record.name: record.metrics, **record.baselines}
        print_table(
            [
                {"metric": metric} | {model: interval(of.get(metric, {})) for model, of in models.items()}
                for metric in record.metrics
            ]
        )
