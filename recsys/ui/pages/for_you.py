"""The For you page: a list from a few ratings or an export, alone or with others, and the profile menu."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from features.columns import RATING
from recsys.personal.entries import RATED
from recsys.personal.index import TitleIndex
from recsys.personal.profiles import ProfileStore
from recsys.personal.visitor import Visitor
from recsys.text import counted
from recsys.ui import listing, loading, state
from recsys.ui.display import action, errors_shown, named, plain, removing
from recsys.ui.launch import read_only
from recsys.ui.navigation import link
from recsys.ui.pages.for_you_ratings import find_and_rate, import_tab, your_ratings
from recsys.ui.sidebar import Model

TABS = ("Your list", "Import", "Your ratings", "Watch together")
TAB = "tab"
COLUMNS = (3, 7)
MAX_PEOPLE = 12
FIRST_NAME = "Me"
CHOICE = "profile"


def show(model: Model) -> None:
    run = model.run
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.title("For you", width="content")
        st.space("stretch")
        visitor = _choose_profile(loading.title_index(run))
    _catalogue_note(visitor)
    own, bring, rated, together = st.tabs(TABS, key=TAB, on_change="rerun")
    with own, errors_shown():
        if own.open:
            _your_list(model, visitor)
    with bring, errors_shown():
        if bring.open:
            import_tab(visitor, run.record.id, then={TAB: TABS[0]})
    with rated, errors_shown():
        if rated.open:
            your_ratings(visitor)
    with together, errors_shown():
        if together.open:
            _together(model, visitor)


def _catalogue_note(visitor: Visitor) -> None:
    year = visitor.index.latest_year
    note = f"The catalogue has {counted(len(visitor.index.ids), 'film')}" + (
        f", the newest from {year}." if year else "."
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if read_only():
            st.caption(f"{note} Your ratings are yours alone, and last until you reload or close this tab.")
        else:
            st.caption(note, width="content")
            link("datasets", ":small[:primary[Switch to a larger edition]]")


def _your_list(model: Model, visitor: Visitor) -> None:
    films, picks = st.columns(COLUMNS, gap="medium")
    with films:
        find_and_rate(visitor, model.run.record.id)
    recommend = partial(model.run.recommend, ratings=visitor.ratings)
    count = int(visitor.ratings[RATING].count())
    title = f"From your {counted(count, 'rating')}" if count else "To begin with"

    def record(movie: str, opinion: str, stars: float | None) -> str:
        """Save an opinion, and return a confirmation, since its card leaves the list at once."""
        visitor.record(movie, opinion, stars)
        said = f"{stars:g} ★" if opinion == RATED else opinion
        return f"{visitor.index.label(movie)}: {said}. You can change it under {TABS[2]}."

    with picks:
        listing.show_list(model, recommend, _toolbar(model, recommend, title, visitor.name), record)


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


def _toolbar(model: Model, recommend: listing.Recommender, title: str, whose: str) -> dict[str, object]:
    toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with toolbar:
        st.subheader(plain(title), width="stretch")
        options = listing.filters(model.run)
    options["horizon"] = listing.horizon_switch(model.run)
    with toolbar:
        listing.download(model, recommend, options, whose)
    return options


def _choose_profile(index: TitleIndex) -> Visitor:
    """The profile menu and its buttons."""
    store = _store()
    saved = store.names()
    names = saved or [FIRST_NAME]
    name = st.selectbox(
        "Profile", names, label_visibility="collapsed", width=130, **state.in_address(CHOICE, names[0], names)
    )
    with st.popover("Profiles", icon=":material/group:"):
        _name_form("new", "New profile", "Create", store.create)
        if name in saved:
            _name_form("rename", f"Rename “{plain(name)}”", "Rename", partial(store.rename, name))
            export = partial(store.export, name)
            st.download_button(
                "Export as CSV",
                export,
                f"{name}.csv",
                "text/csv",
                icon=":material/download:",
                on_click="ignore",
            )
            with st.expander(f"Delete “{plain(name)}”", icon=":material/delete:"):
                st.caption("Its ratings go too, and this cannot be undone.")
                st.button("Delete for good", on_click=_delete, args=(store, name), key=f"delete-{name}")
    return Visitor(store, name, index)


def _store() -> ProfileStore:
    """The workspace's profiles or, in a shared app, ones that only this visit can see."""
    if not read_only():
        return ProfileStore()
    if "own-profiles" not in st.session_state:
        st.session_state["own-profiles"] = ProfileStore.in_memory()
    return st.session_state["own-profiles"]


def _name_form(key: str, label: str, verb: str, apply: Callable[[str], str]) -> None:
    def submit() -> None:
        state.write(CHOICE, apply(st.session_state[f"{key}-name"]))

    with (
        st.form(f"{key}-profile", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"),
    ):
        st.text_input(label, key=f"{key}-name", autocomplete="off")
        st.form_submit_button(verb, on_click=action(submit))


def _delete(store: ProfileStore, name: str) -> None:
    removing(partial(store.delete, name), f"Deleted the profile {name}.")
    state.write(CHOICE, None)
