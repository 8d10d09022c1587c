"""Inside the model: the network as toggled, what the wide side memorised, and which movies are alike."""

import streamlit as st

from recsys.ui import figures
from recsys.ui.display import errors_shown, plain
from recsys.ui.pages.inside import genres, movies, network
from recsys.ui.sidebar import Model

VIEWS = {
    "Network": network.show,
    "Rules": movies.show_rules,
    "Genres": genres.show,
    "Similar movies": movies.show_similar,
}


def show(model: Model) -> None:
    figures.style()
    st.title("Inside the model")
    st.caption(plain(f"What run {model.run.name!r} learned from {model.run.record.data['name']}."))
    for tab, view in zip(st.tabs(list(VIEWS), key="view", bind="query-params"), VIEWS.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view(model)
