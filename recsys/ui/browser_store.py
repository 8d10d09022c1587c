"""The profiles of a visitor to a shared app. Their browser keeps them, and the session works on a copy."""

import secrets
from dataclasses import dataclass, field

import streamlit as st

from recsys.errors import RecsysError
from recsys.personal.profiles import ProfileStore
from recsys.ui import state
from recsys.ui.display import component, say

KEY = "browser-store"


@dataclass
class _Copy:
    """`base` is the revision that the browser handed over, or None until it has.

    `writer` begins each revision made since. `problem` says why the browser's could not be read, in which
    case nothing is written over it.
    """

    store: ProfileStore = field(default_factory=ProfileStore.in_memory)
    base: str | None = None
    writer: str = field(default_factory=secrets.token_hex)
    problem: str = ""
    _changes: int = 0
    _text: str = ""

    def take(self, kept: object) -> None:
        """Start again from what the browser has. An answer that was sent twice is taken once."""
        if not isinstance(kept, dict) or kept.get("writer") != self.writer:
            return
        self.base, self.writer, self.problem = str(kept.get("revision")), secrets.token_hex(), ""
        try:
            self.store.load(kept.get("text") or ProfileStore.in_memory().dump())
        except RecsysError as error:
            self.problem = str(error)
        self._changes, self._text = self.store.changes, ""

    def start_afresh(self) -> None:
        self.problem, self._text = "", self.store.dump()

    def for_browser(self) -> dict[str, object]:
        """The data of assets/browser_store.js. It has a text only once something has changed."""
        if self.store.changes != self._changes and not self.problem:
            self._changes, self._text = self.store.changes, self.store.dump()
        revision = f"{self.writer}-{self._changes}"
        return {"base": self.base, "writer": self.writer, "revision": revision, "text": self._text}


def browser_store() -> ProfileStore | None:
    """This browser's profiles, or None until it has sent them. Call it each time that they may be changed."""
    copy = state.kept("own-profiles", _Copy)
    component("browser_store")(
        key=KEY, data=copy.for_browser(), on_kept_change=lambda: copy.take(st.session_state[KEY].get("kept"))
    )
    with st.container(key="browser-problem"):
        if copy.problem:
            say(f"{copy.problem} Until you start afresh, new ratings last only until you leave.", "warning")
            st.button("Start afresh", on_click=copy.start_afresh)
    return None if copy.base is None else copy.store
