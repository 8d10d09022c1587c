"""`recsys serve`, as a real process on a loopback port."""

import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
import pytest
import requests

from recsys.runs import store
from recsys.server import schemas


class Server:
    def __init__(self, process, url, home):
        self.process, self.url, self.home = process, url, home

    def ask(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # Never through a proxy.
            return session.request(method, self.url + path, timeout=60, **options)

    def get(self, path, **query):
        return self.ask("GET", path, params=query)

    def post(self, path, **body):
        return self.ask("POST", path, json=body)

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition(self.get("/health").json()):
            assert time.monotonic() < deadline
            time.sleep(0.05)


@contextmanager
def serving(home, *flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(home))
        command = [sys.executable, "-m", "recsys", "serve", "--port", "0", *flags]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        url = next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
        yield Server(process, url, home)
    finally:
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1]


@pytest.fixture(scope="module")
def server(trained_home, clicks_home, tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    (home / "runs").mkdir()
    for run in (*trained_home.glob("runs/*.npz"), *clicks_home.glob("runs/*.npz")):
        shutil.copy(run, home / "runs")
    with serving(home, "--allow-host", "films.example") as server:
        yield server


def assert_same_lists(response, expected):
    assert response.status_code == 200, response.text
    answer = schemas.Recommendations.model_validate(response.json())
    assert answer.run == "base"
    assert [movie.movieId for movie in answer.recommendations] == expected["movieId"].tolist()
    assert [movie.score for movie in answer.recommendations] == pytest.approx(
        expected["score"].tolist(), abs=1e-5
    )


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ({}, {}),
        ({"horizon": "sitting"}, {"horizon": "sitting"}),
        ({"n": 5000, "today": True}, {"n": 5000, "today": True}),
        (
            {"genre": ["Horror", "Drama"], "year_from": 1990},
            {"genres": ["Horror", "Drama"], "years": (1990, 3000)},
        ),
        (
            {"among": range(1, 60), "exclude": [4, 9], "exclude_genre": "Drama", "min_stars": 3.2},
            {"among": range(1, 60), "exclude": [4, 9], "exclude_genres": ["Drama"], "min_stars": 3.2},
        ),
        ({"year_to": 1995, "niche": 0.5, "variety": 0.7}, {"years": (0, 1995), "niche": 0.5, "variety": 0.7}),
    ],
)
def test_a_users_list_is_the_python_apis(query, options, server, movie_run):
    assert_same_lists(
        server.get("/recommendations", user=7, **query), movie_run.recommend(7, notify=print, **options)
    )


@pytest.mark.parametrize("ratings", [{3: 5, 40: 0.5, 77: None}, {}])
def test_a_list_from_posted_ratings_is_the_python_apis(ratings, server, movie_run):
    assert_same_lists(server.post("/recommendations", ratings=ratings), movie_run.recommend(ratings=ratings))


@pytest.mark.parametrize("horizon", ["visit", "sitting"])
def test_posted_ratings_take_the_horizon_and_the_answer_names_it(horizon, server, movie_run):
    response = server.post("/recommendations", ratings={3: 5, 40: 4}, horizon=horizon)
    assert_same_lists(response, movie_run.recommend(ratings={3: 5, 40: 4}, horizon=horizon))
    assert (response.json()["horizon"], response.json()["notices"]) == (horizon, [])


def test_a_run_of_format_1_answers_on_the_sitting_and_says_so(home, old_run):
    with serving(home) as server:
        usual, asked = (
            server.get("/recommendations", user=1, **q).json() for q in ({}, {"horizon": "sitting"})
        )
    assert [movie["movieId"] for movie in usual["recommendations"]] == old_run.recommend(1)[
        "movieId"
    ].tolist()
    assert (usual["horizon"], usual["notices"]) == ("sitting", [old_run.record.horizon_notice])
    assert asked == usual | {"notices": []}


def test_what_cannot_be_used_is_named_and_the_rest_is_used(server, movie_run):
    title, file = movie_run.similar(40).attrs["movie"], str(server.home / "runs" / "base.npz")
    ratings = {3: 5, title: 4, 99999: 5}
    response = server.post("/recommendations", ratings=ratings, among=[3, 8, "9", file])
    assert_same_lists(response, movie_run.recommend(ratings={3: 5, 40: 4}, among=[8, 9]))
    left_out = [(each["field"], each["movie"], each["reason"]) for each in response.json()["left_out"]]
    assert left_out[:2] == [("ratings", "99999", "unknown"), ("among", file, "unknown")]
    assert left_out[2][2] == "seen" and "99999" in response.json()["notices"][0]


def test_a_user_may_bring_fresh_ratings_or_be_unknown(server, movie_run):
    response = server.post("/recommendations", user=7, ratings={3: 5, 40: 1})
    assert_same_lists(response, movie_run.recommend(7, ratings={3: 5, 40: 1}))
    response = server.get("/recommendations", user="nobody", popular_if_unknown=True)
    assert_same_lists(response, movie_run.recommend(ratings={}))
    assert "nobody" in response.json()["notices"][0]


def test_a_groups_list_is_the_python_apis(server, movie_run):
    asked = {"people": [7, {3: 5, 40: 4}], "names": ["Ann", "Bo"], "exclude": [4], "min_stars": 3, "n": 300}
    assert_same_lists(server.post("/recommendations", **asked), movie_run.recommend_together(**asked))


def test_each_request_is_one_line_of_the_log(server):
    server.ask("GET", "/similar?movie=%0Aforged%1B[2J", headers={"X-Forwarded-For": 'a "b" \x9b'})
    line = next(line for line in server.process.stderr if "forged" in line)
    assert re.fullmatch(r'\S+Z \S+ "GET /similar\?movie=%0Aforged%1B\S+" 404 \d+ ms\n', line)
    assert line.isascii()


def test_explanations_add_up(server, movie_run):
    movies = server.get("/recommendations", user=7, explain=True).json()["recommendations"]
    assert [movie["reasons"] for movie in movies] == movie_run.recommend(7, explain=True)["reasons"].tolist()
    assert [sum(movie["parts"].values()) for movie in movies] == pytest.approx(
        [movie["score"] for movie in movies], abs=1e-4
    )


def test_similar_movies(server, movie_run):
    answer = schemas.SimilarMovies.model_validate(server.get("/similar", movie=5, n=4).json())
    assert [movie.movieId for movie in answer.movies] == movie_run.similar(5, 4)["movieId"].tolist()
    assert answer.basis == movie_run.similar(5).attrs["basis"]
    assert server.get("/similar", movie=answer.movie, n=4).json() == answer.model_dump()


def test_click_probabilities(server, click_run, click_file):
    table = pd.read_csv(click_file, dtype={name: str for name in click_run.columns if name[0] == "C"}).head(
        20
    )
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    answer = server.post("/clicks", rows=rows).json()
    np.testing.assert_allclose(answer["probabilities"], click_run.predict(click_file)[:20], atol=1e-6)


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("/recommendations", None, 422, "user"),
        ("/recommendations?user=nobody", None, 404, "user"),
        ("/recommendations?user=1&n=0", None, 422, "n"),
        ("/recommendations?user=1&horizon=tonight", None, 422, "horizon"),
        ("/recommendations?user=1&n=1000001", None, 422, "n"),
        ("/recommendations?user=1&n=1001&explain=1", None, 422, "n"),
        ("/recommendations?user=1&niche=nan", None, 422, "niche"),
        ("/recommendations?user=1&genre=Polka", None, 422, "genre"),
        ("/recommendations?user=1&genres=Drama", None, 422, "genres"),
        ("/recommendations?user=1&off=nothing", None, 422, "off"),
        ("/recommendations?user=1&year_from=2000&year_to=1990", None, 422, "year_from"),
        ("/recommendations?user=1&exclude_genre=Polka", None, 422, "exclude_genre"),
        ("/recommendations?user=1&min_stars=6", None, 422, "min_stars"),
        ("/recommendations", '{"user": 1, "among": "watchlist.csv"}', 422, "among"),
        ("/recommendations", '{"user": "nobody", "ratings": {"1": 5}}', 404, "user"),
        ("/recommendations", '{"user": 1, "people": [1, 2]}', 422, "people"),
        ("/recommendations", '{"people": [1, "nobody"]}', 404, "people"),
        ("/recommendations", '{"people": [1, 2], "names": ["Ann"]}', 422, "names"),
        ("/recommendations", '{"people": [1, 2], "n": 501, "explain": true}', 422, "n"),
        ("/recommendations", r'{"ratings": {"\ud800": 5}}', 404, "ratings"),
        pytest.param(
            "/recommendations", json.dumps({"user": 1, "among": ["x"] * 5001}), 422, "among", id="titles"
        ),
        ("/recommendations", "{", 422, "body"),
        ("/recommendations", b"\xff\xfe{", 400, "body"),
        ("/recommendations", "[]", 422, "body"),
        ("/recommendations", "{}", 422, "ratings"),
        ("/recommendations", '{"ratings": {"1": 6}}', 422, "ratings.1"),
        ("/recommendations", '{"ratings": {"1": NaN}}', 422, "ratings.1"),
        ("/recommendations", '{"ratings": {"1": true}}', 422, "ratings.1"),
        ("/recommendations", '{"ratings": {"nothing": 5}}', 404, "ratings"),
        ("/similar?movie=nothing", None, 404, "movie"),
        ("/clicks", '{"rows": []}', 422, "rows"),
        ("/clicks", '{"rows": [{"I1": {"a": 1}}]}', 422, "rows.0"),
        ("/clicks", '{"rows": [{"I1": 1}]}', 422, "rows"),
        ("/elsewhere", None, 404, None),
    ],
)
def test_a_bad_request_is_a_4xx_that_names_the_field(path, body, status, field, server):
    response = server.ask(
        "POST" if body else "GET", path, data=body, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.json()["field"]) == (status, field)
    assert response.json()["error"]


@pytest.mark.parametrize("declares_its_length", [True, False])
def test_a_body_past_the_limit_is_refused(declares_its_length, server):
    body = b" " * (schemas.MAX_BODY_BYTES + 1)
    assert (
        server.ask("POST", "/clicks", data=body if declares_its_length else iter([body])).status_code == 413
    )


def test_it_listens_on_loopback_and_checks_the_host(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    statuses = {
        host: server.ask("GET", "/health", headers={"Host": host}).status_code
        for host in ("localhost:1", "[::1]:1", "films.example", "other.example", "localhost.other.example")
    }
    assert list(statuses.values()) == [200, 200, 200, 400, 400]


def test_it_describes_itself_without_another_site(server):
    paths = server.get("/openapi.json").json()["paths"]
    assert {path: list(methods) for path, methods in paths.items()} == {
        "/recommendations": ["get", "post"],
        "/similar": ["get"],
        "/clicks": ["post"],
        "/health": ["get"],
    }
    page = server.get("/").text
    assert "openapi.json" in page
    assert "//" not in re.sub(r"// .*", "", page)


def test_fault_a_port_in_use_is_one_message(server):
    command = [sys.executable, "-m", "recsys", "serve", "--port", server.url.rpartition(":")[2]]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "--port" in message


def test_fault_runs_come_and_go_and_no_request_is_dropped(home, trained_home):
    def serves(name):
        return lambda health: health["runs"]["movielens"] == name

    def has_answered(name):
        return lambda health: serves(name)(health) and (200, name) in answers

    def keep_asking():
        while not done.is_set():
            response = server.get("/recommendations", user=7)
            answers.add((response.status_code, response.json().get("run")))
            time.sleep(0.005)

    def install(name, content):
        (home / "runs").mkdir(exist_ok=True)
        (home / "runs" / f"{name}.npz").write_bytes(content)
        store.activate(name)

    whole, done = (trained_home / "runs" / "base.npz").read_bytes(), threading.Event()
    middle, answers = len(whole) // 2, set()
    with serving(home) as server, ThreadPoolExecutor(3) as pool:
        assert server.get("/recommendations", user=7).status_code == 503
        install("first", whole)
        server.wait_for(serves("first"))
        askers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            server.wait_for(has_answered("first"))
            install("second", whole)
            server.wait_for(has_answered("second"))
            install("damaged", whole[:middle] + b"damage" + whole[middle + 6 :])
            server.wait_for(lambda health: "damaged" in "".join(health["problems"]))
            store.delete("damaged")
            store.rename("second", "third")
            server.wait_for(has_answered("third"))
            store.delete("third")
            server.wait_for(serves("first"))
        finally:
            done.set()
        for asker in askers:
            asker.result()
    assert answers == {(200, "first"), (200, "second"), (200, "third")}
