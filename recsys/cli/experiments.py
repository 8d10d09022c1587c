"""`recsys ablate`, `recsys compare` and `recsys evaluate`."""

from argparse import ArgumentParser, Namespace

import recsys
from recsys import api
from recsys.cli.options import Command, add_data_flags, add_json, add_run, data_options
from recsys.cli.output import note, print_estimates, print_frame, print_json, printable, progress_display
from recsys.task import all_tasks


def ablate(parser: ArgumentParser) -> Command:
    add_run(parser)
    parser.add_argument("--data", metavar="PATH", help="Where a click run's table is now, if it has moved")
    add_json(parser)
    return _ablate


def compare(parser: ArgumentParser) -> Command:
    parser.add_argument("run_a", metavar="RUN_A")
    parser.add_argument("run_b", metavar="RUN_B")
    add_json(parser)
    return _compare


def evaluate(parser: ArgumentParser) -> Command:
    parser.add_argument("runs", metavar="RUN", nargs="+")
    parser.add_argument("--data", metavar="PATH|NAME", required=True, help="New ratings, or labelled rows")
    add_json(parser)
    add_data_flags(parser, *(task.reading_flags for task in all_tasks()))
    return _evaluate


def _ablate(arguments: Namespace) -> None:
    with progress_display() as report:
        ablation = recsys.ablate(arguments.run, data=arguments.data, report=report)
    if arguments.json:
        print_json(ablation.as_dict())
    else:
        print(printable(ablation.summary))
        for metric, title in ablation.titles.items():
            print(f"\n{title}")
            figures = ablation.figures(metric).rename(columns={"value": metric})
            print_frame(ablation.variants[["variant"]].join(figures))


def _compare(arguments: Namespace) -> None:
    comparison = api.compare(arguments.run_a, arguments.run_b)
    if arguments.json:
        print_json(comparison.as_dict())
        return
    print(printable(comparison.summary))
    for title, table in comparison.tables().items():
        if not table.empty:
            print(f"\n{title}")
            print_frame(table)


def _evaluate(arguments: Namespace) -> None:
    with progress_display() as report:
        board = api.evaluate(arguments.runs, arguments.data, report=report, **data_options(arguments))
    note(*board.notices)
    figures = board.as_dict()
    if arguments.json:
        note(board.summary)
        return print_json(figures)
    print(*map(printable, board.summary.split("\n")), "", sep="\n")
    return print_estimates(figures)
