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

from benchmarks.harness import RECSYS, SMALL, Bench, MissingInputError, Table, duration, log
from recsys.datasets.movies.generated import generate_movielens, write_movielens
from recsys.datasets.movies.load import MovieData
from recsys.movies.config import MovieConfig
from recsys.runs import jobs
from recsys.ui.navigation import PAGES

LARGE_SHAPE = (200_000, 87_000, 4_000_000)  # users, movies, ratings
RETRAINS, TIMED_RETRAINS = 20, 3  # the others are made short, as they only show the app's memory
WARM_UP_SECONDS = 10  # for the app's idle trainer to get ready, as it does while someone reads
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


def run(bench: Bench) -> Iterable[Table]:
    if not (chromium := shutil.which("chromium")):
        raise MissingInputError("This suite needs Chromium on PATH.")
    repeats = 2 if bench.smoke else 20
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        train(bench, bench.dataset(SMALL), "small")
        starts = [warm_start(browser) for _ in range(1 if bench.smoke else 5)]
        with opened(browser) as (page, process):
            time.sleep(0 if bench.smoke else WARM_UP_SECONDS)
            rows = [row("Warm start, to the first list", starts), *clicks(page, repeats)]
            rows += while_retraining(page, repeats)
            retrained, memory = retrains(page, process, 1 if bench.smoke else RETRAINS)
            rows += [
                row("Retrain, from the click to the new run's list", retrained),
                *personal(page, repeats),
            ]
            rows += pages(page)
        yield Table(
            "The app on MovieLens Small",
            rows,
            "Headless Chromium, on the same cores as the app. A click is timed to the frame that shows the "
            "changed cards. A warm start is from starting `recsys app` with a saved run, in a browser with "
            "an empty cache. Each page is timed on its first visit.",
        )
        yield Table(
            "The app's memory",
            [
                {"Retrains": count, "Resident memory": f"{size / MB:,.0f} MB"}
                for count, size in memory.items()
            ],
            "The app's own process, after retraining from the sidebar that many times. All but the first "
            f"{TIMED_RETRAINS} train briefly, which leaves the size of a run the same.",
        )
        large = generate_movielens() if bench.smoke else generate_movielens(*LARGE_SHAPE)
        train(bench, large, "large", "--epochs", "1", "--points", "1")
        start = warm_start(browser)
        with opened(browser) as (page, _):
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
        browser.new_page(viewport={"width": 1400, "height": 900}) as page,
    ):
        try:
            page.set_default_timeout(90_000)
            while process.poll() is None and not listens(port):
                time.sleep(0.02)
            page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
            page.wait_for_function("selector => document.querySelector(selector)", arg=CARD)
            yield page, process
        finally:
            process.kill()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def warm_start(browser: Browser) -> float:
    started = time.perf_counter()
    with opened(browser):
        return time.perf_counter() - started


def lap(page: Page, act: Callable[[], object], selector: str = CARD) -> float:
    """Seconds from an action on a page at rest to the frame with other cards."""
    page.wait_for_timeout(300)
    page.locator(IDLE).wait_for()
    page.evaluate(STOPWATCH, selector)
    act()
    return page.wait_for_function("window.lap", polling=100).json_value()


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name).first


def clicks(page: Page, repeats: int, when: str = "") -> list[dict[str, str]]:
    toggle = page.get_by_test_id("stSidebar").get_by_text("Taste embeddings")
    users = [lap(page, button(page, "Random user").click) for _ in range(repeats)]
    flips = [lap(page, toggle.click) for _ in range(repeats)]
    return [
        row(f"A new user{when}", users),
        row(f"A flipped toggle{when}", flips),
    ]


def choose(page: Page, settings: dict[str, int]) -> None:
    page.get_by_text("Training settings").click()
    for label, value in settings.items():
        page.get_by_label(label, exact=True).fill(str(value))
    page.keyboard.press("Enter")
    page.get_by_text("Training settings").click()


def while_retraining(page: Page, repeats: int) -> list[dict[str, str]]:
    """Clicks during a job that is made long enough to outlast them."""
    choose(page, {"Points": 64, "Batch size": 2})
    button(page, "Retrain").click()
    page.get_by_test_id("stVegaLiteChart").wait_for()
    rows = clicks(page, min(repeats, 10), ", during a retrain")
    if (job := jobs.current_job()) is None or job.state != "running":
        rows = [each | dict.fromkeys(("Median", "Slowest"), "the retrain ended first") for each in rows]
    jobs.cancel_job()
    page.reload()
    defaults = MovieConfig.of()
    choose(page, {"Points": defaults.points, "Batch size": defaults.batch_size})
    return rows


def retrains(page: Page, process: psutil.Process, count: int) -> tuple[list[float], dict[int, int]]:
    """Each retrain's seconds, and the app's resident bytes after the first and every fifth."""
    seconds, memory = [], {}
    for number in range(1, count + 1):
        log(f"Retrain {number} of {count}")
        if number == TIMED_RETRAINS + 1:
            choose(page, {"Points": 2, "Epochs": 1})
        page.get_by_test_id("stSidebar").get_by_text("Taste embeddings").click()
        time.sleep(WARM_UP_SECONDS if count > 1 and number <= TIMED_RETRAINS else 0)
        seconds.append(lap(page, button(page, "Retrain").click))
        page.get_by_text("The new run is").wait_for()
        if number == 1 or number % 5 == 0:
            memory[number] = process.memory_info().rss
    return seconds[:TIMED_RETRAINS], memory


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
        page.locator(f"{IDLE} h1", has_text=PAGES[name].title.rstrip("s")).wait_for()
        yield row(f"Opening {PAGES[name].title}", [time.perf_counter() - started])


def row(what: str, seconds: list[float]) -> dict[str, str]:
    return {
        "What": what,
        "Times": str(len(seconds)),
        "Median": duration(statistics.median(seconds)),
        "Slowest": duration(max(seconds)),
    }
