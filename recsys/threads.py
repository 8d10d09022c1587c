"""Threads for NumPy work, which mostly runs outside Python's lock."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

MAX_THREADS = 4  # the rest of the work holds the lock, so more would only wait


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """A pool, with BLAS held to one thread meanwhile. An error or Ctrl-C drops the work that is waiting."""
    # BLAS's own threads wait on each other whenever the machine is busy.
    with threadpool_limits(1, "blas"):
        pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def beside(work: Callable[[], T]) -> Future[T]:
    """Start some work on a thread of its own. An error elsewhere does not have to wait for it."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(work)
    finally:
        pool.shutdown(wait=False)
