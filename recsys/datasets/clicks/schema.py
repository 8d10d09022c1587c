"""What each column of a click table is: the label, a number, a category, a list, a date, or left out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.datasets.clicks import lists, times
from recsys.datasets.clicks.cells import find_columns, numbers_of, texts_of
from recsys.datasets.clicks.columns import Columns, Role
from recsys.datasets.clicks.labels import YES, find_label, find_positive
from recsys.datasets.clicks.pieces import CRITEO_CATEGORICAL, CRITEO_NUMERIC, Piece
from recsys.datasets.ids import natural_sorted
from recsys.datasets.tables.headers import Column, locate
from recsys.datasets.tables.numbers import MISSING
from recsys.errors import RecsysError

if TYPE_CHECKING:
    from recsys.clicks.config import ClickConfig
    from recsys.datasets.clicks.find import ClickData

MIN_ROWS_FOR_IDS = 20  # in fewer, any column may happen not to repeat
ID_SHARE = 0.999  # of cells that differ, in a column that names its rows
NUMBER_SHARE = 0.9  # of cells that are numbers, in a numeric column with slips
FEW_VALUES = 20  # with no more, whole numbers are codes, and one word makes a column text
ROWS_PER_CODE = 5  # on average, at the least
DATED_SHARE = 0.9  # of cells that are given, in a column that dates the rows
IN_CRITEO = "Criteo's layout"
CRITEO_COLUMNS = [
    *(Column(name, (f"integer feature {name[1:]}",)) for name in CRITEO_NUMERIC),
    *(Column(name, (f"categorical feature {name[1:]}",)) for name in CRITEO_CATEGORICAL),
]
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|code|zip|zipcode|postcode|hash|sku|uid|type|category))$|[a-z](Id|ID)$|^(?i:id[\W_])"
    r"|^C\d+$"
)
_CLOCK_NAME = re.compile(r"day|date|week|period|ts|time|timestamp", re.IGNORECASE)
_OTHER_DATE = re.compile(
    r"birth|dob|sign|regist|join|install|expir|since|releas|publish|launch", re.IGNORECASE
)
_NUMBER = r"^[-+−]?[\d.,'’ \x{a0}\x{202f}]*\d[.,]?([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"
_NUMBERS = r", |,\d\d?,"  # commas that list numbers, as no single number has them
_WHOLE = r"^-?\d+([.,]0{1,2})?$"
_WITH_UNIT = r"^-?\p{Sc} ?-?[\d.,]+$|^-?[\d.,]+( ?[%\p{Sc}]|[ \x{a0}]\pL{1,4})$"
# Digits that reading as a number would change, and versions or addresses such as 1.2.10.
_CODE = r"^0\d+$|^\d{1,4}e\d{3,}$|^\d{17,}$|^\d+\.\d\d?\.\d|^(\d+\.){2,}\d\d?$"


class Verdict(NamedTuple):
    """A column's role and why. `form` is a date's spelling, or the separator of a many-valued cell."""

    role: Role
    reason: str
    form: str = ""


@dataclass(frozen=True)
class Schema:
    """A table's label, its value for a click, and a verdict on each other column, in natural order.

    `time` is the column that says when each row happened, and `time_form` its spelling if it holds dates.
    """

    label: str
    positive: str
    verdicts: dict[str, Verdict]
    time: str = ""
    time_form: str = ""

    @property
    def roles(self) -> dict[str, Role]:
        return {name: verdict.role for name, verdict in self.verdicts.items()}

    @property
    def columns(self) -> Columns:
        separators, dates = (
            {name: self.verdicts[name].form for name in sorted(self.having(role))}
            for role in ("many-valued", "date")
        )
        return Columns(self.having("numeric"), self.having("categorical", "many-valued"), separators, dates)

    def having(self, *roles: str) -> tuple[str, ...]:
        return tuple(name for name, verdict in self.verdicts.items() if verdict.role in roles)

    def notices(self) -> list[str]:
        """What was inferred, for the user to check. Criteo's own columns need no mention."""
        if self.positive == YES and {verdict.reason for verdict in self.verdicts.values()} == {IN_CRITEO}:
            return []
        groups = {
            "Numeric columns": self.having("numeric"),
            "Categorical columns": self.having("categorical"),
            "Many-valued columns": self.having("many-valued"),
            "Date columns, read as hour and weekday in UTC": self.having("date"),
            "Ignored columns": [f"{name} ({self.verdicts[name].reason})" for name in self.having("ignored")],
        }
        return [
            f"A click is a row whose {self.label} is {self.positive}.",
            *(f"{title}: {', '.join(names)}." for title, names in groups.items() if names),
            "To correct a column, name it with --numeric, --categorical, --many-valued or --ignore.",
        ]


def infer_schema(source: ClickData, config: ClickConfig, earlier: Columns | None = None) -> Schema:
    """Infer the columns' roles from a table's first piece, unless the config or `earlier` gives them."""
    piece = source.first_piece(config.label)
    label = find_label(piece, config.label)
    positive = find_positive(piece, label, config.positive)
    headers = list(natural_sorted(pd.Index(piece.table.column_names).drop(label)))
    time = find_columns(piece, [config.time], "Choose another with --time")[0] if config.time else ""
    if time == label:
        raise RecsysError(f"Column {time} is given two roles. Name it once.")
    if earlier is not None:
        remedy = "It needs the columns of the earlier run"
        used = dict(zip(find_columns(piece, list(earlier.roles), remedy), earlier.roles, strict=True))
        forms = {**earlier.lists, **earlier.dates}
        verdicts = {
            name: Verdict(role, "as in the earlier run", forms.get(name, ""))
            for name, role in earlier.roles.items()
        }
        verdicts |= {
            each: Verdict("ignored", "not in the earlier run") for each in headers if each not in used
        }
        time = used.get(time, time)
    else:
        criteo = locate(headers, CRITEO_COLUMNS)
        known = {
            headers[place]: Verdict("numeric" if name in CRITEO_NUMERIC else "categorical", IN_CRITEO)
            for name, place in criteo.items()
            if len(criteo) == len(CRITEO_COLUMNS)
        } | _chosen(piece, config, label)
        verdicts = {each: known.get(each) or _infer_role(piece, each, each == time) for each in headers}
        for name, verdict in verdicts.items():
            verdicts[name] = verdict._replace(form=_settled(verdict.form, name, source.pieces([label])))
    time = time or _event_time(piece, verdicts)
    form = verdicts[time].form if time and verdicts[time].role == "date" else ""
    if time and not form and len(given := _given(piece, *find_columns(piece, [time]))):
        form = _settled(times.time_form(time, given, named=True) or "", time, source.pieces([label]))
    return Schema(label, positive, verdicts, time, form)


def _settled(form: str, header: str, pieces: Iterable[Piece]) -> str:
    """Read on until a date shows whether days or months come first, if `form` leaves that open."""
    if form != times.UNSETTLED:
        return form
    for piece in pieces:
        cells = pc.unique(texts_of(piece, *find_columns(piece, [header])))
        if (form := times.day_order(cells)) in (times.DAY_FIRST, times.MONTH_FIRST):
            return form
    raise RecsysError(
        f"{piece.source}: the dates in column {header}, such as {cells[0].as_py()!r}, may be day/month or "
        "month/day, and none settles it. Write them like 2024-01-31, or leave the column out with --ignore."
    )


def _event_time(piece: Piece, verdicts: dict[str, Verdict]) -> str:
    """The column that dates the rows: the latest of the dates that nearly all have, or else a day counter."""
    medians = {}
    for name, verdict in verdicts.items():
        if verdict.role == "date" and not _OTHER_DATE.search(name):
            seconds = times.seconds_of(piece, find_columns(piece, [name])[0], verdict.form)
            if np.isfinite(seconds).mean() >= DATED_SHARE:
                medians[name] = np.nanmedian(seconds)
    counters = (
        name
        for name, verdict in verdicts.items()
        if verdict.role == "numeric" and _counts_time(piece, *find_columns(piece, [name]))
    )
    return max(medians, key=medians.__getitem__) if medians else next(counters, "")


def _counts_time(piece: Piece, header: str) -> bool:
    """Whether a column has a name like `day`, and numbers that never fall. It may be one day so far."""
    if _CLOCK_NAME.fullmatch(header) and len(piece.table) >= MIN_ROWS_FOR_IDS:
        with suppress(RecsysError):
            return bool((np.diff(numbers_of(piece, header)) >= 0).all())
    return False


def _chosen(piece: Piece, config: ClickConfig, label: str) -> dict[str, Verdict]:
    chosen: dict[str, Verdict] = {}
    wishes: dict[Role, tuple[str, ...]] = {
        "numeric": config.numeric,
        "categorical": config.categorical,
        "many-valued": config.many_valued,
        "ignored": config.ignore,
    }
    for role, names in wishes.items():
        for header in find_columns(piece, names, f"Correct the list of {role} columns"):
            form = lists.likeliest_separator(_given(piece, header)) if role == "many-valued" else ""
            if header == label or chosen.setdefault(header, Verdict(role, "as you chose", form)).role != role:
                raise RecsysError(f"Column {header} is given two roles. Name it once.")
    return chosen


def _given(piece: Piece, header: str) -> pa.ChunkedArray:
    """The cells that are not missing, as text."""
    texts = lists.list_texts(piece, header)
    return texts.filter(pc.invert(pc.is_in(pc.utf8_lower(texts), pa.array(sorted(MISSING)))))


def _infer_role(piece: Piece, header: str, is_time: bool) -> Verdict:
    kind = piece.table[header].type
    if lists.is_list(kind):
        return Verdict("many-valued", "lists", lists.SEPARATORS[0])
    if pa.types.is_nested(kind):
        return Verdict("ignored", "not plain values")
    if not len(texts := _given(piece, header)):
        return Verdict("categorical", "empty in the first rows")
    if form := times.time_form(header, texts, is_time or times.is_named_as_time(header)):
        return Verdict("date", "dates or times", form)
    different = pc.count_distinct(texts).as_py()
    unique = len(piece.table) >= MIN_ROWS_FOR_IDS and different >= ID_SHARE * len(piece.table)

    def share(pattern: str) -> float:
        return pc.mean(pc.match_substring_regex(texts, pattern).cast(pa.int8())).as_py()

    if different > FEW_VALUES and share(_WITH_UNIT) >= NUMBER_SHARE:
        raise RecsysError(
            f"{piece.source}: column {header} holds numbers with a unit, such as {texts[0].as_py()!r}. "
            "Remove the unit, or name the column with --categorical or --ignore."
        )
    numbers = share(_NUMBER) >= (NUMBER_SHARE if different > FEW_VALUES else 1)
    if (not numbers or share(_NUMBERS) >= lists.SEVERAL_SHARE) and lists.are_lists(texts):
        return Verdict("many-valued", "several values in a cell", lists.likeliest_separator(texts))
    if not numbers:
        reason = "text"
    elif is_time or _counts_time(piece, header):
        return Verdict("numeric", "counts time")
    elif share(_CODE):
        reason = "codes, not quantities"
    elif share(_WHOLE) < 1:
        return Verdict("numeric", "numbers")
    elif _ID_NAME.search(header):
        reason = "named like an id"
    elif 1 < different <= min(FEW_VALUES, len(texts) / ROWS_PER_CODE):
        reason = "few whole numbers, as codes are"
    elif unique and np.ptp(numbers_of(piece, header)) < len(texts):
        reason = "row numbers"
    else:
        return Verdict("numeric", "numbers")
    return Verdict("ignored", "an id: it differs in every row") if unique else Verdict("categorical", reason)
