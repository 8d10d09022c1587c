"""Experiments: the runs beside their baselines, two runs compared, and a run's ablation."""

from typing import Any

import streamlit as st

from recsys.runs import store
from recsys.ui import figures
from recsys.ui.display import errors_shown, say
from recsys.ui.pages.experiments import ablation, compare, runs

TASKS: dict[store.Task, str] = {"movielens": "Movies", "criteo": "Clicks"}
VIEWS = {
    "Runs": runs.show,
    "Compare": compare.show,
    "Ablation": ablation.show,
}


def show() -> None:
    figures.style()
    records = store.list_runs()
    tasks = [task for task in TASKS if any(record.task == task for record in records)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Experiments")
        task: Any = tasks[0] if tasks else None
        if len(tasks) > 1:
            task = st.segmented_control(
                "Task",
                tasks,
                default=task,
                required=True,
                format_func=TASKS.__getitem__,
                key="task",
                bind="query-params",
                label_visibility="collapsed",
            )
    st.caption("Did a change help? Every figure here comes from data that the model was not trained on.")
    runs.show_unreadable()
    if not tasks:
        say("There are no runs yet. Train one on the Recommendations page, or with `recsys train`.", "info")
        return
    for tab, view in zip(st.tabs(list(VIEWS), key="view", bind="query-params"), VIEWS.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view([record for record in records if record.task == task])
