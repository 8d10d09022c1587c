"""Heat maps of the wide side's small crosses: liked genre by genre, and liked decade by genre."""

from typing import Literal

import pandas as pd
import streamlit as st

from recsys.movies import inside
from recsys.ui import figures
from recsys.ui.charts import BAD, GOOD
from recsys.ui.display import say
from recsys.ui.sidebar import Model

TABLES: dict[Literal["genre", "era"], str] = {"genre": "Genre × genre", "era": "Decade × genre"}
ZERO = "rgba(139, 143, 152, 0.08)"
ROW_HEIGHT, AXES_HEIGHT = 26, 170
STRONGEST = 6


def show(model: Model) -> None:
    liked = st.segmented_control(
        "Table",
        list(TABLES),
        default="genre",
        required=True,
        format_func=TABLES.__getitem__,
        label_visibility="collapsed",
    )
    table = inside.genre_table(model.run, liked)
    if table.empty:
        remedy = "Switch its wide set on, and retrain." if model.run.genres else "Its movies have no genres."
        say(f"This run has not learned that table. {remedy}", "info")
        return
    cells = table.rename_axis(index="liked", columns="candidate").stack().rename("weight").reset_index()
    st.caption(
        "If you like the row's movies, green raises the column's and red lowers them. These weights correct "
        "what the other sets already say, so a red cell need not mean dislike."
    )
    heat, strongest = st.columns([5, 2], gap="large")
    with heat:
        _heat_map(cells, len(table))
    with strongest:
        used = cells[cells["weight"] != 0].sort_values("weight", ascending=False)
        st.markdown(f"**Strongest** :gray[of {len(used):,} in use]")
        ends = pd.concat([used.head(STRONGEST), used.tail(STRONGEST)]).drop_duplicates()
        rows = [figures.signed_row(f"{row} → {column}", weight) for row, column, weight in ends.to_numpy()]
        figures.chart(rows, "Strongest pairs")


def _heat_map(cells: pd.DataFrame, rows: int) -> None:
    reach = float(cells["weight"].abs().max()) or 1.0
    axis = {"labelOverlap": False, "grid": False}
    spec = {
        "background": "transparent",
        "mark": {"type": "rect", "cornerRadius": 2},
        "config": {"scale": {"rectBandPaddingInner": 0.08}},
        "encoding": {
            "y": {"field": "liked", "type": "nominal", "title": "You like", "axis": axis},
            "x": {"field": "candidate", "type": "nominal", "title": "The candidate is", "axis": axis},
            "color": {
                "field": "weight",
                "type": "quantitative",
                "scale": {"domain": [-reach, 0, reach], "range": [BAD, ZERO, GOOD], "interpolate": "rgb"},
                "legend": {"orient": "top", "title": None, "format": "+.2f"},
            },
            "tooltip": [
                {"field": "liked", "title": "You like"},
                {"field": "candidate", "title": "The candidate is"},
                {"field": "weight", "title": "Weight", "format": "+.3f"},
            ],
        },
    }
    st.vega_lite_chart(cells, spec, height=rows * ROW_HEIGHT + AXES_HEIGHT, alt="Heat map of learned weights")
