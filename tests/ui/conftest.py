"""The app in a real browser: `serve` starts it on a workspace, and `visit` opens a tab on it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
STREAMLIT = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"))
PATIENCE = 90  # seconds: enough for a training run on a busy machine
IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'
# A panel that slides open moves its buttons between a click's press and its release, and the click is lost.
NO_ANIMATION = """{
    const animate = Element.prototype.animate;
    Element.prototype.animate = function (frames) { return animate.call(this, frames, 0); };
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


@contextmanager
def running_app(home, folder, command=STREAMLIT, flags=(), port=0, **environment):
    with socket.create_server(("127.0.0.1", port)) as free:
        port = free.getsockname()[1]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TMDB_")}
    settings = {"RECSYS_HOME": str(home), "RECSYS_OFFLINE": "1", "RECSYS_SAVE_MEMORY": "1"}
    log = folder / "app.log"
    with log.open("wb") as output:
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
def serve(tmp_path_factory):
    """serve(home, command=, flags=, port=, **environment) -> App. A logged traceback fails the test."""
    with ExitStack() as stack:
        yield lambda home, **options: stack.enter_context(
            running_app(home, tmp_path_factory.mktemp("app"), **options)
        )


@pytest.fixture(scope="module")
def shared_app(trained_home, tmp_path_factory):
    """One app for a module's tests, on its own copy of the workspace that holds the run "base"."""
    folder = tmp_path_factory.mktemp("app")
    with running_app(shutil.copytree(trained_home, folder / "home"), folder) as app:
        yield app


@pytest.fixture(scope="module")
def browser():
    # For a module only: while Playwright lives, its event loop is the thread's, which other tests may need.
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tabs(browser):
    """One browser profile for a module, so that Streamlit's scripts are fetched and compiled once."""
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(PATIENCE * 1000)
    context.add_init_script(NO_ANIMATION)
    return context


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


@pytest.fixture
def shows():
    """shows(page, frame) waits until the page's list is exactly that list's movies, in order."""

    def wait(page, listed):
        wanted = " ".join(map(str, listed["movieId"]))
        cards = "document.querySelectorAll('.films:not(.films-tiles) .film')"
        drawn = f"[...{cards}].map(card => card.dataset.movie).join(' ')"
        page.wait_for_function(f"wanted => {drawn} === wanted", arg=wanted)

    return wait
