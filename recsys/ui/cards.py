"""Movie cards: the data that assets/cards.js draws, and the component that shows it.

A whole list is one Streamlit element, which keeps a rerun quick.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import pandas as pd
import streamlit as st

from features.columns import (
    GENRE_SEPARATOR,
    GENRES,
    IMDB,
    MOVIE,
    PARTS,
    REASONS,
    SCORE,
    STARS,
    TITLE,
    TMDB,
    YEAR,
)
from recsys.movies.explain import BASELINE
from recsys.movies.posters import ATTRIBUTION, LOGO, SITE, Posters
from recsys.movies.ranker import LESS_KNOWN, OBJECTIONS, RETRIEVAL, VARIETY
from recsys.movies.run import MovieRun
from recsys.movies.taste_fit import TASTE_FIT
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.titles import display_title
from recsys.ui import state
from recsys.ui.display import action, component

POSTER_SECONDS = 0.7
LIKE = "like"  # what "More like this" sends, and the name of its movie in the address

Card = dict[str, Any]

# A tile takes the hue of the first of these that the movie has, so the most telling genres come first.
HUES = {
    "Horror": 355,
    "Western": 22,
    "Film-Noir": 225,
    "Animation": 172,
    "Sci-Fi": 205,
    "War": 160,
    "Musical": 305,
    "Documentary": 150,
    "Fantasy": 270,
    "Romance": 335,
    "Crime": 235,
    "Comedy": 28,
    "Adventure": 150,
    "Action": 12,
    "Thriller": 250,
    "Drama": 190,
}
HUE_RANGE = 24  # degrees over which the tiles of one genre vary
MOTIFS = 6  # tile patterns in assets/cards.css
# The parts that are added after the network, each with its label and its group in assets/cards.js.
ADJUSTMENTS = {
    TASTE_FIT: ("Fit to your taste", "fit"),
    OBJECTIONS: ("Someone would dislike it", "fit"),
    RETRIEVAL: ("Missed by retrieval", "fit"),
    LESS_KNOWN: ("Less-known films", "slider"),
    VARIETY: ("Variety", "slider"),
}


class Listener(NamedTuple):
    """Takes the opinions given on cards. `opinions` are those so far, with any stars, by movie id as text.

    `hear` takes an id, and "rated" with stars, "seen", "not for me", "to watch" or "forget".
    """

    opinions: Mapping[str, tuple[str, float | None]]
    hear: Callable[[str, str, float | None], object]


def show_cards(
    cards: list[Card],
    key: str,
    shape: Literal["rows", "brief", "tiles"] = "rows",
    listener: Listener | None = None,
) -> None:
    """Draw cards. With a `listener` each takes opinions. The page must also call `more_like_this`."""
    if listener:
        cards = [card | {"said": listener.opinions.get(card["id"])} for card in cards]
    posters = shared_posters()
    if posters:
        cards = [card | {"poster": posters.get(card["tmdb"])} for card in cards]
    heard = f"heard-{key}"

    def hear() -> None:
        # Quick clicks can share one rerun, so the browser resends each event until it is acknowledged.
        for event in st.session_state[key].get("opinions") or ():
            if event["number"] > st.session_state.get(heard, 0):
                st.session_state[heard] = event["number"]
                if event["opinion"] == LIKE:
                    state.write(LIKE, event["movie"])
                elif listener:
                    action(listener.hear)(event["movie"], event["opinion"], event.get("stars"))

    data = {"cards": cards, "shape": shape, "asks": bool(listener), "heard": st.session_state.get(heard, 0)}
    component("cards")(key=key, data=data | {"key": key}, on_opinions_change=hear)
    if posters and cards:
        source = f"![TMDB]({logo})" if (logo := posters.logo()) else "TMDB"
        st.caption(f"Posters from [{source}]({SITE}). {ATTRIBUTION} {posters.problem}")
        if missing := posters.waiting([LOGO, *(card["tmdb"] for card in cards if not card["poster"])]):
            _await_posters(posters, missing)


@st.fragment(run_every=POSTER_SECONDS)
def _await_posters(posters: Posters, missing: set[str]) -> None:
    if posters.waiting(missing) != missing:
        st.rerun()


@st.cache_resource(show_spinner=False)
def shared_posters() -> Posters | None:
    """This process's poster fetcher, or None without a TMDB key."""
    return Posters.from_environment()


def film_cards(index: TitleIndex, movie_ids: Iterable[MovieId]) -> list[Card]:
    """A card for each movie, with its title, year, genres, links and generated tile."""
    rows = index.movies.iloc[[index.row(movie) for movie in movie_ids]]
    columns = (rows[name].tolist() for name in (MOVIE, TITLE, YEAR, GENRES, IMDB, TMDB))
    return [_film(*values) for values in zip(*columns, strict=True)]


def list_cards(run: MovieRun, index: TitleIndex, listed: pd.DataFrame) -> list[Card]:
    """Cards for a list made with `explain=True`."""
    listed = listed if run.has_stars else listed.assign(**{STARS: None})
    columns = (listed[name].tolist() for name in (STARS, SCORE, REASONS, PARTS))
    return [
        card | {"rank": rank, "stars": stars, "score": score, "reasons": reasons, "parts": _bars(run, parts)}
        for rank, (card, stars, score, reasons, parts) in enumerate(
            zip(film_cards(index, listed[MOVIE]), *columns, strict=True), 1
        )
    ]


def moves(before: list[MovieId], after: list[MovieId]) -> list[dict[str, str] | None]:
    """For each movie of `after`, a badge that says how it moved, or None if it kept its place."""
    places = {movie: place for place, movie in enumerate(before)}

    def badge(movie: MovieId, place: int) -> dict[str, str] | None:
        if movie not in places:
            return {"text": "New", "tone": "new"}
        if (gain := places[movie] - place) == 0:
            return None
        return {"text": f"▲ {gain}", "tone": "good"} if gain > 0 else {"text": f"▼ {-gain}", "tone": "bad"}

    return [badge(movie, place) for place, movie in enumerate(after)]


def _film(movie: MovieId, title: str, year: float, genres: str, imdb: str, tmdb: str) -> Card:
    held = [genre for genre in genres.split(GENRE_SEPARATOR) if genre]
    title_hash = zlib.crc32(title.encode(errors="replace"))
    hue = next((hue for genre, hue in HUES.items() if genre in held), title_hash % 360)
    links = {
        "IMDb": imdb.isdecimal() and f"https://www.imdb.com/title/tt{imdb.zfill(7)}/",
        "TMDB": tmdb.isdecimal() and f"https://www.themoviedb.org/movie/{tmdb}",
    }
    return {
        "id": str(movie),
        "title": display_title(title),
        "year": None if pd.isna(year) else int(year),
        "genres": held,
        "tmdb": tmdb,
        "links": {site: address for site, address in links.items() if address},
        "hue": hue + title_hash % HUE_RANGE - HUE_RANGE // 2,
        "motif": title_hash // HUE_RANGE % MOTIFS,
    }


def _bars(run: MovieRun, parts: Mapping[str, float]) -> list[dict[str, Any]]:
    """A score's parts, in the order of the chart: the baseline, wide, deep, then the adjustments."""
    named = {BASELINE: ("Baseline", "baseline")}
    named |= {each.name: (each.label, each.side) for each in run.sets}
    named |= ADJUSTMENTS
    order = list(named)
    return [
        {"label": named[name][0], "side": named[name][1], "value": parts[name]}
        for name in sorted(parts, key=order.index)
        if parts[name] or name != OBJECTIONS
    ]
