"""The errors that a user can put right. Every interface shows them as one message, without a traceback.

A message or notice is plain text, written for the command line, because it is also stored in runs and passed
between processes. The app shows `for_app(message)`, so name a flag or a command in one of two ways:

- As an aside in brackets, which the app leaves out: "Choose another name (--name)."
- Within the sentence, where the app puts the control or page that `IN_APP` gives: "Name it with --label."
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Notify = Callable[[str], object]  # is told what a call left out or doubts, a sentence at a time

IN_APP = {
    "--label": "“Label”",
    "--positive": "“Value for a click”",
    "--time": "“Time column”",
    "--split": "“Measure on”",
    "--many-valued": "“Read as lists”",
    "--numeric": "“Read as numbers”",
    "--categorical": "“Read as categories”",
    "--ignore": "“Leave out”",
    "--scale": "“Scale”",
    "--liked": "“Liked from”",
    "--user-column": "“User column”",
    "--movie-column": "“Movie column”",
    "--rating-column": "“Rating column”",
    "--count-column": "“Count column”",
    "--time-column": "“Time column”",
    "recsys data": "the Datasets page",
    "recsys runs": "the Experiments page",
}
ASIDE = re.compile(r" \((?=--[a-z]|`recsys )(?:`[^`]*`|[^()`])*\)")
FLAG_OR_COMMAND = re.compile(r"(?<!\S)(--[a-z][a-z-]*)|`(recsys [a-z-]+)[^`]*`")


class RecsysError(ValueError):
    """A mistake or fault whose message names the cause and the remedy. `field` is the argument at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFoundError(RecsysError):
    """A run, user, movie, dataset or profile that does not exist."""


def for_app(message: str) -> str:
    """A message with the app's controls and pages in place of flags and commands."""
    return FLAG_OR_COMMAND.sub(
        lambda found: IN_APP.get(found[1] or found[2], found[0]), ASIDE.sub("", message)
    )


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
