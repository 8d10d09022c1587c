"""The views about one movie: the rules that name it, the movies like it, and its place on the map."""

from typing import Any

import pandas as pd
import streamlit as st

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, MOVIE
from recsys.movies import inside
from recsys.movies.inside import BOOST, LIKED_ID, WEIGHT
from recsys.movies.run import MovieRun
from recsys.text import to_csv
from recsys.ui import figures, loading
from recsys.ui.charts import DEEP, WIDE
from recsys.ui.display import plain, say
from recsys.ui.figures import Row, Scale
from recsys.ui.pages.inside import atlas
from recsys.ui.sidebar import Model

SHOWN = 10
MATCHES = 30
QUERY = "movie-query"


def show_rules(model: Model) -> None:
    run = model.run
    movie, label = _choose_movie(run), loading.title_index(run).label
    counted, learned = st.columns(2, gap="large")
    with counted:
        st.subheader("Counted")
        st.caption(plain(f"What a like of {label(movie)} raises, from what people rated around it."))
        raised = inside.counted_rules(run, movie, SHOWN)
        if not inside.counting_sets(run):
            say("This run counts no pairs of movies. Switch on a wide set that does, and retrain.", "info")
        elif raised.empty:
            say("Too few people have rated this movie for the counts to raise any other.", "info")
        rows = [
            Row(label(each), boost, f"{boost:+.2f}", colour=WIDE)
            for each, boost in raised[[MOVIE, BOOST]].itertuples(index=False)
        ]
        figures.chart(rows, "Counted rules")
    everything = inside.learned_rules(run)
    with learned:
        st.subheader("Learned")
        st.caption("Pairs that earned a weight of their own, on top of the counts: liked → candidate.")
        rules = inside.learned_rules(run, movie)
        if everything.empty:
            say("This run has no learned pairs: their set was off, or L1 left none.", "info")
        elif rules.empty:
            say("No learned pair names this movie. Only the most-rated movies can have one.", "info")
        _rule_chart(run, rules.head(SHOWN), "Learned rules")
        if (rules.head(SHOWN)[WEIGHT] < 0).any():
            st.caption(
                "A negative pair takes back some of what the other sets give. It need not mean dislike."
            )
    if not everything.empty:
        with st.expander(f"The strongest of all {len(everything):,} learned pairs"):
            _rule_chart(run, everything.head(2 * SHOWN), "Strongest rules")
            st.download_button(
                "Download all as CSV",
                lambda: to_csv(everything),
                "rules.csv",
                "text/csv",
                icon=":material/download:",
            )


def show_similar(model: Model) -> None:
    run = model.run
    movie, label = _choose_movie(run), loading.title_index(run).label
    similar = run.similar(movie, SHOWN)
    listed, mapped = st.columns([2, 3], gap="large")
    with listed:
        st.subheader("Most alike")
        st.caption("By who watches and likes them, and a little by genre. 1 is identical.")
        rows = [
            Row(label(each), value, f"{value:.2f}", genres.replace(GENRE_SEPARATOR, " · "), colour=DEEP)
            for each, genres, value in similar[[MOVIE, GENRES, "similarity"]].itertuples(index=False)
        ]
        figures.chart(rows, "Similar movies", Scale.of(rows, 0, 1))
    with mapped:
        atlas.show(run, movie, similar[MOVIE].tolist(), lambda picked: _pick(run, picked))


def _choose_movie(run: MovieRun) -> Any:
    """A search box and its matches, which start as the most-rated movies. Returns the chosen movie's id."""
    index, key = loading.title_index(run), _key(run)
    with st.container(horizontal=True):
        query = st.text_input(
            "Find a movie",
            key=QUERY,
            type="search",
            max_chars=200,
            placeholder="Part of a title",
            on_change=st.session_state.pop,
            args=(key, None),
            persist_state="session",
            width=320,
        ).strip()
        matches = index.search(query, MATCHES)[MOVIE].tolist() if query else []
        options = matches or run.movies.nlargest(MATCHES, COUNT)[MOVIE].tolist()
        if (chosen := st.session_state.setdefault(key, options[0])) not in options:
            options = [chosen, *options]
        movie = st.selectbox(
            "Movie", options, format_func=index.label, key=key, persist_state="session", width=420
        )
    if query and not matches:
        say(f"No title is close to {query!r}, so these are the most-rated movies.", "warning")
    return movie


def _pick(run: MovieRun, movie: object) -> None:
    index = loading.title_index(run)
    st.session_state.update({QUERY: "", _key(run): index.ids[index.row(str(movie))]})


def _key(run: MovieRun) -> str:
    return f"movie-{run.record.id}"


def _rule_chart(run: MovieRun, rules: pd.DataFrame, name: str) -> None:
    label = loading.title_index(run).label
    pairs = rules[[LIKED_ID, MOVIE, WEIGHT]].itertuples(index=False)
    figures.chart([figures.signed_row(f"{label(a)} → {label(b)}", weight) for a, b, weight in pairs], name)
