"""Writing a file whole or not at all."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from recsys.errors import RecsysError

PARTIAL = ".partial"
PATIENCE_SECONDS = 5.0
RETRY_SECONDS = 0.02


class HeldError(PermissionError):
    """A file could not be replaced, renamed or deleted for as long as we waited."""


def patiently(change: Callable[[], object]) -> None:
    """Replace, rename or delete a file. Windows refuses while anyone has it open, so wait for them."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            change()
            return
        except PermissionError as error:
            if time.monotonic() >= deadline:
                raise HeldError(error.errno, "the file is protected, or open in another program") from error
            time.sleep(RETRY_SECONDS)


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn a refusal by the operating system, such as a full disk, into a message about `action`."""
    try:
        yield
    except OSError as error:
        raise RecsysError(
            f"Cannot {action}: {error.strerror or error}. Nothing saved earlier was changed. "
            "Free some space, or check the folder's permissions."
        ) from error


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once the block ends without an error.

    The caller must be the only writer of `path`. A killed writer leaves a file that ends in PARTIAL.
    `durable` waits for the disk, so that a power cut also leaves either the old content or the new.
    """
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        patiently(lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)
