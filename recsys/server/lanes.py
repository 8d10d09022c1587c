"""Limits on how many requests are worked on at once.

Python runs one thread at a time, so each further thread at work slows every other request. Requests of like
cost share a lane, in which they take turns, and a cheap one never waits behind an expensive one.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from recsys.server.responses import Refusal

PLAIN, DETAILED, BULK = "plain", "detailed", "bulk"
BULK_BYTES = 32 * 2**10  # a longer body makes a request bulk
PATIENCE_SECONDS = 60.0
RETRY_SECONDS = 5
CLIENT_LEFT = 499  # the status in the log, as nginx has it


@dataclass
class Lane:
    """Lets `at_once` requests in, in the order of arrival, while up to `room` others wait."""

    name: str
    at_once: int
    room: int
    patience: float = PATIENCE_SECONDS
    waiting: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._turns = asyncio.Semaphore(self.at_once)

    @asynccontextmanager
    async def turn(self, request: Request) -> AsyncIterator[None]:
        """Wait for a turn, or refuse. No work is done for a client that has left meanwhile."""
        must_wait = self._turns.locked()
        if must_wait and self.waiting >= self.room:
            raise self._busy(f"{self.waiting:,} are waiting already")
        self.waiting += 1
        try:
            async with asyncio.timeout(self.patience):
                await self._turns.acquire()
        except TimeoutError:
            raise self._busy(f"this one has waited {self.patience:g} s") from None
        finally:
            self.waiting -= 1
        try:
            if must_wait and await request.is_disconnected():
                raise ClientDisconnect
            yield
        finally:
            self._turns.release()

    def _busy(self, cause: str) -> Refusal:
        message = f"The server is busy with {self.name} requests, and {cause}. Send it again later."
        return Refusal(429, None, message, {"Retry-After": str(RETRY_SECONDS)})


def new_lanes() -> dict[str, Lane]:
    """One app's lanes. A waiting request keeps its body in memory, so few bulk ones may wait."""
    lanes = Lane(PLAIN, at_once=2, room=1000), Lane(DETAILED, 1, room=1000), Lane(BULK, 1, room=64)
    return {lane.name: lane for lane in lanes}


async def in_lane(request: Request, lane: str, work: Callable[[], Response]) -> Response:
    """Do `work` in a thread when its turn comes. A request with a long body has its turn already."""
    if await has_long_body(request):
        return await run_in_threadpool(work)
    async with request.app.state.lanes[lane].turn(request):
        return await run_in_threadpool(work)


async def has_long_body(request: Request) -> bool:
    return len(await request.body()) > BULK_BYTES


class LaneRoute(APIRoute):
    """A route that parses a long body only in a turn of the bulk lane, since parsing stops every thread.

    The body is received before that, so that a slow sender holds nobody up.
    """

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_in_turn(request: Request) -> Response:
            try:
                if not await has_long_body(request):
                    return await handle(request)
                async with request.app.state.lanes[BULK].turn(request):
                    return await handle(request)
            except ClientDisconnect:
                return Response(status_code=CLIENT_LEFT)

        return handle_in_turn
