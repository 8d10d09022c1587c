"""The child process of a background job: `python -P -m recsys.runs.worker [FUNCTION ...]`.

It calls the functions to warm up, waits for one request on standard input, runs it and answers on standard
output. The parent keeps its standard error. Standard input closes when the parent dies, however it dies,
and the worker then ends at once.
"""

import dataclasses
import json
import os
import pkgutil
import queue
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from recsys.errors import RecsysError
from recsys.files import replacing
from recsys.process import take_over
from recsys.progress import Progress
from recsys.text import to_json

REPORT_SECONDS = 0.1
MAX_ERROR = 900  # The parent reads the answer after the exit, so it has to fit a pipe's 4 KB.


class FileReporter:
    """Keeps the latest progress in a file. Reports that only move the bar are thinned out.

    The stages after training report no curve, so the last one stays on show.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.written = (Progress("", 0.0), 0.0)

    def __call__(self, progress: Progress) -> None:
        last, when = self.written
        progress = dataclasses.replace(progress, curve=progress.curve or last.curve)
        is_news = (progress.stage, progress.curve) != (last.stage, last.curve)
        if is_news or time.monotonic() - when >= REPORT_SECONDS:
            self.written = (progress, time.monotonic())
            # A full disk is reported when the run is saved; a stalled bar is no reason to stop.
            with suppress(OSError), replacing(self.path, durable=False) as file:
                file.write(to_json(dataclasses.asdict(progress)).encode())


def perform(request: dict[str, Any]) -> dict[str, str]:
    """Run a request in the parent's present environment, and return {"run"} or {"error"}."""
    backend = {"KERAS_BACKEND": os.environ["KERAS_BACKEND"]}  # as importing this package chose it
    os.environ.clear()
    os.environ.update(request["environment"] | backend)
    try:
        os.chdir(request["folder"])
        function = pkgutil.resolve_name(request["function"])
        return {"run": function(**request["arguments"], report=FileReporter(Path(request["progress"]))).name}
    except RecsysError as error:
        message = str(error)
    except MemoryError:
        message = "Training ran out of memory. Close other programs, or choose a smaller dataset."
    except Exception as error:
        traceback.print_exc()
        message = f"Training failed with {type(error).__name__}: {error}"
    return {"error": message[:MAX_ERROR]}


def _listen(parent: IO[bytes], requests: queue.SimpleQueue[bytes]) -> None:
    for line in parent:
        requests.put(line)
    os._exit(1)


def main() -> None:
    """Serve one request."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, whose end ends this too.
    take_over(quiet=False)  # Its standard error is a log, which the parent reads after a crash.
    # The pipes move to private descriptors, out of reach of whatever a library reads or prints.
    parent, answer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(parent, requests), daemon=True).start()
    for function in sys.argv[1:]:
        with suppress(Exception):  # If it matters, the job itself meets the same error and reports it.
            pkgutil.resolve_name(function)()
        if not requests.empty():
            break
    outcome = perform(json.loads(requests.get()))
    answer.write(to_json(outcome).encode(errors="replace"))
    answer.flush()
    os._exit(0)  # Unloading TensorFlow in good order takes about a second.


if __name__ == "__main__":
    main()
