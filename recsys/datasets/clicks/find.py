"""Finding click data: a path, a table kept in the workspace, the Criteo sample or generated rows."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from recsys.datasets.clicks.cells import labels_of
from recsys.datasets.clicks.pieces import LABEL, ClickSource, Piece, read_pieces
from recsys.datasets.clicks.schema import label_candidates, likely_labels
from recsys.datasets.clicks.synthetic import SYNTHETIC, generate_clicks
from recsys.datasets.download import download
from recsys.datasets.library import Library, digest, first_release_lock, name_from
from recsys.datasets.movies import ratings
from recsys.datasets.sources import File, Source, Upload, as_file
from recsys.datasets.tables.headers import locate
from recsys.errors import RecsysError
from recsys.progress import Reporter, silent
from recsys.workspace import home

SAMPLE_NAME = "criteo_sample"
SAMPLE = f"{SAMPLE_NAME}.txt"
SAMPLE_URL = (
    "https://raw.githubusercontent.com/shenweichen/DeepCTR/"
    f"1b5fe40e158d1ee6af8b1d9df217a5ed5aea9136/examples/{SAMPLE}"
)
SAMPLE_DIGEST = "08b84f12a22438fb534e989a5e4fa245726b2bda001983556bc2aea2f094f724"


def _is_copy(path: Path) -> bool | None:
    """Whether the first release wrote this file. It copied tables as they were, and left only a `.lock`."""
    if first_release_lock(path).exists() and digest(as_file(path)) == SAMPLE_DIGEST:
        return True
    return None if (path.parent / ".lock").exists() else False


CLICK_TABLES = Library(
    kind="click table",
    folder_name="clicks",
    ending=re.compile(r"(\.(csv|tsv|txt|parquet|tar|tgz|gz|zip))*$", re.IGNORECASE),
    downloads=[SAMPLE_NAME],
    built_in=SYNTHETIC,
    elsewhere=[SAMPLE, f"datasets/{SAMPLE}"],
    is_copy=_is_copy,
)


@dataclass(frozen=True)
class ClickData:
    """A table that has been found but not read. `pieces(expected names)` streams it."""

    name: str
    pieces: Callable[[Sequence[str]], Iterator[Piece]]
    path: Path | None = None
    generated: bool = False

    def first_piece(self, label: str | None = None) -> Piece:
        """The rows that columns are judged by."""
        with closing(self.pieces([label or LABEL])) as pieces:  # type: ignore[type-var]
            for piece in pieces:
                return piece
        raise RecsysError(f"{self.name} has no rows. Use a table with a header and a row for each view.")


def find_clicks(data: ClickSource | None = None, report: Reporter = silent) -> ClickData:
    """`data` is a path, a name in the workspace, "synthetic", a DataFrame, or None for the Criteo sample."""
    if data is None:
        data = _sample(report)
    elif isinstance(data, str) and data == SYNTHETIC:
        return ClickData(f"{SYNTHETIC} (generated)", _generated_pieces, generated=True)
    elif isinstance(data, str) and not Path(data).expanduser().exists():
        is_sample = CLICK_TABLES.name_of(data) == SAMPLE_NAME and not CLICK_TABLES.find(data)
        data = _sample(report) if is_sample else CLICK_TABLES.require(data)
    if isinstance(data, str | Path):
        path = Path(data).expanduser().resolve()
        return ClickData(path.name, partial(read_pieces, data), path)
    return ClickData(
        data.name if isinstance(data, Upload | File) else "The table", partial(read_pieces, data)
    )


def holds_clicks(path: Path) -> bool:
    """Whether a file has a column of 0 and 1, and is not laid out as ratings."""
    try:
        piece = find_clicks(path).first_piece()
    except RecsysError:
        return False
    headers = piece.table.column_names
    required = [ratings.COLUMNS[role] for role in ("user", "movie", "rating")]
    is_ratings = len(locate(headers, required)) == len(required) or not any(
        map(str.isalpha, "".join(headers))
    )
    return not is_ratings and bool(label_candidates(piece))


def list_click_tables() -> list[str]:
    """The names of the click tables in the workspace, sorted."""
    return CLICK_TABLES.names()


def add_click_table(source: Source, name: str | None = None, *, replace: bool = False) -> str:
    """Check a file's first rows, keep a copy, and return the name it goes by.

    Adding the same file again changes nothing. Another file under a taken name needs `replace`.
    """
    file = as_file(source)
    base = Path(file.name).name
    stem = CLICK_TABLES.name_of(base)
    name = name or name_from(stem) or "clicks"
    path = CLICK_TABLES.path_for(name, base[len(stem) :])
    piece = find_clicks(file).first_piece()
    if not label_candidates(piece):
        for header in likely_labels(piece):
            labels_of(piece, header)  # names the line at fault
        raise RecsysError(
            f"{file.name} has no column of only 0 and 1. Add one that says which rows were clicked."
        )

    def write(target: IO[bytes]) -> None:
        with file.open() as stream:
            shutil.copyfileobj(stream, target)

    CLICK_TABLES.add(path, write, lambda existing: digest(as_file(existing)) == digest(file), replace)
    return name


def remove_click_table(name: str) -> Path | None:
    """Remove a click table from the workspace, as `Library.remove` describes."""
    return CLICK_TABLES.remove(name)


def _sample(report: Reporter) -> Path:
    path = CLICK_TABLES.folder / SAMPLE
    try:
        return CLICK_TABLES.find(SAMPLE_NAME) or download([SAMPLE_URL], path, SAMPLE_DIGEST, report)
    except RecsysError as error:
        raise RecsysError(
            f"{error} You can get {SAMPLE_URL} yourself and save it as {home() / SAMPLE}, "
            f"or train on generated rows (--data {SYNTHETIC})."
        ) from None


def _generated_pieces(expected: Sequence[str]) -> Iterator[Piece]:
    for table in generate_clicks():
        yield Piece(SYNTHETIC, table, range(1, len(table) + 1))
