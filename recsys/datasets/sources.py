"""Where a table's bytes come from (a path, an upload or an archive), and how they become text."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from recsys.datasets import limits
from recsys.errors import NotFoundError, RecsysError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
ENCODING_SAMPLE_BYTES = 8 * limits.MB
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, tarfile.TarError)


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


Source = str | Path | Upload | File


def as_file(source: Source) -> File:
    """Any source as a File. Fails on a path that is no file, and on an upload past the limit."""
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
    for _ in range(64):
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
