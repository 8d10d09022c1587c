"""Whose ratings the page shows: choosing, making, renaming, exporting and deleting profiles."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd
import streamlit as st

from features.columns import MOVIE, RATING
from recsys.personal.entries import NOT_FOR_ME, OPINION, RATED, SEEN
from recsys.personal.index import TitleIndex
from recsys.personal.profiles import Profile, ProfileStore
from recsys.ui.access import read_only
from recsys.ui.card_data import Card
from recsys.ui.display import action, plain
from recsys.ui.listing import IN_ADDRESS

FIRST_NAME = "Me"
CHOICE = "profile"


@dataclass(frozen=True)
class Visitor:
    """The chosen profile for the length of one rerun. The first is stored only once it has an opinion."""

    store: ProfileStore
    name: str
    index: TitleIndex

    def profile(self) -> Profile:
        """The profile, for changing it."""
        return self.store.open(self.store.create(self.name, exist_ok=True), self.index)

    @cached_property
    def entries(self) -> pd.DataFrame:
        return self._readable.entries()

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return self._readable.ratings()

    @cached_property
    def _readable(self) -> Profile:
        if self.name in self.store.names():
            return self.store.open(self.name, self.index)
        return replace(self, store=ProfileStore.in_memory()).profile()

    def with_opinions(self, cards: list[Card]) -> list[Card]:
        """The cards, with what this person has already said about each."""
        rows = zip(*(self.entries[name].tolist()[::-1] for name in (MOVIE, OPINION, RATING)), strict=True)
        said = {
            str(movie): {"opinion": opinion, "given": stars if opinion == RATED else None}
            for movie, opinion, stars in rows
            if movie is not None
        }
        return [card | said.get(card["id"], {}) for card in cards]

    def hear(self, movie: str, opinion: str, stars: float | None) -> None:
        """The listener for cards."""
        profile = self.profile()
        if opinion == RATED and stars is not None:
            profile.rate(movie, stars)
        else:
            {SEEN: profile.mark_seen, NOT_FOR_ME: profile.mark_not_for_me, "forget": profile.forget}[opinion](
                movie
            )


def choose(index: TitleIndex) -> Visitor:
    """The profile menu and its buttons."""
    store = _store()
    saved = store.names()
    name = st.selectbox(
        "Profile", saved or [FIRST_NAME], label_visibility="collapsed", width=130, key=CHOICE, **IN_ADDRESS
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
        st.session_state[CHOICE] = apply(st.session_state[f"{key}-name"])

    with (
        st.form(f"{key}-profile", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"),
    ):
        st.text_input(label, key=f"{key}-name", autocomplete="off")
        st.form_submit_button(verb, on_click=action(submit))


@action
def _delete(store: ProfileStore, name: str) -> str:
    store.delete(name)
    return f"Deleted the profile {name}."
