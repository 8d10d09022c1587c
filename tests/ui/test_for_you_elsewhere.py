"""For you in a real browser, on servers that are set up otherwise: shared read-only, and with downloads."""

import hashlib
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from browsing import press, shows, upload, wait_for_table
from playwright.sync_api import expect

from recsys.movies.run import MovieRun
from recsys.movies.table import pack_texts
from recsys.runs import store

TITLES = [
    "Amelie (Fabuleux destin d'Amélie Poulain, Le)",
    "Seven (a.k.a. Se7en)",
    "WALL·E",
    "Emma",
    "Emma",
]
NOTE_SOCKETS = """window.WebSocket = class extends WebSocket {
    constructor(...given) { super(...given); window.socket = this; }
}"""
# The published digest is that of the real edition, so the app and its worker are told the stand-in's.
TRUST = """from dataclasses import replace
from recsys.datasets.movies.editions import EDITIONS
EDITIONS["ml-32m"] = replace(EDITIONS["ml-32m"], digest="{}")
"""


def test_a_visitors_browser_keeps_their_ratings_and_watchlist(visit, start_app, workspace, movie_run, tabs):
    app = start_app(workspace, RECSYS_READ_ONLY="1")
    page = visit(app, "for-you")
    page.add_init_script(NOTE_SOCKETS)  # from the reload on
    tiles, given = page.locator(".films-tiles .film"), {}

    def rate(place, stars):
        given[int(tiles.nth(place).get_attribute("data-movie"))] = stars
        tiles.nth(place).get_by_label(f"{stars} stars", exact=True).dispatch_event("click")

    wanted = int(tiles.nth(7).get_attribute("data-movie"))
    press(tiles.nth(7), "Watchlist")
    rate(0, 5)
    shows(page, movie_run.recommend(ratings=given))
    page.reload()
    shows(page, movie_run.recommend(ratings=given))

    # What is rated without a connection is marked, and is saved once there is one.
    tabs.set_offline(True)
    page.evaluate("socket.close()")
    expect(page.locator('[data-test-connection-state="CONNECTED"]')).to_have_count(0)
    rate(1, 2)
    expect(page.locator(".film-unsaved")).to_have_count(1)
    tabs.set_offline(False)
    shows(page, movie_run.recommend(ratings=given))
    expect(page.locator(".film-unsaved")).to_have_count(0)

    app.process.kill()
    app.process.wait()
    rate(2, 4)
    app = start_app(workspace, RECSYS_READ_ONLY="1", port=app.port)
    shows(page, movie_run.recommend(ratings=given))

    # A second tab has the same profile, and neither writes over what the other has added.
    other = visit(app, "for-you?tab=Watchlist")
    shows(other, movie_run.recommend(ratings=given, among=[wanted]))
    press(other.locator(".films-rows .film"), "3 stars")
    given[wanted] = 3
    shows(page, movie_run.recommend(ratings=given))
    assert not (workspace / "profiles.sqlite").exists()

    other.close()
    page.evaluate("localStorage.setItem('recsys-profiles', 'old\\n{\"format\": 2}')")
    page.reload()
    expect(page.get_by_text("damaged, or from a newer version")).to_be_visible()
    press(tiles.first, "5 stars")
    expect(page.get_by_text("From your 1 rating")).to_be_visible()
    assert page.evaluate("localStorage.getItem('recsys-profiles')").startswith("old")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    press(page, "Start afresh")
    expect(page.get_by_text("This browser will not keep your latest ratings")).to_be_visible()

    page.get_by_role("tab", name="Import").click()
    upload(page, "Title,Year,Stars\nQqq,2021,4\n")
    expect(page.get_by_text("Only whoever shares this app can switch")).to_be_visible()
    expect(page.get_by_role("button", name="Switch to")).to_have_count(0)


@pytest.fixture
def larger_edition(movie_folder, tmp_path):
    """The environment of an app that gets ml-32m from loopback: the usual films, and Qqq (2021)."""
    folder = shutil.copytree(movie_folder, tmp_path / "ml-32m")
    with (folder / "movies.csv").open("a") as movies:
        movies.write("9001,Qqq (2021),Drama\n")
    packed = Path(shutil.make_archive(str(folder), "zip", tmp_path, folder.name))
    (tmp_path / "sitecustomize.py").write_text(TRUST.format(hashlib.sha256(packed.read_bytes()).hexdigest()))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {
            "RECSYS_OFFLINE": "",
            "RECSYS_MOVIELENS_URL": f"http://127.0.0.1:{server.server_port}",
            "NO_PROXY": "127.0.0.1",
            "PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).resolve().parents[2])]),
        }
        server.shutdown()


def test_namesakes_search_and_the_switch_to_a_larger_edition(visit, start_app, workspace, larger_edition):
    record, arrays = store.read_run("base")
    movies = MovieRun.load("base").movies
    arrays["movies"]["title"] = pack_texts(pd.Series([*TITLES, *movies["title"][len(TITLES) :]]))
    store.save_run(record, arrays, name="titled")
    page = visit(start_app(workspace, **larger_edition), "for-you?tab=Import")
    upload(page, "Title,Year,Stars\nAmélie,,5\nSe7en,,4\nWALL-E,,3\nEmma,,2\nQqq,2021,5\n")
    candidates = page.get_by_role("button", name="It is Emma")
    expect(candidates).to_have_count(2)
    assert len(set(candidates.all_inner_texts())) == 2
    wait_for_table(page)
    candidates.last.click()
    expect(page.get_by_text("4 matched, 1 unmatched")).to_be_visible()
    wait_for_table(page)
    press(page, "Add to the profile “Me”")
    expect(page.get_by_text("From your 4 ratings")).to_be_visible()

    page.get_by_role("tab", name="Your ratings").click()
    for typed, title in (("amélie", "Amelie"), ("se7en", "Seven"), ("wall-e", "WALL·E")):
        page.get_by_placeholder("Find among your films").fill(typed)
        expect(page.locator(".film-title")).to_have_text([title])

    page.get_by_role("tab", name="Your list").click()
    press(page, "Switch to ml-32m")
    expect(page.get_by_text("Switching to ml-32m")).to_be_visible()
    expect(page.get_by_text("The catalogue has 301 films")).to_be_visible()
    expect(page.get_by_text("From your 5 ratings")).to_be_visible()
    expect(page.get_by_text("5 of your 5 films count")).to_be_visible()
