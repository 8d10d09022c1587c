"""Where the app keeps what a user meant. A widget only shows it, and is never the only record of it.

- The address holds what is on view, so a reload or a link brings it back: `in_address`, `read`, `write`.
- The browser tab holds unfinished work, which outlives a look at another page: `in_tab`, `kept`.
- The workspace holds runs, the job, datasets and profiles. Pages read it anew each time they are drawn.

Anything else, such as whether a run is active, is derived when it is shown.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import streamlit as st

from recsys.ui.display import prose

T = TypeVar("T")
Address = dict[str, list[str]]

CARRIED = ("horizon", "run", "off", "on", "settings")  # These follow the user from page to page.
PAGE, EVERY_PAGE, DRAWN = "page-in-view", "every page", "drawn-before"

_whole_page = ContextVar("whole_page", default=False)


def kept(name: str, make: Callable[[], T]) -> T:
    """This tab's object of that name, which is made on first use."""
    if name not in st.session_state:
        st.session_state[name] = make()
    return st.session_state[name]


def in_tab(key: str) -> dict[str, Any]:
    """The arguments of a widget whose value lasts while it is out of sight."""
    return {"key": key, "persist_state": "session"}


def showing(key: str, value: T, save: Callable[[T], object]) -> dict[str, Any]:
    """The arguments of a widget that shows `value`, and hands a change to `save`. Give it no default.

    When the app itself changes the value, the widget is replaced by one with a new key. Every message from
    the browser carries every widget's value, so one that was already on its way would undo the change.
    """
    keys: dict[str, str] = kept("widget-keys", dict)
    now = keys.get(key, key)
    if now in st.session_state and st.session_state[now] != value:
        now = keys[key] = f"{key}-{next(kept('widget-numbers', itertools.count))}"
    if now not in st.session_state:
        st.session_state[now] = value
    last: dict[str, T] = kept("widget-values", dict)
    last[now] = value

    def changed() -> None:
        # Streamlit also calls this for any late message from a widget that is gone.
        if (new := st.session_state[now]) != last[now]:
            last[now] = new
            save(new)

    return {"key": now, "on_change": changed}


def in_address(name: str, default: Any, allowed: Collection[Any] | None = None) -> dict[str, Any]:
    """The arguments of a widget that shows `read(...)`. The address leaves out a value that is `default`."""

    def save(new: Any) -> None:
        write(name, None if new == default else "" if new == [] else new)

    return showing(name, read(name, default, allowed), save)


def read(name: str, default: T, allowed: Collection[Any] | None = None) -> T:
    """A value in the address, typed like `default`: text, a number, a switch, a list of texts, or a range.

    `allowed` is the choices for text, or the lowest and highest number. A range of one number is that
    number twice, and a list of one empty text is empty. What cannot be used is dropped, with a notice.
    """
    if isinstance(default, list) and _address(name).get(name) == [""]:
        return default[:0]  # type: ignore[return-value]
    values = read_each(name, lambda text: _parsed(text, default, allowed))
    if not values:
        return default
    whole: Any = {list: list(dict.fromkeys(values)), tuple: (min(values), max(values))}
    return whole.get(type(default), values[-1])


def read_each(name: str, parse: Callable[[str], T]) -> list[T]:
    """Every value of a name in the address. A text that `parse` refuses with a ValueError is dropped."""
    values = []
    for text in list(texts := _address(name).get(name, [])):
        try:
            values.append(parse(text))
        except ValueError:
            texts.remove(text)
            st.toast(prose(f"Left out {name} = {text[:80]}, which does not apply here."), duration="long")
    return values


def just_opened() -> bool:
    """Whether this is the tab's first drawing, so that its address came from a link or a reload."""
    return DRAWN not in st.session_state


def write(name: str, value: object) -> None:
    """Put a value into the address, or with None take it out. Its widget follows."""
    values = value if isinstance(value, list | tuple) else [] if value is None else [value]
    _address(name)[name] = [str(each).lower() if isinstance(each, bool) else str(each) for each in values]


@contextmanager
def drawing_whole_page() -> Iterator[None]:
    """The app's script runs inside this. A fragment that reruns by itself does not."""
    token = _whole_page.set(True)
    try:
        yield
    finally:
        _whole_page.reset(token)


def fragment_alone() -> bool:
    """Whether a fragment is rerunning by itself, on its timer or for a click, and not with its page."""
    return not _whole_page.get()


@contextmanager
def viewing(page: str) -> Iterator[None]:
    """Draw a page inside this. A link or Back sets its address, and the menu returns to its last one."""
    addresses: dict[str, Address] = kept("addresses", dict)
    given = _in_browser()
    if st.session_state.get(PAGE) != page:
        addresses.setdefault(EVERY_PAGE, {name: given[name] for name in given if name in CARRIED})
        own = {name: given[name] for name in given if name not in CARRIED}
        addresses[page] = own or addresses.get(page, {})
        st.session_state[PAGE] = page
    _publish(page)  # Before the drawing too, so that a reload keeps whatever is already on view.
    try:
        yield
    finally:
        st.session_state[DRAWN] = True
        _publish(page)


def _publish(page: str) -> None:
    """Bring the browser's address up to date."""
    addresses: dict[str, Address] = st.session_state["addresses"]
    now = {name: texts for name, texts in (addresses[page] | addresses[EVERY_PAGE]).items() if texts}
    if now != _in_browser():
        st.query_params.from_dict(now)


def _in_browser() -> Address:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _address(name: str) -> Address:
    return st.session_state["addresses"][EVERY_PAGE if name in CARRIED else st.session_state[PAGE]]


def _parsed(text: str, default: object, allowed: Collection[Any] | None) -> Any:
    kind = type(default[0] if isinstance(default, tuple) else default)
    if kind is bool:
        return bool(("false", "true").index(text.lower()))
    if kind in (int, float):
        number = kind(text)
        if allowed and not min(allowed) <= number <= max(allowed):
            raise ValueError(text)
        return number
    if allowed is None or text in allowed:
        return text
    return list(allowed)[[choice.casefold() for choice in allowed].index(text.casefold())]
