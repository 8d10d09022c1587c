"""Importing TensorFlow takes seconds and holds Python's lock. This hides that time behind other work."""

import gc
import importlib
import math
import mmap
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.process import BaseProcess
from typing import Any

import numpy as np

from recsys.threads import threads

Advance = Callable[[float], None]
Mapper = Callable[..., Iterable[Any]]
Part = Callable[[Advance, Mapper], None]  # it reports each share of the whole work that it finishes

NICENESS = 8  # the import cannot be shared out, so it goes first


@cache
def load_tensorflow() -> None:
    """The import makes a million objects that live for ever, so the collector is spared walking them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module("recsys.model.loop")
        gc.freeze()
    finally:
        if collecting:
            gc.enable()


def has_gpu() -> bool:
    """Whether TensorFlow sees a GPU. Asking takes none of its memory, but any operation would."""
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def shared_array(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that the work given to `while_loading` can fill."""
    return np.ndarray(shape, dtype, mmap.mmap(-1, max(1, math.prod(shape) * dtype.itemsize)))


def while_loading(parts: Sequence[Part], advance: Advance, fork: bool = True) -> None:
    """Load TensorFlow and do some work, whose only results are its progress and `shared_array`s.

    Where forks are safe and can help, each part is done in one, which ends at its next report if we die.
    """
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    done = 0.0

    def add(share: float) -> None:
        nonlocal done
        advance(min(done := done + share, 1.0))

    with threads() as pool:
        if fork and alone and sys.platform == "linux" and "tensorflow" not in sys.modules:
            parts = _fork(
                parts, add
            )  # Whatever stopped a fork will raise an error here that can be reported.
        for part in parts:
            part(add, pool.map)
    load_tensorflow()


def _fork(parts: Sequence[Part], add: Advance) -> list[Part]:
    """Load TensorFlow while forks do the parts. Returns those that failed."""
    reports, reporter = multiprocessing.Pipe(duplex=False)

    def child(part: Part) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.nice(NICENESS)
        reports.close()
        with suppress(Exception):
            part(reporter.send, map)
            os._exit(0)
        os._exit(1)

    def end(process: BaseProcess) -> None:
        process.kill()
        process.join()

    processes = [multiprocessing.get_context("fork").Process(target=child, args=(part,)) for part in parts]
    with reports, ExitStack() as cleanup:
        with reporter:
            for process in processes:
                process.start()
                cleanup.callback(end, process)
        load_tensorflow()
        with suppress(EOFError):
            while True:
                add(reports.recv())
        for process in processes:
            process.join()
    return [part for part, process in zip(parts, processes, strict=True) if process.exitcode]
