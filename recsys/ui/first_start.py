"""Getting the first model: training by itself, and saying so when the 2016 edition had to stand in."""

import streamlit as st

from recsys.datasets.movies.editions import DEFAULT
from recsys.datasets.movies.library import fetch_edition
from recsys.movies.run import MovieRun
from recsys.runs import jobs, store
from recsys.ui import job_panel
from recsys.ui.access import read_only
from recsys.ui.display import action, errors_shown, prose, say
from recsys.ui.navigation import link

TRIED = "first-start-tried"


def show() -> None:
    """The page while no run is active. Each visit starts training once, unless it was cancelled."""
    with st.container(width=680):
        st.title("Getting your recommender ready")
        if read_only():
            say(
                "There is no model yet. Whoever shares this app can train one: `recsys train movielens`",
                "info",
            )
            return
        for problem in store.unreadable_runs().values():
            say(problem, "warning")
        if saved := store.list_runs("movielens"):
            st.write("No run is active.")
            st.button(
                "Use the newest run", type="primary", on_click=action(store.activate), args=(saved[0].name,)
            )
            return
        st.write(
            "This happens once. The app fetches 100,000 film ratings from MovieLens and trains a Wide&Deep "
            "model on them, usually in under a minute. Your first list appears here by itself."
        )
        job = jobs.current_job()
        if not (job and job.state in ("running", "cancelled")) and not st.session_state.get(TRIED):
            st.session_state[TRIED] = True
            with errors_shown():
                jobs.start_job("movielens", {})
                st.rerun()
        job_panel.job_panel("movielens")
        if job_panel.can_start():
            st.button("Start again", type="primary", on_click=job_panel.start, args=("movielens", {}))
            link("datasets", "Or choose other ratings")


def older_edition_notice(run: MovieRun) -> None:
    """Say that the run has the 2016 edition, and offer the download again."""
    with st.container(horizontal=True, vertical_alignment="center", border=True, key="older-edition"):
        st.markdown(
            "This is the **2016 edition** of MovieLens Small, because the 2018 one could not be downloaded.",
            help=prose(run.record.data["notices"][0]),
            width="stretch",
        )
        retry = job_panel.can_start() and st.button("Try the download again", icon=":material/refresh:")
    if retry:
        with errors_shown():
            # Fetched here, since a job that failed to would only train on the 2016 edition once more.
            with st.spinner("Downloading"):
                fetch_edition(DEFAULT)
            job_panel.start("movielens", {"data": DEFAULT})
            st.rerun()
