"""The draft: the settings that Retrain would use. They are the active run's, with the changes in the address.

The address names the run (`run`), the sets switched `off` and `on`, and other `settings` as NAME:VALUE.
"""

import weakref
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import streamlit as st

from features.layout import SIDES
from features.sets import FeatureSet
from recsys.movies.config import PAPER, MovieConfig
from recsys.movies.menu import Menu
from recsys.movies.run import MovieRun
from recsys.movies.task import MOVIES
from recsys.runs import store
from recsys.ui import loading, state
from recsys.ui.controls import setting_from_text, setting_text
from recsys.ui.display import named
from recsys.ui.labels import left_out, setting_label

RUN, OFF, ON, SETTINGS = "run", "off", "on", "settings"


class Draft(MutableMapping[str, Any]):
    """The fields of `MovieConfig` as JSON, unchecked. Setting one changes the address.

    To switch a set on: `draft["wide"] = [*draft["wide"], name]`.
    """

    def __init__(self, run: MovieRun) -> None:
        # Streamlit keeps old widgets' callbacks, which must not keep their runs in memory.
        self._run, self._name = weakref.ref(run), run.name
        self.trained = run.config.model_dump(mode="json") | {
            side: [each.name for each in run.sets_to_retrain if each.side == side] for side in SIDES
        }

    @property
    def run(self) -> MovieRun:
        return self._run() or loading.movie_run(self._name)

    @property
    def sets(self) -> list[FeatureSet]:
        """The sets that have a toggle."""
        return list(self.run.sets_on_offer(state.read(ON, [])))

    def reset(self) -> None:
        """Return to the run's own settings."""
        _forget()

    def __getitem__(self, name: str) -> Any:
        if name not in SIDES:
            return self._changed_settings().get(name, self.trained[name])
        sets = self.sets
        on, off = (state.read(switch, list[str](), [each.name for each in sets]) for switch in (ON, OFF))
        chosen = {*self.trained[name], *on} - {*off}
        return [each.name for each in sets if each.side == name and each.name in chosen]

    def __setitem__(self, name: str, value: Any) -> None:
        wanted = {**self, name: value}
        if name == "preset" and value != self[name]:
            wanted |= self._of_preset(value)
        before, now = _set_names(self.trained), _set_names(wanted)
        changes = {
            OFF: [each for each in before if each not in now],
            ON: [each for each in now if each not in before],
            SETTINGS: [f"{each}:{text}" for each, text in _differing(self.trained, wanted).items()],
        }
        for part, texts in changes.items():
            state.write(part, texts)
        state.write(RUN, self.run.record.id if any(changes.values()) else None)

    def __delitem__(self, name: str) -> None:
        self[name] = self.trained[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.trained)

    def __len__(self) -> int:
        return len(self.trained)

    def _of_preset(self, preset: str) -> dict[str, Any]:
        """The sets and the settings that come with a preset. The run's own preset brings back the run's."""
        ratings = self.run.record.data.ratings
        config = MovieConfig.of(preset=preset).for_ratings(ratings)
        sets = Menu.of(self.run.menu.catalogue, config).choose(config, ratings)
        usual = config.model_dump(mode="json") | {s: [e.name for e in sets if e.side == s] for s in SIDES}
        chosen = self.trained if preset == self.trained["preset"] else usual
        return {name: chosen[name] for name in (*PAPER, *SIDES)}

    def _changed_settings(self) -> dict[str, Any]:
        def parse(text: str) -> tuple[str, Any]:
            name, _, value = text.partition(":")
            if name in SIDES or name not in self.trained:
                raise ValueError(text)
            return name, setting_from_text(MovieConfig.model_fields[name], value)

        return dict(state.read_each(SETTINGS, parse))


def follow_active_run() -> None:
    """Drop the draft once another run is active. Every page calls this, with or without the sidebar."""
    if not any(state.read(part, []) for part in (RUN, OFF, ON, SETTINGS)):
        return
    name = store.active_run(MOVIES.name)
    active = store.id_of(name)
    if state.read(RUN, active) == active:
        state.write(RUN, active or None)  # A link that names no run is for the active one.
        return
    _forget()
    if state.just_opened():
        st.toast("This link's toggles were for a run that is no longer active, so they are left out.")


def describe(run: MovieRun, settings: Mapping[str, Any]) -> str:
    """How settings differ from a run's, such as "without Tags; Epochs: 3". Empty if they do not."""
    trained = Draft(run).trained
    settings = trained | dict(settings)
    before, now = _set_names(trained), _set_names(settings)
    offered = run.sets_on_offer(now)
    gone = left_out([each for each in offered if each.name in {*before, *now}], {*before} - {*now})
    added = [each.label for each in offered if each.name in now and each.name not in before]
    pieces = [f"{word} {named(labels)}" for word, labels in (("without", gone), ("with", added)) if labels]
    for name, text in _differing(trained, settings).items():
        pieces.append(
            f"{setting_label(name)}: {text or ('automatic' if settings[name] is None else 'empty')}"
        )
    return "; ".join(pieces)


def _set_names(settings: Mapping[str, Any]) -> list[str]:
    return [name for side in SIDES for name in settings[side]]


def _differing(trained: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, str]:
    texts = {name: setting_text(settings[name]) for name in trained if name not in SIDES}
    return {name: text for name, text in texts.items() if text != setting_text(trained[name])}


def _forget() -> None:
    for part in (RUN, OFF, ON, SETTINGS):
        state.write(part, None)
