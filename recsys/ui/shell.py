"""The frame around every page: style, navigation, messages and errors."""

import logging
from functools import cache
from pathlib import Path

import streamlit as st

from recsys.ui.cards import shared_posters
from recsys.ui.charts import COLOURS
from recsys.ui.display import errors_shown, say, show_pending
from recsys.ui.job_panel import watch_workspace
from recsys.ui.navigation import PAGES

ASSETS = Path(__file__).parent / "assets"


def main() -> None:
    """Draw the page that the address names."""
    st.set_page_config(page_icon=str(ASSETS / "logo.svg"), layout="wide")
    st.logo(str(ASSETS / "logo.svg"))
    st.html(_style())
    current = st.navigation([page.for_streamlit() for page in PAGES.values()], position="top")
    with st.container(key="watcher"):
        watch_workspace()
    show_pending()
    shared_posters()  # Expired ones are deleted whichever page is open.
    try:
        with errors_shown():
            current.run()
    except Exception:
        logging.getLogger(__name__).exception("The page %s failed", current.title)
        say("Something went wrong on this page. The terminal that started the app has the details.")


@cache
def _style() -> str:
    colours = "".join(f"--{name}: {colour};" for name, colour in COLOURS.items())
    sheets = "".join(path.read_text(encoding="utf-8") for path in sorted(ASSETS.glob("*.css")))
    return f"<style>:root {{{colours}}} {sheets}</style>"
