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
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

Advance = Callable[[float], None]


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


def shared_array(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that the work given to `while_loading` can fill."""
    return np.ndarray(shape, dtype, mmap.mmap(-1, max(1, math.prod(shape) * dtype.itemsize)))


def while_loading(work: Callable[[Advance], None], advance: Advance) -> None:
    """Load TensorFlow and do some work, whose only results are its progress and `shared_array`s.

    Where a fork is safe and can help, the work is done in one, and ends at its next report if we die.
    """
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    if sys.platform != "linux" or "tensorflow" in sys.modules or not alone:
        work(advance)
        load_tensorflow()
        return
    reports, reporter = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        reports.close()
        with suppress(Exception):
            work(reporter.send)
            os._exit(0)
        os._exit(1)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    reporter.close()
    try:
        load_tensorflow()
        with reports, suppress(EOFError):
            while True:
                advance(reports.recv())
        process.join()
    finally:
        process.kill()
        process.join()
    if process.exitcode:
        work(advance)  # Whatever stopped it, here it raises an error that the caller can report.
