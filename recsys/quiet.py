"""Keeping TensorFlow's native logs out of a program's messages."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path


@contextmanager
def native_logs_muted() -> Iterator[None]:
    """Discard what compiled code writes to standard error, and keep all that Python writes there.

    TensorFlow announces oneDNN while its libraries load, before it reads any log level, and turning oneDNN
    off would slow training. Setting TF_CPP_MIN_LOG_LEVEL below 3 shows everything.
    """
    stream = sys.stderr
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3" or stream is not sys.__stderr__ or not stream:
        yield
        return
    terminal = os.fdopen(os.dup(2), "w", buffering=1, encoding=stream.encoding, errors="backslashreplace")
    # It is left open: logging handlers made inside the block keep writing to it.
    with redirect_stderr(terminal), Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
