"""What data needs to be kept in the workspace: a safe name, and a way to tell two copies apart."""

import hashlib
import re

from recsys.datasets.sources import File, reading

MAX_NAME_LENGTH = 60
NAME = re.compile(rf"\w[\w.-]{{0,{MAX_NAME_LENGTH - 1}}}")


def name_from(text: str) -> str:
    """The nearest thing to `text` that can be a name. It may be empty."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:MAX_NAME_LENGTH]


def digest(file: File) -> bytes:
    with reading(file.name), file.open() as stream:
        return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
