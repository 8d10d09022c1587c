"""The ratings that the model learns from: MovieLens's editions, and people's own files."""

import streamlit as st

from recsys.datasets.movies import load
from recsys.datasets.movies.editions import EDITIONS
from recsys.datasets.sources import Upload
from recsys.errors import RecsysError
from recsys.movies.task import MOVIES, MovieRecord
from recsys.runs import store
from recsys.runs.store import RunRecord
from recsys.ui import job_panel
from recsys.ui.display import action, errors_shown, plain, prose
from recsys.ui.launch import read_only
from recsys.ui.navigation import link
from recsys.ui.retraining import show_training

MEGABYTE = 10**6
FORMATS = (
    "A MovieLens zip in any of its layouts, or a table of user, movie and rating, with or without dates. "
    "Add the movies, tags and links files beside it if you have them."
)


def show() -> None:
    st.title("Datasets")
    runs, active = store.list_runs(MOVIES.name), store.active_run(MOVIES.name)
    serving = next((run for run in runs if run.name == active and isinstance(run, MovieRecord)), None)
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
            where = "downloaded" if name in kept else f"{edition.size / MEGABYTE:,.0f} MB"
            _row(name, f"{edition.description} · {where}", name in kept, runs, serving)
        st.caption(
            "From [GroupLens](https://grouplens.org/datasets/movielens/), for research use. The largest take "
            "many minutes and several gigabytes of memory to train. Profiles carry over to any dataset."
        )


def _in_use(run: MovieRecord) -> None:
    data = run.data
    source = f"**{plain(data.name)}**"
    st.markdown(
        f"The model **{plain(run.name)}** learned from {source}: {data.ratings:,} ratings by "
        f"{data.users:,} users, and a catalogue of {data.movies:,} films."
    )
    if data.notices:
        st.caption("\n".join(f"- {prose(notice)}" for notice in data.notices))


def _row(name: str, note: str, kept: bool, runs: list[RunRecord], serving: RunRecord | None) -> None:
    earlier = next((run for run in runs if run.data.name == name), None)
    in_use = serving is not None and serving.data.name == name
    with st.container(
        horizontal=True, vertical_alignment="center", border=True, gap="xsmall", key=f"data-{name}"
    ):
        st.markdown(
            f"**{plain(name)}** {':green-badge[In use]' * in_use}  \n:small[{plain(note)}]", width="stretch"
        )
        if earlier and not in_use:
            hint = f"Go back to the run {plain(earlier.name)}"
            st.button(
                "Use", help=hint, on_click=action(store.activate), args=(earlier.name,), key=f"use-{name}"
            )
        if kept:
            with st.popover("Remove", type="tertiary", key=f"ask-remove-{name}"):
                st.caption("This deletes the workspace's copy. Runs keep their own.")
                st.button(
                    "Remove for good",
                    on_click=action(load.remove_dataset),
                    args=(name,),
                    key=f"remove-{name}",
                )
        st.button(
            "Train" if kept else "Download and train",
            on_click=job_panel.start,
            args=(MOVIES.name, {"data": name}),
            disabled=not job_panel.can_start(),
            key=f"train-{name}",
        )


def _add_form() -> None:
    with st.form("add-dataset", clear_on_submit=True):
        st.caption(FORMATS)
        files = st.file_uploader("Files", accept_multiple_files=True)
        path = st.text_input("Or a folder or zip on the machine that runs the app").strip()
        name = st.text_input("Name", placeholder="Taken from the file").strip()
        if st.form_submit_button("Add the dataset", icon=":material/add:"):
            with errors_shown(), st.spinner("Checking the files"):
                if bool(files) == bool(path):
                    raise RecsysError("Give either files or a path.")
                uploads = [Upload(file.name, file.getvalue()) for file in files]
                st.success(
                    f"Added {plain(load.add_dataset(uploads or path, name or None))}. Train on it below."
                )
