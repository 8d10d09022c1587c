"""The label of a click table: which column it is, and which of its two values is the click."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from recsys.datasets.clicks.cells import categories_of, find_columns, texts_of
from recsys.datasets.clicks.pieces import LABEL, Piece
from recsys.datasets.tables.headers import header_key
from recsys.datasets.tables.numbers import MISSING
from recsys.datasets.tables.reader import SHOWN_CHARACTERS
from recsys.errors import RecsysError

YES, NO = "1", "0"
SPELLINGS = dict.fromkeys(("true", "t", "yes", "y"), YES) | dict.fromkeys(("false", "f", "no", "n"), NO)
BLANKS = MISSING - {"none"}  # which may be the name of a class
PAIR_SHARE = 0.9  # of cells that hold one of two values, in a label column with slips
GLANCE_ROWS = 1000
SUGGESTED = 3
VAGUE_NAMES = ("y", "target")  # which other columns than a label may have
_NAME = re.compile(r"label|target|y|(is|was|has)?[\W_]*click(ed)?", re.IGNORECASE)
_HINT = re.compile("label|click|target|^y$", re.IGNORECASE)
_POSITIVE = re.compile(r"1|click(ed)?|pos(itive)?|[>≥].+")
_NEGATIVE = re.compile(r"0|-1|none|view(ed)?|impression|skip(ped)?|neg(ative)?|[<≤].+")
_NEGATION = r"(no|not|non|un)[\W_]?"


class Labels:
    """Reads one table's labels, piece by piece. The first value that is not `positive` is the negative."""

    def __init__(self, column: str, positive: str) -> None:
        self.column, self.positive, self.negative = column, _key(positive), ""

    def read(self, piece: Piece) -> np.ndarray:
        """The piece's labels as int8."""
        [header] = find_columns(piece, [self.column])
        cells = categories_of(piece, header)
        values, places = cells.dictionary.to_pylist(), cells.indices.to_numpy()
        keys = [_key(value) for value in values]
        for place in np.argsort(-np.bincount(places), kind="stable"):  # so that a slip is the one blamed
            if not self.negative and keys[place] not in BLANKS | {self.positive}:
                self.negative = keys[place]
        for place, key in enumerate(keys):
            if not key or key not in (self.positive, self.negative):
                shown = repr(values[place][:SHOWN_CHARACTERS]) if key else "an empty cell"
                two = f"{self.positive} for a click and {self.negative or 'one other value'} for none"
                problem = f"the label column {header} holds {shown}. Write {two}."
                raise piece.error(int(np.argmax(places == place)), problem)
        return np.array([key == self.positive for key in keys], np.int8)[places]


def find_label(piece: Piece, name: str | None) -> str:
    """The header of the column `name`. Without a name it is `label`, or the one column named like one."""
    headers = piece.table.column_names
    named = [header for header in headers if _NAME.fullmatch(header)]
    if not name and len(named) == 1:
        return named[0]
    likely = [] if (name or LABEL) in headers else likely_labels(piece)[:SUGGESTED]
    remedy = "Name the column of clicks with --label" + (f", perhaps {' or '.join(likely)}" if likely else "")
    return find_columns(piece, [name or LABEL], remedy)[0]


def find_positive(piece: Piece, header: str, given: str | None) -> str:
    """The value that is a click: the `given` one, or the one that evidently is. Fails on a third value."""
    values = list(counts := _counts(piece, header))
    holds = f"{piece.source}: the label column {header} holds "
    if not _mostly_two(counts):
        raise RecsysError(f"{holds}{len(values):,} different values. Name one that has two with --label.")
    if given and (len(values) < 2 or _key(given) in map(_key, values)):
        positive = given
    elif not given and (evident := evident_positive(values)):
        positive = evident
    else:
        holds += " and ".join(repr(value[:SHOWN_CHARACTERS]) for value in values[:2])
        cause = f", but not {given!r}" if given else ""
        raise RecsysError(f"{holds}{cause}. Say which value is a click with --positive.", "positive")
    Labels(header, positive).read(piece)
    return positive


def label_values(piece: Piece, header: str) -> list[str]:
    """A column's different values, the most frequent first, without the missing ones."""
    return list(_counts(piece, header))


def evident_positive(values: list[str]) -> str | None:
    """The click among the first two `values`, as with 0 and 1, no and yes, <=50K and >50K, or not X and X."""
    keys = [_key(value) for value in values[:2]]
    if keys in ([], [YES], [NO], ["-1"]):
        return YES
    for value, key, other in zip(values, keys, keys[::-1], strict=False):
        if (_POSITIVE.fullmatch(key) and _NEGATIVE.fullmatch(other)) or re.fullmatch(
            _NEGATION + re.escape(key), other
        ):
            return value
    return None


def likely_labels(piece: Piece) -> list[str]:
    """The columns most likely to be the label, by name or by values. A few faulty cells are tolerated.

    Failing all else it is a column of 0, since clicks may be too rare to be among the first rows.
    """
    counts = {
        header: _counts(piece, header) for header in piece.table.column_names if _is_plain(piece, header)
    }
    pairs = [header for header, own in counts.items() if _mostly_two(own)]
    named = [header for header in piece.table.column_names if is_named_as_label(header)]
    if named := [header for header in named if header in pairs or header_key(header) not in VAGUE_NAMES]:
        return sorted(named, key=lambda header: header_key(header) != LABEL)
    zeros = [header for header in pairs if list(counts[header]) == [NO]]
    pairs = [header for header in pairs if len(counts[header]) > 1]
    evident = [header for header in pairs if evident_positive(list(counts[header]))]
    return [header for header in evident or pairs if _HINT.search(header)] or evident or pairs or zeros


def is_named_as_label(header: str) -> bool:
    return bool(_NAME.fullmatch(header))


def _is_plain(piece: Piece, header: str) -> bool:
    """Whether a column holds numbers or text, and few enough values to be worth counting."""
    try:
        return (
            pc.count_distinct(texts_of(piece, header)[:GLANCE_ROWS]).as_py()
            <= (1 - PAIR_SHARE) * GLANCE_ROWS + 2
        )
    except RecsysError:
        return False


def _mostly_two(counts: dict[str, int]) -> bool:
    return sum(list(counts.values())[:2]) >= PAIR_SHARE * sum(counts.values())


def _counts(piece: Piece, header: str) -> dict[str, int]:
    cells = categories_of(piece, header)
    counts: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for value, count in zip(cells.dictionary.to_pylist(), np.bincount(cells.indices), strict=True):
        if (key := _key(value)) not in BLANKS:
            counts[spelling.setdefault(key, value)] += int(count)
    return dict(counts.most_common())


def _key(value: str) -> str:
    """What is compared of a label: `1`, `1.0`, `1,0`, `TRUE` and `Yes` are one."""
    text = value.strip().casefold()
    with suppress(ValueError, OverflowError):
        if (number := float(text.replace(",", ".").replace("−", "-"))) == int(number):
            return str(int(number))
    return SPELLINGS.get(text, text)
