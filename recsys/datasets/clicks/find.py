"""Finding click data: a path, a table kept in the workspace, the Criteo sample or generated rows."""

import re
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd

from features.columns import MOVIE, RATING, USER
from recsys.datasets.clicks import labels
from recsys.datasets.clicks.files import table_files
from recsys.datasets.clicks.pieces import LABEL, ClickSource, Piece, read_pieces
from recsys.datasets.clicks.synthetic import SYNTHETIC, generate_clicks
from recsys.datasets.download import download
from recsys.datasets.library import Library, digest, first_release_lock, name_from
from recsys.datasets.movies import ratings
from recsys.datasets.sources import File, Source, Upload, as_file, as_folder, shown_name
from recsys.datasets.tables.headers import locate
from recsys.datasets.tables.reader import read_header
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
RATING_COLUMNS = 4  # in a file without a header: user, movie, rating and time


def _is_copy(path: Path) -> bool | None:
    """Whether version 0.1.0 wrote this file. It copied tables as they were, and left only a `.lock`."""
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
    """Whether a file or folder has a column that may be a label, and is not laid out as ratings."""
    try:
        piece = find_clicks(path).first_piece()
    except RecsysError as error:  # Ratings may lack a header too, but have few columns.
        return error.field == "header" and read_header(table_files(path)[0]).width > RATING_COLUMNS
    headers, likely = piece.table.column_names, labels.likely_labels(piece)
    found = locate(headers, list(ratings.COLUMNS.values()))
    if not likely or not any(map(str.isalpha, "".join(headers))):
        return False
    if labels.is_named_as_label(likely[0]) or labels.evident_positive(labels.label_values(piece, likely[0])):
        return not {USER, MOVIE, RATING} <= set(found)
    return not {USER, MOVIE, RATING} & set(found)


def list_click_tables() -> list[str]:
    """The names of the click tables in the workspace, sorted."""
    return CLICK_TABLES.names()


def add_click_table(source: Source | pd.DataFrame, name: str | None = None, *, replace: bool = False) -> str:
    """Check a table's first rows, keep a copy, and return the name it goes by. A folder is kept as a zip.

    Adding the same table again changes nothing. Another one under a taken name needs `replace`.
    """
    folder = as_folder(source)
    file = folder or as_file(source, "clicks.parquet")
    base = f"{shown_name(folder)}.zip" if folder else Path(file.name).name
    stem = CLICK_TABLES.name_of(base)
    name = name or name_from(stem) or "clicks"
    path = CLICK_TABLES.path_for(name, base[len(stem) :])
    label_settings(find_clicks(file))

    def write(target: IO[bytes]) -> None:
        if isinstance(file, File):
            with file.open() as stream:
                shutil.copyfileobj(stream, target)
            return
        with zipfile.ZipFile(target, "w") as packed:
            for part in table_files(file):
                with part.open() as stream, packed.open(part.name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(stream, member)

    def contents(table: Source) -> object:
        return (
            [(part.name, digest(part)) for part in table_files(table)] if folder else digest(as_file(table))
        )

    CLICK_TABLES.add(path, write, lambda existing: contents(existing) == contents(file), replace)
    return name


def label_settings(data: ClickData) -> dict[str, str]:
    """The settings that training needs to be told of a table's label, with the likeliest values.

    Of several columns that may be the label it takes the last without a slip, and of two values the rarer.
    """
    piece = data.first_piece()
    if not (likely := labels.likely_labels(piece)):
        raise RecsysError(
            f"{data.name} has no column of just two values. Add one that says which rows were clicked."
        )
    held = {label: labels.label_values(piece, label) for label in likely}
    label = likely[0]
    if not labels.is_named_as_label(label):
        label = min(reversed(likely), key=lambda each: len(held[each]) > 2)
    values = held[label]
    settings = {} if label == LABEL else {"label": label}
    if not labels.evident_positive(values):
        settings["positive"] = values[:2][-1]
    labels.find_positive(piece, label, settings.get("positive"))  # names a line at fault
    return settings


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
