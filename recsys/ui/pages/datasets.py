"""The ratings that the model learns from: MovieLens's editions, and people's own files."""

from datetime import datetime
from functools import partial
from typing import Any

import streamlit as st

from recsys.datasets.movies import load
from recsys.datasets.movies.editions import BUNDLED, EDITIONS
from recsys.errors import IN_APP, RecsysError
from recsys.movies.task import MOVIES, MovieRecord
from recsys.runs import store
from recsys.ui import job_panel, state
from recsys.ui.controls import files_input
from recsys.ui.display import action, errors_shown, megabytes, plain, prose, removing, say
from recsys.ui.launch import read_only
from recsys.ui.navigation import link
from recsys.ui.retraining import show_training

ADDED, LAST_ADDED = "datasets-added", "dataset-just-added"
FORMATS = (
    "A MovieLens zip in any of its layouts, or a CSV or Parquet table of who watched what, with or without "
    "ratings, play counts and dates. Add the movies, users, tags and links files if you have them: further "
    "columns of the movies and users become fields."
)


def show() -> None:
    st.title("Datasets")
    runs = [run for run in store.list_runs(MOVIES.name) if isinstance(run, MovieRecord)]
    active = store.active_run(MOVIES.name)
    serving = next((run for run in runs if run.name == active), None)
    if serving:
        _in_use(serving)
    if read_only():
        st.caption("This app is shared read-only, so its data cannot be changed here.")
        return
    with st.container():
        show_training(lambda: link("recommendations", ":primary[See its recommendations]"))
    editions, own = st.columns(2, gap="large")
    with own:
        st.subheader("Your own ratings")
        _add_form()
        kept = load.list_datasets()
        for name in kept:
            if name not in EDITIONS:
                _row(name, "In the workspace", True, runs, serving)
    with editions:
        st.subheader("MovieLens editions")
        # Those at hand, then the newest first, since most people come here for more recent films.
        for name in dict.fromkeys([*(name for name in EDITIONS if name in kept), *reversed(EDITIONS)]):
            edition = EDITIONS[name]
            where = "downloaded" if name in kept else megabytes(edition.size)
            _row(name, f"{edition.description} · {where}", name in kept, runs, serving)
        _row(BUNDLED, "100,000 ratings of 9,000 movies, to 2016 · comes with the app", False, runs, serving)
        st.caption(
            "From [GroupLens](https://grouplens.org/datasets/movielens/), for research use. The largest take "
            "many minutes and several gigabytes of memory to train. Profiles carry over to any dataset."
        )


def _in_use(run: MovieRecord) -> None:
    data = run.data
    st.markdown(
        f"The model **{plain(run.name)}** learned from **{plain(data.name)}**: {data.ratings:,} ratings by "
        f"{data.users:,} users, and a catalogue of {data.movies:,} films."
    )
    if _outdated(run):
        say(f"The workspace now has other files under the name {data.name}. Train on them below.", "info")
    _notices(data.notices)


def _notices(notices: list[str]) -> None:
    if notices:
        st.caption("\n".join(f"- {prose(notice)}" for notice in notices))


def _outdated(run: MovieRecord) -> bool:
    return load.differs_from(run.data.name, run.data.version, datetime.fromisoformat(run.created))


def _row(name: str, note: str, kept: bool, runs: list[MovieRecord], serving: MovieRecord | None) -> None:
    trained = [run for run in runs if run.data.name == name and not _outdated(run)]
    earlier, in_use = next(iter(trained), None), serving in trained
    # The job's panel is at the top of the page, which may be out of sight.
    training = (job_panel.under_way(MOVIES.name) or {}).get("data") == name
    badges = ":green-badge[In use] " * in_use + ":orange-badge[Training]" * training
    with st.container(
        horizontal=True, vertical_alignment="center", border=True, gap="xsmall", key=f"data-{name}"
    ):
        st.markdown(f"**{plain(name)}** {badges}  \n:small[{plain(note)}]", width="stretch")
        if earlier and not in_use:
            hint = f"Go back to the run {plain(earlier.name)}"
            st.button(
                "Use", help=hint, on_click=action(store.activate), args=(earlier.name,), key=f"use-{name}"
            )
        if kept:
            with st.popover("Remove", type="tertiary", key=f"ask-remove-{name}"):
                st.caption("This deletes the workspace's copy. Runs keep their own.")
                remove = partial(removing, partial(load.remove_dataset, name), f"Removed {name}.")
                st.button("Remove for good", on_click=remove, key=f"remove-{name}")
        st.button(
            "Train" if kept or name == BUNDLED else "Download and train",
            on_click=job_panel.start,
            args=(MOVIES.name, {"data": name}),
            disabled=not job_panel.can_start(),
            key=f"train-{name}",
        )


def _reading_inputs(form: str) -> dict[str, Any]:
    """A text box for each option of the reading, under the label that messages give it."""
    columns = st.columns(2)
    return {
        name: columns[place % 2].text_input(
            IN_APP[f"--{name.replace('_', '-')}"].strip("“”"),
            placeholder="Told from the file",
            help=meaning,
            **state.in_tab(f"{form}-{name}"),
        )
        for place, (name, (_, meaning)) in enumerate(MOVIES.reading_flags.items())
    }


def _add_form() -> None:
    """The tab keeps the form until its dataset is added. A new `form` key then empties it."""
    form = f"add-{state.kept(ADDED, int)}"
    with st.container(border=True):
        st.caption(FORMATS)
        files = files_input("Files", f"{form}-files", several=True)
        path = st.text_input(
            "Or a folder or zip on the machine that runs the app", **state.in_tab(f"{form}-path")
        ).strip()
        name = st.text_input(
            "Name", placeholder="Taken from the file", **state.in_tab(f"{form}-name")
        ).strip()
        with st.expander("Scale, columns and tables under other names"):
            options = _reading_inputs(form)
            tables = {
                name: files_input(f"{name.title()} table", f"{form}-{name}") for name in MOVIES.table_flags
            }
        replace = st.checkbox("Replace a dataset of the same name", **state.in_tab(f"{form}-replace"))
        if st.button("Add the dataset", icon=":material/add:"):
            with errors_shown(), st.spinner("Checking the files"):
                if bool(files) == bool(path):
                    raise RecsysError("Give either files or a path.")
                notices: list[str] = []
                options |= {role: given[0] for role, given in tables.items() if given}
                added = load.add_dataset(
                    files or path, name or None, replace=replace, notify=notices.append, **options
                )
                for uploads in (files, *tables.values()):
                    uploads.clear()
                st.session_state[ADDED] += 1
                st.session_state[LAST_ADDED] = added, notices
                st.rerun()
        elif last := st.session_state.pop(LAST_ADDED, None):
            say(f"Added {last[0]}. Train on it below.", "success")
            _notices(last[1])
