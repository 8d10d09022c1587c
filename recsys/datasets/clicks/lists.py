"""Many-valued cells: `a|b|c`, `["a", "b"]`, or a list in a DataFrame or a Parquet file."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.clicks.vocabulary import BETWEEN_ITEMS
from recsys.datasets.clicks.cells import SPACE, respelled, texts_of
from recsys.datasets.clicks.pieces import Piece
from recsys.datasets.frames import as_text

SEPARATORS = ("|", ";", ",")
SEVERAL_SHARE = 0.05  # of cells that have the separator, at the least
BRACKETED_SHARE = 0.9
ITEM_REUSE = 1.5  # in how many different cells an item is, on average

_BRACKETED = r"(?s)^(\[.*\]|\{.*\}|\(.*\))$"
_QUOTED = r"""(?s)^[\[{(]\s*["'].*["'],?\s*[\]})]$"""

Replace = Callable[[Any, str, str], Any]


def marked(cells: Any, separator: str, replace: Replace, where: Callable[[Any, str, Any, Any], Any]) -> Any:
    """The cells with BETWEEN_ITEMS between their items, in Arrow or in TensorFlow.

    `replace(cells, pattern, text)` and `where(cells, pattern, if it matches, if not)` take RE2 patterns.
    """
    cells = replace(cells, f"^{SPACE}|{SPACE}$", "")
    quoted = replace(cells, r"""^[\[{(]\s*["']|["'],?\s*[\]})]$|["'][,\s]+["']""", BETWEEN_ITEMS)
    bare = replace(cells, r"^[\[{(]|[\]})]$", "")
    bare = where(bare, "(?s).*,.*", replace(bare, ",", BETWEEN_ITEMS), replace(bare, r"\s+", BETWEEN_ITEMS))
    plain = replace(cells, f"[{separator}]", BETWEEN_ITEMS)
    return where(cells, _QUOTED, quoted, where(cells, _BRACKETED, bare, plain))


def items_of(piece: Piece, header: str, separator: str) -> pa.DictionaryArray:
    """A column with each cell's different items in one spelling, sorted, and joined by BETWEEN_ITEMS."""
    encoded = list_texts(piece, header).combine_chunks().dictionary_encode()
    split = _split(encoded.dictionary, separator)
    items = pa.table({"cell": split.value_parent_indices(), "item": respelled(split.flatten())})
    items = items.filter(pc.not_equal(items["item"], "")).group_by(items.column_names).aggregate([])
    items = items.sort_by([("cell", "ascending"), ("item", "ascending")])
    starts = np.searchsorted(items["cell"].to_numpy(), np.arange(len(split) + 1)).astype(np.int32)
    cells = pa.ListArray.from_arrays(starts, items["item"].combine_chunks())
    return pa.DictionaryArray.from_arrays(encoded.indices, pc.binary_join(cells, BETWEEN_ITEMS), safe=False)


def list_texts(piece: Piece, header: str) -> pa.ChunkedArray:
    """A column as text. Real lists are written in brackets."""
    column = piece.table[header]
    return (
        pa.chunked_array([as_text(column.combine_chunks())])
        if is_list(column.type)
        else texts_of(piece, header)
    )


def is_list(kind: pa.DataType) -> bool:
    """Whether a column holds lists of plain values."""
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists) and not pa.types.is_nested(kind.value_type)


def likeliest_separator(texts: pa.ChunkedArray) -> str:
    """The separator that most cells have, or else a space if any has one."""
    counts = {
        each: pc.sum(pc.match_substring(texts, each), min_count=0).as_py() for each in (*SEPARATORS, " ")
    }
    best = max(SEPARATORS, key=counts.__getitem__)
    return " " if counts[" "] and not counts[best] and not _are_bracketed(texts) else best


def are_lists(texts: pa.ChunkedArray) -> bool:
    """Whether cells are in brackets, or are different combinations of the same items.

    `Paris, France` is one value: there are more such items than there are different cells.
    """
    if _are_bracketed(texts):
        return True
    separator, cells = likeliest_separator(texts), pc.unique(texts)
    if separator == " " or pc.mean(pc.match_substring(texts, separator)).as_py() < SEVERAL_SHARE:
        return False
    items = pc.utf8_trim_whitespace(_split(cells, separator).flatten())
    different = len(items.unique())
    return len(items) >= ITEM_REUSE * different and (separator == "|" or different < len(cells))


def _are_bracketed(texts: pa.ChunkedArray) -> bool:
    """An interval such as `[0, 4)` is not, and nor is a JSON object."""
    bracketed = pc.match_substring_regex(texts, r"(?s)^\[[^{]*\]$")
    return (pc.mean(bracketed).as_py() or 0) >= BRACKETED_SHARE


def _split(cells: pa.Array, separator: str) -> pa.ListArray:
    def where(texts: pa.Array, pattern: str, matching: pa.Array, other: pa.Array) -> pa.Array:
        return pc.if_else(pc.match_substring_regex(texts, pattern), matching, other)

    return pc.split_pattern(marked(cells, separator, pc.replace_substring_regex, where), BETWEEN_ITEMS)
