"""How many recommendation requests `recsys serve` answers, on loopback."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle

import numpy as np

from benchmarks.harness import RECSYS, Bench, Table, duration
from recsys.datasets.movies.generated import write_movielens
from recsys.movies.run import MovieRun

SECONDS = 60
CONNECTIONS = 4


def run(bench: Bench) -> Iterator[Table]:
    folder = write_movielens(bench.dataset(), bench.work / "data")
    bench.recsys("train", "movielens", "--data", folder, "--name", "served")
    users = MovieRun.load("served").users.tolist()
    with _server() as port, ThreadPoolExecutor(CONNECTIONS) as pool:
        _ask(port, users, time.perf_counter() + 1)  # waits for the server, and warms it
        start = time.perf_counter()
        end = start + (2 if bench.smoke else SECONDS)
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
    yield Table(
        "Top-10 requests on MovieLens Small",
        [row],
        f"`GET /recommendations` for every user in turn, for {seconds:.0f} s, over {CONNECTIONS} kept-alive "
        "connections. The client shares the cores with the server. Any answer but ten movies is an error.",
    )


@contextmanager
def _server() -> Iterator[int]:
    with subprocess.Popen([*RECSYS, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            for line in server.stderr or ():
                said += line
                if address := re.search(r"127\.0\.0\.1:(\d+)", line):
                    yield int(address[1])
                    return
            raise RuntimeError(f"The server did not start: {said}")
        finally:
            server.terminate()


def _ask(port: int, users: list[object], end: float) -> tuple[list[float], int]:
    """The seconds that each good answer took, and the number of others."""
    connection, waits, errors = HTTPConnection("127.0.0.1", port, timeout=10), [], 0
    for user in cycle(users):
        if (start := time.perf_counter()) >= end:
            break
        try:
            connection.request("GET", f"/recommendations?user={user}")
            response = connection.getresponse()
            body = json.loads(response.read())
            good = response.status == 200 and len(body["recommendations"]) == 10
        except (OSError, HTTPException, ValueError):
            connection.close()
            good = False
        if good:
            waits.append(time.perf_counter() - start)
        errors += not good
    connection.close()
    return waits, errors
