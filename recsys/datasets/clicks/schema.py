"""What each column of a click table is: the label, a number, a category, or something to leave out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recsys.datasets.clicks.cells import find_columns, label_of, labels_of, numbers_of, texts_of
from recsys.datasets.clicks.pieces import CRITEO, CRITEO_NUMERIC, LABEL, Piece
from recsys.datasets.ids import natural_sorted
from recsys.datasets.tables.headers import Column, locate
from recsys.datasets.tables.numbers import MISSING, distinct
from recsys.errors import RecsysError

if TYPE_CHECKING:
    from recsys.clicks.config import ClickConfig

Role = Literal["numeric", "categorical", "ignored"]

MIN_ROWS_FOR_IDS = 20  # in fewer, any column may happen not to repeat
ID_SHARE = 0.999  # of cells that differ, in a column that names its rows
NUMBER_SHARE = 0.9  # of cells that are numbers, in a numeric column with slips
FEW_VALUES = 20  # with no more, a column is numeric only if every cell is a number
LABEL_SAMPLE_ROWS = 1000
SUGGESTED_LABELS = 3
_LABEL_NAME = re.compile(r"label|target|y|(is|was|has)?[\W_]*click(ed)?", re.IGNORECASE)
_LABEL_HINT = re.compile("label|click|target|^y$", re.IGNORECASE)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|code|zip|zipcode|postcode|hash|sku|uid))$|[a-z](Id|ID)$|^(?i:id[\W_])"
)
_NUMBER = r"^[-+−]?[\d.,'’ \x{a0}\x{202f}]*\d[.,]?([eE][-+]?\d+)?$|^[-+]?(?i:inf|infinity)$"
_WITH_UNIT = r"^-?\p{Sc} ?-?[\d.,]+$|^-?[\d.,]+( ?[%\p{Sc}]|[ \x{a0}]\pL{1,4})$"
_CODE = r"^0\d+$|^\d{1,4}e\d{3,}$|^\d{17,}$"  # digits that reading as a number would change


@dataclass(frozen=True)
class Schema:
    """A table's label, and the role of each other column with the reason for it, in natural order."""

    label: str
    roles: dict[str, Role]
    reasons: dict[str, str]

    def having(self, role: Role) -> tuple[str, ...]:
        return tuple(name for name, own in self.roles.items() if own == role)

    def notices(self) -> list[str]:
        """What was inferred, for the user to check. Criteo's own columns need no mention."""
        if set(self.reasons.values()) == {"Criteo's layout"}:
            return []
        ignored = [f"{name} ({self.reasons[name]})" for name in self.having("ignored")]
        groups = {
            "Numeric": self.having("numeric"),
            "Categorical": self.having("categorical"),
            "Ignored": ignored,
        }
        lines = [f"{title} columns: {', '.join(names)}." for title, names in groups.items() if names]
        return [*lines, "To correct a column, name it with --numeric, --categorical or --ignore."]


def infer_schema(piece: Piece, config: ClickConfig, earlier: Mapping[str, Role] | None = None) -> Schema:
    """Infer the columns' roles from a table's first piece, unless the config or `earlier` gives them."""
    likely = likely_labels(piece)[:SUGGESTED_LABELS]
    remedy = "Name the column of clicks with --label" + (f", perhaps {' or '.join(likely)}" if likely else "")
    [label] = find_columns(piece, [config.label or LABEL], remedy)
    headers = list(natural_sorted(pd.Index(piece.table.column_names).drop(label)))
    verdicts: dict[str, tuple[Role, str]] = {}
    if earlier is not None:
        used = find_columns(
            piece, list(earlier), "A warm start needs the columns of the run that it starts from"
        )
        verdicts = {name: (role, "as in the earlier run") for name, role in earlier.items()}
        verdicts |= {
            header: ("ignored", "not in the earlier run") for header in headers if header not in used
        }
    else:
        criteo = locate(headers, [Column(name) for name in CRITEO[1:]])
        known = {headers[place]: name for name, place in criteo.items() if len(criteo) == len(CRITEO) - 1}
        chosen = _chosen(piece, config, label)
        for header in headers:
            if header in chosen:
                verdicts[header] = chosen[header], "as you chose"
            elif header in known:
                verdicts[header] = (
                    "numeric" if known[header] in CRITEO_NUMERIC else "categorical",
                    "Criteo's layout",
                )
            else:
                verdicts[header] = _infer_role(piece, header)
    roles = {name: role for name, (role, _) in verdicts.items()}
    return Schema(label, roles, {name: reason for name, (_, reason) in verdicts.items()})


def label_candidates(piece: Piece) -> list[str]:
    """The columns that hold only 0 and 1, those with a likely name first."""
    found = []
    for header in piece.table.column_names:
        with suppress(RecsysError):
            if pc.count_distinct(texts_of(piece, header)[:LABEL_SAMPLE_ROWS]).as_py() <= 2:
                labels_of(piece, header)
                found.append(header)
    return sorted(found, key=lambda name: not _LABEL_HINT.search(name))


def likely_labels(piece: Piece) -> list[str]:
    """The columns most likely to be the label, by name or by values. A few faulty cells are tolerated."""
    headers = piece.table.column_names
    if named := [header for header in headers if _LABEL_NAME.fullmatch(header)]:
        return named
    binary = [header for header in headers if _mostly_labels(piece, header)]
    return [header for header in binary if _LABEL_HINT.search(header)] or binary


def _mostly_labels(piece: Piece, header: str) -> bool:
    try:
        cells, places = distinct(texts_of(piece, header)[:LABEL_SAMPLE_ROWS])
    except RecsysError:
        return False
    given = np.array([cell.lower() not in MISSING for cell in cells], bool)[places]
    labels = np.array([label_of(cell) is not None for cell in cells], bool)[places]
    return bool(labels.sum() >= NUMBER_SHARE * given.sum() > 0)


def _chosen(piece: Piece, config: ClickConfig, label: str) -> dict[str, Role]:
    chosen: dict[str, Role] = {}
    wishes: dict[Role, tuple[str, ...]]
    wishes = {"numeric": config.numeric, "categorical": config.categorical, "ignored": config.ignore}
    for role, names in wishes.items():
        for header in find_columns(piece, names, f"Correct the list of {role} columns"):
            if header == label or chosen.setdefault(header, role) != role:
                raise RecsysError(f"Column {header} is given two roles. Name it once.")
    return chosen


def _infer_role(piece: Piece, header: str) -> tuple[Role, str]:
    if pa.types.is_nested(piece.table[header].type):
        return "ignored", "not plain values"
    texts = texts_of(piece, header)
    texts = texts.filter(pc.invert(pc.is_in(pc.utf8_lower(texts), pa.array(sorted(MISSING)))))
    if not len(texts):
        return "categorical", "empty in the first rows"
    different = pc.count_distinct(texts).as_py()
    unique = len(piece.table) >= MIN_ROWS_FOR_IDS and different >= ID_SHARE * len(piece.table)

    def share(pattern: str) -> float:
        return pc.mean(pc.match_substring_regex(texts, pattern).cast(pa.int8())).as_py()

    if different > FEW_VALUES and share(_WITH_UNIT) >= NUMBER_SHARE:
        raise RecsysError(
            f"{piece.source}: column {header} holds numbers with a unit, such as {texts[0].as_py()!r}. "
            "Remove the unit, or name the column with --categorical or --ignore."
        )
    if share(_NUMBER) < (NUMBER_SHARE if different > FEW_VALUES else 1):
        reason = "text"
    elif share(_CODE):
        reason = "codes, not quantities"
    elif _ID_NAME.search(header) and share(r"^-?\d+([.,]0+)?$") == 1:
        reason = "named like an id"
    elif unique and share(r"^\d+$") == 1 and np.ptp(numbers_of(piece, header)) < len(texts):
        reason = "row numbers"
    else:
        return "numeric", "numbers"
    return ("ignored", "an id: it differs in every row") if unique else ("categorical", reason)
