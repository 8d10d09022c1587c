"""Finding click data: a path, a table kept in the workspace, the Criteo sample or generated rows."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from recsys.datasets.clicks.cells import labels_of
from recsys.datasets.clicks.generated import SYNTHETIC, generate_clicks
from recsys.datasets.clicks.schema import label_candidates, likely_labels
from recsys.datasets.clicks.sources import LABEL, ClickSource, Piece, read_pieces
from recsys.datasets.download import download
from recsys.datasets.keeping import MAX_NAME_LENGTH, NAME, digest, name_from, remove_copy, write_receipt
from recsys.datasets.sources import File, Source, Upload, as_file
from recsys.errors import NotFoundError, RecsysError
from recsys.files import PARTIAL, explained, replacing
from recsys.progress import Reporter, silent
from recsys.workspace import home

SAMPLE_NAME = "criteo_sample"
SAMPLE = f"{SAMPLE_NAME}.txt"
SAMPLE_URL = (
    "https://raw.githubusercontent.com/shenweichen/DeepCTR/"
    f"1b5fe40e158d1ee6af8b1d9df217a5ed5aea9136/examples/{SAMPLE}"
)
SAMPLE_DIGEST = "08b84f12a22438fb534e989a5e4fa245726b2bda001983556bc2aea2f094f724"

_ENDING = re.compile(r"(\.(csv|tsv|txt|parquet|tar|tgz|gz|zip))*$", re.IGNORECASE)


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
        data = _kept(data) or (_sample(report) if _stem(data) == SAMPLE_NAME else _unknown(data))
    if isinstance(data, str | Path):
        path = Path(data).expanduser().resolve()
        return ClickData(path.name, partial(read_pieces, data), path)
    return ClickData(
        data.name if isinstance(data, Upload | File) else "The table", partial(read_pieces, data)
    )


def list_click_tables() -> list[str]:
    """The names of the click tables in the workspace, sorted."""
    return sorted({_stem(path.name) for path in _paths()})


def add_click_table(source: Source, name: str | None = None, *, replace: bool = False) -> str:
    """Check a file's first rows, keep a copy, and return the name it goes by.

    Adding the same file again changes nothing. Another file under a taken name needs `replace`.
    """
    file = as_file(source)
    base = Path(file.name).name
    name = name or name_from(_stem(base)) or "clicks"
    if not NAME.fullmatch(name) or name == SYNTHETIC or name != _stem(name):
        raise RecsysError(
            f"Cannot call a click table {name[: 2 * MAX_NAME_LENGTH]!r}. Choose another name, of up to "
            f"{MAX_NAME_LENGTH} letters, digits, dots, dashes and underscores, with no file ending."
        )
    piece = find_clicks(file).first_piece()
    if not label_candidates(piece):
        for header in likely_labels(piece):
            labels_of(piece, header)  # names the line at fault
        raise RecsysError(
            f"{file.name} has no column of only 0 and 1. Add one that says which rows were clicked."
        )
    with explained(f"save the click table {name}"):
        _folder().mkdir(parents=True, exist_ok=True)
        with FileLock(_folder() / ".lock"):
            _store(file, _folder() / f"{name}{base[len(_stem(base)) :]}", replace)
    return name


def remove_click_table(name: str) -> None:
    """Delete the workspace's copy. Runs that were trained on it keep working."""
    path = _kept(name) or _unknown(name)
    with explained(f"remove the click table {name}"):
        remove_copy(path)


def _store(file: File, path: Path, replace: bool) -> None:
    existing = _kept(_stem(path.name))
    if existing and not replace:
        if digest(as_file(existing)) == digest(file):
            return
        raise RecsysError(
            f"The workspace has a different click table called {_stem(path.name)}. "
            "Choose another name (--name), or replace it (--replace)."
        )
    # Copies are made under the folder's lock, so a partial one was left by a kill.
    for leftover in _folder().glob(f".*{PARTIAL}"):
        leftover.unlink()
    with replacing(path) as target, file.open() as stream:
        shutil.copyfileobj(stream, target)
    write_receipt(path)
    if existing and existing.parent == path.parent and not existing.samefile(path):
        existing.unlink()


def _folder() -> Path:
    return home() / "clicks"


def _stem(name: str) -> str:
    return _ENDING.sub("", name)


def _paths() -> list[Path]:
    samples = (home() / SAMPLE, home() / "datasets" / SAMPLE)
    return [*sorted(_folder().glob("[!.]*")), *(path for path in samples if path.is_file())]


def _kept(name: str) -> Path | None:
    return next((path for path in _paths() if name in (path.name, _stem(path.name))), None)


def _unknown(name: str) -> Path:
    names = ", ".join(dict.fromkeys([*list_click_tables(), SAMPLE_NAME, SYNTHETIC]))
    raise NotFoundError(f"There is no file or click table {name}. Give a path, or one of: {names}.")


def _sample(report: Reporter) -> Path:
    try:
        return _kept(SAMPLE_NAME) or download([SAMPLE_URL], _folder() / SAMPLE, SAMPLE_DIGEST, report)
    except RecsysError as error:
        raise RecsysError(
            f"{error} You can get {SAMPLE_URL} yourself and save it as {home() / SAMPLE}, "
            f"or train on generated rows with --data {SYNTHETIC}."
        ) from None


def _generated_pieces(expected: Sequence[str]) -> Iterator[Piece]:
    for table in generate_clicks():
        yield Piece(SYNTHETIC, table, range(1, len(table) + 1))
