"""How a newly trained run did against the one before it, and the way back."""

import streamlit as st

from recsys.errors import RecsysError
from recsys.runs import jobs, store
from recsys.ui import loading
from recsys.ui.display import Tone, action, plain, say

HEADLINES: dict[str, tuple[str, Tone]] = {
    "better": ("The new run is better.", "success"),
    "worse": ("The new run is worse.", "warning"),
    "not distinguishable": ("The new run is not distinguishable from the one before.", "info"),
}


def show_verdict(job: jobs.Job) -> None:
    """The result of a finished MovieLens job."""
    try:
        new, old = store.read_record(job.run), store.read_record(job.previous)
    except RecsysError:  # It is the first run, or one of the two has since been renamed or deleted.
        say(f"Trained {job.run}.", "success")
        return
    with st.spinner("Comparing"):
        verdict, summary = _compared(old.name, new.name, (old.id, new.id))
    say(*HEADLINES.get(verdict, (f"Trained {new.name}.", "success")))
    st.caption(plain(summary))
    if store.active_run("movielens") == new.name:
        label = f"Go back to {plain(old.name)}"
        st.button(label, icon=":material/undo:", on_click=_go_back, args=(old.name,), key="go-back")


@st.cache_data(max_entries=4, show_spinner=False)
def _compared(old: str, new: str, ids: tuple[str, str]) -> tuple[str, str]:
    """The verdict and a sentence. Runs that cannot be compared have no verdict, and the sentence says why."""
    from recsys.experiments.compare import compare

    try:
        comparison = compare(loading.movie_run(old), loading.movie_run(new))
    except RecsysError as error:
        return "", str(error)
    return comparison.verdict, comparison.summary


@action
def _go_back(name: str) -> str:
    store.activate(name)
    jobs.dismiss_job()
    return f"Back on {name}. The other run is kept under Experiments."
