"""Tables, notices and progress for a terminal."""

from __future__ import annotations

import math
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from recsys.text import jsonable, to_csv, to_json

if TYPE_CHECKING:
    import pandas as pd

    from recsys.progress import Progress, Reporter
    from recsys.runs.record import Metrics, RunRecord

# Titles come from other people's files, and must not move the cursor or recolour the terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
ERASE_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """`text` on one line, with spaces for control characters."""
    return CONTROL.sub(" ", text)


def note(*messages: str) -> None:
    """Write each message to standard error."""
    for message in messages:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(value: Any) -> None:
    """Write one JSON value to standard output."""
    print(to_json(value, indent=2))


def print_frame(frame: pd.DataFrame, layout: str = "table") -> None:
    """Write a DataFrame to standard output as a table, csv or json."""
    if layout == "csv":
        sys.stdout.write(to_csv(frame))
    elif layout == "json":
        print_json(frame)
    else:
        print_table(jsonable(frame), list(map(str, frame.columns)))


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] | None = None) -> None:
    """Write rows to standard output in aligned columns."""
    print("\n".join(table_lines(rows, columns)))


def table_lines(rows: Sequence[Mapping[str, Any]], columns: Sequence[str] | None = None) -> list[str]:
    """A header and a line for each row. Numbers are aligned right, and what is missing is blank."""
    from prettytable import PrettyTable

    names = columns or list(dict.fromkeys(name for row in rows for name in row))
    table = PrettyTable(header=False, border=False, padding_width=0, right_padding_width=2)
    for position, name in enumerate(names):
        values: list[Any] = [row.get(name) for row in rows]
        numbers = [value for value in values if type(value) in (int, float)]
        places = _decimal_places(numbers)
        cells = [printable(cell) for cell in (name, *(_cell(value, places) for value in values))]
        table.add_column(str(position), cells, "r" if numbers else "l")
    return [line.rstrip() for line in table.get_string().split("\n")]


def interval(metric: Mapping[str, float | None]) -> str:
    """A metric as "0.1234 (0.1100 to 0.1400)", without the interval if it has none."""
    value, low, high = (metric.get(key) for key in ("value", "low", "high"))
    if value is None or math.isnan(value):
        return ""
    if low is None or high is None or not low < high:
        return f"{value:.4f}"
    return f"{value:.4f} ({low:.4f} to {high:.4f})"


def print_results(record: RunRecord) -> None:
    """A table of a run's metrics beside its baselines', for each way in which it was measured."""
    for place, (method, metrics, baselines, _) in enumerate(record.results):
        print("\n" * bool(place) + printable(method))
        if metrics:
            print_estimates({record.name: metrics, **baselines})


def print_estimates(models: Mapping[str, Metrics]) -> None:
    """A table with a column for each model and a row for each metric."""
    print_table(
        [
            {"metric": metric} | {model: interval(of.get(metric, {})) for model, of in models.items()}
            for metric in dict.fromkeys(metric for of in models.values() for metric in of)
        ]
    )


@contextmanager
def progress_display() -> Iterator[Reporter]:
    """A reporter that keeps one live line on a terminal, and elsewhere writes a line for each stage."""
    live, stage = sys.stderr.isatty(), ""

    def report(progress: Progress) -> None:
        nonlocal stage
        line = f"{progress.fraction:4.0%} {printable(progress.stage)}"
        if live:
            print(
                ERASE_LINE + line[: shutil.get_terminal_size().columns - 1],
                end="",
                file=sys.stderr,
                flush=True,
            )
        elif progress.stage != stage:
            note(line)
        stage = progress.stage

    try:
        yield report
    finally:
        if live:
            print(ERASE_LINE, end="", file=sys.stderr, flush=True)


def _decimal_places(numbers: Sequence[float]) -> int:
    if all(float(number).is_integer() for number in numbers):
        return 0
    return 2 if all(round(number, 2) == number for number in numbers) else 4


def _cell(value: Any, places: int) -> str:
    if isinstance(value, float):
        return f"{value:.{places}f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)
