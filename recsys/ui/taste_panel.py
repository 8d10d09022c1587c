"""The panel beside a list: a genre profile, and films with their stars."""

from collections.abc import Collection, Mapping
from html import escape

import streamlit as st

from recsys.personal.index import MovieId, TitleIndex
from recsys.ui.taste import Genre, counted

MAX_GENRES = 8


def show_genres(profile: list[Genre]) -> None:
    """A bar for each of the most watched genres, with its mean rating."""
    rows = [
        f'<div class="taste-row taste-genre" title="{counted(genre.films, "film")}">'
        f"<span>{escape(genre.name)}</span>"
        f'<span class="taste-bar"><i style="width: {genre.films / profile[0].films:.0%}"></i></span>'
        f"<span>{genre.stars:.1f} ★</span></div>"
        for genre in profile[:MAX_GENRES]
    ]
    if rows:
        _panel("Genres", "Films watched, and mean rating", rows)


def show_ratings(
    title: str, note: str, index: TitleIndex, stars: Mapping[MovieId, float], marked: Collection[MovieId] = ()
) -> None:
    """Some films with the stars that they were given. Those in `marked` get a tick."""
    rows = [
        f'<div class="taste-row taste-film{" marked" * (movie in marked)}">'
        f"<span>{'✓ ' * (movie in marked)}{escape(index.label(movie))}</span><span>{given:.2g} ★</span></div>"
        for movie, given in stars.items()
    ]
    _panel(title, note, rows)


def _panel(title: str, note: str, rows: list[str]) -> None:
    heading = f"<h3>{escape(title)}</h3>" + (f"<small>{escape(note)}</small>" if note else "")
    st.html(f'<section class="taste">{heading}{"".join(rows)}</section>')
