"""The Tune tab of the Experiments page: starting and resuming a search, its trials, and its verdict."""

import math
from collections.abc import Sequence

import streamlit as st

from recsys.experiments.study import Tuning, saved_tuning
from recsys.runs import store
from recsys.runs.record import RunRecord
from recsys.task import MAX_TRIALS, TRIALS
from recsys.text import to_csv
from recsys.ui import job_panel, state
from recsys.ui.controls import choose_run
from recsys.ui.display import action, cell, html_table, number, plain, prose, say, verdict_tone
from recsys.ui.labels import compared_label
from recsys.ui.launch import read_only

BUDGET_WIDTH = 160  # pixels


def show_tuning(records: Sequence[RunRecord]) -> None:
    """Draw the tab. `records` are one task's, newest first."""
    st.markdown(
        "Would other settings or feature sets do better? A search tries them on a validation split. Only its "
        "winner is measured on the test split, and it is saved as a new run."
    )
    active = store.active_run(records[0].task)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        record = choose_run("Run to start from", records, active, "tuned")
        study = saved_tuning(record)
        if not read_only():
            _controls(record, study if study and study.start_id == record.id else None)
    job_panel.job_panel(
        "tuning",
        lambda job: say(f"The search is finished. Its winner is run {job.run!r}.", "success"),
        stopped="any finished trials are kept",
    )
    if study:
        _result(study, record, next((each for each in records if each.id == study.run_id), None), active)
    elif read_only():
        say("This run has not been tuned, and this app is shared read-only.", "info")
    else:
        st.caption(f"Each trial is one training. This run's own took {record.details.seconds:,.0f} s.")


def _controls(record: RunRecord, study: Tuning | None) -> None:
    """`study` is the search that the buttons would go on with."""
    key = f"trials-{record.id}"

    def start(restart: bool) -> None:
        """A number that is typed just before the click arrives with it, so it is read only now."""
        arguments = {"start": record.name, "trials": st.session_state[key], "restart": restart}
        job_panel.start("tuning", arguments | {"activate": False})

    budget = st.number_input(
        "Trials",
        1,
        MAX_TRIALS,
        study.budget if study else TRIALS,
        width=BUDGET_WIDTH,
        help="In all, with those already made. The first has the run's own settings.",
        **state.in_tab(key),
    )
    spent = bool(study and study.test and budget <= len(study.trials))
    st.button(
        "Start the search" if not study else "Search further" if study.test else "Resume the search",
        icon=":material/tune:",
        type="primary",
        disabled=spent or not job_panel.can_start(),
        help="Raise the number of trials first." if spent else None,
        on_click=start,
        args=(False,),
    )
    if study:
        st.button("Start over", disabled=not job_panel.can_start(), on_click=start, args=(True,))


def _result(study: Tuning, record: RunRecord, winner: RunRecord | None, active: str | None) -> None:
    say(study.summary, verdict_tone(study.verdict))
    if winner and winner.suspect:
        say(f"That run is suspect. {winner.suspect}", "warning")
    if winner and winner.name != active and not read_only():
        label, icon = f"Activate {plain(winner.name)}", ":material/play_arrow:"
        st.button(label, icon=icon, on_click=action(store.activate), args=(winner.name,))
    st.subheader("Trials")
    st.caption(plain(f"The validation figure is {study.method}. The best one is flattered by being chosen."))
    rows = [
        [
            cell(str(turn), badge="best" * (turn == study.best_number)),
            cell(trial.description(lambda name: f"{compared_label(record.task, name, record)}:")),
            cell(number(math.nan if trial.value is None else trial.value)),
        ]
        for turn, trial in enumerate(study.trials, 1)
    ]
    html_table("Trials", ["Trial", f"Changes from {study.first}", "Validation"], rows, numbers_from=2)
    if study.notices:
        st.caption(prose(" ".join(study.notices)))
    st.download_button(
        "Download CSV", to_csv(study.table), "trials.csv", "text/csv", icon=":material/download:"
    )
