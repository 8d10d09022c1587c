"""The files that hold a click table: one, the parts in a folder or archive, or those of each day."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from recsys.datasets.ids import natural_order
from recsys.datasets.sources import File, Source, as_file, as_folder, files_in, holds_files, shown_name
from recsys.errors import RecsysError

MAX_DEPTH = 5  # as in data/year=2024/month=01/day=31/part-0.parquet
SHOWN_FILES = 5
_NO_TABLE = re.compile(r"[._]|(readme|licen[cs]e)\b", re.IGNORECASE)
_PART = re.compile(r"(part|day|data)[-_]?\d|.*\.parquet$", re.IGNORECASE)
# A path as far as its last date or day number. Spark's parts end in random digits, which are neither.
_DAY = re.compile(
    r"(?:.*[\W_])?(?:(?:19|20)\d\d([-_./]?)(?:0[1-9]|1[0-2])\1[0-3]\d|(?:day|week)[-_= ]?\d+)(?![^\W_])",
    re.IGNORECASE,
)
_SPARK_PART = re.compile(r"part-\d+-[^/]*$")


def table_files(source: Source) -> list[File]:
    """The files that hold the table, in natural order. In a folder they are the least deep that are any."""
    if not holds_files(source):
        return [as_file(source)]
    depths = range(1, MAX_DEPTH + 1) if as_folder(source) else [1]
    levels = ([file for file in files_in(source, depth=depth) if _may_be_table(file)] for depth in depths)
    files = next(filter(None, levels), [])
    files = [files[place] for place in natural_order(pd.Index([file.name for file in files], dtype=str))]
    # Criteo's own archive holds train.txt beside an unlabelled test.txt.
    training = [file for file in files if file.path.name.lower().startswith("train.")]
    if len(training) == 1:
        return training
    if len(files) == 1 or (files and all(map(_day, files))):
        return files
    # Parts in folders that are not days may be of different tables, such as train/ and test/.
    folders = {file.path.parent for file in files if "=" not in file.path.parent.name}
    if files and len(folders) <= 1 and all(_PART.match(file.path.name) for file in files):
        return files
    found = ", ".join(str(file.path) for file in files[:SHOWN_FILES]) or "no table"
    raise RecsysError(f"{shown_name(source)} holds {found}. Name the one file or folder with the clicks.")


def days_of(files: Sequence[File]) -> list[float]:
    """Each file's place among the days that their paths name, or NaN unless they name several."""
    days = [_day(file) for file in files]
    if not all(days) or len(set(days)) < 2:
        return [math.nan] * len(files)
    places = {day: float(place) for place, day in enumerate(dict.fromkeys(days))}
    return [places[day] for day in days]


def _day(file: File) -> str:
    found = _DAY.match(_SPARK_PART.sub("", str(file.path)))
    return found[0] if found else ""


def _may_be_table(file: File) -> bool:
    return not _NO_TABLE.match(file.path.name) and "_temporary" not in file.path.parts
