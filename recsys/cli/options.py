"""Flags that several commands share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from recsys.cli.output import note
from recsys.runs import store
from recsys.task import R, Task

Command = Callable[[Namespace], None]


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON")


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table", help="Default: table")


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("--run", help="The run to use. Default: the active one")


def chosen_run(arguments: Namespace, task: Task[R]) -> R:
    """Load --run or the active run. An older run never stands in for a damaged one without a word."""
    if arguments.run is None:
        note(*store.unreadable_runs().values())
    return task.run_class.load(arguments.run)


def add_actions(parser: ArgumentParser, default: Command) -> Callable[..., ArgumentParser]:
    """Give a command actions. The result adds one: (name, function, summary, positional arguments...)."""
    parser.set_defaults(action=default)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    def add(name: str, action: Command, summary: str, *positionals: str) -> ArgumentParser:
        added = actions.add_parser(name, help=summary, description=f"{summary}.")
        added.set_defaults(action=action)
        for positional in positionals:
            added.add_argument(positional, metavar=positional.upper())
        return added

    return add


def run_action(arguments: Namespace) -> None:
    arguments.action(arguments)


def comma_separated(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]
