"""The Compare tab of the Experiments page: the verdict on two runs, and where it comes from."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from features.columns import RANK, RATING, TITLE, YEAR
from features.log import LIKED
from recsys.experiments.compare import Comparison, Difference, compare
from recsys.movies.experiments import GROUP, HIT, USERS, MovieComparison
from recsys.personal.titles import display_title
from recsys.runs.record import RunRecord
from recsys.runs.run import Run, open_run
from recsys.task import metric_label
from recsys.ui import charts, state
from recsys.ui.controls import choose_run
from recsys.ui.display import cell, html_table, interval, number, plain, say, verdict_tone
from recsys.ui.labels import compared_label


def show_comparison(records: Sequence[RunRecord]) -> None:
    """Draw the tab. `records` are one task's, newest first."""
    if len(records) < 2:
        say("Comparing takes two runs. Switch a feature set off or change a setting, and retrain.", "info")
        return
    newest, *older = records
    rival = next((each for each in older if not each.obstacle(newest)), older[0])
    with st.container(horizontal=True):
        first = choose_run("A, the base", records, rival.name, "run-a")
        second = choose_run("B, judged against it", records, newest.name, "run-b")
    if first is second:
        say("A and B are the same run. Choose another for one of them.", "info")
        return
    comparison = compare(_load(first.name, first.id), _load(second.name, second.id))
    say(comparison.summary, verdict_tone(comparison.verdict))
    settings, metrics = st.columns([2, 3], gap="large")
    with settings:
        _settings(comparison)
    with metrics:
        _metrics(comparison)
    if not comparison.by_user.empty:
        _groups(comparison)
        _one_user(comparison)


@st.cache_resource(max_entries=2, show_spinner=False)
def _load(name: str, run_id: str) -> Run:
    return open_run(name)


def _settings(comparison: Comparison) -> None:
    st.subheader("What differs")
    if comparison.settings.empty:
        st.caption("Nothing: the two runs have the same data and settings.")
    else:
        records, settings = (comparison.a.record, comparison.b.record), comparison.settings.to_numpy()
        rows = [
            [cell(compared_label(records[0].task, setting, *records)), cell(a), cell(b)]
            for setting, a, b in settings
        ]
        html_table("Settings that differ", ["Setting", "A", "B"], rows, numbers_from=3)


def _metrics(comparison: Comparison) -> None:
    st.subheader(f"How they measure{comparison.on_horizon}")
    rows = [
        [
            cell(metric_label(row["metric"])),
            cell(number(row["a"])),
            cell(number(row["b"])),
            cell(number(row["difference"], "+z.4f"), interval(row["low"], row["high"], "+.4f")),
        ]
        for row in comparison.metrics.to_dict("records")
    ]
    html_table("Metrics", ["Metric", "A", "B", "B − A"], rows)


def _groups(comparison: Comparison) -> None:
    history, popularity = st.columns(2, gap="large")
    with history:
        _chart("By history length", "NDCG@10, by how much a user had rated.", comparison.by_history_length)
    with popularity:
        table = comparison.by_popularity
        _chart("By movie popularity", "Recall@10, by how often the liked movie had been rated.", table)
        st.caption(
            f"The least-seen band fills {table['share_of_lists_a'].iloc[0]:.0%} of A's lists "
            f"and {table['share_of_lists_b'].iloc[0]:.0%} of B's."
        )


def _chart(title: str, caption: str, table: pd.DataFrame) -> None:
    st.subheader(title)
    st.caption(f"{plain(caption)} B − A, with its 95% interval.")
    rows = [
        charts.difference_row(
            row[GROUP],
            row,
            Difference(row["a"], row["b"], row["low"], row["high"]).verdict,
            f"{row[USERS]:,} users · A {number(row['a'], '.3f')}, B {number(row['b'], '.3f')}",
        )
        for row in table.to_dict("records")
    ]
    charts.row_chart(rows, title, ends=("A is ahead", "B is ahead"))


def _one_user(comparison: Comparison) -> None:
    st.subheader("One user's two lists")
    assert isinstance(comparison, MovieComparison)
    has_stars = comparison.a.has_stars
    least = f" with {LIKED:g} stars or more" * has_stars
    gaps = comparison.by_user["b"] - comparison.by_user["a"]
    st.caption(
        f"B does better for {(gaps > 0).sum():,} users, A for {(gaps < 0).sum():,}, and "
        f"{(gaps == 0).sum():,} are level. The lists were made without the ratings that came next. A hit "
        f"is one of those{least}. If several of a user's visits were measured, the "
        "figure is their mean and the list is for the latest."
    )
    users = {str(each): each for each in gaps.index.tolist()}
    ids = list(users)
    kept = state.in_address("user", ids[gaps.ne(0).argmax()], users)  # the first who is not level
    with st.container(horizontal=True, vertical_alignment="bottom"):
        user = users[st.selectbox("User", ids, width=160, **kept)]
        for label, place in (("Best for A", gaps.argmin()), ("Best for B", gaps.argmax())):
            st.button(label, on_click=state.write, args=("user", ids[place]))
    runs = {"A": comparison.a, "B": comparison.b}
    for column, letter, listed in zip(st.columns(2, gap="large"), runs, comparison.lists(user), strict=True):
        with column:
            score = comparison.by_user.loc[user, letter.lower()]
            st.markdown(f"**{letter}: {plain(runs[letter].name)}** :gray[· {plain('NDCG@10')} {score:.3f}]")
            rows = [
                [
                    cell(str(row[RANK])),
                    cell(
                        _title(row[TITLE], row[YEAR]),
                        badge=("hit" + f" · {row[RATING]:g}★" * has_stars) * row[HIT],
                    ),
                    cell("", "" if row["shared"] else f"only in {letter}"),
                ]
                for row in listed.to_dict("records")
            ]
            html_table(f"List {letter}", ["#", "Movie", ""], rows, numbers_from=2)


def _title(title: str, year: float) -> str:
    return display_title(title) if pd.isna(year) else f"{display_title(title)} ({year:.0f})"
