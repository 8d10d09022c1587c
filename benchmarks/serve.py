"""`recsys serve` on loopback: requests a second, and the waits of two users at once and under a burst."""

import json
import re
import subprocess
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.harness import RECSYS, Bench, Table, duration, two_users_row
from recsys.clicks.run import ClickRun
from recsys.datasets.clicks.synthetic import write_clicks
from recsys.datasets.movies.generated import write_movielens
from recsys.movies.run import MovieRun
from recsys.server import schemas

SECONDS = 60
CONNECTIONS = 4
BURST_CLIENTS = 46
CLICK_ROWS = 5000  # generated, to train the click run on
PROBES = {"`/health`": "/health", "A plain top-10": "/recommendations?user={}"}
PROBE_PAUSE = 0.1
# One list of each way in which the server works: on its event loop, in two threads, and in turns.
LISTS = {"A top-10": (10, ""), "A top-50": (50, ""), "A top-10 with reasons": (10, "&explain=true")}
TURNS = 5  # of one user and then two, so that a drift of the machine's speed reaches both alike


def run(bench: Bench) -> Iterator[Table]:
    folder = write_movielens(bench.dataset(), bench.work / "data")
    bench.recsys("train", "movielens", "--data", folder, "--name", "served")
    clicks = write_clicks(bench.work / "clicks.tsv", CLICK_ROWS)
    bench.recsys("train", "criteo", "--data", clicks, "--name", "served-clicks", "--epochs", "1")
    movies, seconds = MovieRun.load("served"), 2 if bench.smoke else SECONDS
    with _server() as port:
        yield _throughput(port, movies.users.tolist(), seconds)
        yield _two_users(port, movies.users.tolist(), seconds / 2 / len(LISTS))
        yield _burst(port, movies, ClickRun.load("served-clicks"), seconds)


def _throughput(port: int, users: list[object], seconds: float) -> Table:
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        _ask(port, users, time.perf_counter() + 1)  # waits for the server, and warms it
        start = time.perf_counter()
        end = start + seconds
        results = list(pool.map(lambda turn: _ask(port, users[turn::CONNECTIONS], end), range(CONNECTIONS)))
        seconds = time.perf_counter() - start
    waits = np.concatenate([result[0] for result in results])
    errors, rate = sum(result[1] for result in results), len(waits) / seconds
    row = {
        "Requests a second": f"{rate:,.0f}",
        "Errors": errors,
        "Median": duration(np.median(waits)),
        "99th percentile": duration(np.quantile(waits, 0.99)),
    }
    return Table(
        "Top-10 requests on MovieLens Small",
        [row],
        f"`GET /recommendations` for every user in turn, for {seconds:.0f} s, over {CONNECTIONS} kept-alive "
        "connections. The client shares the cores with the server. Any answer but ten movies is an error.",
    )


def _two_users(port: int, users: list[object], seconds: float) -> Table:
    def waits(clients: int, n: int, options: str) -> list[float]:
        end = time.perf_counter() + seconds / TURNS / 2
        with ThreadPoolExecutor(clients) as pool:
            answers = pool.map(lambda turn: _ask(port, users[turn::clients], end, n, options), range(clients))
            return [wait for each, _ in answers for wait in each]

    rows = []
    for what, asked in LISTS.items():
        alone, together = [], []
        for _ in range(TURNS):
            alone += waits(1, *asked)
            together += waits(2, *asked)
        rows.append(two_users_row(what, alone, together))
    return Table(
        "Two users at once, over HTTP",
        rows,
        "The median wait for a list. Each user asks for the next one as soon as the last has come, for "
        f"{seconds / 2:.2g} s alone and as long beside the other, in {TURNS} turns.",
    )


def _burst(port: int, movies: MovieRun, clicks: ClickRun, seconds: float) -> Table:
    requests, user = _expensive(movies, clicks), movies.users[0]
    waits: dict[str, list[float]] = {name: [] for name in PROBES}
    errors: Counter[str] = Counter()
    end = time.perf_counter() + seconds

    def keep_sending(client: int) -> list[int]:
        statuses = []
        while time.perf_counter() < end:
            statuses.append(_status(port, *requests[client % len(requests)]))
        return statuses

    with ThreadPoolExecutor(BURST_CLIENTS) as pool:
        clients = [pool.submit(keep_sending, client) for client in range(BURST_CLIENTS)]
        while not all(client.done() for client in clients):
            for name, path in PROBES.items():
                start = time.perf_counter()
                errors[name] += _status(port, path.format(user)) != 200
                waits[name].append(time.perf_counter() - start)
            time.sleep(PROBE_PAUSE)
    statuses = Counter(status for client in clients for status in client.result())
    answered, refused = statuses.pop(200, 0), statuses.pop(429, 0)
    rows = [
        {
            "Request": name,
            "Sent": len(each),
            "Errors": errors[name],
            "Median": duration(float(np.median(each))),
            "Slowest": duration(max(each)),
        }
        for name, each in waits.items()
    ]
    return Table(
        f"While {BURST_CLIENTS} clients send the most expensive requests",
        rows,
        f"For {seconds:.0f} s each client repeats one of {len(requests)} requests at the limits: the most "
        "ratings with the most explained movies, the largest group, the most titles, the whole catalogue, "
        f"and the most click rows. Of these, {answered:,} were answered, {refused:,} "
        f"refused with 429, and {statuses.total():,} failed. The two probes are sent in turn, on new "
        "connections, until the last client has its answer.",
    )


def _expensive(movies: MovieRun, clicks: ClickRun) -> list[tuple[str, bytes]]:
    """The paths and bodies of requests that are each at some limit of the API."""
    catalogue, rng = movies.movies, np.random.default_rng(0)
    ids = rng.permutation(catalogue["movieId"].astype(str))
    rated = {movie: float(rng.integers(1, 6)) for movie in ids[: -min(schemas.MAX_EXPLAINED, len(ids) // 2)]}
    unknown = {str(10**9 + number): 5 for number in range(schemas.MAX_RATINGS - len(rated))}
    share = dict(list(rated.items())[: schemas.MAX_RATINGS // schemas.MAX_PEOPLE])
    # With a letter changed and no year, a title is compared with every other.
    misspelt = [f"x{title[1:-7]}" for title in catalogue["title"][: schemas.MAX_TITLES]]
    costly = {"explain": True, "niche": 0.5, "variety": 1}
    bodies: list[dict[str, Any]] = [
        {"ratings": rated | unknown, "n": schemas.MAX_EXPLAINED, **costly},
        {"people": [share] * schemas.MAX_PEOPLE, "n": schemas.MAX_EXPLAINED // schemas.MAX_PEOPLE, **costly},
        {"ratings": share, "exclude": misspelt, "n": schemas.MAX_EXPLAINED, **costly},
        {"user": str(movies.users[0]), "n": len(ids), "variety": 1},
    ]
    rows = [dict.fromkeys(clicks.columns, "12345678")] * schemas.MAX_CLICK_ROWS
    requests = [*(("/recommendations", body) for body in bodies), ("/clicks", {"rows": rows})]
    return [(path, json.dumps(body).encode()) for path, body in requests]


def _status(port: int, path: str, body: bytes | None = None) -> int:
    """Of one request on a new connection, or 0 if there was no answer."""
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            response.read()
            return response.status
    except (OSError, HTTPException):
        return 0


@contextmanager
def _server() -> Iterator[int]:
    with subprocess.Popen([*RECSYS, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            for line in server.stderr or ():
                said += line
                if address := re.search(r"127\.0\.0\.1:(\d+)", line):
                    threading.Thread(target=deque, args=(server.stderr, 0), daemon=True).start()  # the log
                    yield int(address[1])
                    return
            raise RuntimeError(f"The server did not start: {said}")
        finally:
            server.terminate()
            server.wait()


def _ask(
    port: int, users: list[object], end: float, n: int = 10, options: str = ""
) -> tuple[list[float], int]:
    """The seconds that each good answer took, and the number of others. It asks at least once."""
    connection, errors = HTTPConnection("127.0.0.1", port, timeout=10), 0
    waits: list[float] = []
    for user in cycle(users):
        if (start := time.perf_counter()) >= end and (waits or errors):
            break
        try:
            connection.request("GET", f"/recommendations?user={user}&n={n}{options}")
            response = connection.getresponse()
            body = json.loads(response.read())
            good = response.status == 200 and len(body["recommendations"]) == n
        except (OSError, HTTPException, ValueError):
            connection.close()
            good = False
        if good:
            waits.append(time.perf_counter() - start)
        errors += not good
    connection.close()
    return waits, errors
