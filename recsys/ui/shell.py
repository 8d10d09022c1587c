"""The frame around every page: style, navigation, messages and errors."""

import importlib
import logging
from functools import cache, partial

import streamlit as st

from recsys.threads import one_blas_thread
from recsys.ui import draft, state
from recsys.ui.cards import shared_posters
from recsys.ui.charts import COLOURS
from recsys.ui.display import ASSETS, asset, errors_shown, say, show_pending
from recsys.ui.job_panel import watch_workspace
from recsys.ui.navigation import PAGES, Page
from recsys.ui.sidebar import active_model


@state.drawing_whole_page()
@one_blas_thread()
def main() -> None:
    """Draw the page that the address names."""
    st.set_page_config(page_icon=str(ASSETS / "logo.svg"), layout="wide")
    st.logo(str(ASSETS / "logo.svg"))
    st.html(_style())
    pages = [page.for_streamlit(partial(_draw, page)) for page in PAGES.values()]
    current = st.navigation(pages, position="top")
    with st.container(key="unseen-watcher"):
        st.html(f"<script>{asset('history.js')}</script>", unsafe_allow_javascript=True)
        watch_workspace()
    show_pending()
    shared_posters()  # Expired ones are deleted whichever page is open.
    try:
        with errors_shown():
            current.run()
    except Exception:
        logging.getLogger(__name__).exception("The page %s failed", current.title)
        say("Something went wrong on this page. The terminal that started the app has the details.")


def _draw(page: Page) -> None:
    # Imported only now, so that one page never pays for another's libraries.
    module = importlib.import_module(f"recsys.ui.pages.{page.module}")
    with state.viewing(page.module):
        draft.follow_active_run()
        if not page.sidebar:
            module.show()
        elif model := active_model():
            module.show(model)


@cache
def _style() -> str:
    colours = "".join(f"--{name}: {colour};" for name, colour in COLOURS.items())
    sheets = "".join(asset(path.name) for path in sorted(ASSETS.glob("*.css")))
    return f"<style>:root {{{colours}}} {sheets}</style>"
