"""The app's charts, as Vega-Lite specifications, and the colours that they share in light and dark."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from features.columns import COUNT, GENRES, MOVIE, TITLE, YEAR
from recsys.ui.display import interval, number

Spec = dict[str, Any]

WIDE, DEEP, GOOD, BAD, ACCENT, NEUTRAL = "#d9822b", "#3d8bc9", "#3a9d77", "#c8556d", "#8d72c9", "#8b8f98"
SIDE_COLOURS = {"wide": WIDE, "deep": DEEP}
COLOURS = SIDE_COLOURS | {"good": GOOD, "bad": BAD, "accent": ACCENT, "neutral": NEUTRAL}  # as CSS variables
LOSSES = {"train_loss": "Training", "validation_loss": "Validation"}
VERDICT_COLOURS = {"better": GOOD, "worse": BAD}
ZERO_CELL = "rgba(139, 143, 152, 0.08)"
SHORT_SIDE = 0.5  # of the longer side of zero, that `around_zero` gives at least to the other

# Sizes in pixels.
CURVE_HEIGHT, MAP_HEIGHT = 360, 480
HEAT_ROW, HEAT_AXES = 26, 170
TEXT_LINE, NOTE_LINE, TRACK = 21, 16, 18  # the parts of a Row, from the top
CHARACTER_WIDTH = 7.5  # kept free of labels for each character of the longest figure


@dataclass(frozen=True)
class Row:
    """One line of `row_chart`: a dot on its interval if `low` and `high` are given, or else a bar from zero.

    `label` and `figure` are written above it, left and right, with `note` and `detail` under them.
    """

    label: str
    value: float
    figure: str
    note: str = ""
    detail: str = ""
    colour: str = NEUTRAL
    low: float | None = None
    high: float | None = None


def difference_row(label: str, figures: Mapping[Any, float], verdict: str, note: str = "") -> Row:
    """A paired difference, from a table's row with difference, low and high."""
    value, low, high = figures["difference"], figures["low"], figures["high"]
    bounds = interval(low, high, "+.4f") or "too few for an interval"
    judged = f" {verdict}" if verdict in VERDICT_COLOURS else ""
    colour = VERDICT_COLOURS.get(verdict, NEUTRAL)
    return Row(label, value, number(value, "+z.4f") + judged, note, bounds, colour, low, high)


def signed_row(label: str, weight: float) -> Row:
    """A weight that raises or lowers a score."""
    return Row(label, weight, number(weight, "+.3f"), colour=GOOD if weight > 0 else BAD)


def share_row(label: str, nonzero: int, weights: int) -> Row:
    """How many of a wide table's weights are in use."""
    share = nonzero / weights
    return Row(label, share, f"{share:.1%}", f"{nonzero:,} of {weights:,} in use", colour=WIDE)


def extent(rows: Iterable[Row], *included: float) -> tuple[float, float]:
    """The lowest and highest of some rows' values and intervals, and of the values `included`."""
    given = (value for row in rows for value in (row.value, row.low, row.high))
    values = [*included, *(value for value in given if value is not None and math.isfinite(value))]
    return min(values, default=0), max(values, default=0)


def around_zero(rows: Sequence[Row]) -> tuple[float, float]:
    """The rows' extent, with room on both sides of zero."""
    room = SHORT_SIDE * max(map(abs, extent(rows)))
    return extent(rows, -room, room)


def row_chart(
    rows: Sequence[Row],
    name: str,
    domain: tuple[float, float] | None = None,
    ends: tuple[str, str] | None = None,
) -> None:
    """Bars or intervals on one scale, which by default includes zero. `ends` say what its two sides mean.

    Text goes above each mark, so that long titles fit a narrow column. A screen reader gets each row whole.
    """
    if not rows:
        return
    low, high = domain or (around_zero(rows) if ends else extent(rows, 0))
    text_height = TEXT_LINE + NOTE_LINE * any(row.note or row.detail for row in rows)
    step, start = text_height + TRACK, TEXT_LINE if ends else 0
    data = pd.DataFrame(rows).astype({"low": float, "high": float})
    data["top"] = start + step * data.index
    data["bottom"], data["track"] = data["top"] + step, data["top"] + text_height + TRACK / 3
    data["whole"] = [" · ".join(filter(None, (r.label, r.note, r.figure, r.detail))) for r in rows]
    scale = {"domain": [low, high], "nice": False, "zero": False}
    across = {"type": "quantitative", "scale": scale, "axis": None}
    colour = {"field": "colour", "type": "nominal", "scale": None}

    def down(field: str) -> Spec:
        return {"field": field, "type": "quantitative", "scale": None, "axis": None}

    def mark(kind: str, encoding: Spec, **style: object) -> Spec:
        return {"mark": {"type": kind, "aria": False} | style, "encoding": {"y": down("track")} | encoding}

    def text(field: str, side: str, **style: object) -> Spec:
        place = {"x": {"value": 0 if side == "left" else "width"}, "y": down("top"), "text": {"field": field}}
        return mark("text", place, align=side, baseline="top", color="currentColor", **style)

    def beside(field: str) -> Spec:
        return {"expr": f"width - {CHARACTER_WIDTH * (data[field].str.len().max() + 1)}"}

    value = {"x": {"field": "value"} | across, "color": colour}
    quiet = {"dy": TEXT_LINE, "fontSize": 12, "opacity": 0.7}
    layers = [
        mark("rule", {}, color=NEUTRAL, opacity=0.25),
        text("label", "left", dy=4, fontSize=14, limit=beside("figure")),
        text("figure", "right", dy=4, fontSize=14),
        text("note", "left", limit=beside("detail"), **quiet),
        text("detail", "right", **quiet),
    ]
    if low < 0 <= high:
        zero = {"x": {"datum": 0} | across}
        layers.append(mark("tick", zero, color="currentColor", thickness=1.5, size=14, orient="vertical"))
    if all(row.low is None for row in rows):
        layers.append(mark("rule", value | {"x2": {"datum": 0}}, strokeWidth=7))
    else:
        span = {"x": {"field": "low"} | across, "x2": {"field": "high"}, "color": colour}
        layers += [mark("rule", span, strokeWidth=3), mark("circle", value, size=110, opacity=1)]
    if ends:
        heading = {"data": {"values": [{"left": f"← {ends[0]}", "right": f"{ends[1]} →", "top": 0}]}}
        layers += [text(side, side, fontSize=12, opacity=0.7) | heading for side in ("left", "right")]
    whole = {"field": "whole"}
    hover = {"y": down("top"), "y2": {"field": "bottom"}, "tooltip": whole, "description": whole}
    layers.append(mark("rect", hover, opacity=0, aria=True, ariaRole="listitem"))
    _draw(name, data, {"layer": layers, "padding": 0}, start + step * len(rows))


def learning_curves(curve: Sequence[Mapping[str, float]], height: int = 150) -> None:
    """Training and validation loss by epoch, from `Progress.curve` or a run's `details.curve`."""
    rows = [
        {"Epoch": point["epoch"], "Loss": point[key], "On": label}
        for point in curve
        for key, label in LOSSES.items()
        if point.get(key) is not None
    ]
    colours = {"domain": list(LOSSES.values()), "range": [NEUTRAL, GOOD]}
    spec = {
        "mark": {"type": "line", "point": True, "tooltip": True},
        "encoding": {
            "x": {
                "field": "Epoch",
                "type": "ordinal",
                "title": None,
                "axis": {"labelAngle": 0, "labelOverlap": True},
            },
            "y": {"field": "Loss", "type": "quantitative", "title": None, "scale": {"zero": False}},
            "color": {"field": "On", "scale": colours, "legend": None},
        },
    }
    # In place of a legend and axis titles, which would leave the sidebar no room for the lines.
    st.caption("Loss by epoch: :gray[**training**], :green[**validation**]")
    _draw("Training and validation loss by epoch", pd.DataFrame(rows), spec, height)


def roc(points: pd.DataFrame) -> None:
    """A ROC curve for each value of the column "model"."""
    axes = {"false_positive_rate": "Rows without a click caught", "true_positive_rate": "Clicks caught"}
    _against_diagonal("ROC curves", points, axes, 1.0, marked=False)


def calibration(points: pd.DataFrame) -> None:
    """A calibration curve for each value of the column "model"."""
    axes = {"predicted": "Predicted click rate", "clicked": "Real click rate"}
    _against_diagonal(
        "Calibration curves", points, axes, float(points[list(axes)].max(axis=None)), marked=True
    )


def folds(aucs: Sequence[float]) -> None:
    """A dot for the AUC of each fold."""
    points = pd.DataFrame({"Fold": range(1, len(aucs) + 1), "AUC": aucs})
    scale = {"domain": [min(0.5, *aucs), 1]}
    spec = {
        "mark": {
            "type": "point",
            "filled": True,
            "size": 160,
            "color": ACCENT,
            "tooltip": {"content": "data"},
        },
        "encoding": {"x": {"field": "AUC", "type": "quantitative", "scale": scale, "axis": {"tickCount": 5}}},
    }
    _draw("The AUC of each fold", points, spec, 90)


def heat_map(cells: pd.DataFrame) -> None:
    """A cross's weights, from the columns liked, candidate and weight."""
    reach = float(cells["weight"].abs().max()) or 1.0
    axis = {"labelOverlap": False, "grid": False}
    spec = {
        "mark": {"type": "rect", "cornerRadius": 2},
        "config": {"scale": {"rectBandPaddingInner": 0.08}},
        "encoding": {
            "y": {"field": "liked", "type": "nominal", "title": "The user, or their likes", "axis": axis},
            "x": {"field": "candidate", "type": "nominal", "title": "The candidate", "axis": axis},
            "color": {
                "field": "weight",
                "type": "quantitative",
                "scale": {
                    "domain": [-reach, 0, reach],
                    "range": [BAD, ZERO_CELL, GOOD],
                    "interpolate": "rgb",
                },
                "legend": {"orient": "top", "title": None, "format": "+.2f"},
            },
            "tooltip": [
                {"field": "liked", "title": "The user, or their likes"},
                {"field": "candidate", "title": "The candidate"},
                {"field": "weight", "title": "Weight", "format": "+.3f"},
            ],
        },
    }
    _draw("Heat map of learned weights", cells, spec, cells["liked"].nunique() * HEAT_ROW + HEAT_AXES)


def movie_map(points: pd.DataFrame, by_year: bool, pick: Callable[[object], None]) -> None:
    """The points of `MovieMap.around`. `pick` is called with the id of a movie that is clicked."""
    key = "movie-map"

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["picked"]:
            pick(point[MOVIE])

    _draw("Map of movie embeddings", points, _map_spec(by_year), MAP_HEIGHT, key=key, on_select=clicked)


def _map_spec(by_year: bool) -> Spec:
    colour: Spec = {"condition": {"test": "datum.marked", "value": ACCENT}, "value": f"{NEUTRAL}55"}
    if by_year:
        scale = {"type": "quantile", "range": [WIDE, BAD, ACCENT, DEEP, GOOD]}
        legend = {"orient": "bottom", "title": None, "format": "d", "gradientLength": 300}
        colour = {"field": YEAR, "type": "quantitative", "scale": scale, "legend": legend}
    place = {"type": "quantitative", "axis": None, "scale": {"zero": False, "nice": False, "padding": 24}}
    dots = {
        "params": [{"name": "picked", "select": {"type": "point", "fields": [MOVIE], "toggle": False}}],
        "mark": {"type": "circle", "opacity": 0.6, "cursor": "pointer", "invalid": "show"},
        "encoding": {
            "color": colour,
            "size": {"field": COUNT, "type": "quantitative", "scale": {"range": [18, 150]}, "legend": None},
            "tooltip": [
                {"field": TITLE, "title": "Movie"},
                {"field": YEAR, "title": "Year"},
                {"field": GENRES, "title": "Genres"},
                {"field": COUNT, "title": "Ratings"},
            ],
        },
    }
    ring = {"type": "point", "filled": False, "color": "currentColor", "opacity": 1}
    text = {
        "type": "text",
        "dy": -20,
        "fontSize": 13,
        "fontWeight": 700,
        "limit": 170,
        "color": "currentColor",
    }
    titled = {"encoding": {"text": {"field": TITLE}}}
    return {
        "encoding": {"x": {"field": "x"} | place, "y": {"field": "y"} | place},
        "layer": [
            dots,
            _of_role("labelled", text | {"dy": -10, "fontSize": 10, "fontWeight": 400, "limit": 90}) | titled,
            _of_role("near", ring | {"size": 170, "strokeWidth": 1}),
            _of_role("chosen", ring | {"size": 380, "strokeWidth": 3}),
            _of_role("chosen", text) | titled,
        ],
    }


def _of_role(role: str, mark: Spec) -> Spec:
    return {"transform": [{"filter": {"field": "role", "equal": role}}], "mark": mark}


def _against_diagonal(
    title: str, points: pd.DataFrame, axes: dict[str, str], top: float, marked: bool
) -> None:
    x, y = (
        {"field": field, "type": "quantitative", "title": label, "axis": {"format": ".1~%", "tickCount": 5}}
        for field, label in axes.items()
    )
    colours = {"domain": points["model"].unique().tolist(), "range": [ACCENT, NEUTRAL, DEEP]}
    legend = {"orient": "top", "columns": 2, "title": None, "labelFontSize": 12, "symbolSize": 50}
    diagonal = {
        "data": {"values": [dict.fromkeys(axes, end) for end in (0, top)]},
        "mark": {"type": "line", "color": NEUTRAL, "strokeDash": [4, 4], "strokeWidth": 1},
    }
    lines = {
        "mark": {"type": "line", "point": marked, "tooltip": True},
        "encoding": {"color": {"field": "model", "scale": colours, "legend": legend}},
    }
    _draw(title, points, {"encoding": {"x": x, "y": y}, "layer": [diagonal, lines]}, CURVE_HEIGHT)


def _draw(name: str, data: pd.DataFrame, spec: Spec, height: int, **options: Any) -> None:
    spec = spec | {"description": name, "background": "transparent"}
    st.vega_lite_chart(data.reset_index(drop=True), spec, height=height, **options)
