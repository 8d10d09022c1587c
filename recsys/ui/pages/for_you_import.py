"""Imports on the For you page: the file, how much of it counts, and putting right what did not match."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from features.columns import MOVIE, RATING, TITLE, YEAR
from recsys.datasets.limits import MB, check_size
from recsys.datasets.scales import USUAL_TOPS
from recsys.datasets.sources import Upload
from recsys.movies.run import MovieRun
from recsys.personal.entries import FEWEST_STARS, MOST_STARS, STATUS
from recsys.personal.importing import SKIPPED, Imported
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.review import Review
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED
from recsys.personal.visitor import Visitor
from recsys.text import counted
from recsys.ui import state
from recsys.ui.controls import files_input
from recsys.ui.display import action, errors_shown, plain, prose
from recsys.ui.pages.for_you_edition import how_much_counts
from recsys.ui.pages.for_you_ratings import forget_view, offer_undo

MAX_EXPORT_MB = 50
REVIEW, IN_VIEW, JUST_ADDED = "import-review", "rows-in-view", "just-imported"
KINDS = {False: "Films I have seen", True: "My watchlist"}
GROUPS = {AMBIGUOUS: "Ambiguous", UNMATCHED: "Not in the catalogue", MATCHED: "Matched", SKIPPED: "Left out"}
MEANINGS = {
    AMBIGUOUS: "Each may mean several films. They stay in your profile, and count once you choose.",
    UNMATCHED: "Left as they are, these stay in your profile and count once a catalogue has them.",
    MATCHED: "If one has been taken for the wrong film, you can choose another.",
    SKIPPED: "These will not be added.",
}
SCALES = {0: "Work it out"} | {top: f"{top:g}" for top in USUAL_TOPS}
STAR_STEPS = [half / 2 for half in range(round(MOST_STARS * 2), round(FEWEST_STARS * 2) - 1, -1)]
HOW = """
- **Letterboxd**: the export's zip, or its ratings, diary, watched or watchlist file
- **IMDb**: the export of Your Ratings or of your Watchlist
- **Netflix**: your ratings or viewing history
- **Criticker, TMDB, Trakt, movielens.org**: the CSV export
- **Your own sheet**: title, year and stars, saved as CSV
"""
SUGGESTIONS = 5
COLUMNS = {TITLE: "Your title", YEAR: "Year", RATING: "Stars", "matched_title": "Matched to", "note": "Note"}
ROW_PIXELS, MAX_ROWS = 35, 8


def expect_watchlist() -> None:
    """Have the Import tab read its file as a watchlist."""
    state.kept(REVIEW, Review).as_watchlist = True


def import_tab(run: MovieRun, visitor: Visitor, then: Callable[[bool], object]) -> None:
    """Draw the Import tab. Once the file is added, `then` is told whether it was a watchlist."""
    review = state.kept(REVIEW, Review)
    left, right = st.columns(2, gap="medium")
    with left:
        files = files_input("Your file", "export", max_mb=MAX_EXPORT_MB)
        review.take(files[0] if files else None)
        settings = st.container(horizontal=True, vertical_alignment="bottom")
    imported = None
    with errors_shown():
        for file in files:
            check_size(file.name, len(file.data), MAX_EXPORT_MB * MB, "an export")
        imported = review.read(visitor.index)
    with settings:
        _settings(review)
    if imported is None:
        right.markdown(HOW)
        return
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(imported.summary)}**", width="stretch")
            label = f"Add to the profile “{plain(visitor.name)}”"
            st.button(label, type="primary", on_click=_add, args=(visitor, review, files, then))
        how_much_counts(run, imported.coverage, "import")
    if imported.notices:
        st.caption("  \n".join(map(prose, imported.notices)))
    _look_over(visitor.index, review, imported)


def _settings(review: Review) -> None:
    def showing(name: str, value: object) -> dict[str, Any]:
        return state.showing(f"import-{name}", value, partial(setattr, review, name))

    kind = showing("as_watchlist", review.as_watchlist)
    st.segmented_control("It holds", list(KINDS), format_func=KINDS.__getitem__, required=True, **kind)
    if review.as_watchlist:
        return
    scale = state.showing(
        "import-scale", review.scale or 0, lambda top: setattr(review, "scale", top or None)
    )
    st.selectbox("Its ratings are out of", list(SCALES), format_func=SCALES.__getitem__, width=150, **scale)
    if review.people:
        person = showing("person", review.person)
        st.selectbox("It has several people. Who are you?", review.people, None, width=240, **person)


def _look_over(index: TitleIndex, review: Review, imported: Imported) -> None:
    counts = {status: count for status in GROUPS if (count := imported.counts[status])}
    if not counts:
        return
    chosen: dict[str, Any] = state.kept(IN_VIEW, dict)
    status = chosen[STATUS] if chosen.get(STATUS, "") in counts else next(iter(counts))
    labels = {each: f"{GROUPS[each]} ({count:,})" for each, count in counts.items()}
    st.pills(
        "Rows",
        list(counts),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        **state.showing(f"rows-{counts}", status, partial(chosen.__setitem__, STATUS)),
    )
    rows = imported.rows[imported.rows[STATUS] == status]
    table, fixer = st.columns((3, 2), gap="medium")
    with table:
        st.caption(MEANINGS[status])
        _rows_table(rows)
    with fixer:
        row = _choose_row("Row to fix", rows, "import-row")
        _pick_film(index, rows.loc[row], partial(review.fix, row), f"row-{row}")
        if status != SKIPPED:
            leave = action(partial(review.fix, row, None))
            st.button(
                "Leave it out", f"leave-{row}", type="tertiary", icon=":material/close:", on_click=leave
            )


@action
def _add(visitor: Visitor, review: Review, files: list[Upload], then: Callable[[bool], object]) -> str | None:
    if not files or review.imported is None:  # the second of a double click
        return None
    profile = visitor.profile()
    changed = profile.add(review.imported)
    files.clear()
    forget_view()
    st.session_state.update({REVIEW: Review(), IN_VIEW: {}})
    st.session_state[JUST_ADDED] = (profile.name, review.as_watchlist)
    then(review.as_watchlist)
    kept = f" Your own edits stand for {counted(profile.overruled, 'film')}." if profile.overruled else ""
    return f"{counted(changed, 'film')} added or changed.{kept}"


def after_import(run: MovieRun, visitor: Visitor, watchlist: bool = False) -> None:
    """After an import, say how much of the profile counts now, until that is dismissed."""
    with st.container():
        if st.session_state.get(JUST_ADDED) != (visitor.name, watchlist):
            return
        with st.container(horizontal=True, vertical_alignment="center", border=True, key="after-import"):
            how_much_counts(run, visitor.coverage(watchlist=watchlist), "added")
            dismiss = partial(st.session_state.pop, JUST_ADDED, None)
            st.button("Dismiss", "dismiss-import", type="tertiary", on_click=dismiss)


def unmatched_entries(run: MovieRun, visitor: Visitor, watchlist: bool = False) -> None:
    """A panel of the films seen, or to watch, that this catalogue has no match for, to fix or remove."""
    entries = visitor.wanted if watchlist else visitor.entries
    rows = entries[entries[STATUS] != MATCHED].set_index("entry")
    with st.container():
        if rows.empty:
            return
        # A new count in the label makes it a new panel, which must open as the last one was.
        opened: dict[bool, bool] = state.kept("unmatched-open", dict)
        key = f"unmatched-{watchlist}-{len(rows)}"
        shown = state.showing(key, opened.get(watchlist, False), partial(opened.__setitem__, watchlist))
        with st.expander(f"{counted(len(rows), 'film')} without a match in this catalogue", **shown) as panel:
            if panel.open:
                how_much_counts(run, visitor.coverage(watchlist=watchlist), "unmatched")
                _change_entries(visitor, rows, watchlist)


def _change_entries(visitor: Visitor, rows: pd.DataFrame, watchlist: bool) -> None:
    st.caption("They are kept, and will count once a catalogue has them. If one is here after all, pick it.")
    _rows_table(rows)
    entry = _choose_row("Film to change", rows, "entry-row")
    row, profile = rows.loc[entry], visitor.profile
    _pick_film(visitor.index, row, lambda movie: profile().fix(entry, movie), f"entry-{entry}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if not watchlist:
            given = row[RATING] if row[RATING] in STAR_STEPS else None
            stars = state.showing("entry-stars", given, action(lambda new: profile().set_stars(entry, new)))
            st.selectbox("Your stars", STAR_STEPS, None, format_func="{:g} ★".format, width=140, **stars)

        def remove() -> None:
            if entry in profile().entries(watchlist=watchlist)["entry"].tolist():  # not a second click
                offer_undo(visitor, row[TITLE], profile().remove(entry))

        st.button("Remove from the profile", f"remove-{entry}", on_click=action(remove))


def _rows_table(rows: pd.DataFrame) -> None:
    """Draw the rows of an import or a profile, without the columns that are empty."""
    shown = [name for name in COLUMNS if name == TITLE or rows[name].dropna().astype(str).ne("").any()]
    st.dataframe(
        rows[shown].rename(columns=COLUMNS),
        hide_index=True,
        placeholder="",
        height=ROW_PIXELS * MAX_ROWS if len(rows) > MAX_ROWS else "auto",
        column_config={COLUMNS[YEAR]: st.column_config.NumberColumn(format="%d")},
    )


def _choose_row(label: str, rows: pd.DataFrame, key: str) -> int:
    """A menu of rows. When the chosen one has been dealt with, the next takes its place."""
    names = [
        f"{place}. {title}" + ("" if pd.isna(year) else f" ({year})")
        for place, (title, year) in enumerate(zip(rows[TITLE], rows[YEAR], strict=True), 1)
    ]
    places: dict[str, Any] = state.kept(IN_VIEW, dict)
    name = names[min(places.get(key, 0), len(names) - 1)]
    st.selectbox(label, names, **state.showing(key, name, lambda new: places.update({key: names.index(new)})))
    return int(rows.index[names.index(name)])


def _pick_film(index: TitleIndex, row: pd.Series, choose: Callable[[MovieId], object], key: str) -> None:
    """A button for each film that a row might mean: its candidates, or what a search finds."""
    title, candidates = row[TITLE], row["candidates"]
    text = st.text_input(
        "Look for it in the catalogue",
        title,
        type="search",
        live=True,
        **state.in_tab(f"{key}-search-{title}"),
    )
    movies = candidates if candidates and text == title else index.search(text, SUGGESTIONS)[MOVIE].tolist()
    with st.container(horizontal=True, gap="xsmall"):
        for movie, label in zip(movies, index.distinct_labels(movies), strict=True):
            st.button(
                f"It is {plain(label)}",
                f"{key}-is-{movie}",
                on_click=action(choose),
                args=(movie,),
                wrap=True,
            )
        if not movies:
            st.caption("Nothing in the catalogue is close to that.")
