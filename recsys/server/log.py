"""The server's log: a line for each request, written so that a slow reader never holds up an answer."""

import string
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from queue import SimpleQueue
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

LONGEST_TEXT = 500  # characters of a request's target
BACKLOG = 10_000  # lines that may wait to be written
FLUSH_SECONDS = 1.0
UNESCAPED = "".join(sorted(set(string.punctuation) - set('"\\')))


def logged(app: ASGIApp, write: Callable[[str], None]) -> ASGIApp:
    """`app`, writing each request's time, client, method, target, status and duration. No body is written."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        start = time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                write(_line(scope, message["status"], time.perf_counter() - start))
            await send(message)

        return await app(scope, receive, sending)

    return answer


@contextmanager
def in_background(write: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """A `write` that returns at once. Past a backlog, lines are dropped, and the next says how many."""
    lines: SimpleQueue[str | None] = SimpleQueue()
    dropped = 0

    def put(line: str) -> None:
        nonlocal dropped
        if lines.qsize() >= BACKLOG:
            dropped += 1
            return
        if dropped:
            lines.put(f"The log was not read in time, and lacks {dropped:,} of its lines here.")
            dropped = 0
        lines.put(line)

    def drain() -> None:
        for line in iter(lines.get, None):
            with suppress(OSError):  # A closed pipe or a full disk is no reason to stop answering.
                write(line)

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        yield put
    finally:
        lines.put(None)
        thread.join(FLUSH_SECONDS)


def _line(scope: Scope, status: int, seconds: float) -> str:
    target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
    client = scope["client"][0] if scope.get("client") else "-"  # A proxy's header can set it.
    return (
        f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {_escaped(client)} "
        f'"{_escaped(scope["method"])} {_escaped(target)}" {status} {seconds * 1000:.0f} ms'
    )


def _escaped(text: str | bytes) -> str:
    """One word of printable ASCII, which can neither forge a line nor steer a terminal."""
    return quote(text[:LONGEST_TEXT], UNESCAPED) + "..." * (len(text) > LONGEST_TEXT)
