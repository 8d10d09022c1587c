"""When ratings were given: which columns say so, and the dates that cannot be right."""

import time

import numpy as np
import pandas as pd

from features.columns import TIME
from recsys.datasets.tables.reader import Column, Table
from recsys.datasets.tables.times import DAY, times_of_day
from recsys.errors import RecsysError

DATE, CLOCK = "date rated", "time"
COLUMNS = (
    Column(
        TIME,
        ("ts", "unix timestamp", "unix time", "epoch", "timestamp ms", "rating timestamp", "tstamp"),
        "time",
        required=False,
    ),
    Column(
        DATE,
        ("rated at", "rating date", "datetime", "date", "created at"),
        required=False,
        rivals=[("date", "created at")],
    ),
    Column(CLOCK, ("time of day",), required=False),
)
ZONE_SLACK = 2 * DAY  # how far two true accounts of one moment can differ, through zones and rounding
LONGEST_DURATION = 1e8  # as a timestamp this is in 1973; no viewing is as long, even in milliseconds
STRAY_YEARS, STRAY_SHARE = 10, 0.05  # outliers: at most this share of ratings, so many years from the rest


def rating_times(table: Table, notices: list[str]) -> pd.Series | None:
    """Seconds since 1970 from a table that was read with COLUMNS, or None if it has no such column.

    A column called `time` is judged by its cells: it may hold timestamps, times of day or durations.
    """
    if TIME in table.frame:
        return table.frame[TIME]
    if CLOCK not in table.frame:
        return table.convert(DATE, "time") if DATE in table.frame else None
    clock = table.headers[CLOCK]
    if DATE not in table.frame:
        if 0 < (times := table.convert(CLOCK, "time")).max() < LONGEST_DURATION:
            raise table.error(
                table.shape.skip,
                f"the numbers in column {clock} are too small for dates. If they give the order of the "
                "ratings, call it timestamp. If they are durations, call it duration.",
            )
        return times

    if (since_midnight := times_of_day(table.frame[CLOCK])) is not None:
        dates = table.convert(DATE, "time")
        return dates.mask((dates > 0) & (dates % DAY == 0), dates + since_midnight)
    if (times := _readable(table, CLOCK)) is None or not times.median() >= LONGEST_DURATION:
        notices.append(
            f"{table.name}: ratings are dated by column {table.headers[DATE]}, as {clock} holds no dates."
        )
        return table.convert(DATE, "time")
    if (dates := _readable(table, DATE)) is None:
        return times
    if (apart := ((times - dates).abs() > ZONE_SLACK) & (times > 0) & (dates > 0)).any():
        raise table.error(
            apart.idxmax(),
            f"the columns {table.headers[DATE]} and {clock} give different days, and either could be "
            "when the rating was given. Call the one that is timestamp.",
        )
    return times.where(times > 0, dates)


def in_the_future(times: pd.Series) -> pd.Series:
    """Which of these seconds since 1970 have yet to come, in every time zone."""
    return times > time.time() + ZONE_SLACK


def check_not_future(table: Table, times: pd.Series) -> None:
    """Fail on the first date that has yet to come. `times` are indexed by line."""
    if (future := in_the_future(times)).any():
        line = future.idxmax()
        raise table.error(line, f"the date {_day(times[line])} is in the future. Correct or clear it.")


def check_dataset_dates(table: Table, times: pd.Series, notices: list[str]) -> None:
    """Refuse dates in the future, and name those that are possible but far from all the others.

    Data that lies mostly in the future has been shifted or simulated, and is in order.
    """
    known = times > 0
    if in_the_future(times).sum() <= known.sum() / 2:
        check_not_future(table, times)
    year = 365.25 * DAY
    counts = np.bincount((times[known].to_numpy() / year).astype(np.intp))
    years = np.flatnonzero(counts)
    for era in np.split(years, np.flatnonzero(np.diff(years) > STRAY_YEARS) + 1):
        if 0 < (count := counts[era].sum()) <= STRAY_SHARE * counts.sum():
            line = (known & times.between(era[0] * year, (era[-1] + 1) * year)).idxmax()
            notices.append(
                f"{table.name}: {count:,} rating(s) are dated over {STRAY_YEARS} years from nearly all "
                f"others (the first on {table.place(line)}, {_day(times[line])}). "
                "If that is a slip, correct it."
            )


def _readable(table: Table, column: str) -> pd.Series | None:
    try:
        return table.convert(column, "time")
    except RecsysError:
        return None


def _day(seconds: float) -> str:
    return str(np.datetime64(int(seconds // DAY), "D"))
