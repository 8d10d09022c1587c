"""The sidebar of the movie pages."""

from dataclasses import dataclass

import streamlit as st

from features.registry import movie_sets
from recsys.runs import store
from recsys.runs.movie_run import MovieRun
from recsys.ui import loading
from recsys.ui.controls import set_toggles


@dataclass(frozen=True)
class Model:
    """The active run, and the names of the feature sets whose toggles are on."""

    run: MovieRun
    chosen: frozenset[str]

    @property
    def off(self) -> tuple[str, ...]:
        """The run's sets that are switched off, for a preview."""
        return tuple(each.name for each in self.run.sets if each.name not in self.chosen)


def active_model() -> Model | None:
    """Draw the sidebar for the active run."""
    run = loading.movie_run(store.choose_run(None, "movielens"))
    with st.sidebar:
        chosen = set_toggles(movie_sets(), [each.name for each in run.sets], f"sets-{run.record.id}")
    return Model(run, frozenset(chosen["wide"] + chosen["deep"]))
