"""Tables and results as text that other programs read safely."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(frame: pd.DataFrame, *, header: bool = True) -> str:
    """CSV in which no text is a formula to a spreadsheet: such cells gain a leading apostrophe.

    Numbers, also those held as text, stay as they are. Lists are joined with "; " and dicts become JSON.
    """
    safe = frame.rename(columns=_cell)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, [_cell(value) for value in frame.iloc[:, position].tolist()])
    # With this line ending the writer quotes a lone carriage return too, which would start a new row.
    return safe.to_csv(index=False, header=header, lineterminator="\r\n")


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON: tables become lists of rows, arrays lists, and missing or infinite numbers null."""
    return json.dumps(plain(value), indent=indent, ensure_ascii=False, allow_nan=False)


def plain(value: Any) -> Any:
    """`value` made of dicts, lists, text, finite numbers and None alone."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "columns"):
        names = [str(name) for name in value.columns]
        return [dict(zip(names, plain(row), strict=True)) for row in value.to_numpy(object).tolist()]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    import pandas as pd

    return None if pd.isna(value) else str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return to_json(value)
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    risky = value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r"))
    is_number = value.removeprefix("-").replace(".", "", 1).isdecimal()
    return f"'{value}" if risky and not is_number else value
