"""The further columns of a movies or users table as fields: categorical, many-valued or numeric."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from features.columns import GENRE_SEPARATOR, RATING
from recsys.datasets.tables.headers import declared_type
from recsys.datasets.tables.numbers import MISSING, CellError, parse_numbers
from recsys.datasets.tables.reader import Table
from recsys.datasets.tables.times import DAY, parse_times

NO_VALUE = MISSING - {"na", "none", "nat"}  # those are also North America, an occupation and a name
FEW_VALUES = 25  # whole numbers with no more values than this are codes
MOST = 0.95  # of a column's cells; the few others in a column of numbers or dates are missing
SHARED = 0.1  # with fewer of its rows sharing a value, a category has nothing to teach
SENTENCE_WORDS = 6
LEADING = 0.2  # commas make a list if this share of the values after one also start some cell
SAME, FEWEST_TO_CORRELATE = 0.995, 20  # a column that correlates so well with another is a rounding of it
DAYS_PER_YEAR = 365.25

_NUMBER = (
    r"[-+−]?[$€£¥]? ?[-+−]?[0-9.,]*[0-9](?:[ '’\xa0][0-9]{3})*(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)? ?[$€£¥%]?"
)
_DATE = (
    r"(?i)(?:\d{4}-\d\d(?:$|-)|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:$|[ T,])"
    r"|(?:\d\d?[- ])?[a-z]{3,9}[- ](?:\d\d?, )?\d{4}$)"
)
_MONTH_OR_DIGITS = r"(?i)\d[-/.]\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LINK = r"(?i)(?:https?://|www\.)\S+|\S+\.(?:jpe?g|png|gif|webp|html?)|\S+@\S+\.\w+"
_CODE_NAME = re.compile(r"\b(id|code|zip|zipcode|postcode|postal|isbn|sku|phone)\b")
_TIME_NAME = re.compile(r"\b(timestamp|date|at)$")
_SUMMARY_NAME = re.compile(
    r"(?!.*\b(imdb|tmdb|critics?)\b)(?=.*\b(ratings?|stars)\b)"
    r"(.*\b(mean|avg|average|median|std|count|num|number|n|total)\b|ratings?$)"
)


class _LeftOutError(Exception):
    """A column is no field, for this reason."""


def make_fields(table: Table, key: str, ratings: pd.DataFrame, notices: list[str]) -> pd.DataFrame:
    """Every column of `table` but `key` as a field, in MovieData's form, by the ids in `key`.

    `ratings` has the columns `key` and rating. A column that was computed from them would give them away.
    """
    rows = table.frame.set_index(key)
    if rows.columns.empty:
        return rows
    summary = ratings.groupby(key, observed=True)[RATING].agg(["count", "mean", "sum"])
    summary = summary.set_axis(summary.index.astype("str")).reindex(rows.index)
    fields, made, left_out = {}, [], []
    for header, cells in rows.items():
        name, declared = declared_type(str(header))
        try:
            fields[name], kind = _field(name, declared, cells, summary, table.shape.separator == ";")
            made.append(f"{name} ({kind})")
        except _LeftOutError as reason:
            left_out.append(f"{name} ({reason})")
    if made:
        notices.append(f"{table.name} gives the field(s) {', '.join(made)}.")
    if left_out:
        notices.append(f"{table.name}: left out the column(s) {', '.join(left_out)}.")
    return pd.DataFrame(fields, rows.index)


def in_order(fields: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """A row for each of `ids`, under a plain index. One that had no row has missing values."""
    if fields.columns.empty:
        return pd.DataFrame()
    blanks = {name: "" for name, column in fields.items() if column.dtype.kind != "f"}
    return fields.reindex(ids).fillna(blanks).reset_index(drop=True)


def joined_values(
    cells: pd.Series, separator: str, no_value: Collection[str], spellings: Mapping[str, str]
) -> pd.Series:
    """Each cell's values, sorted and joined by a bar, each under its commonest spelling.

    A cell is a list as Python or JSON writes it, or is cut at the pattern `separator`. `no_value` and the
    keys of `spellings` are in lower case.
    """
    known, tidy = dict(spellings), {}
    for cell in cells.value_counts().index.tolist():
        listed = _listed(cell)
        words = (word.strip() for word in (re.split(separator, cell) if listed is None else listed))
        values = {known.setdefault(word.lower(), word) for word in words if word.lower() not in no_value}
        tidy[cell] = GENRE_SEPARATOR.join(sorted(values))
    return cells.map(tidy).astype("str")


def _field(
    name: str, declared: str, cells: pd.Series, summary: pd.DataFrame, commas: bool
) -> tuple[pd.Series, str]:
    """A column's values, and what it is in words. `declared` is the type that RecBole's header gives."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    filled = cells[~cells.str.lower().isin(MISSING)]
    if filled.empty:
        raise _LeftOutError("empty")
    if declared == "float_seq":
        raise _LeftOutError("lists of numbers")
    if filled.str.fullmatch(_LINK).mean() > 0.5:
        raise _LeftOutError("links")
    is_number = filled.str.fullmatch(_NUMBER)
    is_date = filled.str.match(_DATE) & filled.str.contains(_MONTH_OR_DIGITS)
    is_code = (
        declared.startswith("token") or _CODE_NAME.search(words) or filled.str.fullmatch(r"0[0-9]+").any()
    )
    if is_date.mean() >= MOST or (_TIME_NAME.search(words) and filled.str.fullmatch(r"[0-9]{8,}").all()):
        years = 1970 + _parsed(filled[is_date | is_number], parse_times) / DAY / DAYS_PER_YEAR
        return _varying(years.reindex(cells.index)), "a date, as a number of years"
    if is_number.mean() < MOST or is_code:
        whole = filled.str.fullmatch(r"[0-9]+\.0").all()  # as a column of floats saves its codes
        return _categories(cells.str.removesuffix(".0") if whole else cells, declared)

    bare = filled[is_number].str.replace(r" ?[$€£¥%] ?", "", regex=True)
    numbers = _varying(_parsed(bare, lambda texts: parse_numbers(texts, commas)).reindex(cells.index))
    if _SUMMARY_NAME.match(words) or _follows(numbers, summary):
        raise _LeftOutError("it sums up the ratings, and would give away those that are held out")
    if not declared and (numbers.dropna() % 1 == 0).all():
        if len(numbers) > FEW_VALUES and (numbers.diff().iloc[1:] == 1).all():
            raise _LeftOutError("row numbers")
        if numbers.nunique() <= min(FEW_VALUES, numbers.count() / 2):
            codes = numbers.map("{:.0f}".format, na_action="ignore").astype("str")
            return _categories(codes.fillna(cells), declared)
    others = len(filled) - len(bare)
    return numbers, "numeric" + f"; {others:,} other cell(s) count as missing" * bool(others)


def _parsed(cells: pd.Series, parse: Callable[[pa.ChunkedArray], np.ndarray]) -> pd.Series:
    try:
        return pd.Series(parse(pa.chunked_array([cells.tolist()], pa.string())), cells.index)
    except CellError as error:
        raise _LeftOutError(f"{error.value!r} {error.problem}") from None


def _varying(values: pd.Series) -> pd.Series:
    if values.nunique(dropna=False) == 1:
        raise _LeftOutError("the same in every row")
    return values


def _follows(numbers: pd.Series, summary: pd.DataFrame) -> bool:
    """Whether the numbers are each row's count, mean or sum of ratings, on any scale."""
    both = summary.assign(numbers=numbers).corr(min_periods=FEWEST_TO_CORRELATE)
    return bool((both["numbers"].drop("numbers") >= SAME).any())


def _categories(cells: pd.Series, declared: str) -> tuple[pd.Series, str]:
    separator = r"[\s|]" if declared == "token_seq" else _separator(cells)
    field = _varying(joined_values(cells, separator, NO_VALUE, {}))
    filled = field[field != ""]
    values = filled.str.split(GENRE_SEPARATOR, regex=False).explode().astype("str")
    if (values.str.count(r"\s+") + 1).mean() > SENTENCE_WORDS:
        raise _LeftOutError("free text")
    if values.index[values.duplicated(keep=False)].nunique() < SHARED * len(filled):
        raise _LeftOutError("a different value in nearly every row")
    kind = "many-valued" if len(values) > len(filled) else "categorical"
    return field, f"{kind}, {values.nunique():,} value{'s' * (values.nunique() != 1)}"


def _separator(cells: pd.Series) -> str:
    """Bars if there are any. Otherwise semicolons, and commas too unless they are as in "Paris, France"."""
    if cells.str.contains("|", regex=False).any():
        return r"\|"
    if cells.str.contains(";", regex=False).any():
        return ";"
    lists = [[part.strip() for part in cell.split(",")] for cell in cells.unique().tolist()]
    first, later = {parts[0] for parts in lists}, Counter(part for parts in lists for part in parts[1:])
    return "," if sum(later[part] for part in first) >= LEADING * later.total() else ";"


def _listed(cell: str) -> list[str] | None:
    """The values of ['Drama', 'War'] or TMDB's [{'id': 18, 'name': 'Drama'}]; None for any other text."""
    if cell[:1] + cell[-1:] not in ("[]", "{}", "()"):
        return None
    if re.fullmatch(r"\[(\s*('[^']*'|\"[^\"]*\"))+\s*\]", cell):  # as NumPy prints an array, with no commas
        return _names([quoted[1:-1] for quoted in re.findall(r"'[^']*'|\"[^\"]*\"", cell)])
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return _names(parse(cell))
    return None


def _names(value: Any) -> list[str]:
    if isinstance(value, list | tuple | set):
        return [name for item in value for name in _names(item)]
    if isinstance(value, dict):
        return _names(value["name"] if "name" in value else list(value.values()))
    return [] if value is None else [str(value).replace(GENRE_SEPARATOR, "/")]
