"""The background job as every tab sees it: progress, live curves, cancelling, and how it ended."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from recsys.errors import RecsysError
from recsys.runs import jobs, store
from recsys.task import TASKS
from recsys.ui import loading, state
from recsys.ui.charts import learning_curves
from recsys.ui.display import action, plain, say
from recsys.ui.launch import read_only
from recsys.workspace import switched_on

# Each look redraws the page in the browser, on cores that the trainer needs, so looks are few.
PROGRESS_SECONDS, WATCH_SECONDS = 1, 2
# Past this share of a job, the server waits for its end between looks, so that the result is shown at once.
NEARLY_DONE, WAIT_SECONDS = 0.8, 0.9
SEEN = "workspace-seen"


def can_start() -> bool:
    """Whether this visitor could start a job now."""
    job = jobs.current_job()
    return not read_only() and not (job and job.state == "running")


def under_way(kind: jobs.Kind) -> dict[str, Any] | None:
    """The arguments of the running job, if it is of this kind."""
    job = jobs.current_job()
    return job.arguments if job and (job.state, job.kind) == ("running", kind) else None


@action
def start(kind: jobs.Kind, arguments: dict[str, Any]) -> None:
    """The callback of a button that starts a job."""
    if read_only():
        raise RecsysError("This app is shared read-only, so it trains nothing.")
    if under_way(kind) != arguments:  # or else it is a double click
        jobs.start_job(kind, arguments)


def job_panel(
    kind: jobs.Kind,
    done: Callable[[jobs.Job], None] | None = None,
    doing: Callable[[jobs.Job], str] | None = None,
    stopped: str = "nothing has changed",
) -> jobs.Job | None:
    """Show the workspace's job, and return it if it is of this kind. `doing` says what a running job is.

    `done` draws a finished job's result. It gets the runs' present names, and is called only while the
    result still stands: see `jobs.as_it_stands`. The whole page reruns when the job ends. Visitors of a
    read-only app see no jobs. `stopped` says what a job that did not finish has left behind.
    """
    if read_only() or not (job := jobs.current_job()) or not (job := jobs.as_it_stands(job)):
        return None
    if job.kind != kind:
        if job.state == "running":
            st.caption("Busy with another job. Only one runs at a time.")
        return None
    with st.container(border=True, key="job"):
        if job.state == "running":
            if doing:
                st.caption(plain(doing(job)))
            _progress(job.id)
            st.button("Cancel", icon=":material/stop_circle:", on_click=action(jobs.cancel_job), key="cancel")
            return job
        if job.state == "failed":
            say(f"Training failed, and {stopped}. {job.error}")
        elif job.state == "cancelled":
            say(f"Training was cancelled, and {stopped}.", "info")
        elif job.kind in TASKS and (record := store.read_record(job.run)).suspect:
            _show_suspect(record)
        elif done:
            done(job)
        else:
            say(f"Finished: {job.run}", "success")
        st.button("Dismiss", type="tertiary", on_click=action(jobs.dismiss_job), key="dismiss")
    return job


def watch_workspace() -> None:
    """Rerun the page when another tab or the command line starts a job or changes the runs.

    Call it before the page reads either, so that no change can fall between the reading and the watching.
    """
    st.session_state[SEEN] = _state()
    _watch()


def _show_suspect(record: store.RunRecord) -> None:
    say(f"Run {record.name} is saved, but suspect. {record.suspect}", "warning")
    if (active := store.active_run(record.task)) == record.name:
        st.caption("It is the active run.")
        return
    st.caption(plain(f"{active} stays active." if active else "It was not activated."))
    st.button("Use it anyway", on_click=action(store.activate), args=(record.name,), key="use-anyway")


@st.fragment(run_every=PROGRESS_SECONDS)
def _progress(job_id: str) -> None:
    job = jobs.current_job()
    if job is None or (job.id, job.state) != (job_id, "running"):
        st.rerun()
    st.progress(min(max(job.progress.fraction, 0.0), 1.0), plain(job.progress.stage))
    if job.progress.curve:
        learning_curves(job.progress.curve)
    if (
        state.fragment_alone()
        and job.progress.fraction >= NEARLY_DONE
        and jobs.ends_within(job, WAIT_SECONDS)
    ):
        st.rerun()


@st.fragment(run_every=WATCH_SECONDS)
def _watch() -> None:
    if not state.fragment_alone():
        return
    if _state() != st.session_state[SEEN]:
        st.rerun()
    # Only now that the page is idle, so that neither holds up the first list, or a new run's.
    loading.free_dropped_runs()
    if not read_only() and not switched_on("RECSYS_SAVE_MEMORY"):
        jobs.warm_up()


def _state() -> tuple[object, ...]:
    job = jobs.current_job()
    return job and (job.id, job.state), store.folder_stamp()
