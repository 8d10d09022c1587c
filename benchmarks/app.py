"""The app in a real browser: how soon a start, a click and a retrain are on screen, and its memory."""

import os
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import psutil
from playwright.sync_api import Browser, Locator, Page, sync_playwright

from benchmarks.harness import (
    RECSYS,
    SMALL,
    Bench,
    MissingInputError,
    Table,
    duration,
    log,
    two_users_row,
    wait_until_children_idle,
)
from recsys.datasets.movies.generated import generate_movielens, write_movielens
from recsys.datasets.movies.load import MovieData
from recsys.movies.task import MOVIES
from recsys.runs import jobs, store
from recsys.ui.navigation import PAGES

LARGE_SHAPE = (200_000, 87_000, 4_000_000)  # users, movies, ratings
RETRAINS, NEW_RUNS = 3, 20
VERDICT = "The new run is"
IDLE = '[data-test-script-state="notRunning"]'
CARD = ".films-rows .film"
MB = 2**20
# The time from the next click or key to the first frame after the cards change, by the browser's own clock.
STOPWATCH = """selector => {
    const cards = () => [...document.querySelectorAll(selector)].map(card => card.textContent).join();
    const before = cards();
    let started;
    for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, e => (started = e.timeStamp), true);
    window.lap = null;
    new MutationObserver((_, observer) => {
        if (!cards() || cards() === before) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => (window.lap = (performance.now() - started) / 1000)));
    }).observe(document.body, {childList: true, subtree: true});
}"""
NOTICE_MILLISECONDS = 200  # enough to tell both browsers when to click
PRESS_AT = """(button, instant) => void setTimeout(() => {
    button.dispatchEvent(new PointerEvent("pointerdown", {bubbles: true}));
    button.click();
}, instant - Date.now())"""


def run(bench: Bench) -> Iterable[Table]:
    if not (chromium := shutil.which("chromium")):
        raise MissingInputError("This suite needs Chromium on PATH.")
    repeats = 2 if bench.smoke else 20
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        train(bench, bench.dataset(SMALL), "small")
        starts = [warm_start(browser) for _ in range(1 if bench.smoke else 5)]
        with opened(browser) as (page, app):
            wait_for_idle_trainer(app)
            rows = [row("Warm start, to the first list", starts), *clicks(page, repeats)]
            together = two_users(page, repeats)
            rows += while_retraining(page, repeats)
            retrained = [retrain(page, app) for _ in range(1 if bench.smoke else RETRAINS)]
            rows.append(row("Retrain, from the click to the new run's list", retrained))
            sizes = memory(page, app, 1 if bench.smoke else NEW_RUNS)
            wait_for_idle_trainer(app)
            rows += [*personal(page, repeats), *pages(page)]
        yield Table(
            "The app on MovieLens Small",
            rows,
            "Headless Chromium, on the same cores as the app. A click is timed to the frame that shows the "
            "changed cards. A warm start is from starting `recsys app` with a saved run, in a browser with "
            "an empty cache. Retrain is pressed once the app's idle trainer is ready. Each page is timed on "
            "its first visit.",
        )
        yield Table(
            "Two users at once, in the app",
            [together],
            f"The median of {repeats} clicks on Random user. Of two browsers that click at the same instant, "
            "the one that waits longer counts. Both share the cores with the app.",
        )
        yield Table(
            "The app's memory",
            sizes,
            "The app's own process, after those retrains and then after showing a list from each of that "
            "many further runs, which are copies of the last.",
        )
        large = generate_movielens() if bench.smoke else generate_movielens(*LARGE_SHAPE)
        train(bench, large, "large", "--epochs", "1", "--points", "1", "--examples", "10000")
        start = warm_start(browser)
        with opened(browser) as (page, app):
            wait_for_idle_trainer(app)
            rows = [row("Warm start, to the first list", [start]), *clicks(page, repeats)]
            rows += personal(page, repeats)
        yield Table(
            "The app on a large catalogue",
            rows,
            "Generated data: {:,} users, {:,} movies and {:,} ratings.".format(*LARGE_SHAPE),
        )


def train(bench: Bench, data: MovieData, name: str, *flags: str) -> None:
    log(f"Training the run {name}")
    (folder := bench.work / name).mkdir()
    bench.recsys("train", "movielens", "--data", write_movielens(data, folder), "--name", name, *flags)


@contextmanager
def opened(browser: Browser) -> Iterator[tuple[Page, psutil.Process]]:
    """A new app, and a page that shows its first list."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*RECSYS, "app", f"--port={port}", "--", "--server.headless=true"]
    environment = os.environ | {"TMDB_API_KEY": ""}
    with (
        psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process,
        new_page(browser) as page,
    ):
        try:
            while process.poll() is None and not listens(port):
                time.sleep(0.02)
            show_list(page, f"http://127.0.0.1:{port}")
            yield page, process
        finally:
            process.kill()


def new_page(browser: Browser) -> Page:
    """A page with a cache and a session of its own."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(90_000)
    return page


def show_list(page: Page, address: str) -> None:
    page.goto(address, wait_until="commit")
    page.wait_for_function("selector => document.querySelector(selector)", arg=CARD)


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def warm_start(browser: Browser) -> float:
    started = time.perf_counter()
    with opened(browser):
        return time.perf_counter() - started


def lap(page: Page, act: Callable[[], object], selector: str = CARD) -> float:
    """Seconds from an action on a page at rest to the frame with other cards."""
    start_stopwatch(page, selector)
    act()
    return read_stopwatch(page)


def start_stopwatch(page: Page, selector: str = CARD) -> None:
    page.wait_for_timeout(300)
    page.locator(IDLE).wait_for()
    page.evaluate(STOPWATCH, selector)


def read_stopwatch(page: Page) -> float:
    return page.wait_for_function("window.lap", polling=100).json_value()


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name).first


def flip_a_toggle(page: Page) -> None:
    page.get_by_test_id("stSidebar").get_by_text("Taste embeddings", exact=True).click()


def clicks(page: Page, repeats: int, when: str = "") -> list[dict[str, str]]:
    users = [lap(page, button(page, "Random user").click) for _ in range(repeats)]
    flips = [lap(page, partial(flip_a_toggle, page)) for _ in range(repeats)]
    return [row(f"A new user{when}", users), row(f"A flipped toggle{when}", flips)]


def two_users(first: Page, repeats: int) -> dict[str, str]:
    """Random user, pressed by one browser alone and by two at the same instant, in turns."""
    assert first.context.browser

    def waits(*pages: Page) -> list[float]:
        for page in pages:
            start_stopwatch(page)
        instant = time.time() * 1000 + NOTICE_MILLISECONDS
        for page in pages:
            button(page, "Random user").evaluate(PRESS_AT, instant)
        return [read_stopwatch(page) for page in pages]

    with new_page(first.context.browser) as second:
        show_list(second, first.url)
        turns = [(*waits(first), max(waits(first, second))) for _ in range(repeats)]
    alone, together = zip(*turns, strict=True)
    return two_users_row("A new user's list", alone, together)


def while_retraining(page: Page, repeats: int) -> list[dict[str, str]]:
    """Clicks during a job whose batches are so small that it outlasts them."""
    address, active = page.url.partition("?")[0], store.choose_run(None, MOVIES.name)
    show_list(page, f"{address}?settings=batch_size:4")
    button(page, "Retrain").click()
    page.get_by_test_id("stVegaLiteChart").or_(page.get_by_text(VERDICT)).first.wait_for()
    rows = clicks(page, min(repeats, 10), ", during a retrain")
    if (job := jobs.current_job()) is None or job.state != "running":
        rows = [each | dict.fromkeys(("Median", "Slowest"), "the retrain ended first") for each in rows]
    jobs.cancel_job()
    store.activate(active)
    show_list(page, address)
    return rows


def retrain(page: Page, app: psutil.Process) -> float:
    """The seconds from Retrain to the list of a run with one toggle flipped."""
    flip_a_toggle(page)
    wait_for_idle_trainer(app)
    seconds = lap(page, button(page, "Retrain").click)
    page.get_by_text(VERDICT).wait_for()
    return seconds


def wait_for_idle_trainer(app: psutil.Process) -> None:
    """The app gets a trainer ready while someone reads the page."""
    while not app.children():
        time.sleep(0.1)
    wait_until_children_idle(app)


def memory(page: Page, app: psutil.Process, count: int) -> list[dict[str, object]]:
    """The app's resident memory while copies of the active run take over, one after another."""
    record, arrays = store.read_run(store.choose_run(None, MOVIES.name))
    rows: list[dict[str, object]] = []
    for number in range(1, count + 1):
        name = store.save_run(record, arrays).name
        page.locator(IDLE).get_by_text(f"{name}, trained on").wait_for()
        if number == 1 or number % 5 == 0:
            rows.append({"New runs": number, "Resident memory": f"{app.memory_info().rss / MB:,.0f} MB"})
    return rows


def personal(page: Page, repeats: int) -> list[dict[str, str]]:
    page.get_by_role("link", name="For you").click()
    stars = page.locator(CARD).first.get_by_role("button", name="5 stars", exact=True)
    stars.wait_for()
    rated = [lap(page, stars.click) for _ in range(repeats)]
    box = page.get_by_placeholder("Search for a film")

    def search(title: str) -> None:
        box.fill(title)
        box.press("Enter")

    titles = dict.fromkeys(page.locator(f"{CARD} .film-title").all_inner_texts()[:repeats])
    searches = [lap(page, partial(search, title), ".films-tiles .film") for title in titles]
    return [row("A rating, to the new list", rated), row("A search", searches)]


def pages(page: Page) -> Iterator[dict[str, str]]:
    for name in ("experiments", "inside", "clicks", "datasets"):
        started = time.perf_counter()
        page.get_by_role("link", name=PAGES[name].title).first.click()
        page.locator(f"{IDLE} h1", has_text=PAGES[name].title).wait_for()
        yield row(f"Opening {PAGES[name].title}", [time.perf_counter() - started])


def row(what: str, seconds: list[float]) -> dict[str, str]:
    return {
        "What": what,
        "Times": str(len(seconds)),
        "Median": duration(statistics.median(seconds)),
        "Slowest": duration(max(seconds)),
    }
