"""The files inside a zip or tar archive, within the stated limits.

Members are read in place and their names are only ever labels, so an archive cannot write anywhere.
"""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from recsys.datasets import limits
from recsys.datasets.sources import ZIP_MAGIC, File, Source, as_file, reading, starts_with
from recsys.errors import RecsysError

TAR_ENDINGS = (".tar", ".tar.gz", ".tgz")
SPREADSHEET_ENDINGS = (".xlsx", ".xlsm", ".ods", ".numbers")


def is_archive(source: Source) -> bool:
    """Whether the source is a zip or a tar archive. Spreadsheets are zips inside, but do not count."""
    file = as_file(source)
    name = file.name.lower()
    if name.endswith(SPREADSHEET_ENDINGS):
        return False
    return name.endswith((".zip", *TAR_ENDINGS)) or starts_with(file, ZIP_MAGIC)


def members(source: Source, limit: int = limits.MAX_UNPACKED_BYTES) -> list[File]:
    """The archive's regular files, named by their path inside it, for `read_table` or `.open()`.

    Links, hidden files and macOS's resource forks are left out. `limit` bounds their total size in bytes.
    """
    archive = as_file(source)
    listing = _list_tar if archive.name.lower().endswith(TAR_ENDINGS) else _list_zip
    files, total = [], 0
    with reading(archive.name):
        for count, (file, regular) in enumerate(listing(archive), 1):
            if count > limits.MAX_ARCHIVE_FILES:
                raise RecsysError(
                    f"{archive.name} holds more than {limits.MAX_ARCHIVE_FILES:,} files, the limit. "
                    "Pack only the dataset's files."
                )
            total += file.size
            limits.check_unpacked(archive.name, archive.size, total, limit)
            path = PurePosixPath(file.name)
            if regular and not path.name.startswith(".") and "__MACOSX" not in path.parts:
                files.append(file)
    return files


def _list_zip(archive: File) -> Iterator[tuple[File, bool]]:
    with archive.open() as stream, _unzipping(archive, zipfile.ZipFile, stream) as packed:
        for info in packed.infolist():
            if info.flag_bits & 1:
                raise RecsysError(f"{archive.name} needs a password. Unpack it and use the files.")
            # zipfile stops at the declared size, so a member cannot be larger than it claims.
            name = info.filename.replace("\\", "/")
            yield File(name, info.file_size, partial(_open_zip, archive, info)), not info.is_dir()


def _unzipping(archive: File, opener: Callable[[Any], Any], target: object) -> Any:
    """Open a zip or a member of one. Only here does NotImplementedError mean an unknown way of packing."""
    try:
        return opener(target)
    except NotImplementedError as error:
        raise RecsysError(
            f"Cannot unpack {archive.name}: {error}. Unpack it yourself and use the files."
        ) from None


def _list_tar(archive: File) -> Iterator[tuple[File, bool]]:
    with archive.open() as stream, tarfile.open(fileobj=stream) as packed:
        for info in packed:
            yield File(info.name, info.size, partial(_open_tar, archive, info)), info.isfile()


@contextmanager
def _open_zip(archive: File, info: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with (
        archive.open() as stream,
        zipfile.ZipFile(stream) as packed,
        _unzipping(archive, packed.open, info) as member,
    ):
        yield member


@contextmanager
def _open_tar(archive: File, info: tarfile.TarInfo) -> Iterator[IO[bytes]]:
    with archive.open() as stream, tarfile.open(fileobj=stream) as packed:
        member = packed.extractfile(info)
        assert member is not None  # only regular files are handed out
        yield member
