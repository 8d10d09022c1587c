"""The profile menu of the For you page: choosing, making, renaming, exporting and deleting."""

from collections.abc import Callable

import streamlit as st

from recsys.personal.index import TitleIndex
from recsys.personal.profiles import ProfileStore
from recsys.personal.visitor import Visitor, follow
from recsys.ui import state
from recsys.ui.display import action, plain, prose, removing

CHOICE, LAST = "profile", "profile-in-view"


def choose_profile(store: ProfileStore, index: TitleIndex) -> Visitor:
    """Draw the menu. The address names the profile, and the tab follows it if it is renamed elsewhere."""
    visitor, notice = follow(store, index, state.read(CHOICE, ""), st.session_state.get(LAST))
    st.session_state[LAST] = visitor
    state.write(CHOICE, None if visitor.key is None else visitor.name)
    if notice:
        st.toast(prose(notice), icon=":material/group:", duration="long")
    st.selectbox(
        "Profile",
        store.names() or [visitor.name],
        label_visibility="collapsed",
        width=130,
        **state.showing(CHOICE, visitor.name, _switch),
    )
    with st.popover("Profiles", icon=":material/group:"):
        _name_form("new", "New profile", "Create", store.create)
        if visitor.key is not None:
            _manage(visitor)
    return visitor


def _manage(visitor: Visitor) -> None:
    store, name = visitor.store, plain(visitor.name)
    _name_form("rename", f"Rename “{name}”", "Rename", lambda new: store.rename(visitor.profile().name, new))
    st.download_button(
        "Export as CSV",
        lambda: store.export(visitor.profile().name),
        f"{visitor.name}.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
    # With a key for each profile, the next one's button is not under the second click of a double click.
    with st.expander(f"Delete “{name}”", icon=":material/delete:", key=f"ask-delete-{visitor.key}"):
        st.caption("Its ratings and watchlist go too, and this cannot be undone.")
        st.button("Delete for good", on_click=_delete, args=(visitor,), key=f"delete-{visitor.key}")


def _name_form(key: str, label: str, verb: str, apply: Callable[[str], str]) -> None:
    with (
        st.form(f"{key}-profile", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"),
    ):
        st.text_input(label, key=f"{key}-name", autocomplete="off")
        st.form_submit_button(verb, on_click=action(lambda: _switch(apply(st.session_state[f"{key}-name"]))))


def _switch(name: str | None) -> None:
    st.session_state.pop(LAST, None)
    state.write(CHOICE, name)


def _delete(visitor: Visitor) -> None:
    removing(lambda: visitor.store.delete(visitor.profile().name), f"Deleted the profile “{visitor.name}”.")
    _switch(None)
