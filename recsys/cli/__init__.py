"""The `recsys` command. Results go to standard output, and everything else to standard error.

Each command is a function that adds its flags to a parser and returns the function that runs it. Only the
chosen command's module is imported, which keeps start-up short.
"""

import argparse
import io
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from recsys import __version__
from recsys.cli.output import note
from recsys.errors import RecsysError
from recsys.process import interruptible, take_over

COMMANDS = {
    "app": ("serving:app", "Open the app in a browser"),
    "data": ("data:data", "Add, download and list datasets"),
    "features": ("training:features", "List the feature sets"),
    "train": ("training:train", "Train, measure and save a run"),
    "recommend": ("recommending:recommend", "Print top-N lists"),
    "similar": ("recommending:similar", "Print the movies most like one"),
    "import-ratings": ("personal:import_ratings", "Match your exported ratings or watchlist"),
    "profiles": ("personal:profiles", "List, show, export, rename and delete saved profiles"),
    "predict": ("runs:predict", "Print a click probability for each row of a table"),
    "runs": ("runs:runs", "List, activate, rename and delete runs"),
    "ablate": ("experiments:ablate", "Measure what each feature set is worth"),
    "compare": ("experiments:compare", "Say whether one run is better than another"),
    "evaluate": ("experiments:evaluate", "Score runs on new data, each against the first"),
    "tune": ("training:tune", "Search settings and feature sets, and save the best as a run"),
    "export": ("runs:export", "Write a run as a TensorFlow SavedModel"),
    "serve": ("serving:serve", "Serve the active runs as a JSON API"),
}

# A shell's codes for a process ended by SIGINT and by SIGPIPE.
INTERRUPTED = 130
BROKEN_PIPE = 141


class Parser(argparse.ArgumentParser):
    """Takes flags only in full, and reports a mistake in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        # Before Python 3.14, a value such as -10,10 is otherwise taken for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Titles, whatever the locale.
    try:
        with interruptible():
            _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("Stopped.")
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return BROKEN_PIPE
    except RecsysError as error:
        note(f"error: {error}")
        return 1
    except MemoryError:
        note("error: Memory ran out. Close other programs, or use a smaller dataset.")
        return 1
    except OSError as error:
        _discard_output()
        note(f"error: {error}. Check the path, its permissions and the free space.")
        return 1
    return 0


def script() -> None:
    """The process of the `recsys` command."""
    take_over(quiet=True)
    status = main()
    if "tensorflow" in sys.modules and "TF_CONFIG" not in os.environ:
        os._exit(status)  # Everything is saved and flushed, and unloading TensorFlow in good order is slow.
    sys.exit(status)


def _run(words: list[str]) -> None:
    parser = Parser(prog="recsys", description="A Wide&Deep recommender for movies and clicks.")
    parser.add_argument("--version", action="version", version=f"recsys {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (function, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if words[:1] == [name]:
            run = pkgutil.resolve_name(f"recsys.cli.{function}")(command)
            arguments, unknown = command.parse_known_args(words[1:])
            if "passed_on" in arguments:
                arguments.passed_on = unknown
            elif unknown:
                command.error(f"unrecognized arguments: {' '.join(unknown)}")
            return run(arguments)
    parser.parse_args(words)
    return parser.print_help()


def _discard_output() -> None:
    """Keep Python from trying, and failing, to flush the real standard output again on its way out."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
