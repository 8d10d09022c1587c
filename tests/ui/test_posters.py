"""Posters, against a local stand-in for the parts of TMDB's API (version 3) that the app uses."""

import base64
import io
import json
import logging
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

from recsys.movies import posters as module
from recsys.movies.posters import Posters

KEY, TOKEN = "0123456789abcdef0123456789abcdef", "header.claims.signature"
NO_POSTER, UNKNOWN, NOT_AN_IMAGE = "900000001", "900000002", "900000003"
Image.new("RGB", (185, 278), "teal").save(buffer := io.BytesIO(), "jpeg")
JPEG = buffer.getvalue()
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 80 10"><rect width="80" height="10"/></svg>'


class Tmdb(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append(self.path + self.headers.get("Authorization", ""))
        self.server.answering.wait()
        status, body = self.answer(address.path, parse_qs(address.query))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def answer(self, path, query):
        if path == module.LOGO_PATH:
            return self.server.logo_status, SVG
        if path.startswith("/t/p/w185/"):
            return 200, b"<svg onload=alert(1)>" if NOT_AN_IMAGE in path else JPEG
        if query.get("api_key") != [KEY] and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"success": False, "status_code": 7}
        if self.server.status != 200:
            return self.server.status, {"success": False}
        if path == "/3/configuration":
            return 200, {"images": {"secure_base_url": f"{self.server.url}/t/p/", "poster_sizes": ["w185"]}}
        if (movie := path.removeprefix("/3/movie/")) == UNKNOWN:
            return 404, {"success": False, "status_code": 34}
        return 200, {"id": int(movie), "poster_path": None if movie == NO_POSTER else f"/{movie}.jpg"}

    def log_message(self, *arguments):
        pass


@pytest.fixture
def tmdb(monkeypatch):
    monkeypatch.setenv("RECSYS_OFFLINE", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Tmdb) as server:
        server.url, server.asked, server.status = f"http://127.0.0.1:{server.server_port}", [], 200
        server.logo_status = 200
        server.answering = threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


def fetched(posters, movie):
    posters.get(movie)
    while posters.waiting([movie]):
        time.sleep(0.005)
    return posters.get(movie)


@pytest.mark.parametrize("key", [KEY, TOKEN])
def test_a_poster_is_fetched_once_and_the_key_goes_only_to_the_api(tmdb, tmp_path, key, caplog):
    caplog.set_level(logging.DEBUG)
    address = fetched(Posters(key, tmp_path, f"{tmdb.url}/3"), "603")
    assert address == f"data:image/jpeg;base64,{base64.b64encode(JPEG).decode()}"
    assert Posters(key, tmp_path, f"{tmdb.url}/3").get("603") == address
    assert [key in asked for asked in tmdb.asked] == [True, True, False]
    assert "/t/p/w185/603.jpg" in caplog.text
    assert key not in caplog.text


@pytest.mark.parametrize("movie", [NO_POSTER, UNKNOWN, NOT_AN_IMAGE, "", "../runs/active.json"])
def test_a_movie_without_a_poster_is_not_asked_about_again(tmdb, tmp_path, movie):
    posters = Posters(KEY, tmp_path, f"{tmdb.url}/3")
    assert fetched(posters, movie) is None
    tmdb.asked.clear()
    assert (fetched(posters, movie), tmdb.asked, posters.problem) == (None, [], "")


@pytest.mark.parametrize(
    ("key", "status", "problem"),
    [("wrong", 200, module.REFUSED), (KEY, 429, module.UNREACHABLE), (KEY, 500, module.UNREACHABLE)],
)
def test_fault_at_tmdb_pauses_fetching_and_is_not_remembered(tmdb, tmp_path, key, status, problem):
    tmdb.status = status
    posters = Posters(key, tmp_path, f"{tmdb.url}/3")
    assert [fetched(posters, movie) for movie in "123"] == [None] * 3
    assert (posters.problem, len(tmdb.asked), list(tmp_path.iterdir())) == (problem, 1, [])


def test_the_folder_keeps_only_the_newest_and_none_past_six_months(tmdb, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_POSTERS", 3)
    posters = Posters(KEY, tmp_path, f"{tmdb.url}/3")
    for movie, days in zip("12345", (50, 40, 30, 20, 200), strict=True):
        fetched(posters, movie)
        os.utime(tmp_path / movie, (time.time() - days * 86400,) * 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["3", "4", "5"]
    monkeypatch.setenv("RECSYS_OFFLINE", "1")
    tmdb.asked.clear()
    assert [bool(fetched(posters, movie)) for movie in "145"] == [False, True, False]
    assert tmdb.asked == []


def test_expired_posters_are_deleted_even_without_a_key(home, monkeypatch):
    monkeypatch.delenv("TMDB_API_KEY", raising=False)
    (folder := home / "posters").mkdir()
    for name, days in (("1", 179), ("2", 181)):
        (folder / name).write_bytes(JPEG)
        os.utime(folder / name, (time.time() - days * 86400,) * 2)
    assert Posters.from_environment() is None
    deadline = time.monotonic() + 30
    while (folder / "2").exists() and time.monotonic() < deadline:
        time.sleep(0.005)
    assert [path.name for path in folder.iterdir()] == ["1"]


@pytest.mark.parametrize(("offline", "status", "requests"), [("1", 200, 0), ("0", 200, 1), ("0", 403, 1)])
def test_the_logo_is_asked_for_once_and_never_offline(tmdb, tmp_path, monkeypatch, offline, status, requests):
    monkeypatch.setenv("RECSYS_OFFLINE", offline)
    tmdb.logo_status = status
    posters = Posters(KEY, tmp_path, f"{tmdb.url}/3")
    for _ in range(2):
        logo = posters.logo()
        while posters.waiting([module.LOGO]):
            time.sleep(0.005)
    assert tmdb.asked == [module.LOGO_PATH] * requests
    assert bool(logo) == (requests == 1 and status == 200)
    assert bool(fetched(posters, "603")) == (offline == "0")


def test_the_list_does_not_wait_for_posters_and_the_browser_never_sees_the_key(
    tabs, tmdb, start_app, workspace
):
    tmdb.answering.clear()
    app = start_app(workspace, RECSYS_OFFLINE="0", TMDB_API_KEY=KEY, RECSYS_TMDB_URL=f"{tmdb.url}/3")
    page, received = tabs.new_page(), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    page.goto(app.url)
    expect(page.locator(".film-tile")).to_have_count(10)
    tmdb.answering.set()
    expect(page.locator("img.film-art")).to_have_count(10)
    assert (
        page.locator("img.film-art").first.evaluate("art => art.decode().then(() => art.naturalWidth)") == 185
    )
    notice = "uses TMDB and the TMDB APIs but is not endorsed, certified, or otherwise approved by TMDB."
    expect(page.get_by_text(notice)).to_be_visible()
    logo = page.get_by_role("img", name="TMDB")
    expect(logo).to_have_attribute("src", f"data:image/svg+xml;base64,{base64.b64encode(SVG).decode()}")
    assert 5 < logo.bounding_box()["height"] < 20
    page.close()
    assert any(b"data:image/jpeg" in frame for frame in received)
    files = [path.read_bytes() for path in (app.log, *workspace.rglob("*")) if path.is_file()]
    assert not any(KEY.encode() in content for content in (*received, *files))
