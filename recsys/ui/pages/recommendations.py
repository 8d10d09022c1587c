"""The first page: a user of the dataset, their list, and how the model fared on their hidden ratings."""

import random
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import partial
from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from features.columns import MOVIE, RATING, TIME, TITLE
from recsys.errors import NotFoundError
from recsys.movies import user_summary
from recsys.movies.evaluation import MODEL
from recsys.movies.metrics import HIT_RATE
from recsys.movies.run import MovieRun
from recsys.movies.task import HORIZON_LABELS, VISIT, Horizon
from recsys.personal.index import MovieId, TitleIndex
from recsys.text import counted
from recsys.ui import listing, loading, state
from recsys.ui.cards import film_cards, show_cards
from recsys.ui.display import plain, say
from recsys.ui.more_like import more_like_this
from recsys.ui.navigation import link
from recsys.ui.sidebar import Model

NEXT, CHECK = "Watch next", "Check it"
COLUMNS = (7, 3)
LATEST = 12
MAX_GENRES = 8


def show(model: Model) -> None:
    run = model.run
    heading = st.container()
    with st.container():
        more_like_this(run)
    toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with toolbar:
        typed = _user_picker(run)
        link("for_you", ":primary[Get your own list]")
        st.space("stretch")
        view = st.segmented_control(
            "View",
            (NEXT, CHECK),
            required=True,
            label_visibility="collapsed",
            size="large",
            **state.in_address("view", NEXT, (NEXT, CHECK)),
        )
        options = listing.filters(run, disabled=view == CHECK)
    try:
        user = run.user_id(typed or run.users[0])
    except NotFoundError as error:
        heading.title("Whose films?")
        say(error, "warning")
        return
    history, index = run.history(user), loading.title_index(run)
    profile = user_summary.genre_profile(history)
    heading.title(f"Films for user {plain(user)}")
    heading.markdown(plain(user_summary.taste_line(history, profile)))
    main, side = st.columns(COLUMNS, gap="medium")
    with main:
        options["horizon"] = listing.horizon_switch(run)
    if view == CHECK:
        with main:
            checked = _check_it(run, index, user, options["horizon"])
        if checked:
            with toolbar:
                listing.csv_button(partial(checked.table, index.label), f"checked list of user {user}")
            with side:
                _ratings_panel(
                    "What they watched next", "Hidden from the model", index, checked.shown, checked.hits
                )
        return
    with main:
        options["today"] = _as_of(run, user)
        listing.show_list(model, partial(run.recommend, user), options)
    with toolbar:
        listing.download(model, partial(run.recommend, user), options, f"user {user}")
    with side:
        _genre_panel(profile)
        if len(history):
            _history(history, index, run.log.dated)


def _user_picker(run: MovieRun) -> str:
    """Draw a text box for a user's id, and return its text. A menu could not hold 200,000 users."""
    typed = st.text_input(
        "User id",
        placeholder="Find a user by id",
        icon=":material/person_search:",
        label_visibility="collapsed",
        autocomplete="off",
        width=190,
        **state.in_address("user", ""),
    ).strip()
    st.button("Random user", icon=":material/casino:", on_click=_pick_at_random, args=(run.users, typed))
    return typed


def _pick_at_random(users: np.ndarray, now: str) -> None:
    drawn = [str(users[row]) for row in random.sample(range(len(users)), min(2, len(users)))]
    state.write("user", drawn[-1] if drawn[0] == (now or str(users[0])) else drawn[0])


def _as_of(run: MovieRun, user: int | str) -> bool:
    """Say which date the list is for, and return whether that is the catalogue's last day."""
    if (own := run.as_of(user)) is None:
        st.caption("These ratings have no dates, so the list is for no day in particular.")
        return False
    if not run.history_length(user):
        return False
    last = _last_day(run.record.id, run)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        said = st.empty()
        today = st.toggle("As of the catalogue's last day", **state.in_address("today", False))
        day, meaning = (last, "the catalogue's last day") if today else (own, "their last rating")
        said.caption(f"As of **{day.day} {day:%B %Y}**, {meaning}", width="stretch")
    return today


@st.cache_data(max_entries=1, show_spinner=False)
def _last_day(run_id: str, _run: MovieRun) -> datetime:
    return _run.as_of() or datetime.min


def _history(history: pd.DataFrame, index: TitleIndex, dated: bool) -> None:
    latest = dict(
        zip(history[MOVIE][:LATEST].tolist(), user_summary.stars_of(history)[:LATEST].tolist(), strict=True)
    )
    kind = "ratings" if RATING in history else "films"
    _ratings_panel(f"Latest {kind}" if dated else kind.title(), "", index, latest)
    if len(history) <= LATEST:
        return
    panel = st.expander(f"All {len(history):,} {kind}", key="history", on_change="rerun")
    if panel.open:
        columns = {TITLE.title(): history[MOVIE].map(index.label)}
        if RATING in history:
            columns["Stars"] = history[RATING]
        if dated:
            columns["Date"] = pd.to_datetime(history[TIME], unit="s").dt.date
        panel.dataframe(columns, hide_index=True)


def _check_it(
    run: MovieRun, index: TitleIndex, user: int | str, horizon: Horizon
) -> user_summary.HeldOutCheck | None:
    """The list that the run saved while it measured itself. A live list would have seen the answers."""
    evaluation, measured = run.evaluations[horizon], run.record.measurements[horizon]
    top = st.container(gap="xsmall")
    names = {name.replace(MODEL, "This model"): name for name in evaluation.recommenders}
    labels = {label[0].upper() + label[1:]: name for label, name in names.items()}
    kept = state.in_address("list", next(iter(labels)), labels)
    picked = st.pills("Whose list", list(labels), required=True, label_visibility="collapsed", **kept)
    recommender = labels[picked]
    if (checked := user_summary.held_out_check(evaluation, user, recommender, run.has_stars)) is None:
        label, others = HORIZON_LABELS[horizon], evaluation.history_lengths.index.to_numpy()
        say(f"This user has no {label} to check. The run hid {measured.measured_on}.", "info")
        if len(others):
            st.button("Find a user who has one", on_click=_pick_at_random, args=(others, str(user)))
        return None
    liked, hits = len(checked.liked), len(checked.hits)
    outcome = (
        f"They liked {liked} of them, and the list found **{hits}**." if liked else "They liked none of them."
    )
    hidden = counted(len(checked.hidden), "rating" if run.has_stars else "film")
    made = (
        f"before a break, to guess their next {hidden}"
        if horizon == VISIT
        else f"without their last {hidden}"
    )
    top.markdown(f"This list was made {made}. {outcome}")
    rate = (measured.metrics if recommender == MODEL else measured.baselines[recommender])[HIT_RATE]["value"]
    overall = "" if pd.isna(rate) else f"Such a list has at least one hit {rate:.0%} of the time. "
    top.caption(f"{overall}It was saved in training, so filters and toggles do not change it.")
    cards = film_cards(index, checked.listed)
    for rank, (card, movie) in enumerate(zip(cards, checked.listed, strict=True), 1):
        card |= {"rank": rank, "hit": movie in checked.hits}
        if (stars := checked.hidden.get(movie)) is not None:
            word, tone = ("Hit", "good") if card["hit"] else ("Watched", "quiet")
            card["badge"] = {"text": f"{word}: {stars:.2g} ★" if run.has_stars else word, "tone": tone}
    show_cards(cards, "checked", "brief")
    return checked


def _genre_panel(profile: list[user_summary.Genre]) -> None:
    """A bar for each of the most watched genres, with its mean rating."""
    rows = [
        f'<div class="taste-row taste-genre" title="{counted(genre.films, "film")}">'
        f"<span>{escape(genre.name)}</span>"
        f'<span class="taste-bar"><i style="width: {genre.films / profile[0].films:.0%}"></i></span>'
        f"<span>{_stars(genre.stars, '.1f')}</span></div>"
        for genre in profile[:MAX_GENRES]
    ]
    if rows:
        _panel("Genres", "Films watched" + ", and mean rating" * pd.notna(profile[0].stars), rows)


def _ratings_panel(
    title: str, note: str, index: TitleIndex, stars: Mapping[MovieId, float], marked: Collection[MovieId] = ()
) -> None:
    """Some films with the stars that they were given. Those in `marked` get a tick."""
    rows = [
        f'<div class="taste-row taste-film{" marked" * (movie in marked)}">'
        f"<span>{'✓ ' * (movie in marked)}{escape(index.label(movie))}</span>"
        f"<span>{_stars(given, '.2g')}</span></div>"
        for movie, given in stars.items()
    ]
    _panel(title, note, rows)


def _stars(stars: float, form: str) -> str:
    return "" if pd.isna(stars) else f"{stars:{form}} ★"


def _panel(title: str, note: str, rows: list[str]) -> None:
    heading = f"<h3>{escape(title)}</h3>" + (f"<small>{escape(note)}</small>" if note else "")
    st.html(f'<section class="taste">{heading}{"".join(rows)}</section>')
