"""`recsys data`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from recsys.cli.options import Command, add_actions, add_data_flags, add_json, data_options, run_action
from recsys.cli.output import note, print_json, print_table, progress_display
from recsys.datasets.movies import load
from recsys.errors import RecsysError
from recsys.task import DEFAULT_TASK, TASKS, all_tasks, get_task


def data(parser: ArgumentParser) -> Command:
    add_json(parser)
    add = add_actions(parser, _list)
    adding = add("add", _add, "Check a dataset or click table, and copy it into the workspace", "path")
    adding.add_argument("--name", help="What to call it. Default: its file's name")
    adding.add_argument("--task", choices=TASKS, help="Ratings or clicks. Default: told from its columns")
    adding.add_argument("--replace", action="store_true", help="Replace the dataset of that name")
    add_data_flags(adding, *({**task.table_flags, **task.reading_flags} for task in all_tasks()))
    add_json(add("list", _list, "List what --data can name"))
    add("download", _download, "Fetch a MovieLens edition into the workspace", "edition")
    removing = add("remove", _remove, "Delete the workspace's copy; runs trained on it keep working", "name")
    removing.add_argument("--task", choices=TASKS, help="Needed if both tasks have data of that name")
    return run_action


def _add(arguments: Namespace) -> None:
    path = Path(arguments.path).expanduser()
    options = data_options(arguments)
    fitting = [each for each in all_tasks() if options.keys() <= {*each.table_flags, *each.reading_flags}]
    task = arguments.task or next((each.name for each in fitting if each.recognises(path)), DEFAULT_TASK)
    get_task(task).check_flags(options)
    name = get_task(task).add_data(path, arguments.name, arguments.replace, note, **options)
    flags = [f"--{key} {shlex.quote(value)}" for key, value in get_task(task).settings_for(name).items()]
    note(" ".join([f"Added. Train on it with: recsys train {task} --data {name}", *flags]))
    print(name)


def _list(arguments: Namespace) -> None:
    listing = [
        {"name": entry.name, "task": task.name} | entry._asdict()
        for task in all_tasks()
        for entry in task.list_data()
    ]
    if arguments.json:
        print_json(listing)
    else:
        print_table(listing)


def _download(arguments: Namespace) -> None:
    with progress_display() as report:
        path = load.fetch_edition(arguments.edition, report)
    print(path)


def _remove(arguments: Namespace) -> None:
    name = arguments.name
    holders = [
        task.name
        for task in all_tasks()
        if any(entry.name == name and entry.in_workspace for entry in task.list_data())
    ]
    if not arguments.task and len(holders) > 1:
        raise RecsysError(f"{name} is both a dataset and a click table. Say which with --task.")
    moved = get_task(arguments.task or next(iter(holders), DEFAULT_TASK)).remove_data(name)
    note(f"Removed {name}." + (f" In case it is your only copy, it is now {moved}." if moved else ""))
