"""The app's pages in the order of the menu, and links between them."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st


@dataclass(frozen=True)
class Page:
    """`pages.MODULE` has `show()`, or with `sidebar`, `show(model: sidebar.Model)`."""

    module: str
    title: str
    icon: str
    sidebar: bool = False

    def for_streamlit(self, draw: Callable[[], None]) -> st.Page:
        return st.Page(
            draw,
            title=self.title,
            icon=f":material/{self.icon}:",
            url_path=self.module.replace("_", "-"),
            default=self.module == next(iter(PAGES)),
        )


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


def link(module: str, label: str, **address: str) -> None:
    """A link to another page, which keeps the session."""
    # Streamlit finds a link's target by its path, and never calls this function.
    st.page_link(PAGES[module].for_streamlit(lambda: None), label=label, query_params=address)
