"""The dialog that "More like this" on a card opens. The address names its film, so a link brings it back."""

import streamlit as st

from features.columns import MOVIE
from recsys.movies.run import MovieRun
from recsys.personal.index import MovieId
from recsys.ui import loading, state
from recsys.ui.cards import LIKE, Listener, film_cards, show_cards
from recsys.ui.display import plain, say

FILMS = 12


def more_like_this(run: MovieRun, listener: Listener | None = None) -> None:
    """Open the dialog if a card has asked for it. With a `listener` its films can be rated."""
    if not (asked := state.read(LIKE, "")):
        return
    index = loading.title_index(run)
    if (row := index.find(asked)) is None:
        _close()
        say("The link asks for films like one that is not in this catalogue.", "info")
        return
    title = f"More like {plain(index.label(asked))}"
    st.dialog(title, width="large", on_dismiss=_close)(_films)(run, index.ids[row], listener)


def _films(run: MovieRun, movie: MovieId, listener: Listener | None) -> None:
    # A click in a dialog reruns nothing else, but a rating changes the page behind it too.
    if state.fragment_alone():
        st.rerun()
    similar = run.similar(movie, FILMS)
    st.caption(plain(similar.attrs["basis"]))
    show_cards(film_cards(loading.title_index(run), similar[MOVIE]), "alike", "tiles", listener)


def _close() -> None:
    state.write(LIKE, None)
