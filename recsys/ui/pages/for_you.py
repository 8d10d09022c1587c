"""The For you page: a list from a few ratings or an export, a ranked watchlist, and a list for a group."""

from functools import partial

import streamlit as st

from features.columns import RATING
from recsys.personal.profiles import ProfileStore
from recsys.personal.visitor import Visitor
from recsys.text import counted
from recsys.ui import listing, loading, state
from recsys.ui.browser_store import browser_store
from recsys.ui.display import errors_shown, named, plain
from recsys.ui.launch import read_only
from recsys.ui.more_like import more_like_this
from recsys.ui.navigation import link
from recsys.ui.pages import for_you_import as importing
from recsys.ui.pages import for_you_ratings as rating
from recsys.ui.pages.for_you_profiles import choose_profile
from recsys.ui.sidebar import Model

TAB = "tab"
OWN_LIST, WATCHLIST, IMPORT, RATINGS = "Your list", "Watchlist", "Import", "Your ratings"
COLUMNS = (3, 7)
MAX_PEOPLE = 12


def show(model: Model) -> None:
    heading = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    heading.title("For you", width="content")
    if (store := browser_store() if read_only() else ProfileStore()) is None:
        st.caption("Fetching your ratings from this browser…")
        return
    with heading:
        st.space("stretch")
        visitor = choose_profile(store, loading.title_index(model.run))
    _catalogue_note(visitor)
    views = {
        OWN_LIST: _your_list,
        WATCHLIST: _watchlist,
        IMPORT: _import,
        RATINGS: _your_ratings,
        "Watch together": _together,
    }
    tabs = st.tabs(list(views), **state.in_address(TAB, OWN_LIST, views))
    for tab, view in zip(tabs, views.values(), strict=True):
        with tab, errors_shown():
            if tab.open:
                view(model, visitor)
    rating.undo_bar(visitor)
    more_like_this(model.run, rating.listener(visitor))


def _catalogue_note(visitor: Visitor) -> None:
    year = visitor.index.latest_year
    newest = f", the newest from {year}" if year else ""
    note = f"The catalogue has {counted(len(visitor.index.ids), 'film')}{newest}."
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if read_only():
            st.caption(f"{note} Your ratings and watchlist are kept in this browser.")
        else:
            st.caption(note, width="content")
            link("datasets", ":small[:primary[Choose another edition]]")


def _your_list(model: Model, visitor: Visitor) -> None:
    importing.after_import(model.run, visitor)
    films, picks = st.columns(COLUMNS, gap="medium")
    with films:
        if not rating.search(visitor, "Search for a film", "search"):
            rating.starters(visitor, model.run.record.id)
    recommend = partial(model.run.recommend, ratings=visitor.ratings)
    count = int(visitor.ratings[RATING].count())
    title = f"From your {counted(count, 'rating')}" if count else "To begin with"
    with picks:
        options = _toolbar(model, recommend, title, visitor.name)
        listing.show_list(model, recommend, options, rating.listener(visitor, RATINGS))


def _watchlist(model: Model, visitor: Visitor) -> None:
    importing.after_import(model.run, visitor, watchlist=True)
    films, picks = st.columns(COLUMNS, gap="medium")
    with films:
        rating.search(visitor, "Find a film to add", "watchlist-search")
        st.button("Import a watchlist", icon=":material/upload:", on_click=_import_watchlist)
    with picks:
        importing.unmatched_entries(model.run, visitor, watchlist=True)
        if not (wanted := visitor.watchlist):
            st.info(
                "Press **Watchlist** on any film, or import yours from Letterboxd or IMDb. "
                "It is ranked here, with the film that you should like best first.",
                icon=":material/bookmark_add:",
            )
            return
        # A film that an ambiguous rating may mean counts as seen, which Your ratings says already.
        recommend = partial(model.run.recommend, ratings=visitor.ratings, among=wanted, notify=lambda _: None)
        title = f"Your {counted(len(wanted), 'film')} to watch"
        options = _toolbar(model, recommend, title, f"{visitor.name} to watch", len(wanted))
        listing.show_list(model, recommend, options, rating.listener(visitor, RATINGS))


def _import_watchlist() -> None:
    importing.expect_watchlist()
    state.write(TAB, IMPORT)


def _import(model: Model, visitor: Visitor) -> None:
    importing.import_tab(
        model.run, visitor, lambda watchlist: state.write(TAB, WATCHLIST if watchlist else None)
    )


def _your_ratings(model: Model, visitor: Visitor) -> None:
    if visitor.entries.empty:
        st.write("Nothing yet. Rate a few films, or import your ratings.")
        return
    importing.unmatched_entries(model.run, visitor)
    rating.own_films(visitor)


def _together(model: Model, visitor: Visitor) -> None:
    who, picks = st.columns(COLUMNS, gap="medium")
    with who:
        saved = visitor.store.names()
        own = [visitor.name] if visitor.name in saved else []
        names = st.multiselect(
            "Profiles", saved, placeholder="Choose profiles", **state.in_address("with", own, saved)
        )
        typed = st.text_input(
            "Users of the dataset", placeholder="Ids, with commas between", **state.in_address("users", "")
        )
        st.caption(
            "Films that none of you has seen, and none should dislike. A genre that one of you has disliked "
            "and never liked stays out. The stars are the lowest of yours."
        )
    with picks, errors_shown():
        ids = [text.strip() for text in typed.split(",") if text.strip()]
        users = list(dict.fromkeys(model.run.user_id(text) for text in ids))
        if not 2 <= len(names) + len(users) <= MAX_PEOPLE:
            st.info(
                f"Choose 2 to {MAX_PEOPLE} people: profiles, users of the dataset, or both.",
                icon=":material/group:",
            )
            return
        people = [*(visitor.store.open(name, visitor.index).ratings() for name in names), *users]
        names = [*names, *(f"user {user}" for user in users)]
        recommend = partial(model.run.recommend_together, people, names=names)
        title = f"For {named(names)}"
        listing.show_list(model, recommend, _toolbar(model, recommend, title, named(names)))


def _toolbar(
    model: Model, recommend: listing.Recommender, title: str, whose: str, n: int = listing.DEFAULT_N
) -> dict[str, object]:
    toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with toolbar:
        st.subheader(plain(title), width="stretch")
        options = listing.filters(model.run, usual_n=n)
    options["horizon"] = listing.horizon_switch(model.run)
    with toolbar:
        listing.download(model, recommend, options, whose)
    return options
