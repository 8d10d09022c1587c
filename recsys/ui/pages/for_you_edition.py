"""How many of someone's films count, and the button that switches to an edition that may have more."""

import streamlit as st

from recsys.datasets.movies.editions import Edition
from recsys.datasets.movies.load import list_datasets
from recsys.movies.run import MovieRun
from recsys.movies.task import MOVIES
from recsys.personal.coverage import Coverage
from recsys.runs import jobs, store
from recsys.ui import job_panel
from recsys.ui.display import action, megabytes, plain
from recsys.ui.launch import read_only
from recsys.workspace import offline

COST = "Training takes many minutes and several gigabytes of memory, and the app works meanwhile."


def how_much_counts(run: MovieRun, coverage: Coverage, key: str) -> None:
    """Say how many of the films the catalogue has, and offer any edition that may have more."""
    edition = coverage.edition
    with st.container(gap="xsmall"):
        if edition is None or edition.name == run.record.data.name:
            st.markdown(plain(coverage.summary))
        else:
            st.markdown(plain(f"{coverage.summary} {coverage.advice}"))
            with st.container(horizontal=True, vertical_alignment="center"):
                _offer(edition, f"edition-{key}")


def _offer(edition: Edition, key: str) -> None:
    name = edition.name
    if read_only():
        st.caption("Only whoever shares this app can switch to it. Your other films will count if they do.")
        return
    trained = next((run for run in store.list_runs(MOVIES.name) if run.data.name == name), None)
    job, at_hand = jobs.current_job(), name in list_datasets()
    if job and job.state == "running" and job.arguments.get("data") == name:
        st.caption(f"Switching to {name}. Your other films will count once it is trained.")
    elif trained and not trained.suspect:
        st.button(f"Switch to {name}", key, on_click=action(store.activate), args=(trained.name,))
        st.caption(f"The run {plain(trained.name)} has learned it already.")
    elif offline() and not at_hand:
        st.caption("The app is set to work offline, so it cannot download it. Add its zip under Datasets.")
    elif not job_panel.can_start():
        st.caption("You can switch to it once the job that is running has ended.")
    else:
        st.button(f"Switch to {name}", key, on_click=job_panel.start, args=(MOVIES.name, {"data": name}))
        st.caption(COST if at_hand else f"It is a download of {megabytes(edition.size)}. {COST}")
