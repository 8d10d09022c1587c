"""Threads for NumPy work, which mostly runs outside Python's lock."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

MAX_THREADS = 4  # the rest of the work holds the lock, so more would only wait

_lock, _limit = threading.Lock(), ExitStack()
_holders = 0


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding the loaded libraries takes as long as a list, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our products are small, and BLAS's own threads spin and wait on each other when the machine is busy.

    The limit is the whole process's, so it is lifted when the last thread that wants it is done.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def cores() -> int:
    return min(MAX_THREADS, os.cpu_count() or 1)


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """A pool, with BLAS held to one thread meanwhile. An error or Ctrl-C drops the work that is waiting."""
    with one_blas_thread():
        pool = ThreadPoolExecutor(cores())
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
