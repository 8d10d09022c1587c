"""Safe defaults however the app is started, the read-only mode, text that stays text, and flat memory."""

import gc
import http.client
import sys
import weakref
from pathlib import Path

import pandas as pd
import psutil
import pytest
import streamlit as st
from browsing import downloaded, enter, shows
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from recsys.movies.table import pack_texts
from recsys.personal.profiles import ProfileStore
from recsys.runs import store
from recsys.ui import launch, loading
from recsys.ui.display import WORD_JOINER, prose

SCRIPT = str(Path(__file__).resolve().parents[2] / "app.py")
STARTS = {
    "streamlit run": (sys.executable, "-m", "streamlit", "run", SCRIPT),
    "recsys app": (sys.executable, "-m", "recsys", "app", "--"),
}
MARKUP = '=M*A*S*H <img src=x onerror="document.title=1"> [a](b) $1$ :smile: :red[x] www.a.test a@b.test -> _'


def handshake(app, host):
    connection = http.client.HTTPConnection("127.0.0.1", app.port)
    headers = {"Host": f"{host}:{app.port}", "Connection": "Upgrade", "Upgrade": "websocket"}
    headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    connection.request("GET", "/_stcore/stream", headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize("command", STARTS.values(), ids=STARTS)
def test_it_listens_on_loopback_only_and_checks_the_host(start_app, home, tmp_path, command):
    """From another folder, and for someone whose own Streamlit settings accept any host."""
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "config.toml").write_text('[server]\nallowedHosts = ["*"]\n')
    app = start_app(home, command=command, HOME=str(tmp_path))
    sockets = psutil.Process(app.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert [handshake(app, host) for host in ("localhost", "127.0.0.1", "other.test")] == [101, 101, 403]


def test_it_will_not_start_without_its_settings(monkeypatch):
    assert launch.entry_script() == Path(SCRIPT)
    monkeypatch.setattr(launch, "SETTINGS", Path("missing.toml"))
    with pytest.raises(ValueError, match="are missing"):
        launch.entry_script()


@pytest.mark.parametrize(
    ("flags", "environment"),
    [(["--server.allowedHosts=films.test"], {}), ([], {launch.HOSTS_VARIABLE: "films.test"})],
)
def test_allowing_a_host_does_not_lock_the_owner_out(start_app, home, flags, environment):
    app = start_app(home, command=STARTS["recsys app"], flags=flags, **environment)
    hosts = ("films.test", "localhost", "127.0.0.1", "[::1]", "other.test")
    assert [handshake(app, host) for host in hosts] == [101, 101, 101, 101, 403]


@pytest.mark.parametrize(
    ("address", "hosts", "variable", "expected"),
    [
        ("127.0.0.1", ["localhost", "127.0.0.1", "[::1]"], "", False),
        ("127.0.0.1", ["localhost"], "1", True),
        ("0.0.0.0", ["localhost"], "", True),
        ("0.0.0.0", ["*"], "0", False),
        (None, ["localhost"], "", True),
        ("", ["localhost"], "", True),
        ("127.0.0.1", ["localhost", "films.test"], "", True),
        ("127.0.0.1", ["*"], "", True),
        ("127.0.0.1", [], "", True),
    ],
)
def test_an_app_that_others_can_reach_is_read_only_unless_told(
    monkeypatch, address, hosts, variable, expected
):
    monkeypatch.setattr(st, "get_option", {"server.address": address, "server.allowedHosts": hosts}.get)
    monkeypatch.setenv("RECSYS_READ_ONLY", variable)
    assert launch.read_only() is expected


def test_visitors_are_not_told_where_the_workspace_is(monkeypatch, home):
    monkeypatch.setenv("RECSYS_READ_ONLY", "1")
    assert (
        prose(f"Cannot read {home}/runs. Run `pip list`") == r"Cannot read workspace\/runs\. Run `pip list`"
    )


def test_visitors_change_nothing_and_see_only_their_own_ratings(visit, serve, workspace, movie_run):
    ProfileStore().open(ProfileStore().create("Owner"), movie_run.movies).rate(1, 5)

    def files():
        return {path: path.read_bytes() for path in workspace.rglob("*") if path.is_file()}

    before, app = files(), serve(workspace, read_only=True)
    first = visit(app, "for-you?profile=Owner")
    first.get_by_role("button", name="5 stars", exact=True).first.click()
    expect(first.get_by_text("From your 1 rating")).to_be_visible()
    expect(first.get_by_role("button", name="Retrain")).to_have_count(0)

    seen = first.content()
    first.goto(app.url)
    first.evaluate("localStorage.clear()")  # The next tab is then as another person's browser.
    second = visit(app, "for-you")
    shows(second, movie_run.recommend(ratings={}))
    second.get_by_role("link", name="Datasets").click()
    expect(second.get_by_text("its data cannot be changed here")).to_be_visible()
    expect(second.get_by_test_id("stMain").locator("button:visible, input")).to_have_count(0)
    assert "Owner" not in seen + second.content()
    assert files() == before


def test_titles_genres_and_typed_text_stay_text(visit, serve, workspace):
    record, arrays = store.read_run("base")
    for column, text in (("title", MARKUP), ("genres", "<b>*G*</b>")):
        arrays["movies"][column] = pack_texts(pd.Series([text] * record.data.movies))
    store.save_run(record, arrays, name="marked_up_")
    page = visit(serve(workspace))
    expect(page.locator(".film-title")).to_have_text([MARKUP] * 10)
    expect(page.locator(".taste-film").first).to_contain_text(MARKUP)
    expect(page.locator(".taste-genre")).to_contain_text("<b>*G*</b>")
    download = downloaded(page, "CSV")
    assert download.path().read_text().count("'=M*A*S*H") == 10

    enter(page, "User id", MARKUP)
    alert = page.get_by_role("alert").filter(has_text="There is no user")
    assert MARKUP in alert.inner_text().replace(WORD_JOINER, "")
    assert alert.locator("a, img, em").count() == 0
    assert page.title() != "1"


def test_twenty_new_runs_leave_only_a_few_in_memory(workspace, request):
    gc.freeze()  # Or every collection would walk TensorFlow's objects, which the app never has.
    request.addfinalizer(gc.unfreeze)
    record, arrays = store.read_run("base")
    app, loaded = AppTest.from_file(SCRIPT, default_timeout=90), []
    for _ in range(20):
        name = store.save_run(record, arrays).name
        app.run()
        assert [title.value for title in app.title] == ["Films for user 1"]
        assert not app.error
        loaded.append(weakref.ref(loading.movie_run(name)))
    gc.collect()
    assert sum(run() is not None for run in loaded) <= loading.MAX_LOADED


def test_fault_a_truncated_run_is_named_and_the_one_before_serves(workspace):
    store.save_run(*store.read_run("base"), name="cut")
    path = workspace / "runs" / f"cut{store.SUFFIX}"
    path.write_bytes(path.read_bytes()[:1000])
    app = AppTest.from_file(SCRIPT, default_timeout=90).run()
    assert [title.value for title in app.title] == ["Films for user 1"]
    assert "cut" in app.sidebar.warning[0].value
