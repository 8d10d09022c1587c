"""The frame around every page: navigation, style, and the movie model that some of the pages share."""

import importlib
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from recsys.ui.display import errors_shown, show_pending
from recsys.ui.job_panel import watch_workspace

ASSETS = Path(__file__).parent / "assets"


@dataclass(frozen=True)
class Page:
    """`pages/MODULE.py` has `show()`, or with `sidebar`, `show(model: sidebar.Model)`."""

    module: str
    title: str
    icon: str
    sidebar: bool = False

    def draw(self) -> None:
        # Imported only now, so that one page never pays for another's libraries.
        page = importlib.import_module(f"recsys.ui.pages.{self.module}")
        if not self.sidebar:
            page.show()
        elif model := importlib.import_module("recsys.ui.sidebar").active_model():
            page.show(model)


PAGES = (
    Page("recommendations", "Recommendations", "movie", sidebar=True),
    Page("for_you", "For you", "favorite", sidebar=True),
    Page("experiments", "Experiments", "science"),
    Page("inside", "Inside the model", "account_tree", sidebar=True),
    Page("clicks", "Clicks", "ads_click"),
    Page("datasets", "Datasets", "database"),
)


def main() -> None:
    """Draw the page that the address names."""
    st.set_page_config(page_icon=str(ASSETS / "logo.svg"), layout="wide")
    st.logo(str(ASSETS / "logo.svg"))
    st.html(ASSETS / "app.css")
    pages = [
        st.Page(
            page.draw,
            title=page.title,
            icon=f":material/{page.icon}:",
            url_path=page.module.replace("_", "-"),
            default=page is PAGES[0],
        )
        for page in PAGES
    ]
    current = st.navigation(pages, position="top")
    with st.container(key="watcher"):
        watch_workspace()
    show_pending()
    with errors_shown():
        current.run()
