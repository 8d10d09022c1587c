"""Speed-ups that affect a whole process. None happens until the process's owner calls `take_over`.

The `recsys` command and the background worker call it. A program that imports the library does not, and so
gets no forks, frozen collector, pinned TensorFlow threads or redirected streams.
"""

import gc
import mmap
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

from recsys.threads import cores, threads

T = TypeVar("T")
Advance = Callable[[float], None]
Mapper = Callable[..., Iterable[Any]]
Part = Callable[[Advance, Mapper], None]  # it reports each share of the whole work that it finishes

FEWEST_FORKED = 8  # calls; fewer are over before a fork has paid for itself
REUSED_BYTES = 31 << 20

_owned = False
_quiet = False


def take_over(*, quiet: bool) -> None:
    """Allow the speed-ups in this process. `quiet` also hides what TensorFlow writes while it loads."""
    global _owned, _quiet
    _owned, _quiet = True, quiet
    # Once it has freed a block this large, glibc keeps twice as much freed memory for reuse. Otherwise it
    # hands the arrays of each block of lists back to the system, and pays for fresh pages in the next.
    bytes(REUSED_BYTES)


@contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C any error is a KeyboardInterrupt. Compiled code may turn that one into another."""
    pressed = []

    def handle(*arguments: Any) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    if _owned and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise


@contextmanager
def importing_tensorflow() -> Iterator[None]:
    """The import makes a million objects that live for ever, so the collector is spared walking them.

    It also announces oneDNN before it reads any log level. Only the import is muted, so the message of a
    later crash in compiled code is seen. TF_CPP_MIN_LOG_LEVEL below 3 shows everything.
    """
    with ExitStack() as afterwards:
        if _owned:
            gc.disable()
            afterwards.callback(gc.enable)
            afterwards.callback(gc.freeze)
        if _quiet and sys.stderr and os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3":
            sys.stderr.flush()
            terminal = os.dup(2)
            afterwards.callback(os.close, terminal)
            afterwards.callback(os.dup2, terminal, 2)
            os.dup2(afterwards.enter_context(Path(os.devnull).open("w")).fileno(), 2)
        yield


def use_one_thread(threading_config: Any) -> None:
    """Given `tf.config.threading`, for steps so small that sharing out an operation costs more than it saves.

    It changes nothing once TensorFlow has started, or if its threads have been chosen.
    """
    if _owned and not os.getenv("TF_NUM_INTRAOP_THREADS"):
        with suppress(RuntimeError):
            threading_config.set_intra_op_parallelism_threads(1)


def shared_memory(size: int, folder: Path | None = None) -> mmap.mmap:
    """Bytes that the parts given to `while_loading` can fill.

    With a `folder` they are a nameless file there, of which the system keeps in memory only what fits.
    """
    if folder is None:
        return mmap.mmap(-1, max(1, size))
    with tempfile.TemporaryFile(dir=folder) as file:
        file.truncate(max(1, size))
        return mmap.mmap(file.fileno(), 0)


def while_loading(
    load: Callable[[], None], parts: Sequence[Part], advance: Advance, fork: bool = True
) -> None:
    """Call `load` for TensorFlow, and do some work whose only results are its progress and `shared_memory`.

    The import takes seconds and holds Python's lock. Where forks are allowed and safe, each part is done in
    one meanwhile, which ends at its next report if we die.
    """
    alone = _owned and threading.active_count() == 1
    done = 0.0

    def add(share: float) -> None:
        nonlocal done
        advance(min(done := done + share, 1.0))

    with threads() as pool:
        if fork and alone and sys.platform == "linux" and "tensorflow" not in sys.modules:
            parts = _fork(load, parts, add)
        # A part whose fork failed is done again here, where its error can be reported.
        for part in parts:
            part(add, pool.map)
    load()


def _fork(load: Callable[[], None], parts: Sequence[Part], add: Advance) -> list[Part]:
    """Load TensorFlow while forks do the parts. Returns those that failed."""
    reports, reporter = multiprocessing.Pipe(duplex=False)
    with reports, ExitStack() as cleanup:
        with reporter:
            processes = [_start(partial(part, reporter.send, map), reports, cleanup) for part in parts]
        load()
        with suppress(EOFError):
            while True:
                add(reports.recv())
        for process in processes:
            process.join()
    return [part for part, process in zip(parts, processes, strict=True) if process.exitcode]


@contextmanager
def on_every_core(function: Callable[[int], T], count: int) -> Iterator[Iterator[T]]:
    """`function` of each number below `count`, in order. It must use only NumPy, and change nothing.

    Many small NumPy calls spend much of their time waiting for Python's lock, so forks do them where allowed.
    """
    with threads() as pool, ExitStack() as cleanup:
        if not (_owned and sys.platform == "linux" and count >= FEWEST_FORKED):
            yield pool.map(function, range(count))
            return

        def share(first: int, sender: Connection) -> None:
            for number in range(first, count, cores()):
                sender.send(function(number))

        def result(number: int) -> T:
            try:
                return pipes[number % cores()].recv()
            except (EOFError, OSError):  # The fork failed. Here its error can be reported.
                return function(number)

        pipes = []
        for first in range(cores()):
            receiver, sender = multiprocessing.Pipe(duplex=False)
            pipes.append(cleanup.enter_context(receiver))
            with sender:
                _start(partial(share, first, sender), receiver, cleanup)
        yield map(result, range(count))


@contextmanager
def in_blocks(function: Callable[[range], Iterable[T]], count: int, size: int) -> Iterator[Iterator[T]]:
    """As `on_every_core`, for a `function` that gives the results of up to `size` numbers at a time."""
    blocks = [range(count)[first : first + size] for first in range(0, count, size)]
    with on_every_core(lambda turn: function(blocks[turn]), len(blocks)) as results:
        yield chain.from_iterable(results)


def _start(work: Callable[[], None], unused: Connection, cleanup: ExitStack) -> BaseProcess:
    """A fork that does `work` silently, until `cleanup` at the latest. It closes our end of its pipe."""

    def child() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        unused.close()
        with suppress(Exception):
            work()
            os._exit(0)
        os._exit(1)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    cleanup.callback(process.join)
    cleanup.callback(process.kill)
    return process
