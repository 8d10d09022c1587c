"""The datasets kept in the workspace. Each is one zip, so that it is there whole or not at all."""

import shutil
import zipfile
from pathlib import Path

from filelock import FileLock

from recsys.datasets.download import download
from recsys.datasets.keeping import MAX_NAME_LENGTH, NAME, digest, name_from, remove_copy, write_receipt
from recsys.datasets.movies.editions import BUNDLED, EDITIONS
from recsys.datasets.movies.layouts import Location, find_files, name_of, read_dataset, standard_name
from recsys.datasets.sources import File
from recsys.errors import NotFoundError, RecsysError
from recsys.files import PARTIAL, explained, replacing
from recsys.progress import Reporter, silent
from recsys.workspace import home

__all__ = ["EDITIONS", "add_dataset", "fetch_edition", "find_dataset", "list_datasets", "remove_dataset"]


def folder() -> Path:
    """Where datasets are kept."""
    return home() / "datasets"


def find_dataset(name: str) -> Path | None:
    """The workspace's copy, if any. A folder or zip that was put there by hand counts too."""
    if not NAME.fullmatch(name):
        return None
    parents = [folder(), home()] if name in EDITIONS else [folder()]
    paths = (parent / entry for parent in parents for entry in (f"{name}.zip", name))
    return next((path for path in paths if path.is_file() or any(path.glob("*"))), None)


def list_datasets() -> list[str]:
    """The names of the datasets in the workspace, sorted."""
    names = {path.name.removesuffix(".zip") for path in folder().glob("*")} | set(EDITIONS)
    return sorted(name for name in names if find_dataset(name))


def add_dataset(source: Location, name: str | None = None, *, replace: bool = False) -> str:
    """Check a folder, zip, ratings file or list of uploads, keep a copy, and return the name it goes by.

    Adding the same files again changes nothing. Other files under a taken name need `replace`.
    """
    files = find_files(source)
    if name is None:
        name = name_from(name_of(source)) or "ratings"
    if not NAME.fullmatch(name) or name == BUNDLED:
        raise RecsysError(
            f"Cannot call a dataset {name[: 2 * MAX_NAME_LENGTH]!r}. Choose another name, "
            f"of up to {MAX_NAME_LENGTH} letters, digits, dots, dashes and underscores."
        )
    read_dataset(name, files)
    with explained(f"save the dataset {name}"):
        folder().mkdir(parents=True, exist_ok=True)
        with FileLock(folder() / ".lock"):
            if not replace and (existing := find_dataset(name)):
                if _digests(find_files(existing)) == _digests(files):
                    return name
                raise RecsysError(
                    f"The workspace has a different dataset called {name}. "
                    "Choose another name (--name), or replace it (--replace)."
                )
            _store(name, files)
    return name


def remove_dataset(name: str) -> None:
    """Delete a copy that was added or downloaded. Runs that were trained on it keep working."""
    if (path := find_dataset(name)) is None:
        raise unknown_dataset(name)
    with explained(f"remove the dataset {name}"):
        remove_copy(path)


def fetch_edition(name: str, report: Reporter = silent) -> Path:
    """The workspace's copy of a MovieLens edition, which is downloaded if there is none."""
    if name not in EDITIONS:
        raise NotFoundError(f"There is no MovieLens edition {name!r}. Choose from: {', '.join(EDITIONS)}.")
    edition = EDITIONS[name]
    try:
        return find_dataset(name) or download(edition.urls, folder() / f"{name}.zip", edition.digest, report)
    except RecsysError as error:
        raise RecsysError(
            f"{error} You can also get {edition.urls[0]} and run: recsys data add {name}.zip"
        ) from None


def unknown_dataset(name: str) -> NotFoundError:
    """The error for something that is neither a path nor a dataset's name."""
    names = ", ".join(dict.fromkeys([*list_datasets(), *EDITIONS, BUNDLED]))
    return NotFoundError(f"There is no folder, file or dataset {name}. Give a path, or one of: {names}.")


def _store(name: str, files: dict[str, File]) -> None:
    # Copies are made under the folder's lock, so a partial one was left by a kill. Downloads are not.
    for partial in folder().glob(f".*{PARTIAL}"):
        if partial.name[1:].removesuffix(f".zip{PARTIAL}") not in EDITIONS:
            partial.unlink()
    with (
        FileLock(folder() / f".{name}.zip.lock"),
        replacing(folder() / f"{name}.zip") as target,
        zipfile.ZipFile(target, "w") as archive,
    ):
        for role, file in files.items():
            with (
                file.open() as stream,
                archive.open(standard_name(role, file), "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(stream, member)
    write_receipt(folder() / f"{name}.zip")


def _digests(files: dict[str, File]) -> dict[str, bytes]:
    return {role: digest(file) for role, file in files.items()}
