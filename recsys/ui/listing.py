"""A list as every page shows it: its horizon and filters, kept in the address, cards, previews and CSV."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from features.columns import MOVIE, RANK, SOURCE, YEAR
from recsys.config import ALL_YEARS, MAX_N
from recsys.datasets.library import name_from
from recsys.movies.lists import LEAST_DISLIKED, POPULAR
from recsys.movies.options import MAX_STARS
from recsys.movies.run import MovieRun
from recsys.movies.task import HORIZON_LABELS, SITTING, VISIT, Horizon
from recsys.text import counted, to_csv
from recsys.ui import job_panel, loading, state
from recsys.ui.cards import Listener, list_cards, moves, show_cards
from recsys.ui.display import component, named, plain, say
from recsys.ui.labels import left_out
from recsys.ui.sidebar import Model

DEFAULT_N = 10
MAX_CARDS = 100
REACH = "years-asked-for"
FILTERS = ("n", "genre", "without", "years", "stars", "niche", "variety")  # as the address names them
HORIZON_MEANINGS = {
    VISIT: "Films to enjoy another day, going by every rating so far.",
    SITTING: "Films that tend to follow the latest ratings straight away.",
}

# A method of the run with its people filled in, such as partial(run.recommend, user).
Recommender = Callable[..., pd.DataFrame]


def horizon_switch(run: MovieRun) -> Horizon:
    """Draw the choice of what a list is for. A run with one horizon says how to get both."""
    both = len(run.horizons) > 1
    horizons = {label.capitalize(): name for name, label in HORIZON_LABELS.items()}
    usual = HORIZON_LABELS[run.horizons[0]].capitalize()
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        label = st.segmented_control(
            "What the list is for",
            list(horizons),
            required=True,
            label_visibility="collapsed",
            disabled=not both,
            **(state.in_address("horizon", usual, horizons) if both else {"default": usual}),
        )
        horizon = horizons[label or usual]
        st.caption(HORIZON_MEANINGS[horizon] if both else plain(run.record.horizon_notice), width="stretch")
    return horizon


def filters(run: MovieRun, disabled: bool = False, usual_n: int = DEFAULT_N) -> dict[str, Any]:
    """The Filters button. Returns `n` and the other options of a list."""
    known = run.movies[YEAR].dropna()
    span = (int(known.min()), int(known.max())) if len(known) else (0, 0)
    years = state.read("years", span, ALL_YEARS)
    with st.popover("Filters", icon=":material/tune:", key="filters", disabled=disabled):
        n = st.number_input(
            "Number of films", 1, MAX_N, **state.in_address("n", min(usual_n, MAX_N), (1, MAX_N))
        )
        genres = st.multiselect(
            "Genres", run.genres, placeholder="Any genre", **state.in_address("genre", [], run.genres)
        )
        without = st.multiselect(
            "Leave out", run.genres, placeholder="No genre", **state.in_address("without", [], run.genres)
        )
        # The slider stretches to a link's years, so that it shows the very filter that is in force.
        # It does not shrink again while it is used, which would make it a new widget without the focus.
        reach: set[int] = state.kept(REACH, set)
        reach.update(() if years == span else years)
        if (first := min(*span, *reach)) < (last := max(*span, *reach)):
            st.slider("Years", first, last, **state.in_address("years", span, ALL_YEARS))
        stars = _fewest_stars() if run.has_stars else None
        niche = _slider("Less-known films", "niche", "Favour films that few people have rated")
        variety = _slider("Variety", "variety", "Avoid films that resemble one further up the list")
        st.button("Clear filters", type="tertiary", on_click=_clear_filters)
    # The whole span is no filter, so that films without a year stay in.
    narrowed = None if years == span else years
    kept = {"genres": genres, "exclude_genres": without, "years": narrowed, "min_stars": stars}
    return {"n": n, **kept, "niche": niche, "variety": variety}


def download(model: Model, recommend: Recommender, options: dict[str, Any], whose: str) -> None:
    """A button that downloads the list as shown, with the columns of `recsys recommend`."""
    csv_button(partial(recommend, **options, off=model.preview), f"films for {whose}")


def csv_button(table: Callable[[], pd.DataFrame], title: str) -> None:
    """A button that downloads `table()` as CSV, in a file named after `title`.

    The file is made in the rerun that the click causes, which also brings whatever was typed without Enter.
    Streamlit's own download button would give the file of the rerun before.
    """
    if st.button("CSV", icon=":material/download:", key="csv"):
        file = {"name": f"{name_from(title)}.csv", "text": to_csv(table()), "click": os.urandom(8).hex()}
        with st.container(key="unseen-download"):
            component("download")(data=file)


def show_list(
    model: Model, recommend: Recommender, options: dict[str, Any], listener: Listener | None = None
) -> None:
    """Draw a list as cards, under notes on its filters and on any preview."""
    run, index = model.run, loading.title_index(model.run)
    shown = options | {"n": min(options["n"], MAX_CARDS)}
    listed = recommend(**shown, off=model.preview, explain=True)
    cards, after = list_cards(run, index, listed), listed[MOVIE].tolist()
    notes = st.container(gap="xsmall")
    with notes:
        if model.off and not model.preview:
            say(
                "Every feature set of this model is off, so this is its usual list. Switch one on.", "warning"
            )
        if model.preview:
            before = recommend(**shown)[MOVIE].tolist()
            cards = [card | {"badge": move} for card, move in zip(cards, moves(before, after), strict=True)]
            _preview_note(
                model, [index.label(movie) for movie in before if movie not in after], before == after
            )
        if model.lacking:
            say(f"{named(model.labels(model.lacking))}: not in this model, so it needs retraining.", "info")
        if (listed[SOURCE] == POPULAR).any():
            st.caption("These are simply popular films. Rate one or two, and the list becomes yours.")
        if len(ranks := listed[RANK][listed[SOURCE] == LEAST_DISLIKED]):
            which = "these are" if ranks.min() == 1 else f"from number {ranks.min()} on these are"
            say(f"Too few films suit everyone, so {which} the least disliked.", "info")
        if described := _described(options):
            st.caption(f":material/tune: {plain(described)}")
        if not cards:
            say("No unseen film is left to suggest. Loosen the filters.", "info")
    show_cards(cards, "list", listener=listener)
    if options["n"] > len(cards) == MAX_CARDS:
        st.caption(f"These are the first {MAX_CARDS}. The CSV has the whole list.")
    elif options["n"] > len(cards) > 0:
        st.caption(f"That is all: only {counted(len(cards), 'film')} to choose from.")


def _fewest_stars() -> float | None:
    kept = state.in_address("stars", 0.0, (0, MAX_STARS))
    hint = "Keep films that are predicted at least this rating. In a group, for everyone."
    return st.slider("Minimum stars", 0.0, float(MAX_STARS), step=0.1, format="%g", help=hint, **kept) or None


def _slider(label: str, key: str, hint: str) -> float:
    kept = state.in_address(key, 0.0, (0, 1))
    return st.slider(label, 0.0, 1.0, step=0.05, format="percent", help=hint, **kept)


def _clear_filters() -> None:
    st.session_state.pop(REACH, None)
    for name in FILTERS:
        state.write(name, None)


def _preview_note(model: Model, dropped: list[str], same: bool) -> None:
    effect = "The same films, in another order."
    if same or dropped:
        effect = "Nothing moved." if same else f"Dropped out: {named(dropped)}."
    without = named(left_out(model.run.sets, model.off))
    remedy = "Retrain to make it real." if job_panel.can_start() else ""
    st.warning(
        f"**Preview** without {plain(without)}. {plain(effect)} {remedy}",
        icon=":material/visibility:",
    )


def _described(options: dict[str, Any]) -> str:
    """The filters in force as one line, since the Filters button hides them."""
    pieces = [
        " or ".join(options["genres"]),
        options["exclude_genres"] and f"no {' or '.join(options['exclude_genres'])}",
        options["years"] and " to ".join(map(str, dict.fromkeys(options["years"]))),
        options["min_stars"] and f"at least {options['min_stars']:g} stars",
        options["niche"] and f"less-known {options['niche']:.0%}",
        options["variety"] and f"variety {options['variety']:.0%}",
    ]
    return " · ".join(filter(None, pieces))
