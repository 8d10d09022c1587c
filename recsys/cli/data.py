"""`recsys data`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from recsys.cli.options import Command, add_actions, add_json, run_action
from recsys.cli.output import note, print_json, print_table, progress_display
from recsys.datasets.clicks.find import add_click_table, find_clicks, list_click_tables, remove_click_table
from recsys.datasets.clicks.schema import label_candidates
from recsys.datasets.clicks.synthetic import SYNTHETIC
from recsys.datasets.movies import load, ratings
from recsys.datasets.movies.editions import BUNDLED, EDITIONS
from recsys.datasets.tables.headers import locate
from recsys.errors import RecsysError
from recsys.task import TASKS


def data(parser: ArgumentParser) -> Command:
    add_json(parser)
    add = add_actions(parser, _list)
    adding = add("add", _add, "Check a dataset or click table, and copy it into the workspace", "path")
    adding.add_argument("--name", help="What to call it. Default: its file's name")
    adding.add_argument("--task", choices=TASKS, help="Ratings or clicks. Default: told from its columns")
    adding.add_argument("--replace", action="store_true", help="Replace the dataset of that name")
    add_json(add("list", _list, "List what --data can name"))
    add("download", _download, "Fetch a MovieLens edition into the workspace", "edition")
    removing = add("remove", _remove, "Delete the workspace's copy; runs trained on it keep working", "name")
    removing.add_argument("--task", choices=TASKS, help="Needed if both tasks have data of that name")
    return run_action


def _holds_clicks(path: Path) -> bool:
    """Whether a file has a column of 0 and 1, and is not laid out as ratings."""
    try:
        piece = find_clicks(path).first_piece()
    except RecsysError:
        return False
    headers = piece.table.column_names
    required = [column for column in ratings.COLUMNS if column.required]
    is_ratings = len(locate(headers, required)) == len(required) or not any(
        map(str.isalpha, "".join(headers))
    )
    return not is_ratings and bool(label_candidates(piece))


def _add(arguments: Namespace) -> None:
    path = Path(arguments.path).expanduser()
    task = arguments.task or ("criteo" if path.is_file() and _holds_clicks(path) else "movielens")
    add = add_click_table if task == "criteo" else load.add_dataset
    name = add(path, arguments.name, replace=arguments.replace)
    note(f"Added. Train on it with: recsys train {task} --data {name}")
    print(name)


def _list(arguments: Namespace) -> None:
    kept = load.list_datasets()
    about = {name: edition.description for name, edition in EDITIONS.items()}
    about[BUNDLED] = "The 2016 edition of MovieLens Small, which comes with the install"
    rows = [
        *((name, "movielens", name in kept, about.get(name, "")) for name in dict.fromkeys([*kept, *about])),
        *((name, "criteo", True, "") for name in list_click_tables()),
        (SYNTHETIC, "criteo", False, "Generated rows in Criteo's layout"),
    ]
    listing = [dict(zip(("name", "task", "in_workspace", "description"), row, strict=True)) for row in rows]
    if arguments.json:
        print_json(listing)
    else:
        print_table(listing)


def _download(arguments: Namespace) -> None:
    with progress_display() as report:
        path = load.fetch_edition(arguments.edition, report)
    print(path)


def _remove(arguments: Namespace) -> None:
    name, task = arguments.name, arguments.task
    is_click_table = name in list_click_tables()
    if not task and is_click_table and name in load.list_datasets():
        raise RecsysError(f"{name} is both a dataset and a click table. Say which with --task.")
    is_clicks = task == "criteo" if task else is_click_table
    moved = (remove_click_table if is_clicks else load.remove_dataset)(name)
    note(f"Removed {name}." + (f" In case it is your only copy, it is now {moved}." if moved else ""))
