"""The app in a real browser: `serve` puts it on a workspace, and `visit` opens a tab on it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import psutil
import pytest
from browsing import IDLE
from playwright.sync_api import expect, sync_playwright

from recsys.runs import jobs

ROOT = Path(__file__).resolve().parents[2]
STREAMLIT = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"))
PATIENCE = 90  # seconds: enough for a training run on a busy machine
# A panel that slides open moves its buttons between a click's press and its release, and the click is lost.
# Without a GPU, fading and sliding also take much of the browser's time.
NO_ANIMATION = """{
    const animate = Element.prototype.animate;
    Element.prototype.animate = function (frames) { return animate.call(this, frames, 0); };
    const style = new CSSStyleSheet();
    style.replaceSync("* { transition-duration: 0s !important; }");
    document.adoptedStyleSheets.push(style);
}"""


@dataclass(frozen=True)
class App:
    port: int
    process: subprocess.Popen
    home: Path
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def suspend_trainer(self):
        """Hold the job that has just been started, so that it cannot end before the test has acted."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    if "recsys.runs.worker" in child.cmdline():
                        child.suspend()
                        return child
            time.sleep(0.01)
        return pytest.fail("No trainer has started")


@contextmanager
def running_app(home, folder, command=STREAMLIT, flags=(), port=0, **environment):
    with socket.create_server(("127.0.0.1", port)) as free:
        port = free.getsockname()[1]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TMDB_")}
    settings = {"RECSYS_HOME": str(home), "RECSYS_OFFLINE": "1", "RECSYS_SAVE_MEMORY": "1"}
    log = folder / "app.log"
    with log.open("ab") as output:
        process = subprocess.Popen(
            [*command, f"--server.port={port}", "--server.headless=true", *flags],
            cwd=folder,
            env=inherited | settings | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield App(port, process, home, log)
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def start_app(tmp_path_factory):
    """start_app(home, command=, flags=, port=, **environment) -> an App that ends with the test."""
    with ExitStack() as stack:
        yield lambda home, **options: stack.enter_context(
            running_app(home, tmp_path_factory.mktemp("app"), **options)
        )


@pytest.fixture(scope="package")
def lasting_app(tmp_path_factory):
    """lasting_app(home, read_only) -> one of two Apps that outlast the tests, since a start takes seconds.

    Their workspace is a link, which is pointed at `home`.
    """
    link = tmp_path_factory.mktemp("link") / "home"

    @cache
    def started(read_only):
        folder = tmp_path_factory.mktemp("app")
        return stack.enter_context(running_app(link, folder, RECSYS_READ_ONLY="1" if read_only else ""))

    def point_at(home, read_only):
        link.with_name("next").symlink_to(home)
        link.with_name("next").replace(link)
        return replace(started(read_only), home=home)

    with ExitStack() as stack:
        yield point_at


@pytest.fixture
def serve(lasting_app):
    """serve(home, read_only=False) -> App. A traceback that it logs meanwhile fails the test."""
    used = []

    def serve_home(home, read_only=False):
        used.append(lasting_app(home, read_only))
        return used[-1]

    yield serve_home
    for app in used:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RECSYS_HOME", str(app.home))
            jobs.cancel_job()
        logged = app.log.read_text()
        app.log.write_text("")
        assert "Traceback" not in logged, logged


@pytest.fixture
def app(serve, workspace):
    """The app on this test's workspace, whose active run is "base"."""
    return serve(workspace)


@pytest.fixture(scope="package")
def tabs():
    """One browser profile, so that Streamlit's scripts are fetched and compiled once."""
    # Not for the whole session: while Playwright lives, its event loop is the thread's, which others need.
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        context = browser.new_context(viewport={"width": 1400, "height": 1000})
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(NO_ANIMATION)
        yield context


@pytest.fixture
def visit(tabs):
    """visit(app, "page?query") -> a new tab, which is a new session, once the page has been drawn."""
    outside = []

    def open_tab(app, path=""):
        page = tabs.new_page()
        own = (app.url, "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or outside.append(request.url))
        page.goto(f"{app.url}/{path}")
        page.locator(f"{IDLE} h1").first.wait_for()
        return page

    yield open_tab
    for page in tabs.pages:
        page.close()
    assert outside == [], "The page called another site"
