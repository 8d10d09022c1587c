"""The app's pages, in the order of the menu."""

import importlib
from dataclasses import dataclass

import streamlit as st


@dataclass(frozen=True)
class Page:
    """`pages.MODULE` has `show()`, or with `sidebar`, `show(model: sidebar.Model)`."""

    module: str
    title: str
    icon: str
    sidebar: bool = False

    def for_streamlit(self) -> st.Page:
        return st.Page(
            self._draw,
            title=self.title,
            icon=f":material/{self.icon}:",
            url_path=self.module.replace("_", "-"),
            default=self.module == next(iter(PAGES)),
        )

    def _draw(self) -> None:
        # Imported only now, so that one page never pays for another's libraries.
        page = importlib.import_module(f"recsys.ui.pages.{self.module}")
        if not self.sidebar:
            page.show()
        elif model := importlib.import_module("recsys.ui.sidebar").active_model():
            page.show(model)


PAGES = {
    page.module: page
    for page in (
        Page("recommendations", "Recommendations", "movie", sidebar=True),
        Page("for_you", "For you", "favorite", sidebar=True),
        Page("experiments", "Experiments", "science"),
        Page("inside", "Inside the model", "account_tree", sidebar=True),
        Page("clicks", "Clicks", "ads_click"),
        Page("datasets", "Datasets", "database"),
    )
}


def link(module: str, label: str) -> None:
    """A link to another page, which keeps the session."""
    st.page_link(PAGES[module].for_streamlit(), label=label)
