"""What a user does on a page, for every test in a browser."""

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def button(place, name):
    """The button with this very label. Its accessible name also holds the names of its icons."""
    return place.get_by_role(
        "button", name=re.compile(f"^([a-z_]+( icon)? )?{re.escape(name)}( expand_more)?$")
    )


def press(place, name):
    button(place, name).click()


def choose(page, label, option):
    """Pick an option in a box of one value or of several."""
    box = page.get_by_role("combobox", name=re.compile(f"{re.escape(label)}$"))
    box.scroll_into_view_if_needed()  # Scrolling closes a menu.
    box.click()
    box.fill(option)  # A long menu draws only the options in view.
    page.get_by_role("option", name=option, exact=True).click()
    page.locator("h1").click()  # A box of several stays open, and Escape would clear a box of one.


def enter(page, label, text):
    box = page.get_by_label(label)
    box.fill(text)
    box.press("Enter")


def upload(page, text, name="mine.csv"):
    """Give a text to the page's first uploader."""
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").first.set_input_files(file)


def wait_for_table(page):
    """A table of data is loaded after the rest of its page, and then moves the buttons from under a click."""
    page.locator(IDLE).get_by_test_id("data-grid-canvas").wait_for()


def downloaded(page, name):
    """The download that a button gives."""
    with page.expect_download() as download:
        press(page, name)
    return download.value


def go_to(page, title):
    """Open another page from the menu."""
    page.get_by_role("link", name=title).first.click()
    expect(page).to_have_title(title)
    page.locator(IDLE).wait_for()


def query(page):
    return parse_qs(urlsplit(page.url).query)


def shows(page, listed):
    """Wait until the page's list is exactly that list's movies, in order."""
    cards = "document.querySelectorAll('.films:not(.films-tiles) .film')"
    drawn = f"[...{cards}].map(card => card.dataset.movie).join(' ')"
    page.wait_for_function(f"wanted => {drawn} === wanted", arg=" ".join(map(str, listed["movieId"])))
