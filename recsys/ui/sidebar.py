"""What the movie pages share: the sidebar with the active run's toggles, or else the first start."""

from collections.abc import Collection
from dataclasses import dataclass

import streamlit as st

from features.sets import FeatureSet
from recsys.datasets.movies.editions import DEFAULT
from recsys.datasets.movies.load import fetch_edition
from recsys.errors import RecsysError
from recsys.movies.config import MovieConfig
from recsys.movies.run import MovieRun
from recsys.movies.task import MOVIES
from recsys.runs import jobs, store
from recsys.ui import job_panel, loading
from recsys.ui.controls import SIDES, set_toggles, settings_inputs
from recsys.ui.crosses import add_a_cross
from recsys.ui.display import action, component, errors_shown, plain, prose, say
from recsys.ui.draft import Draft, describe
from recsys.ui.launch import read_only
from recsys.ui.navigation import link
from recsys.ui.retraining import show_training

TRIED, CLOSED = "first-start-tried", "sidebar-closed"


@dataclass(frozen=True)
class Model:
    """The active run, the feature sets that have a toggle, and the names of those that are on."""

    run: MovieRun
    sets: list[FeatureSet]
    chosen: frozenset[str]

    @property
    def off(self) -> tuple[str, ...]:
        """The run's sets that are switched off."""
        return tuple(each.name for each in self.run.sets if each.name not in self.chosen)

    @property
    def preview(self) -> tuple[str, ...]:
        """The sets that lists leave out: those of `off`, or none if every set is off."""
        return self.off if len(self.off) < len(self.run.sets) else ()

    @property
    def lacking(self) -> frozenset[str]:
        """The sets that someone has switched on, but that the run was trained without."""
        return self.chosen - {each.name for each in self.run.sets_to_retrain}

    def labels(self, names: Collection[str]) -> list[str]:
        return [each.label for each in self.sets if each.name in names]


def active_model() -> Model | None:
    """Draw the sidebar for the active run. Without one, draw the first start and return None."""
    if (name := store.active_run(MOVIES.name)) is None:
        _first_start()
        return None
    try:
        run = loading.movie_run(name)
    except RecsysError as error:
        st.title("This model cannot be loaded")
        say(error)
        link("datasets", "Train a new one")
        link("experiments", "Choose another run")
        return None
    draft = Draft(run)
    model = Model(run, draft.sets, frozenset(draft["wide"] + draft["deep"]))
    closed = _sidebar_is_closed()
    with st.sidebar:
        _heading(model)
        if not read_only():
            _retrain_button(model, draft)
        inside = st.container()
        if not read_only():
            add_a_cross(draft)
        _draft_inputs(model, draft)
    outside = st.container()
    with outside if closed else inside:
        show_training()
    with inside:
        for problem in [] if read_only() else _damaged_runs(store.folder_stamp()):
            say(problem, "warning")
    if run.record.data.fallback:
        with outside:
            _older_edition_notice(run)
    return model


def _sidebar_is_closed() -> bool:
    """Whether the browser hides the sidebar, as a phone's does. It is asked only while there is a job."""
    with st.container(key="unseen-sidebar-watcher"):
        if read_only() or jobs.current_job() is None:
            return False
        closed = bool(st.session_state.get(CLOSED, {}).get("closed"))
        component("sidebar")(key=CLOSED, data={"closed": closed}, on_closed_change=lambda: None)
    return closed


def _heading(model: Model) -> None:
    run, data = model.run, model.run.record.data
    with st.container(gap=None):
        st.subheader("The model")
        st.caption(plain(f"{run.name}, trained on {data.name}{' (generated)' * data.generated}"))
        if run.record.suspect:
            st.caption(f":orange[This run is suspect.] {plain(run.record.suspect)}")
        if run.record.horizon_notice and not read_only():
            added = model.labels(
                {each.name for each in run.sets_to_retrain} - {each.name for each in run.sets}
            )
            st.caption(plain(f"From an earlier version. Retrain adds: {'; '.join(['next visit', *added])}."))


def _draft_inputs(model: Model, draft: Draft) -> None:
    set_toggles(model.sets, [each.name for each in model.run.sets_to_retrain], "sets", draft)
    with st.container():
        if model.lacking:
            st.caption(f":orange[Needs retraining:] {plain(', '.join(model.labels(model.lacking)))}")
    if read_only():
        st.caption("This app is shared read-only. The toggles give a preview, and nothing is saved.")
        return
    panel = st.expander("Training settings", icon=":material/settings:", key="settings", on_change="rerun")
    if panel.open:
        with panel:
            settings_inputs(MovieConfig, [name for name in draft if name not in SIDES], "settings", draft)
    if changes := describe(model.run, draft):
        st.caption(plain(f"Changed from {model.run.name}: {changes}."))
        st.button("Undo the changes", icon=":material/undo:", type="tertiary", on_click=draft.reset)


def _retrain_button(model: Model, draft: Draft) -> None:
    with st.container():
        clicked = st.button(
            "Retrain",
            icon=":material/model_training:",
            type="primary" if describe(model.run, draft) or model.run.record.horizon_notice else "secondary",
            disabled=not model.chosen or not job_panel.can_start(),
            width="stretch",
            key="retrain",
        )
        if clicked:
            with errors_shown():
                config = MovieConfig.of(**draft)
                job_panel.start(MOVIES.name, config.model_dump(mode="json") | {"data_of": model.run.name})
                st.rerun()


@st.cache_data(max_entries=1, show_spinner=False)
def _damaged_runs(stamp: object) -> list[str]:
    return list(store.unreadable_runs().values())


def _first_start() -> None:
    """The page while no run is active. Each visit starts training once, unless it was cancelled."""
    with st.container(width=680):
        st.title("Getting your recommender ready")
        if read_only():
            say("There is no model yet. Whoever shares this app has to train one first.", "info")
            return
        for problem in store.unreadable_runs().values():
            say(problem, "warning")
        if saved := store.list_runs(MOVIES.name):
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
                jobs.start_job(MOVIES.name, {})
                st.rerun()
        job_panel.job_panel(MOVIES.name)
        if job_panel.can_start():
            st.button("Start again", type="primary", on_click=job_panel.start, args=(MOVIES.name, {}))
            link("datasets", "Or choose other ratings")


def _older_edition_notice(run: MovieRun) -> None:
    """Say that the run has the 2016 edition, and offer the download again."""
    with st.container(horizontal=True, vertical_alignment="center", border=True, key="older-edition"):
        st.markdown(
            "This is the **2016 edition** of MovieLens Small, because the 2018 one could not be downloaded.",
            help=prose(run.record.data.notices[0]),
            width="stretch",
        )
        retry = job_panel.can_start() and st.button("Try the download again", icon=":material/refresh:")
    if retry:
        with errors_shown():
            # Download here: if a job's download failed, it would train on the 2016 edition again.
            with st.spinner("Downloading"):
                fetch_edition(DEFAULT)
            job_panel.start(MOVIES.name, {"data": DEFAULT})
            st.rerun()
