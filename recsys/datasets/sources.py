"""Where a table's bytes come from (a path, an upload, a DataFrame, a folder or an archive), and their text.

An archive's members are read in place and their names are only ever labels, so it cannot write anywhere.
"""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

import pandas as pd
from charset_normalizer import from_bytes

from recsys.datasets import limits
from recsys.datasets.frames import as_parquet
from recsys.errors import NotFoundError, RecsysError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ENCODING_SAMPLE_BYTES = 8 * limits.MB
MAX_EXTRA_READS = 64  # past the sample, to reach the end of a character
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)

FRAME_NAME = "The table"
HIDDEN = (".", "~$")  # the second starts the lock file of an open spreadsheet
TAR_ENDINGS = (".tar", ".tar.gz", ".tgz")
SPREADSHEET_ENDINGS = (".xlsx", ".xlsm", ".ods", ".numbers")


@dataclass(frozen=True)
class Upload:
    """A file that is held in memory, as a browser sends it."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class File:
    """Bytes that can be opened again and again. `size` is what `open` yields, in bytes."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    @property
    def path(self) -> PurePosixPath:
        """Where it lies within its folder or archive."""
        return PurePosixPath(self.name.replace("\\", "/"))


Source = str | Path | Upload | File
TableSource: TypeAlias = Source | pd.DataFrame


def as_file(source: TableSource, name: str = FRAME_NAME) -> File:
    """Any source as a File. Fails on a path that is no file, and on an upload past the limit.

    A DataFrame becomes a Parquet file in memory, which messages call `name`.
    """
    if isinstance(source, pd.DataFrame):
        content = as_parquet(source, name)
        return File(name, len(content), lambda: io.BytesIO(content))
    if isinstance(source, File):
        return source
    if isinstance(source, Upload):
        limits.check_size(source.name, len(source.data), limits.MAX_UPLOAD_BYTES, "an upload")
        return File(source.name, len(source.data), lambda: io.BytesIO(source.data))
    path = Path(source).expanduser()
    with reading(path.name):
        if not path.exists():
            raise NotFoundError(f"There is no file {path}. Check the path.")
        if not path.is_file():
            raise RecsysError(f"{path} is not a regular file. Name the file that holds the table.")
        return File(path.name, path.stat().st_size, lambda: path.open("rb"))


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn what can go wrong while reading `name` into a message."""
    try:
        yield
    except DAMAGE as error:
        raise RecsysError(f"{name} is damaged or cut short ({error}). Get a fresh copy.") from None
    except UnicodeError:
        raise RecsysError(f"{name} changes its text encoding part-way. Save it as UTF-8.") from None
    except OSError as error:
        raise RecsysError(f"Cannot read {name}: {error.strerror or error}. Check the file.") from None


def starts_with(file: File, magic: bytes) -> bool:
    """Whether the file's first bytes are `magic`."""
    with reading(file.name), file.open() as stream:
        return stream.read(len(magic)) == magic


@contextmanager
def open_text(file: File) -> Iterator[IO[str]]:
    """The file's text, gunzipped if need be, with every kind of line end as a line feed."""
    packed = starts_with(file, GZIP_MAGIC)

    def unpack(stream: IO[bytes]) -> Any:
        return gzip.GzipFile(fileobj=stream) if packed else stream

    with reading(file.name):
        with file.open() as stream:
            encoding = _encoding(unpack(stream), file.name)
        with file.open() as stream, io.TextIOWrapper(unpack(stream), encoding) as text:
            yield text


def _encoding(stream: IO[bytes], name: str) -> str:
    sample = stream.read(ENCODING_SAMPLE_BYTES)
    # The sample must not end inside a character; steps of two keep UTF-16 whole.
    for _ in range(MAX_EXTRA_READS):
        if sample[-1:].isascii():
            break
        sample += stream.read(2)
    # The library only says which encodings can decode it. Its ranking by "noise" prefers Windows-1252 to
    # valid UTF-8 for some Chinese titles, so the order of ENCODINGS decides.
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=1000, preemptive_behaviour=False)
    possible = {encoding: match for match in matches for encoding in match.could_be_from_charset}
    encoding = next((encoding for encoding in ENCODINGS if encoding in possible), None)
    if not encoding or sample.startswith(ZIP_MAGIC) or "\0" in str(possible[encoding])[:200].split("\n")[0]:
        raise RecsysError(
            f"{name} is not a text table in UTF-8, UTF-16 or Windows-1252. "
            "If it is a spreadsheet, save it as CSV UTF-8."
        )
    return encoding


def files_in(source: TableSource, limit: int = limits.MAX_UNPACKED_BYTES, depth: int = 1) -> list[File]:
    """An archive's files, a folder's files `depth` levels down, or else the source itself.

    Each is named by its path inside the source. `limit` bounds an archive's unpacked size in bytes.
    """
    if folder := as_folder(source):
        with reading(str(folder)):
            paths = {path.relative_to(folder): path for path in sorted(folder.glob("/".join("*" * depth)))}
            return [
                replace(as_file(path), name=inside.as_posix())
                for inside, path in paths.items()
                if not any(part.startswith(HIDDEN) for part in inside.parts) and path.is_file()
            ]
    return _members(source, limit) if _is_archive(source) else [as_file(source)]


def as_folder(source: TableSource) -> Path | None:
    """The folder that a source names, if it names one."""
    return path if isinstance(source, str | Path) and (path := Path(source).expanduser()).is_dir() else None


def shown_name(source: TableSource) -> str:
    """What messages call a source."""
    if isinstance(source, pd.DataFrame):
        return FRAME_NAME
    folder = as_folder(source)
    return folder.resolve().name if folder else as_file(source).name


def holds_files(source: TableSource) -> bool:
    """Whether a source is a folder or an archive."""
    return bool(as_folder(source)) or _is_archive(source)


def _is_archive(source: TableSource) -> bool:
    """Whether the source is a zip or a tar archive. Spreadsheets are zips inside, but do not count."""
    if isinstance(source, pd.DataFrame):
        return False
    file = as_file(source)
    name = file.name.lower()
    if name.endswith(SPREADSHEET_ENDINGS):
        return False
    return name.endswith((".zip", *TAR_ENDINGS)) or starts_with(file, ZIP_MAGIC)


def _members(source: TableSource, limit: int) -> list[File]:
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
            if regular and not file.path.name.startswith(HIDDEN) and "__MACOSX" not in file.path.parts:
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
