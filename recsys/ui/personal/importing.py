"""Bringing an export: see what matched, put right what did not, and add it to the profile."""

from functools import partial

import streamlit as st

from features.columns import TITLE
from recsys.datasets.limits import MB, check_size
from recsys.datasets.scales import USUAL_TOPS
from recsys.datasets.sources import Upload
from recsys.personal.entries import STATUS
from recsys.personal.importing import SKIPPED, Imported, import_ratings
from recsys.personal.index import MovieId
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED
from recsys.ui.display import action, plain, prose
from recsys.ui.personal.fixing import describe, pick_film, rows_table
from recsys.ui.personal.profiles import Visitor
from recsys.ui.taste import counted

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


def import_tab(visitor: Visitor, run_id: str, then: dict[str, str]) -> None:
    """`then` is put in the session's state once the ratings are added."""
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
    # The labels hold counts, so after a fix the pills are new ones, and start from the group in hand.
    wanted = st.session_state.get("import-group")
    start = next((label for label in groups if (file_id, groups[label]) == wanted), next(iter(groups)))
    status = groups[
        st.pills("Rows", list(groups), default=start, required=True, label_visibility="collapsed")
    ]
    rows = imported.rows[imported.rows[STATUS] == status]
    table, fixer = st.columns((3, 2), gap="medium")
    with table:
        rows_table(rows)
        if status in (AMBIGUOUS, UNMATCHED):
            st.caption("Left as they are, these stay in your profile and count once a catalogue has them.")
        if status == AMBIGUOUS:
            st.caption("Until you choose, none of the films that a row may mean is recommended.")

    def fix(row: int, movie: MovieId | None) -> None:
        st.session_state[IMPORTED] = st.session_state[IMPORTED].fix(row, movie)
        st.session_state["import-group"] = (file_id, status)

    with fixer:
        row = st.selectbox("Row to fix", rows.index.tolist(), format_func=describe(rows).__getitem__)
        title, candidates = rows.at[row, TITLE], rows.at[row, "candidates"]
        pick_film(visitor.index, title, candidates, partial(fix, row), f"row-{file_id}-{row}")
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
