"""Movie cards on the page. A whole list is one element, which is what keeps a rerun quick."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal

import streamlit as st

from recsys.ui.card_data import Card
from recsys.ui.display import action
from recsys.ui.posters import ATTRIBUTION, LOGO, SITE, Posters

POSTER_SECONDS = 0.7

# Takes a movie's id, and "rated", "seen", "not for me" or "forget", with stars for the first.
Listener = Callable[[str, str, float | None], object]


def show_cards(
    cards: list[Card],
    key: str,
    shape: Literal["rows", "brief", "tiles"] = "rows",
    listener: Listener | None = None,
) -> None:
    """Draw cards. With a `listener` each takes stars, "seen it" and "not for me"."""
    posters = shared_posters()
    if posters:
        cards = [card | {"poster": posters.get(card["tmdb"])} for card in cards]
    heard = f"heard-{key}"

    def hear() -> None:
        # Quick clicks can share one rerun, so the browser repeats each until it is told that it was heard.
        for event in st.session_state[key].get("opinions") or ():
            if listener and event["number"] > st.session_state.get(heard, 0):
                st.session_state[heard] = event["number"]
                action(listener)(event["movie"], event["opinion"], event.get("stars"))

    data = {"cards": cards, "shape": shape, "asks": bool(listener), "heard": st.session_state.get(heard, 0)}
    component = st.components.v2.component("movie_cards", js=_script(), isolate_styles=False)
    component(key=key, data=data, on_opinions_change=hear)
    if posters and cards:
        source = f"![TMDB]({logo})" if (logo := posters.logo()) else "TMDB"
        st.caption(f"Posters from [{source}]({SITE}). {ATTRIBUTION} {posters.problem}")
        if missing := posters.waiting([LOGO, *(card["tmdb"] for card in cards if not card["poster"])]):
            _await_posters(posters, missing)


@st.fragment(run_every=POSTER_SECONDS)
def _await_posters(posters: Posters, missing: set[str]) -> None:
    if posters.waiting(missing) != missing:
        st.rerun()


@st.cache_resource(show_spinner=False)
def shared_posters() -> Posters | None:
    """The one fetcher of this process, if there is a key."""
    return Posters.from_environment()


@cache
def _script() -> str:
    return (Path(__file__).parent / "assets" / "cards.js").read_text(encoding="utf-8")
