"""Crosses in the app: adding one to the draft, the fields on offer, and what a cross has learned."""

import pandas as pd
import streamlit as st

from features.columns import MOVIE, TITLE
from recsys.movies.inside import CROSS, LIKED_ID, LIKED_TITLE, SET, WEIGHT
from recsys.movies.run import MovieRun
from recsys.text import counted, to_csv
from recsys.ui import charts, loading, state
from recsys.ui.display import action, plain, say
from recsys.ui.draft import Draft

PANEL, FIRST, SECOND = "add-a-cross", "cross-first", "cross-second"
STRONGEST = 12
HEAT_MAP_SIDE = 30  # the most tokens whose names can be read along an axis
HEADINGS = {"field": "Field", "of": "Of the", "kind": "Kind", "values": "Values", "examples": "Such as"}


def add_a_cross(draft: Draft) -> None:
    """Two boxes of fields. Their cross gets a toggle, switched on, and waits for Retrain."""
    panel = st.expander("Add a cross", icon=":material/add:", key=PANEL, on_change="rerun")
    if not panel.open:
        return
    fields = {each.name: each for each in draft.run.menu.fields}
    of_movies = [name for name, each in fields.items() if not each.of_user]

    def first_label(name: str) -> str:
        return f"{'User' if fields[name].of_user else 'Liked'} {fields[name].title}"

    with panel:
        if not of_movies:
            st.caption("These movies have no fields to cross. Give a movies table with further columns.")
            return
        first = st.selectbox(
            "Of the user, or their likes", fields, format_func=first_label, **state.in_tab(FIRST)
        )
        second = st.selectbox(
            "Of the candidate", of_movies, format_func=lambda name: fields[name].title, **state.in_tab(SECOND)
        )
        table = draft.run.fields()
        for row in table[table["field"].isin([first, second])].itertuples():
            st.caption(plain(f"{row.title}: {counted(row.values, 'value')}, such as {row.examples}"))
        st.button("Add the cross", on_click=_add, args=(draft, first, second), width="stretch")


@action
def _add(draft: Draft, first: str, second: str) -> str:
    cross = draft.run.menu.cross(first, second)
    if cross.name in draft["wide"]:
        return f"{cross.label} is already on."
    draft["wide"] = [*draft["wide"], cross.name]
    st.session_state[PANEL] = False
    return f"Added {cross.label}. Retrain to see what it buys."


def show_crosses(run: MovieRun) -> None:
    """One wide cross's strongest rules and heat map, and then the fields on offer."""
    tables = run.crosses().query("side == 'wide'").set_index(CROSS)
    # The crosses that the user added come first, since they are what the user came to see.
    built_in = [each.name for each in run.menu.sets()]
    tables = tables.sort_values(SET, key=lambda names: names.isin(built_in), kind="stable")
    if tables.empty:
        say("This run has no wide cross. Add one in the sidebar, and retrain.", "info")
    else:
        names = tables.index.tolist()
        name = st.selectbox(
            "Cross",
            names,
            format_func=tables["label"].get,
            width=360,
            **state.in_address(CROSS, names[0], names),
        )
        _learned(run, name, tables.at[name, SET])
    st.subheader("Fields on offer")
    st.caption("Add a cross in the sidebar pairs any of these with a field of the movies.")
    st.dataframe(run.fields()[list(HEADINGS)].rename(columns=HEADINGS), hide_index=True)


def _learned(run: MovieRun, name: str, feature_set: str) -> None:
    rules = run.learned_rules(feature_set=feature_set)
    if (rules := rules[rules[CROSS] == name]).empty:
        say(f"No pair earned a weight: with L1 at {run.config.l1:g}, the data did not insist on any.", "info")
        return
    st.caption(
        "Green raises a candidate, and red lowers it. These weights correct what the other sets already say, "
        "so red need not mean dislike."
    )
    drawable = max(rules[LIKED_TITLE].nunique(), rules[TITLE].nunique()) <= HEAT_MAP_SIDE
    drawable = drawable and max((table := run.cross_table(name)).shape) <= HEAT_MAP_SIDE
    strongest, heat = st.columns([2, 4] if drawable else [3, 2], gap="large")
    with strongest:
        st.markdown(f"**Strongest rules** :gray[of {len(rules):,} in use]")
        rule_chart(run, rules.head(STRONGEST), "Strongest pairs")
        download_rules(rules, f"{name}.csv")
    if drawable:
        with heat:
            charts.heat_map(
                table.rename_axis(index="liked", columns="candidate").stack().rename(WEIGHT).reset_index()
            )


def rule_chart(run: MovieRun, rules: pd.DataFrame, name: str) -> None:
    """A bar for each row of `run.learned_rules`."""
    label = loading.title_index(run).label
    liked, candidates = (
        [title if pd.isna(movie) else label(movie) for movie, title in rules[side].itertuples(index=False)]
        for side in ([LIKED_ID, LIKED_TITLE], [MOVIE, TITLE])
    )
    pairs = zip(liked, candidates, rules[WEIGHT], strict=True)
    charts.row_chart([charts.signed_row(f"{a} → {b}", weight) for a, b, weight in pairs], name)


def download_rules(rules: pd.DataFrame, file_name: str) -> None:
    st.download_button(
        "Download all as CSV", lambda: to_csv(rules), file_name, "text/csv", icon=":material/download:"
    )
