"""The data kept in the workspace: finding it by name, adding a copy, and removing one.

Each copy gets a receipt, a hidden file beside it with its size and time. A file without a matching receipt
may be someone's only copy, so it is deleted only if there is other proof that this program made it.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock

from recsys.datasets.sources import File, reading
from recsys.errors import NotFoundError, RecsysError
from recsys.files import PARTIAL, explained, replacing
from recsys.workspace import home

MAX_NAME_LENGTH = 60
NAME = re.compile(rf"\w[\w.-]{{0,{MAX_NAME_LENGTH - 1}}}")
ALGORITHMS = {32: "md5", 64: "sha256"}  # by the digest's length; GroupLens publishes some as MD5 only
SET_ASIDE = "removed"  # the workspace's folder for removed files that may not be copies


@dataclass(frozen=True)
class Library:
    """One folder of the workspace, with a file or a folder for each name."""

    kind: str  # what messages call an entry
    folder_name: str
    ending: re.Pattern[str]  # the part of a file's name that is not the entry's name
    downloads: Collection[str]  # the names that are downloaded when first used
    built_in: str  # the name of the data that comes with the install
    elsewhere: Collection[str]  # other paths in the workspace at which people put those downloads
    is_copy: Callable[[Path], bool | None]  # judges a file with no receipt; None if there is no telling

    @property
    def folder(self) -> Path:
        return home() / self.folder_name

    def name_of(self, file_name: str) -> str:
        return self.ending.sub("", file_name)

    def names(self) -> list[str]:
        """The names of the entries, sorted."""
        return sorted(self._entries())

    def find(self, name: str) -> Path | None:
        """The entry with that name or file name. One that was put there by hand counts too."""
        return self._entries().get(name) or next((path for path in self._paths() if path.name == name), None)

    def require(self, name: str) -> Path:
        """Like `find`, but an unknown name is an error that lists the known ones."""
        if path := self.find(name):
            return path
        names = ", ".join(dict.fromkeys([*self.names(), *self.downloads, self.built_in]))
        raise NotFoundError(
            f"There is no folder, file or {self.kind} {name}. Give a path, or one of: {names}."
        )

    def path_for(self, name: str, ending: str) -> Path:
        """Where a new entry would be kept. Fails on a name that is unsafe or would not be found again."""
        if not NAME.fullmatch(name) or name == self.built_in or self.name_of(name + ending) != name:
            raise RecsysError(
                f"Cannot call a {self.kind} {name[: 2 * MAX_NAME_LENGTH]!r}. Choose another name, of up to "
                f"{MAX_NAME_LENGTH} letters, digits, dots, dashes and underscores, with no file ending."
            )
        return self.folder / (name + ending)

    def add(
        self,
        path: Path,
        write: Callable[[IO[bytes]], None],
        is_same: Callable[[Path], bool],
        replace: bool,
        notify: Callable[[str], object] = lambda notice: None,
    ) -> None:
        """Write an entry whole or not at all. A taken name needs `replace`, unless its entry `is_same`.

        A replaced file that may not be a copy is moved to the folder SET_ASIDE, and `notify` is told where.
        """
        name = self.name_of(path.name)
        with explained(f"save the {self.kind} {name}"):
            self.folder.mkdir(parents=True, exist_ok=True)
            with write_lock(self.folder / "folder"), write_lock(path):
                # Where the file system ignores case, the path may be taken under another spelling.
                existing = self._entries().get(name) or (path if path.is_file() else None)
                if existing and not replace:
                    if is_same(existing):
                        return
                    raise RecsysError(
                        f"The workspace has a different {self.kind} called {name}. "
                        "Choose another name (--name), or replace it (--replace).",
                        "replace",
                    )
                self._clear_partial_copies()
                old = existing if existing and existing.is_file() and existing.parent == self.folder else None
                with replacing(path) as target:
                    write(target)
                    if old and not self._is_copy(old):
                        target.flush()  # A full disk must show while the old file is still in its place.
                        notify(f"In case the old {old.name} is your only copy, it is now {_set_aside(old)}.")
                write_receipt(path)
                if old and old.exists() and not old.samefile(path):
                    old.unlink()

    def remove(self, name: str) -> Path | None:
        """Delete a copy that was added or downloaded. Runs that were trained on it keep working.

        A file that may or may not be a copy is moved to the folder SET_ASIDE, and its new path is returned.
        """
        path, moved = self.require(name), None
        with explained(f"remove the {self.kind} {name}"):
            if is_copy := self._is_copy(path):
                path.unlink()
            elif is_copy is None:
                moved = _set_aside(path)
            else:
                raise RecsysError(
                    f"{path} was put there by hand and may be the only copy. Delete it yourself."
                )
            _receipt(path).unlink(missing_ok=True)
            first_release_lock(path).unlink(missing_ok=True)
        return moved

    def _is_copy(self, path: Path) -> bool | None:
        if (receipt := _receipt(path)).is_file():
            return receipt.read_bytes() == _stamp(path)
        return path.parent == self.folder and path.is_file() and self.is_copy(path)

    def _paths(self) -> Iterable[Path]:
        """Every entry. Among those of one name, the one to use comes first."""
        own = sorted(self.folder.glob("[!.]*"), key=lambda path: (path.is_dir(), path.name))
        paths = [*own, *(home() / place for place in self.elsewhere)]
        return (path for path in paths if path.is_file() or any(path.glob("*")))

    def _entries(self) -> dict[str, Path]:
        return {self.name_of(path.name): path for path in reversed(list(self._paths()))}

    def _clear_partial_copies(self) -> None:
        # Copies are made under the folder's lock, so a partial one was left by a kill. Downloads are not.
        for partial in self.folder.glob(f".*{PARTIAL}"):
            if self.name_of(partial.name[1:].removesuffix(PARTIAL)) not in self.downloads:
                partial.unlink()


def name_from(text: str) -> str:
    """The nearest thing to `text` that can be a name. It may be empty."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:MAX_NAME_LENGTH]


def digest(file: File, algorithm: str = "sha256") -> str:
    """The digest of a file's bytes, in hex."""
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    with reading(file.name), file.open() as stream:
        return hashlib.file_digest(stream, lambda: hasher).hexdigest()  # type: ignore[call-overload]


def write_lock(path: Path) -> FileLock:
    """The lock that whoever writes `path` holds."""
    return FileLock(path.with_name(f".{path.name}.write.lock"))


def first_release_lock(path: Path) -> Path:
    """The lock file that version 0.1.0 left beside a zip or a download. It wrote no receipts."""
    return path.with_name(f".{path.name}.lock")


def write_receipt(path: Path) -> None:
    """Record that this program made the file, which is therefore a copy of something else."""
    _receipt(path).write_bytes(_stamp(path))


def _set_aside(path: Path) -> Path:
    (home() / SET_ASIDE).mkdir(exist_ok=True)
    return path.rename(Path(tempfile.mkdtemp(prefix="", dir=home() / SET_ASIDE)) / path.name)


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.receipt")


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}".encode()
