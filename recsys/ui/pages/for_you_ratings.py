"""The parts of the For you page that take ratings: search, starter films, imports and corrections."""

import math
from collections.abc import Callable, Hashable
from functools import partial

import pandas as pd
import streamlit as st

from features.columns import MOVIE, RATING, TITLE, YEAR
from recsys.datasets.limits import MB, check_size
from recsys.datasets.scales import USUAL_TOPS
from recsys.datasets.sources import Upload
from recsys.personal.entries import FEWEST_STARS, MOST_STARS, STATUS
from recsys.personal.importing import SKIPPED, Imported, import_ratings
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.starters import starter_movies
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED
from recsys.personal.titles import LONGEST_TITLE
from recsys.personal.visitor import Visitor
from recsys.text import counted
from recsys.ui.cards import film_cards, show_cards
from recsys.ui.display import action, plain, prose

STARTERS = 8
RESULTS = 6
PAGE = 24
STAR_STEPS = [half / 2 for half in range(round(MOST_STARS * 2), round(FEWEST_STARS * 2) - 1, -1)]
MAX_EXPORT_MB = 50
GROUPS = {AMBIGUOUS: "Ambiguous", UNMATCHED: "Not in the catalogue", MATCHED: "Matched", SKIPPED: "Left out"}
SCALES = {"Work it out": None} | {f"{top:g}": top for top in USUAL_TOPS}
IMPORTED, SOURCE, ROUND = "imported", "imported-from", "import-round"
HOW = """
- **Letterboxd**: the export's zip, or its ratings, diary or watched file
- **IMDb**: the export of Your Ratings
- **movielens.org**: the export of your ratings
- **Your own sheet**: title, year and stars, saved as CSV
"""
SUGGESTIONS = 5
COLUMNS = {TITLE: "Your title", YEAR: "Year", RATING: "Stars", "matched_title": "Matched to", "note": "Note"}
ROW_PIXELS, MAX_ROWS = 35, 8


def find_and_rate(visitor: Visitor, run_id: str) -> None:
    """Draw a search box with its results or, while it is empty, well-known films to rate."""
    text = _search_box("Search for a film", "search")
    if text:
        found = visitor.index.search(text, RESULTS)[MOVIE].tolist()
        st.caption(f"Closest to “{plain(text)}”" if found else f"No film here is close to “{plain(text)}”.")
        _tiles(visitor, found, "found")
        return
    # The films stay in place while they are being rated, so that nothing moves under the pointer.
    starters = st.session_state.get("starters")
    if not starters or starters["for"] != (run_id, visitor.name):
        starters = st.session_state["starters"] = {"for": (run_id, visitor.name), "passed": [], "shown": None}
    if starters["shown"] is None:
        known = [*visitor.ratings[MOVIE], *starters["passed"]]
        starters["shown"] = starter_movies(visitor.index, STARTERS, known)[MOVIE].tolist()
    st.caption("Or rate any of these. Low ratings help too.")
    _tiles(visitor, starters["shown"], "starter-films")
    after = {"passed": starters["passed"] + starters["shown"] if starters["shown"] else [], "shown": None}
    st.button("Show me others", icon=":material/refresh:", on_click=starters.update, args=(after,))


def your_ratings(visitor: Visitor) -> None:
    """Every entry of the profile, to change or remove."""
    entries = visitor.entries
    if entries.empty:
        st.write("Nothing yet. Rate a few films, or import your ratings.")
        return
    here, elsewhere = entries[entries[STATUS] == MATCHED], entries[entries[STATUS] != MATCHED]
    if len(elsewhere):
        label = f"{counted(len(elsewhere), 'film')} without a match in this catalogue"
        with st.expander(label, key="unmatched-entries", on_change="rerun") as panel:
            if panel.open:
                _unmatched(visitor)
    text = _search_box("Find among your films", "own-search").casefold()
    # By title, so that a film keeps its place when its stars change.
    titles = dict(zip(here[MOVIE].tolist(), here["matched_title"].str.casefold().tolist(), strict=True))
    movies = sorted((movie for movie in titles if text in titles[movie]), key=titles.__getitem__)
    st.caption(counted(len(movies), "film"))
    tiles = st.container()
    pages = math.ceil(len(movies) / PAGE)
    page = st.pagination(pages, key=f"own-page-{text}") if pages > 1 else 1
    with tiles:
        _tiles(visitor, movies[(page - 1) * PAGE : page * PAGE], "own-films")


def _unmatched(visitor: Visitor) -> None:
    rows = visitor.entries[visitor.entries[STATUS] != MATCHED].set_index("entry")
    st.caption("They are kept, and will count once a catalogue has them. If one is here after all, pick it.")
    _rows_table(rows)
    entry = st.selectbox("Film to change", rows.index.tolist(), format_func=_row_labels(rows).__getitem__)
    row, profile = rows.loc[entry], visitor.profile()
    _pick_film(
        visitor.index,
        row[TITLE],
        row["candidates"],
        lambda movie: profile.fix(entry, movie),
        f"entry-{entry}",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"stars-{entry}"
        st.selectbox(
            "Your stars",
            STAR_STEPS,
            STAR_STEPS.index(row[RATING]) if row[RATING] in STAR_STEPS else None,
            format_func="{:g} ★".format,
            key=key,
            on_change=action(lambda: profile.set_stars(entry, st.session_state[key])),
            width=140,
        )
        st.button("Remove from the profile", on_click=action(profile.remove), args=(entry,))


def _search_box(label: str, key: str) -> str:
    return st.text_input(
        label, type="search", placeholder=label, label_visibility="collapsed", live=True, key=key
    ).strip()[:LONGEST_TITLE]


def _tiles(visitor: Visitor, movies: list[MovieId], key: str) -> None:
    cards = film_cards(visitor.index, movies)
    for card in cards:
        if card["id"] in visitor.opinions:
            card["opinion"], card["given"] = visitor.opinions[card["id"]]
    show_cards(cards, key, "tiles", visitor.record)


def import_tab(visitor: Visitor, run_id: str, then: dict[str, str]) -> None:
    """Draw the Import tab. `then` is put in the session's state once the ratings are added."""
    left, right = st.columns(2, gap="medium")
    right.markdown(HOW)
    with left:
        key = f"export-{st.session_state.get(ROUND, 0)}"
        file = st.file_uploader("Your ratings file", max_upload_size=MAX_EXPORT_MB, key=key)
        scale = SCALES[st.selectbox("Its ratings are out of", list(SCALES), width=200)]
    if file is None:
        st.session_state.pop(IMPORTED, None)
        return
    source = (file.file_id, run_id, scale)
    if IMPORTED not in st.session_state or st.session_state[SOURCE] != source:
        check_size(file.name, file.size, MAX_EXPORT_MB * MB, "an export")
        imported = import_ratings(Upload(file.name, file.getvalue()), visitor.index, scale=scale)
        st.session_state.update({IMPORTED: imported, SOURCE: source})
    imported = st.session_state[IMPORTED]
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"**{plain(imported.summary)}**", width="stretch")
        st.button(
            f"Add to the profile “{plain(visitor.name)}”", type="primary", on_click=_add, args=(visitor, then)
        )
    if imported.notices:
        st.caption("  \n".join(map(prose, imported.notices)))
    _review(visitor, imported, file.file_id)


def _review(visitor: Visitor, imported: Imported, file_id: str) -> None:
    groups = {
        f"{name} ({count:,})": status for status, name in GROUPS.items() if (count := imported.counts[status])
    }
    # A fix changes the counts in the labels, which resets the pills. So the open group is restored.
    wanted = st.session_state.get("import-group")
    start = next((label for label in groups if (file_id, groups[label]) == wanted), next(iter(groups)))
    status = groups[
        st.pills("Rows", list(groups), default=start, required=True, label_visibility="collapsed")
    ]
    rows = imported.rows[imported.rows[STATUS] == status]
    table, fixer = st.columns((3, 2), gap="medium")
    with table:
        _rows_table(rows)
        if status in (AMBIGUOUS, UNMATCHED):
            st.caption("Left as they are, these stay in your profile and count once a catalogue has them.")
        if status == AMBIGUOUS:
            st.caption("Until you choose, none of the films that a row may mean is recommended.")

    def fix(row: int, movie: MovieId | None) -> None:
        st.session_state[IMPORTED] = st.session_state[IMPORTED].fix(row, movie)
        st.session_state["import-group"] = (file_id, status)

    with fixer:
        row = st.selectbox("Row to fix", rows.index.tolist(), format_func=_row_labels(rows).__getitem__)
        title, candidates = rows.at[row, TITLE], rows.at[row, "candidates"]
        _pick_film(visitor.index, title, candidates, partial(fix, row), f"row-{file_id}-{row}")
        if status != SKIPPED:
            st.button(
                "Leave it out", type="tertiary", icon=":material/close:", on_click=fix, args=(row, None)
            )


@action
def _add(visitor: Visitor, then: dict[str, str]) -> str | None:
    if IMPORTED not in st.session_state:  # the second of a double click
        return None
    profile = visitor.profile()
    changed = profile.add(st.session_state[IMPORTED])
    del st.session_state[IMPORTED]
    st.session_state.pop("starters", None)
    st.session_state.update(then | {ROUND: st.session_state.get(ROUND, 0) + 1})
    kept = f" Your own edits stand for {counted(profile.overruled, 'film')}." if profile.overruled else ""
    return f"{counted(changed, 'film')} added or changed.{kept}"


def _rows_table(rows: pd.DataFrame) -> None:
    """Draw the rows of an import or a profile, without the columns that are empty."""
    shown = [name for name in COLUMNS if name in (TITLE, YEAR, RATING) or rows[name].ne("").any()]
    st.dataframe(
        rows[shown].rename(columns=COLUMNS),
        hide_index=True,
        placeholder="",
        height=ROW_PIXELS * MAX_ROWS if len(rows) > MAX_ROWS else "auto",
        column_config={COLUMNS[YEAR]: st.column_config.NumberColumn(format="%d")},
    )


def _row_labels(rows: pd.DataFrame) -> dict[Hashable, str]:
    """A different label for each row, as a menu needs."""
    labels = {}
    for place, (key, title, year) in enumerate(zip(rows.index, rows[TITLE], rows[YEAR], strict=True), 1):
        labels[key] = f"{place}. {title}" + ("" if pd.isna(year) else f" ({year})")
    return labels


def _pick_film(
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
