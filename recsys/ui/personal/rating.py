"""Rating films: by search, from a set of well-known ones, and among those already rated."""

import math

import streamlit as st

from features.columns import MOVIE, RATING, TITLE
from recsys.personal.entries import FEWEST_STARS, MOST_STARS, STATUS
from recsys.personal.index import MovieId
from recsys.personal.starters import starter_movies
from recsys.personal.title_matching import MATCHED
from recsys.personal.titles import LONGEST_TITLE
from recsys.ui.card_data import film_cards
from recsys.ui.cards import show_cards
from recsys.ui.display import action, plain
from recsys.ui.personal.fixing import describe, pick_film, rows_table
from recsys.ui.personal.profiles import Visitor
from recsys.ui.taste import counted

STARTERS = 8
RESULTS = 6
PAGE = 24
STAR_STEPS = [half / 2 for half in range(round(MOST_STARS * 2), round(FEWEST_STARS * 2) - 1, -1)]


def find_and_rate(visitor: Visitor, run_id: str) -> None:
    """A search box over the well-known films that it replaces."""
    text = _search_box("Search for a film", "search")
    if text:
        found = visitor.index.search(text, RESULTS)[MOVIE].tolist()
        st.caption(f"Closest to “{plain(text)}”" if found else f"No film here is close to “{plain(text)}”.")
        _tiles(visitor, found, "found")
        return
    # A hand stays put while it is being rated, so that nothing moves under the pointer.
    dealt = st.session_state.get("starters")
    if not dealt or dealt["for"] != (run_id, visitor.name):
        dealt = st.session_state["starters"] = {"for": (run_id, visitor.name), "passed": [], "hand": None}
    if dealt["hand"] is None:
        known = [*visitor.ratings[MOVIE], *dealt["passed"]]
        dealt["hand"] = starter_movies(visitor.index, STARTERS, known)[MOVIE].tolist()
    st.caption("Or rate any of these. Low ratings help too.")
    _tiles(visitor, dealt["hand"], "starter-films")
    after = {"passed": dealt["passed"] + dealt["hand"] if dealt["hand"] else [], "hand": None}
    st.button("Show me others", icon=":material/refresh:", on_click=dealt.update, args=(after,))


def your_ratings(visitor: Visitor) -> None:
    """Every entry of the profile, to change or remove."""
    entries = visitor.entries
    if entries.empty:
        st.write("Nothing yet. Rate a few films, or import your ratings.")
        return
    here, elsewhere = entries[entries[STATUS] == MATCHED], entries[entries[STATUS] != MATCHED]
    if len(elsewhere):
        label = f"{counted(len(elsewhere), 'film')} without a match in this catalogue"
        with st.expander(label, key="unmatched-entries", on_change="rerun") as panel:
            if panel.open:
                _unmatched(visitor)
    text = _search_box("Find among your films", "own-search").casefold()
    # By title, so that a film keeps its place when its stars change.
    titles = dict(zip(here[MOVIE].tolist(), here["matched_title"].str.casefold().tolist(), strict=True))
    movies = sorted((movie for movie in titles if text in titles[movie]), key=titles.__getitem__)
    st.caption(counted(len(movies), "film"))
    tiles = st.container()
    pages = math.ceil(len(movies) / PAGE)
    page = st.pagination(pages, key=f"own-page-{text}") if pages > 1 else 1
    with tiles:
        _tiles(visitor, movies[(page - 1) * PAGE : page * PAGE], "own-films")


def _unmatched(visitor: Visitor) -> None:
    rows = visitor.entries[visitor.entries[STATUS] != MATCHED].set_index("entry")
    st.caption("They are kept, and will count once a catalogue has them. If one is here after all, pick it.")
    rows_table(rows)
    entry = st.selectbox("Film to change", rows.index.tolist(), format_func=describe(rows).__getitem__)
    row, profile = rows.loc[entry], visitor.profile()
    pick_film(
        visitor.index,
        row[TITLE],
        row["candidates"],
        lambda movie: profile.fix(entry, movie),
        f"entry-{entry}",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"stars-{entry}"
        st.selectbox(
            "Your stars",
            STAR_STEPS,
            STAR_STEPS.index(row[RATING]) if row[RATING] in STAR_STEPS else None,
            format_func="{:g} ★".format,
            key=key,
            on_change=action(lambda: profile.set_stars(entry, st.session_state[key])),
            width=140,
        )
        st.button("Remove from the profile", on_click=action(profile.remove), args=(entry,))


def _search_box(label: str, key: str) -> str:
    return st.text_input(
        label, type="search", placeholder=label, label_visibility="collapsed", live=True, key=key
    ).strip()[:LONGEST_TITLE]


def _tiles(visitor: Visitor, movies: list[MovieId], key: str) -> None:
    show_cards(visitor.with_opinions(film_cards(visitor.index, movies)), key, "tiles", visitor.hear)
