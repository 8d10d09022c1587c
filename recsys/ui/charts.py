"""The colours that mean the same on every page, in light and dark, and the learning curves."""

from collections.abc import Mapping, Sequence

import streamlit as st

WIDE, DEEP, GOOD, BAD, ACCENT, NEUTRAL = "#d9822b", "#3d8bc9", "#3a9d77", "#c8556d", "#8d72c9", "#8b8f98"
SIDE_COLOURS = {"wide": WIDE, "deep": DEEP}
COLOURS = SIDE_COLOURS | {"good": GOOD, "bad": BAD, "accent": ACCENT, "neutral": NEUTRAL}  # as CSS variables
LOSSES = {"train_loss": "Training", "validation_loss": "Validation"}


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
