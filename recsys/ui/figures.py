"""Small charts and tables in plain HTML. They reflow on a phone, and a screen reader can read their numbers.

All text passes through `escape` here, so callers hand over plain text.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import streamlit as st

from recsys.ui.charts import BAD, GOOD, NEUTRAL

STYLE = Path(__file__).parent / "assets" / "figures.css"
VERDICT_COLOURS = {"better": GOOD, "worse": BAD}
ROOM = 0.5  # of the longer side of zero, that the shorter one is given at least
MISSING = "–"
MARGIN = 3  # per cent of a track, so that a dot at either end stays inside


@dataclass(frozen=True)
class Row:
    """One line of a chart: a dot on its interval if `low` and `high` are given, or else a bar from zero."""

    label: str
    value: float
    figure: str
    note: str = ""
    detail: str = ""
    colour: str = NEUTRAL
    low: float | None = None
    high: float | None = None

    @property
    def extent(self) -> list[float]:
        return [
            each for each in (self.value, self.low, self.high) if each is not None and math.isfinite(each)
        ]


@dataclass(frozen=True)
class Scale:
    """Maps values to places along a track."""

    first: float
    last: float

    @classmethod
    def of(cls, rows: Iterable[Row], *included: float) -> "Scale":
        values = [*included, *(value for row in rows for value in row.extent)] or [0.0]
        return cls(min(values), max(values))

    @classmethod
    def around_zero(cls, rows: Sequence[Row]) -> "Scale":
        """With room on both sides of zero, so that each can be labelled."""
        room = ROOM * max((abs(value) for row in rows for value in row.extent), default=0)
        return cls.of(rows, -room, room)

    def place(self, value: float) -> float:
        share = (value - self.first) / (self.last - self.first) if self.last > self.first else 0.5
        return MARGIN + share * (100 - 2 * MARGIN)

    def track(self, row: Row) -> str:
        """The HTML of a row's marks."""
        marks = [self._mark("zero", 0, 0)] if self.first <= 0 <= self.last else []
        if row.low is None:
            marks += [self._mark("bar", min(value, 0), max(value, 0)) for value in row.extent]
        elif row.extent:
            marks.append(self._mark("span", min(row.extent), max(row.extent)))
            marks.append(self._mark("dot", row.value, row.value))
        return f'<div class="fig-track" style="--tone:{row.colour}">{"".join(marks)}</div>'

    def _mark(self, kind: str, start: float, end: float) -> str:
        left, right = self.place(start), self.place(end)
        return f'<i class="fig-{kind}" style="left:{left:.1f}%;width:{right - left:.1f}%"></i>'


def style() -> None:
    """Call once on each page that draws figures."""
    st.html(STYLE)


def chart(
    rows: Sequence[Row], name: str, scale: Scale | None = None, ends: tuple[str, str] | None = None
) -> None:
    """Rows on one scale that includes zero. `ends` say what left and right of zero mean."""
    if not rows:
        return
    scale = scale or (Scale.around_zero(rows) if ends else Scale.of(rows, 0))
    lines = [
        f'<div class="fig-row" role="listitem">{cell(row.label, row.note)}{scale.track(row)}'
        f"{cell(row.figure, row.detail)}</div>"
        for row in rows
    ]
    if ends:
        legend = f"<span>← {escape(ends[0])}</span><span>{escape(ends[1])} →</span>"
        lines.insert(0, f'<div class="fig-row fig-ends"><div></div><small>{legend}</small><div></div></div>')
    kind = "fig-bars" if all(row.low is None for row in rows) else "fig-intervals"
    st.html(f'<div class="fig-chart {kind}" role="list" aria-label="{escape(name)}">{"".join(lines)}</div>')


def difference_row(label: str, figures: dict[str, float], verdict: str, note: str = "") -> Row:
    """A paired difference, from a table's row with difference, low and high."""
    value, low, high = figures["difference"], figures["low"], figures["high"]
    bounds = interval(low, high, "+.4f") or "too few for an interval"
    judged = f" {verdict}" if verdict in VERDICT_COLOURS else ""
    colour = VERDICT_COLOURS.get(verdict, NEUTRAL)
    return Row(label, value, number(value, "+z.4f") + judged, note, bounds, colour, low, high)


def signed_row(label: str, weight: float) -> Row:
    """A weight that raises or lowers a score."""
    return Row(label, weight, number(weight, "+.3f"), colour=GOOD if weight > 0 else BAD)


def table(name: str, headers: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int = 1) -> None:
    """`rows` hold HTML from `cell` or `Scale.track`. Columns from `numbers_from` on are aligned right."""

    def line(tag: str, cells: Iterable[str]) -> str:
        sides = ("", ' class="fig-number"')
        return "".join(f"<{tag}{sides[at >= numbers_from]}>{each}</{tag}>" for at, each in enumerate(cells))

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    st.html(
        f'<div class="fig-table" tabindex="0"><table aria-label="{escape(name)}">'
        f"<thead><tr>{line('th', map(escape, headers))}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def cell(text: str, note: str = "", badge: str = "") -> str:
    """The HTML of some text, with a quieter line below it and a badge beside it."""
    beside = f' <b class="fig-badge">{escape(badge)}</b>' if badge else ""
    return f"<div>{escape(text)}{beside}{f' <small>{escape(note)}</small>' if note else ''}</div>"


def number(value: float, pattern: str = ".4f") -> str:
    return format(value, pattern).replace("-", "−") if math.isfinite(value) else MISSING


def interval(low: float, high: float, pattern: str = ".4f") -> str:
    return f"{number(low, pattern)} to {number(high, pattern)}" if math.isfinite(high - low) else ""
