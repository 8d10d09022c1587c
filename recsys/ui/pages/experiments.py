"""The Experiments page: the leaderboard of runs and baselines, managing runs, and a run's ablation."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from recsys.experiments.ablation import Ablation, saved_ablation, trainings, why_not
from recsys.experiments.compare import settings_of
from recsys.experiments.leaderboard import Leaderboard, describe_sets, leaderboards
from recsys.runs import store
from recsys.runs.record import SIDES, RunRecord
from recsys.task import TASKS, get_task, metric_label, on_horizon
from recsys.text import to_csv
from recsys.ui import charts, job_panel, state
from recsys.ui.charts import ACCENT, NEUTRAL, Row, learning_curves
from recsys.ui.controls import choose_run
from recsys.ui.display import action, cell, errors_shown, html_table, interval, number, plain, removing, say
from recsys.ui.labels import set_label, setting_label
from recsys.ui.launch import read_only
from recsys.ui.pages.experiments_compare import show_comparison
from recsys.ui.pages.experiments_tune import show_tuning

UNSET = ("default", "none")
ABLATION_WIDTH = 760  # pixels
UNPAIRED = " A plain bar is a change in an error, which has no interval: higher means that the set helps."
GROUPS = {"whole sides": "One side alone", "wide": "Without one wide set", "deep": "Without one deep set"}


def show() -> None:
    records = store.list_runs()
    tasks = [task for task in TASKS if any(record.task == task for record in records)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Experiments")
        task = tasks[0] if tasks else None
        if len(tasks) > 1:
            labels = {get_task(name).label: name for name in tasks}
            kept = state.in_address("task", next(iter(labels)), labels)
            task = labels[
                st.segmented_control(
                    "Task", list(labels), required=True, label_visibility="collapsed", **kept
                )
            ]
    st.caption("Did a change help? Every figure here comes from data that the model was not trained on.")
    _unreadable_runs()
    if not tasks:
        say("There are no runs yet. Train one on the Recommendations page.", "info")
        return
    tabs = st.tabs(list(VIEWS), **state.in_address("view", next(iter(VIEWS)), VIEWS))
    for tab, view in zip(tabs, VIEWS.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view([record for record in records if record.task == task])


def _runs(records: Sequence[RunRecord]) -> None:
    """Draw the Runs tab. `records` are one task's, newest first."""
    task, groups = records[0].task, leaderboards(records)
    active = store.active_run(task)
    for group in groups:
        st.subheader(plain(group.title))
        st.caption(plain(f"{group.method} Under each figure is its 95% interval."))
        _leaderboard(group, active)
    everything = pd.concat(group.table.assign(data=group.title, method=group.method) for group in groups)
    with st.container(horizontal=True):
        st.download_button(
            "Download CSV", to_csv(everything), "runs.csv", "text/csv", icon=":material/download:"
        )
        with st.popover("What the figures mean", type="tertiary"):
            st.markdown(get_task(task).glossary)
            st.markdown("Two intervals can overlap though one run is surely better. **Compare** tells.")
    with st.container(border=True):
        _one_run(records, active)


def _unreadable_runs() -> None:
    """Each run that cannot be read, with its cause and a way to be rid of it."""
    for name, message in store.unreadable_runs().items():
        say(message, "warning")
        if not read_only():
            _delete_control(name, f"Delete {plain(name)}")


def _leaderboard(group: Leaderboard, active: str | None) -> None:
    """A table of every metric, and a chart of the first one's intervals."""
    records, rows, intervals = {each.name: each for each in group.records}, [], []
    for entry in group.table.to_dict("records"):
        name, is_run = entry["name"], entry["kind"] == "run"
        if is_run:
            marks = ["active"] * (name == active) + ["suspect"] * bool(records[name].suspect)
            label = cell(name, describe_sets(records[name]), ", ".join(marks))
        else:
            label = cell(name, "baseline")
        estimates = [[entry[metric + end] for end in ("", " low", " high")] for metric in group.metrics]
        rows.append([label, *(cell(number(value), interval(a, b, ".3f")) for value, a, b in estimates)])
        value, low, high = estimates[0]
        colour = ACCENT if is_run else NEUTRAL
        intervals.append(Row(name, value, number(value), colour=colour, low=low, high=high))
    labels = group.labels
    table, chart = st.columns([7, 2], gap="large")
    with table:
        html_table(f"Runs on {group.title}", ["Run", *labels], rows)
    with chart:
        st.caption(plain(f"{labels[0]}, with its interval"))
        charts.row_chart(intervals, f"{labels[0]} on {group.title}", charts.extent(intervals))


def _one_run(records: Sequence[RunRecord], active: str | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        record = choose_run("Run", records, active, "shown")
        if not read_only():
            _controls(record, active)
    if record.suspect:
        say(f"This run is suspect. {record.suspect}", "warning")
    if record.horizon_notice:
        say(record.horizon_notice, "info")
    settings, curves = st.columns(2, gap="large")
    with settings:
        created = datetime.fromisoformat(record.created)
        facts = {"trained": f"{created:%d %b %Y, %H:%M} UTC, in {record.details.seconds:.0f} s"}
        for side in SIDES:
            facts[f"{side} sets"] = (
                " · ".join(set_label(record.task, name, record) for name in record.config[side]) or "none"
            )
        others = [
            f"{setting_label(name)}: {text}"
            for name, text in settings_of(record).items()
            if text not in UNSET
        ]
        facts["settings"] = " · ".join(others)
        for name, text in facts.items():
            st.markdown(f":gray[{name.capitalize()}]  \n{plain(text)}")
    with curves:
        learning_curves(record.details.curve, height=240)


def _controls(record: RunRecord, active: str | None) -> None:
    name = record.name
    if st.button("Activate", icon=":material/play_arrow:", disabled=name == active):
        _activate(name)
        st.rerun()
    # The keys hold the name, so that a popover closes once its run is renamed or gone.
    with (
        st.popover("Rename", icon=":material/edit:", key=f"rename-{name}"),
        st.form(f"form-{name}", border=False),
    ):
        st.text_input("New name", name, key=f"new-name-{name}")
        st.form_submit_button("Save name", on_click=_rename, args=(record,))
    _delete_control(name, "Delete")


def _delete_control(name: str, label: str) -> None:
    with st.popover(label, icon=":material/delete:", key=f"delete-{name}"):
        st.markdown(f"Delete **{plain(name)}**? This cannot be undone.")
        delete = partial(removing, partial(store.delete, name), f"Run {name!r} is deleted.")
        st.button("Delete for good", type="primary", on_click=delete, key=f"confirm-{name}")


@action
def _activate(name: str) -> str:
    store.activate(name)
    return f"Run {name!r} is now active."


@action
def _rename(record: RunRecord) -> str:
    new = st.session_state[f"new-name-{record.name}"].strip()
    if store.id_of(record.name) or store.id_of(new) != record.id:  # or else it is a double click
        store.rename(record.name, new)
    return f"Run {record.name!r} is now called {new!r}."


def _ablation(records: Sequence[RunRecord]) -> None:
    """Draw the Ablation tab. `records` are one task's, newest first."""
    st.markdown(
        "What does each feature set buy? An ablation trains the run again without each one, and with each "
        "side alone. The variants are measured and thrown away, so your runs stay as they are."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        record = choose_run("Run to take apart", records, store.active_run(records[0].task), "ablated")
        ablation, reason = saved_ablation(record), why_not(record)
        if not read_only() and not reason:
            _start_button(record, again=ablation is not None)
    job_panel.job_panel(
        "ablation",
        lambda job: say(f"The ablation of {job.run!r} is finished.", "success"),
        lambda job: f"Taking {job.run or 'a deleted run'} apart.",
    )
    if ablation:
        _result(ablation)
    elif reason:
        say(reason, "info")
    elif read_only():
        say("This run has no ablation, and this app is shared read-only.", "info")
    else:
        seconds = record.details.seconds
        st.caption(f"It takes {len(trainings(record))} trainings. This run's own took {seconds:,.0f} s.")


def _start_button(record: RunRecord, again: bool) -> None:
    if st.button(
        "Run it again" if again else "Run the ablation",
        icon=":material/science:",
        type="secondary" if again else "primary",
        disabled=not job_panel.can_start(),
    ):
        job_panel.start("ablation", {"run": record.name})
        st.rerun()


def _result(ablation: Ablation) -> None:
    variants, titles = ablation.variants, ablation.titles
    whole = f"{metric_label(ablation.metric)} {variants['value'][0]:.4f}"
    st.subheader(plain(f"The whole model has {whole}{on_horizon(ablation.record.task, ablation.horizon)}"))
    st.caption(plain(ablation.summary))
    others = variants[1:].sort_values("difference", kind="stable")
    groups = others["side"].where(others["left_out"] != "", "whole sides")
    shown = [group for group in GROUPS if group in set(groups)]
    rows = {metric: _variant_rows(ablation, metric) for metric in titles}
    for group in shown:
        st.markdown(f"**{GROUPS[group]}**")
        with st.container(width=ABLATION_WIDTH if len(titles) == 1 else "stretch"):
            columns = st.columns(len(titles), gap="large")
        for column, (metric, title) in zip(columns, titles.items(), strict=True):
            own = [rows[metric][place] for place in groups.index[groups == group]]
            name = GROUPS[group] if metric == ablation.metric else f"{title}: {GROUPS[group].lower()}"
            ends = ("lower", "higher") if own[0].low is None else ("what was left out helps", "it hurts")
            with column:
                if group == shown[0] and len(titles) > 1:
                    st.caption(
                        plain(f"{title}: {number(ablation.figures(metric)['value'][0])} with every set")
                    )
                scale = charts.around_zero(list(rows[metric].values()))
                charts.row_chart(own, name, scale, ends if group == shown[0] else None)
    unpaired = any(row.low is None for of_metric in rows.values() for row in of_metric.values())
    st.caption(
        "Each line is a variant's difference from the whole model, with its 95% interval. Grey ones cross "
        "zero: the set may add nothing, or others may stand in for it. Of sets that make no difference, one "
        "in twenty is coloured by chance." + (UNPAIRED if unpaired else "")
    )
    st.download_button(
        "Download CSV", to_csv(ablation.table), "ablation.csv", "text/csv", icon=":material/download:"
    )


def _variant_rows(ablation: Ablation, metric: str) -> dict[Any, Row]:
    """Each variant's difference in one metric, by its place. A metric that is not paired has plain bars."""
    rows = {}
    for place, each in ablation.figures(metric)[1:].to_dict("index").items():
        label, gap = ablation.variants["label"].loc[place], each["difference"]
        note = f"{metric_label(metric).partition(',')[0]} {number(each['value'])}"
        rows[place] = (
            charts.difference_row(label, each, each["verdict"], note)
            if "verdict" in each
            else Row(label, gap, number(gap, "+z.4f"), note)
        )
    return rows


VIEWS = {"Runs": _runs, "Compare": show_comparison, "Ablation": _ablation, "Tune": show_tuning}
