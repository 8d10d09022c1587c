"""What data needs to be kept in the workspace: a safe name, a digest, and a receipt for each copy made."""

import hashlib
import re
from pathlib import Path

from recsys.datasets.sources import File, reading
from recsys.errors import RecsysError

MAX_NAME_LENGTH = 60
NAME = re.compile(rf"\w[\w.-]{{0,{MAX_NAME_LENGTH - 1}}}")


def name_from(text: str) -> str:
    """The nearest thing to `text` that can be a name. It may be empty."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:MAX_NAME_LENGTH]


def digest(file: File) -> bytes:
    with reading(file.name), file.open() as stream:
        return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]


def write_receipt(path: Path) -> None:
    """Record that this program made the file, which is therefore a copy of something else."""
    _receipt(path).write_bytes(_stamp(path))


def remove_copy(path: Path) -> None:
    """Delete a file that has a receipt and has not changed since. Anything else is the user's own."""
    receipt = _receipt(path)
    if not receipt.is_file() or receipt.read_bytes() != _stamp(path):
        raise RecsysError(f"{path} was put there by hand and may be the only copy. Delete it yourself.")
    path.unlink()
    receipt.unlink()


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.receipt")


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}".encode()
