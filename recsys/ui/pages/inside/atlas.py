"""The map of the embeddings, with one movie and its neighbours marked."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, MOVIE, TITLE, YEAR
from recsys.movies import taste_map
from recsys.movies.run import MovieRun
from recsys.movies.taste_map import Kind
from recsys.personal.titles import display_title
from recsys.ui.charts import ACCENT, BAD, DEEP, GOOD, NEUTRAL, WIDE
from recsys.ui.display import say

KINDS_HELP = (
    "Taste embeddings are counted from who rated what, and give the list of similar movies. Learned ones are "
    "trained with the deep side, for the most-rated movies only."
)
CHART = "movie-map"
HEIGHT = 480


def show(run: MovieRun, movie: object, similar: Sequence[object], pick: Callable[[object], None]) -> None:
    """`pick` is called with the id, as text, of a movie that is clicked."""
    st.subheader("Map of the embeddings")
    kinds: list[Any] = taste_map.map_kinds(run)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = kinds[0]
        if len(kinds) > 1:
            kind = st.segmented_control(
                "Embeddings", kinds, default=kind, required=True, format_func=str.capitalize, help=KINDS_HELP
            )
        genre = st.selectbox(
            "Highlight a genre", run.genres, None, placeholder="None: colour by year", width=220
        )
    found = taste_map.movie_map(run, kind, _places(run.record.id, kind, run))
    chosen, near = found.locate([movie]).assign(role="chosen"), found.locate(similar).assign(role="near")
    points = pd.concat([chosen, near, found.points.assign(role="")]).drop_duplicates(MOVIE)
    points[MOVIE], points[TITLE] = points[MOVIE].astype(str), points[TITLE].map(display_title)
    signposts = points[MOVIE].isin(taste_map.signposts(points)[MOVIE]) & (points["role"] == "")
    points.loc[signposts, "role"] = "signpost"
    points["marked"] = [genre in each.split(GENRE_SEPARATOR) for each in points[GENRES]]
    points[GENRES] = points[GENRES].str.replace(GENRE_SEPARATOR, ", ")

    def clicked() -> None:
        for point in st.session_state[CHART]["selection"]["picked"]:
            pick(point[MOVIE])

    spec = _spec(by_year=genre is None and points[YEAR].notna().any())
    st.vega_lite_chart(
        points, spec, height=HEIGHT, key=CHART, on_select=clicked, alt="Map of movie embeddings"
    )
    if chosen.empty:
        say("This movie has too few ratings to have such an embedding, so it is not on the map.", "info")
    st.caption(
        f"The {len(found.rows):,} most-rated movies, placed so that similar ones lie close; the "
        "directions mean nothing. Rings mark the most alike. Click a dot to choose it."
    )


def _spec(by_year: bool) -> dict[str, Any]:
    colour: dict[str, Any] = {"condition": {"test": "datum.marked", "value": ACCENT}, "value": f"{NEUTRAL}55"}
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
        "background": "transparent",
        "encoding": {"x": {"field": "x"} | place, "y": {"field": "y"} | place},
        "layer": [
            dots,
            _of_role("signpost", text | {"dy": -10, "fontSize": 10, "fontWeight": 400, "limit": 90}) | titled,
            _of_role("near", ring | {"size": 170, "strokeWidth": 1}),
            _of_role("chosen", ring | {"size": 380, "strokeWidth": 3}),
            _of_role("chosen", text) | titled,
        ],
    }


def _of_role(role: str, mark: dict[str, Any]) -> dict[str, Any]:
    return {"transform": [{"filter": {"field": "role", "equal": role}}], "mark": mark}


@st.cache_resource(max_entries=4, show_spinner=False)
def _places(run_id: str, kind: Kind, _run: MovieRun) -> Any:
    """Only the places are kept: a whole map would keep its run in memory."""
    return taste_map.movie_map(_run, kind).places
