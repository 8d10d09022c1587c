"""The lanes and the log, in this process. Expensive work is held at a gate, so nothing depends on time."""

import asyncio
import json
import threading
from types import SimpleNamespace

import pytest

from recsys.server import lanes, lists, log
from recsys.server.app import create_app

LONG_LIST = {"user": 7, "n": lists.BULK_N + 1}
LONG_BODY = {"user": 7, "exclude": [3] * lanes.BULK_BYTES}


@pytest.fixture
def served(movie_run, monkeypatch):
    """An app whose lists record their thread and, unless they are a top-10, wait for `gate`."""
    gate, threads, recommend = threading.Event(), [], movie_run.recommend

    def held(user, **asked):
        threads.append(threading.get_ident())
        assert (asked["n"] == 10 and not asked["exclude"]) or gate.wait(60)
        return recommend(user, **asked)

    monkeypatch.setitem(vars(movie_run), "recommend", held)
    app = create_app(SimpleNamespace(runs={"movielens": movie_run}, problems={}))
    yield SimpleNamespace(app=app, gate=gate, threads=threads, bulk=app.state.lanes[lanes.BULK])
    gate.set()


async def ask(app, body=None, path="/recommendations", leaves=False):
    """The start of the answer, with its status and headers."""
    messages, sent = [{"type": "http.request", "body": json.dumps(body).encode()}], []

    async def receive():
        if messages:
            return messages.pop()
        return {"type": "http.disconnect"} if leaves else await asyncio.Future()

    async def send(message):
        sent.append(message)

    headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
    method = "POST" if body else "GET"
    await app(
        {"type": "http", "method": method, "path": path, "query_string": b"", "headers": headers},
        receive,
        send,
    )
    return sent[0]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.001)


@pytest.mark.parametrize("body", [LONG_LIST, LONG_BODY], ids=["list", "body"])
def test_bulk_requests_take_turns_and_hold_up_no_others(body, served):
    async def burst():
        served.bulk.room = 3
        admitted = [asyncio.create_task(ask(served.app, body)) for _ in range(4)]
        await until(lambda: served.bulk.waiting == 3 and served.threads)
        refused = await ask(served.app, body)
        assert (refused["status"], dict(refused["headers"])[b"retry-after"]) == (429, b"5")
        assert len(served.threads) == 1
        others = [ask(served.app, path="/health"), ask(served.app, {"user": 7})]
        others.append(ask(served.app, {"user": 7, "explain": True}))
        assert [each["status"] for each in await asyncio.gather(*others)] == [200] * 3
        served.gate.set()
        assert [each["status"] for each in await asyncio.gather(*admitted)] == [200] * 4

    asyncio.run(burst())


def test_a_long_body_is_not_parsed_before_its_turn_and_no_turn_is_lost(served):
    async def burst():
        first = asyncio.create_task(ask(served.app, LONG_LIST))
        gone = asyncio.create_task(ask(served.app, LONG_LIST, leaves=True))
        await until(lambda: served.bulk.waiting == 1)
        served.bulk.patience, invalid = 0, LONG_BODY | {"n": 0}
        assert (await ask(served.app, invalid))["status"] == 429
        served.gate.set()
        assert [(await each)["status"] for each in (first, gone)] == [200, lanes.CLIENT_LEFT]
        assert len(served.threads) == 1
        assert [(await ask(served.app, each))["status"] for each in (invalid, LONG_LIST)] == [422, 200]

    asyncio.run(burst())


@pytest.mark.parametrize("limit", [None, "QUICK_N", "QUICK_RATINGS", "QUICK_MOVIES"])
@pytest.mark.parametrize("whose", [{"user": "7"}, {"ratings": {"3": 5, "40": 4}}])
def test_only_a_small_list_is_made_on_the_event_loop(limit, whose, served, monkeypatch):
    if limit:
        monkeypatch.setattr(lists, limit, 1)
    asyncio.run(ask(served.app, whose))
    assert (served.threads == [threading.get_ident()]) == (limit is None)


def test_a_log_that_nobody_reads_drops_lines_and_says_how_many(monkeypatch):
    monkeypatch.setattr(log, "BACKLOG", 2)
    written, reached, read = [], threading.Semaphore(0), threading.Event()

    def write(line):
        written.append(line)
        reached.release()
        read.wait(60)

    with log.in_background(write) as say:
        say("a")
        reached.acquire()
        for line in "bcdef":
            say(line)
        read.set()
        reached.acquire(), reached.acquire()
        say("g")
        reached.acquire(), reached.acquire()
    assert written == [*"abc", "The log was not read in time, and lacks 3 of its lines here.", "g"]
