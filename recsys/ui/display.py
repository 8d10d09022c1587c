"""Shows text, numbers, tables and errors. A user's text is escaped, so it is never read as markup."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path
from typing import Literal, ParamSpec

import streamlit as st

from recsys.errors import NotFoundError, RecsysError, for_app
from recsys.ui.labels import with_labels
from recsys.ui.launch import read_only
from recsys.workspace import home

P = ParamSpec("P")
Tone = Literal["error", "warning", "info", "success"]

PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit looks for links, :emoji: and arrows after it has undone the escapes. A word joiner hides them.
LATE_SYNTAX = re.compile(r":(?=//|[\w+/-]+:|[\w-]+\[)|www(?=\.)|(?<=\w)@|(?<!\S)[-<>~](?=[-=>]+(?!\S))", re.I)
WORD_JOINER = "\u2060"
CODE = re.compile(r"(`[^`]+`|https?://[^\s`]*[\w/])")  # commands and addresses, which people copy
ICONS = {"error": "error", "warning": "warning", "info": "info", "success": "check_circle"}
ASSETS = Path(__file__).parent / "assets"
MISSING = "–"
MAX_NAMED = 4
PENDING = "pending-messages"


@functools.cache
def asset(name: str) -> str:
    """The text of one of the app's scripts or style sheets."""
    return (ASSETS / name).read_text(encoding="utf-8")


def component(script: str) -> Callable[..., object]:
    """The Streamlit component of one of the app's scripts, which may call what retry.js defines."""
    return st.components.v2.component(
        script, js=asset("retry.js") + asset(f"{script}.js"), isolate_styles=False
    )


def plain(text: object) -> str:
    """Markdown that shows `text` as it is. Labels, headings, captions, alerts and st.table all need this."""
    return _escaped(" ".join(str(text).split()))


def _escaped(line: str) -> str:
    return PUNCTUATION.sub(r"\\\g<0>", LATE_SYNTAX.sub(rf"\g<0>{WORD_JOINER}", line))


def prose(text: object) -> str:
    """Escape an error or notice. It names no flag or code name, and visitors see no workspace path."""
    told = str(text).replace(str(home()), "workspace") if read_only() else str(text)
    pieces = CODE.split(with_labels(for_app(" ".join(told.split()))))
    pieces[::2] = map(_escaped, pieces[::2])
    pieces[1::2] = [f"`{code.strip('`')}`" for code in pieces[1::2]]
    return "".join(pieces)


def say(text: object, tone: Tone = "error") -> None:
    """Show a message that may quote someone's text."""
    getattr(st, tone)(prose(text), icon=f":material/{ICONS[tone]}:")


def verdict_tone(verdict: str | None) -> Tone:
    """The tone in which to say a comparison's verdict."""
    return "success" if verdict == "better" else "warning" if verdict == "worse" else "info"


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show a RecsysError in place, and carry on after the block."""
    try:
        yield
    except RecsysError as error:
        say(error)


def action(function: Callable[P, object]) -> Callable[P, None]:
    """Wrap a widget's callback. Its RecsysError, or the text it returns, appears as a toast."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            if isinstance(done := function(*args, **kwargs), str):
                st.session_state.setdefault(PENDING, []).append((done, "success"))
        except RecsysError as error:
            st.session_state.setdefault(PENDING, []).append((str(error), "error"))

    return guarded


@action
def removing(remove: Callable[[], object], done: str) -> str:
    """The callback of a button that deletes something. A double click's second half finds it gone already."""
    with suppress(NotFoundError):
        remove()
    return done


def show_pending() -> None:
    """Show as toasts the messages that `action` callbacks left."""
    for text, tone in dict.fromkeys(st.session_state.pop(PENDING, [])):
        st.toast(
            prose(text), icon=f":material/{ICONS[tone]}:", duration="long" if tone == "error" else "short"
        )


def html_table(
    name: str, headers: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int = 1
) -> None:
    """A table whose `rows` hold HTML from `cell`. Columns from `numbers_from` on are aligned right."""

    def line(tag: str, cells: Iterable[str]) -> str:
        sides = ("", ' class="table-number"')
        return "".join(f"<{tag}{sides[at >= numbers_from]}>{each}</{tag}>" for at, each in enumerate(cells))

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    st.html(
        f'<div class="html-table" tabindex="0"><table aria-label="{escape(name)}">'
        f"<thead><tr>{line('th', map(escape, headers))}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def cell(text: str, note: str = "", badge: str = "") -> str:
    """The HTML of some text, with a quieter line below it and a badge beside it."""
    beside = f' <b class="table-badge">{escape(badge)}</b>' if badge else ""
    return f"<div>{escape(text)}{beside}{f' <small>{escape(note)}</small>' if note else ''}</div>"


def named(names: list[str]) -> str:
    """Join names as "A, B and C", or "A, B, C and 5 more"."""
    if len(names) > MAX_NAMED:
        names = [*names[: MAX_NAMED - 1], f"{len(names) - MAX_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def number(value: float, pattern: str = ".4f") -> str:
    return format(value, pattern).replace("-", "−") if math.isfinite(value) else MISSING


def megabytes(size: int) -> str:
    return f"{size / 10**6:,.0f} MB"


def interval(low: float, high: float, pattern: str = ".4f") -> str:
    return f"{number(low, pattern)} to {number(high, pattern)}" if math.isfinite(high - low) else ""
