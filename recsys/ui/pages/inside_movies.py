"""The tabs of the Inside page about one movie: its rules, the movies like it, and its place on the map."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, MOVIE, TITLE, YEAR
from recsys.movies.inside import BOOST, WEIGHT
from recsys.movies.run import MovieRun
from recsys.movies.task import HORIZON_LABELS
from recsys.movies.taste_map import MovieMap
from recsys.personal.titles import display_title
from recsys.ui import charts, loading, state
from recsys.ui.charts import DEEP, WIDE, Row
from recsys.ui.crosses import download_rules, rule_chart
from recsys.ui.display import plain, say
from recsys.ui.sidebar import Model

SHOWN = 10
MATCHES = 30
QUERY, CHOSEN = "find", "movie"  # as the address names them
KINDS_HELP = (
    "Taste embeddings are counted from who rated what, and give the list of similar movies. Learned ones are "
    "trained with the deep side, for the most-rated movies only. The others are the deep side's other tables."
)


def show_rules(model: Model) -> None:
    run = model.run
    movie, label = _choose_movie(run), loading.title_index(run).label
    counted, learned = st.columns(2, gap="large")
    with counted:
        st.subheader("Counted")
        horizon = HORIZON_LABELS[run.horizons[0]]
        st.caption(plain(f"What a like of {label(movie)} raises for the {horizon}, from who else rated it."))
        raised = run.counted_rules(movie, SHOWN)
        if not any(each.name in raised for each in run.sets):
            say("This run counts no pairs of movies. Switch on a wide set that does, and retrain.", "info")
        elif raised.empty:
            say("Too few people have rated this movie for the counts to raise any other.", "info")
        rows = [
            Row(label(each), boost, f"{boost:+.2f}", colour=WIDE)
            for each, boost in raised[[MOVIE, BOOST]].itertuples(index=False)
        ]
        charts.row_chart(rows, "Counted rules")
    everything = run.learned_rules()
    with learned:
        st.subheader("Learned")
        st.caption("Pairs that earned a weight of their own, on top of the counts: liked → candidate.")
        rules = run.learned_rules(movie)
        if everything.empty:
            say("This run has no learned pairs: their set was off, or L1 left none.", "info")
        elif rules.empty:
            say("No learned pair names this movie. Only the most-rated movies can have one.", "info")
        rule_chart(run, rules.head(SHOWN), "Learned rules")
        if (rules.head(SHOWN)[WEIGHT] < 0).any():
            st.caption(
                "A negative pair takes back some of what the other sets give. It need not mean dislike."
            )
    if not everything.empty:
        with st.expander(f"The strongest of all {len(everything):,} learned pairs"):
            rule_chart(run, everything.head(2 * SHOWN), "Strongest rules")
            download_rules(everything, "rules.csv")


def show_similar(model: Model) -> None:
    run = model.run
    movie, label = _choose_movie(run), loading.title_index(run).label
    similar = run.similar(movie, SHOWN)
    listed, mapped = st.columns([2, 3], gap="large")
    with listed:
        st.subheader("Most alike")
        st.caption(f"{similar.attrs['basis']} 1 is identical.")
        rows = [
            Row(label(each), value, f"{value:.2f}", genres.replace(GENRE_SEPARATOR, " · "), colour=DEEP)
            for each, genres, value in similar[[MOVIE, GENRES, "similarity"]].itertuples(index=False)
        ]
        charts.row_chart(rows, "Similar movies", charts.extent(rows, 0, 1))
    with mapped:
        _map(run, movie, similar[MOVIE].tolist())


def _choose_movie(run: MovieRun) -> Any:
    """A search box and its matches, which start as the most-rated movies. Returns the chosen movie's id."""
    index = loading.title_index(run)
    with st.container(horizontal=True):
        query = st.text_input(
            "Find a movie",
            type="search",
            max_chars=200,
            placeholder="Part of a title",
            width=320,
            **state.showing(QUERY, state.read(QUERY, ""), _search),
        ).strip()
        matches = index.search(query, MATCHES)[MOVIE].tolist() if query else []
        options = matches or run.movies.nlargest(MATCHES, COUNT)[MOVIE].tolist()
        asked = state.read_each(CHOSEN, lambda text: index.ids[index.row(text)])
        movie = asked[0] if asked else options[0]
        st.selectbox(
            "Movie",
            options if movie in options else [movie, *options],
            format_func=index.label,
            width=420,
            **state.showing(CHOSEN, movie, partial(state.write, CHOSEN)),
        )
    if query and not matches:
        say(f"No title is close to {query!r}, so these are the most-rated movies.", "warning")
    return movie


def _search(query: str) -> None:
    state.write(QUERY, query or None)
    state.write(CHOSEN, None)


def _pick(movie: object) -> None:
    state.write(QUERY, None)
    state.write(CHOSEN, movie)


def _map(run: MovieRun, movie: object, similar: Sequence[object]) -> None:
    """Draw the map, on which a click chooses another movie."""
    st.subheader("Map of the embeddings")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kinds = run.map_kinds()
        kind = kinds[0]
        if len(kinds) > 1:
            kind = st.selectbox(
                "Embeddings",
                kinds,
                format_func=_kind_label,
                help=KINDS_HELP,
                width=220,
                **state.in_address("map", kind, kinds),
            )
        genre = st.selectbox(
            "Highlight a genre",
            run.genres,
            None,
            placeholder="None: colour by year",
            width=220,
            **state.in_address("highlight", None, run.genres),
        )
    found = _movie_map(run.record.id, kind, run)
    points = found.around(movie, similar, genre)
    points[MOVIE], points[TITLE] = points[MOVIE].astype(str), points[TITLE].map(display_title)
    points[GENRES] = points[GENRES].str.replace(GENRE_SEPARATOR, ", ")

    charts.movie_map(points, by_year=genre is None and points[YEAR].notna().any(), pick=_pick)
    if "chosen" not in set(points["role"]):
        say("This movie has too few ratings to have such an embedding, so it is not on the map.", "info")
    st.caption(
        f"The {len(found.rows):,} most-rated movies, placed so that similar ones lie close; the "
        "directions mean nothing. Rings mark the most alike. Click a dot to choose it."
    )


def _kind_label(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


@st.cache_resource(max_entries=2, show_spinner=False)
def _movie_map(run_id: str, kind: str, _run: MovieRun) -> MovieMap:
    return _run.movie_map(kind)
