"""Charts."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from recsys.clicks.evaluation import Scored
from recsys.clicks.run import PROBABILITY, ClickRun
from recsys.datasets.clicks.pieces import LABEL

WIDE, DEEP, GOOD, BAD, ACCENT, NEUTRAL = "#d9822b", "#3d8bc9", "#3a9d77", "#c8556d", "#8d72c9", "#8b8f98"
SIDE_COLOURS = {"wide": WIDE, "deep": DEEP}
COLOURS = SIDE_COLOURS | {"good": GOOD, "bad": BAD, "accent": ACCENT, "neutral": NEUTRAL}  # as CSS variables
LOSSES = {"train_loss": "Training", "validation_loss": "Validation"}
OURS = "Wide&Deep"
HEIGHT = 360
BAR_HEIGHT = 28


def learning_curves(curve: Sequence[Mapping[str, float]], height: int = 150) -> None:
    """Training and validation loss by epoch, from `Progress.curve` or a run's `details["curve"]`."""
    rows = [
        {"Epoch": point["epoch"], "Loss": point[key], "On": label}
        for point in curve
        for key, label in LOSSES.items()
        if point.get(key) is not None
    ]
    colours = {"domain": list(LOSSES.values()), "range": [NEUTRAL, GOOD]}
    spec = {
        "description": "Training and validation loss by epoch",
        "data": {"values": rows},
        "background": "transparent",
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
    st.vega_lite_chart(spec=spec, height=height)


@st.cache_data(max_entries=4, show_spinner=False)
def curves(run_id: str, _run: ClickRun) -> dict[str, pd.DataFrame]:
    """The ROC and calibration points of a run and its baselines, with a column "model"."""
    rows = _run.held_out
    names = {PROBABILITY: OURS} | {name: name.capitalize() for name in _run.baselines}
    scored = {model: Scored(rows[LABEL].to_numpy(), rows[key].to_numpy()) for key, model in names.items()}
    return {
        "roc": pd.concat(each.roc().assign(model=model) for model, each in scored.items()),
        "calibration": pd.concat(each.calibration().assign(model=model) for model, each in scored.items()),
    }


def roc(points: pd.DataFrame) -> None:
    axes = {"false_positive_rate": "Rows without a click caught", "true_positive_rate": "Clicks caught"}
    _against_diagonal("ROC curves", points, axes, 1.0, marked=False)


def calibration(points: pd.DataFrame) -> None:
    axes = {"predicted": "Predicted click rate", "clicked": "Real click rate"}
    _against_diagonal(
        "Calibration curves", points, axes, float(points[list(axes)].max(axis=None)), marked=True
    )


def folds(aucs: Sequence[float]) -> None:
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


def crosses(strongest: pd.DataFrame) -> None:
    bars = pd.DataFrame(
        {"Pair": strongest["first"] + "  and  " + strongest["second"], "Weight": strongest["weight"]}
    )
    spec = {
        "mark": {"type": "bar", "cornerRadiusEnd": 3, "tooltip": True},
        "encoding": {
            "y": {
                "field": "Pair",
                "type": "nominal",
                "sort": None,
                "title": None,
                "axis": {"labelLimit": 320},
            },
            "x": {"field": "Weight", "type": "quantitative", "axis": {"tickCount": 5}},
            "color": {"condition": {"test": "datum.Weight > 0", "value": GOOD}, "value": BAD},
        },
    }
    _draw("The strongest crosses", bars, spec, 60 + BAR_HEIGHT * len(bars))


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
    _draw(title, points, {"encoding": {"x": x, "y": y}, "layer": [diagonal, lines]}, HEIGHT)


def _draw(description: str, data: pd.DataFrame, spec: dict[str, Any], height: int) -> None:
    spec = spec | {"description": description, "background": "transparent"}
    st.vega_lite_chart(data.reset_index(drop=True), spec, height=height)
