"""Rows of an import or a profile as a table, and saying which film one of them means."""

from collections.abc import Callable, Hashable

import pandas as pd
import streamlit as st

from features.columns import MOVIE, RATING, TITLE, YEAR
from recsys.personal.index import MovieId, TitleIndex
from recsys.ui.display import action, plain

SUGGESTIONS = 5
COLUMNS = {TITLE: "Your title", YEAR: "Year", RATING: "Stars", "matched_title": "Matched to", "note": "Note"}
ROW_PIXELS, MAX_ROWS = 35, 8


def rows_table(rows: pd.DataFrame) -> None:
    """Columns with nothing to say are left out."""
    shown = [name for name in COLUMNS if name in (TITLE, YEAR, RATING) or rows[name].ne("").any()]
    st.dataframe(
        rows[shown].rename(columns=COLUMNS),
        hide_index=True,
        placeholder="",
        height=ROW_PIXELS * MAX_ROWS if len(rows) > MAX_ROWS else "auto",
        column_config={COLUMNS[YEAR]: st.column_config.NumberColumn(format="%d")},
    )


def describe(rows: pd.DataFrame) -> dict[Hashable, str]:
    """A different label for each row, as a menu needs."""
    labels = {}
    for place, (key, title, year) in enumerate(zip(rows.index, rows[TITLE], rows[YEAR], strict=True), 1):
        labels[key] = f"{place}. {title}" + ("" if pd.isna(year) else f" ({year})")
    return labels


def pick_film(
    index: TitleIndex, title: str, candidates: list[MovieId], choose: Callable[[MovieId], object], key: str
) -> None:
    """A button for each film that a row might mean: its candidates, or what a search finds."""
    text = st.text_input("Look for it in the catalogue", title, type="search", live=True, key=f"{key}-search")
    movies = candidates if candidates and text == title else index.search(text, SUGGESTIONS)[MOVIE].tolist()
    with st.container(horizontal=True, gap="xsmall"):
        for movie in movies:
            label = f"It is {plain(index.label(movie))}"
            st.button(label, on_click=action(choose), args=(movie,), key=f"{key}-is-{movie}", wrap=True)
        if not movies:
            st.caption("Nothing in the catalogue is close to that.")
