"""Tables and results as text that other programs read safely."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@")
NUMBER = re.compile(r"-\d+(\.\d+)?")
# Ids such as -x7Qa and @ann must still join with the file they came from, and one word can call nothing.
ID_COLUMNS = ("userId", "movieId")
WORD = re.compile(r"[-+@][\w-]*")


def to_csv(frame: pd.DataFrame, *, header: bool = True, ids: Collection[str] = ID_COLUMNS) -> str:
    """CSV in which no text is a formula to a spreadsheet: such cells gain a leading apostrophe.

    Numbers stay as they are, and so do single words in the columns `ids`.
    Lists are joined with "; " and dicts become JSON.
    """
    import pandas as pd

    safe = frame.rename(columns=_cell)
    for position, (name, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            harmless = WORD if name in ids else NUMBER
            cells = [_cell(value, harmless) for value in column.tolist()]
            safe.isetitem(position, pd.array(cells, object))  # or ids beside a gap would become floats
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON: tables become lists of rows, arrays lists, and missing or infinite numbers null."""
    return json.dumps(jsonable(value), indent=indent, ensure_ascii=False, allow_nan=False)


def jsonable(value: Any) -> Any:
    """`value` made of dicts, lists, text, finite numbers and None alone."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if hasattr(value, "columns"):
        names = [str(name) for name in value.columns]
        return [dict(zip(names, jsonable(row), strict=True)) for row in value.to_numpy(object).tolist()]
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    import pandas as pd

    return None if pd.isna(value) else str(value)


def _cell(value: Any, harmless: re.Pattern[str] = NUMBER) -> Any:
    if isinstance(value, dict):
        return to_json(value)
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    # The writer would leave a lone carriage return unquoted, and a spreadsheet would start a row there.
    value = value.replace("\r\n", "\n").replace("\r", "\n")
    risky = value.lstrip().startswith(FORMULA_STARTS) or value.startswith("\t")
    return f"'{value}" if risky and not harmless.fullmatch(value) else value


def counted(number: int, thing: str) -> str:
    """Such as "1 film" and "2,000 films"."""
    return f"{number:,} {thing}{'s' * (number != 1)}"
