"""Flags that several commands share."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable

from recsys.cli.output import note
from recsys.runs import store
from recsys.task import Flags, R, Task, all_tasks

Command = Callable[[Namespace], None]


def add_json(parser: ArgumentParser) -> None:
    """An action's own default would override a --json that came before the action's name, so it has none."""
    default = SUPPRESS if parser.get_default("is_action") else False
    parser.add_argument("--json", action="store_true", default=default, help="Print JSON")


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table", help="Default: table")


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("--run", help="The run to use. Default: the active one")


def add_data_flags(parser: ArgumentParser, *declared: Flags) -> None:
    """The flags that say how to read the data. Absent ones stay absent."""
    group = parser.add_argument_group("reading the data")
    for name, (metavar, meaning) in {name: each[name] for each in declared for name in each}.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=meaning, default=SUPPRESS)


def data_options(arguments: Namespace) -> dict[str, str]:
    """Those of any task's flags for its data that were given."""
    known = {name for task in all_tasks() for name in (*task.table_flags, *task.reading_flags)}
    return {name: value for name, value in vars(arguments).items() if name in known}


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
        added.set_defaults(action=action, is_action=True)
        for positional in positionals:
            added.add_argument(positional, metavar=positional.upper())
        return added

    return add


def run_action(arguments: Namespace) -> None:
    arguments.action(arguments)


def comma_separated(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]
