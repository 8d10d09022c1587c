"""The errors that a user can put right. Every interface shows them as one message, without a traceback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Notify = Callable[[str], object]  # is told what a call left out or doubts, a sentence at a time


class RecsysError(ValueError):
    """A mistake or fault whose message names the cause and the remedy. `field` is the argument at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(RecsysError):
    """A run, user, movie, dataset or profile that does not exist."""


@contextmanager
def opening_run(name: str) -> Iterator[None]:
    """Report a failure to build a run from parts that have passed their checksums.

    Such a file is as it was written, so the fault may well be the program's, and the run must be kept.
    """
    try:
        yield
    except RecsysError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise RecsysError(
            f"Cannot open run {name!r} ({error!r}), though its file is intact. Unless another program wrote "
            "it, this is a fault in recsys: keep the run, and report this message."
        ) from error
