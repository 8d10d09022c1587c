"""The parts of the For you page that take opinions: search, starter films, one's own films, and Undo."""

import math

import streamlit as st

from features.columns import MOVIE
from recsys.personal.entries import RATED, WANTED
from recsys.personal.index import MovieId
from recsys.personal.profiles import Removal
from recsys.personal.starters import starter_movies
from recsys.personal.titles import LONGEST_TITLE
from recsys.personal.visitor import Visitor
from recsys.text import counted
from recsys.ui import state
from recsys.ui.cards import Listener, film_cards, show_cards
from recsys.ui.display import action, plain

STARTERS, RESULTS, PAGE = 8, 6, 24  # tiles
SHOWN, REMOVED = "starters", "last-removal"


def listener(visitor: Visitor, kept_under: str = "") -> Listener:
    """What cards need to take opinions. For those that then leave their list, name the tab that has them."""

    def hear(movie: str, opinion: str, stars: float | None) -> str | None:
        label = visitor.index.label(movie)
        offer_undo(visitor, label, visitor.record(movie, opinion, stars))
        if not kept_under or opinion == WANTED or REMOVED in st.session_state:
            return None
        return f"{label}: {f'{stars:g} ★' if opinion == RATED else opinion}. It is under {kept_under}."

    return Listener(visitor.opinions, hear)


def offer_undo(visitor: Visitor, label: str, removal: Removal | None) -> None:
    """Keep the latest removal, until the next opinion. An empty one is the second of a double click."""
    if removal:
        st.session_state[REMOVED] = (visitor.key, label, removal)
    elif removal is None:
        _dismiss()


def undo_bar(visitor: Visitor) -> None:
    """Offer to undo this profile's latest removal, at the foot of the window."""
    key, label, removal = st.session_state.get(REMOVED, (None, "", []))
    if not removal or key != visitor.key:
        return

    def undo() -> None:
        _dismiss()
        visitor.profile().restore(removal)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False, key="undo"):
        st.markdown(f"Removed {plain(label)}", width="stretch")
        st.button("Undo", type="primary", on_click=action(undo))
        st.button("Dismiss", type="tertiary", on_click=_dismiss, key="dismiss-undo")


def _dismiss() -> None:
    st.session_state.pop(REMOVED, None)


def search(visitor: Visitor, label: str, key: str) -> bool:
    """Draw a search box with its results, and return whether anything has been typed."""
    if text := _search_box(label, key):
        found = visitor.index.search(text, RESULTS)[MOVIE].tolist()
        st.caption(f"Closest to “{plain(text)}”" if found else f"No film here is close to “{plain(text)}”.")
        _tiles(visitor, found, "found")
    return bool(text)


def starters(visitor: Visitor, run_id: str) -> None:
    """Well-known films to rate. They stay in place meanwhile, so that nothing moves under the pointer."""
    films = st.session_state.get(SHOWN)
    if not films or films["for"] != (run_id, visitor.name):
        films = st.session_state[SHOWN] = {"for": (run_id, visitor.name), "passed": [], "shown": None}
    if films["shown"] is None:
        known = [*visitor.ratings[MOVIE], *visitor.watchlist, *films["passed"]]
        films["shown"] = starter_movies(visitor.index, STARTERS, known)[MOVIE].tolist()
    st.caption("Or rate any of these. Low ratings help too.")
    _tiles(visitor, films["shown"], "starter-films")
    after = {"passed": films["passed"] + films["shown"] if films["shown"] else [], "shown": None}
    st.button("Show me others", icon=":material/refresh:", on_click=films.update, args=(after,))


def forget_view() -> None:
    """After an import, the starter films and the latest removal are out of date."""
    st.session_state.pop(SHOWN, None)
    _dismiss()


def own_films(visitor: Visitor) -> None:
    """The matched films of the profile, to change or remove."""
    text = _search_box("Find among your films", "own-search")
    movies = visitor.find(text)
    turned: dict[tuple[int | None, str], int] = state.kept("own-pages", dict)
    pages, view, page = math.ceil(len(movies) / PAGE), (visitor.key, text), 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(counted(len(movies), "film"), width="stretch")
        if pages > 1:
            last = min(turned.get(view, 1), pages)
            page = turned[view] = st.pagination(pages, default=last, key=f"own-page-{view}-{pages}")
    _tiles(visitor, movies[(page - 1) * PAGE : page * PAGE], "own-films")


def _search_box(label: str, key: str) -> str:
    return st.text_input(
        label, type="search", placeholder=label, label_visibility="collapsed", live=True, **state.in_tab(key)
    ).strip()[:LONGEST_TITLE]


def _tiles(visitor: Visitor, movies: list[MovieId], key: str) -> None:
    show_cards(film_cards(visitor.index, movies), key, "tiles", listener(visitor))
