"""A movie run's training as the pages show it: what is being trained, then the verdict and the way back."""

from collections.abc import Callable

import streamlit as st

from recsys.datasets.movies.editions import DEFAULT
from recsys.errors import RecsysError
from recsys.movies.task import MOVIES
from recsys.runs import jobs, store
from recsys.ui import draft, job_panel, loading
from recsys.ui.display import action, plain, say, verdict_tone
from recsys.ui.navigation import link

HEADLINES = {
    "better": "The new run is better{}.",
    "worse": "The new run is worse{}.",
    "not distinguishable": "The new run is not distinguishable from the one before{}.",
}


def show_training(after_verdict: Callable[[], None] = lambda: None) -> None:
    """Draw the panel of the workspace's movie job, if it has one."""

    def done(job: jobs.Job) -> None:
        _verdict(job)
        after_verdict()

    job_panel.job_panel(MOVIES.name, done, _being_trained)


def _being_trained(job: jobs.Job) -> str:
    if "data_of" not in job.arguments:
        return f"Training on {job.arguments.get('data') or DEFAULT}."
    try:
        changes = draft.describe(loading.movie_run(job.previous), job.arguments)
    except RecsysError:  # The run has since been deleted.
        return "Retraining."
    return f"Retraining {job.previous} ({changes or 'same settings'})."


def _verdict(job: jobs.Job) -> None:
    if not job.previous:
        say(f"Trained {job.run}.", "success")
        return
    with st.spinner("Comparing"):
        verdict, horizon, summary = _compared(job.previous, job.run, (job.previous_id, job.run_id))
    if verdict in HEADLINES:
        say(HEADLINES[verdict].format(horizon), verdict_tone(verdict))
    else:
        say(f"Trained {job.run}.", "success")
    before = store.read_record(job.previous)
    if before.horizon_notice:
        st.caption("It adds lists for the next visit, on which the run before cannot be judged.")
    st.caption(plain(summary))
    added = [s for s in loading.movie_run(job.run).sets if s.side == "wide" and s.name not in before.wide]
    if crosses := [cross.name for each in added for cross in each.crosses]:
        link("inside", "See the new rules", view="Crosses", cross=crosses[-1])
    label = f"Go back to {plain(job.previous)}"
    st.button(label, icon=":material/undo:", on_click=_go_back, args=(job.previous,), key="go-back")


@st.cache_data(max_entries=4, show_spinner=False)
def _compared(old: str, new: str, ids: tuple[str, str]) -> tuple[str, str, str]:
    """The verdict, its horizon and its grounds. For runs that cannot be compared, only the reason."""
    from recsys.experiments.compare import compare

    try:
        comparison = compare(loading.movie_run(old), loading.movie_run(new))
    except RecsysError as error:
        return "", "", str(error)
    return comparison.verdict, comparison.on_horizon, comparison.summary


@action
def _go_back(name: str) -> str:
    store.activate(name)
    jobs.dismiss_job()
    return f"Back on {name}. The other run is kept under Experiments."
