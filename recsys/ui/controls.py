"""Inputs that several pages use: a toggle for each feature set, an input for each setting, a box of runs."""

from collections.abc import Callable, Collection, MutableMapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from features.sets import Side
from recsys.config import DeclaredSet, RunConfig, kind_of
from recsys.datasets.sources import Upload
from recsys.runs.record import RunRecord
from recsys.ui import state
from recsys.ui.display import plain
from recsys.ui.labels import setting_label


class SideStyle(NamedTuple):
    colour: str
    verb: str


SIDES: dict[Side, SideStyle] = {
    "wide": SideStyle("orange", "memorises"),
    "deep": SideStyle("blue", "generalises"),
}
PRESETS = {"Wide only": {"wide"}, "Deep only": {"deep"}, "Both": {"wide", "deep"}}
LARGEST_NUMBER = 2**53 - 1  # that a browser holds exactly

Settings = MutableMapping[str, Any]


def set_toggles(
    sets: Sequence[DeclaredSet], on: Collection[str], key: str, draft: Settings | None = None
) -> dict[str, list[str]]:
    """Presets, then the toggles by side. Returns {"wide": names, "deep": names}, as training takes them.

    `on` are the sets that start switched on. The choice is kept in `draft`, or else in the tab under `key`.
    """
    chosen: Settings = state.kept(f"{key}-draft", dict) if draft is None else draft

    def switched_on() -> set[str]:
        return {name for side in SIDES for name in chosen.get(side, on)}

    def by_side(names: Collection[str]) -> dict[str, list[str]]:
        return {
            side: [each.name for each in sets if each.side == side and each.name in names] for side in SIDES
        }

    def switch(name: str, value: bool) -> None:
        chosen.update(by_side(switched_on() | {name} if value else switched_on() - {name}))

    now, usual = switched_on(), [each for each in sets if each.default or each.name in on]
    presets = {name: {each.name for each in usual if each.side in sides} for name, sides in PRESETS.items()}
    preset = next((name for name in presets if by_side(presets[name]) == by_side(now)), None)
    st.segmented_control(
        "Presets",
        list(presets),
        label_visibility="collapsed",
        width="stretch",
        size="small",
        wrap=False,
        **state.showing(f"{key}-preset", preset, lambda name: name and chosen.update(by_side(presets[name]))),
    )
    with st.container(gap="xxsmall", key=f"toggles-{key}"):
        for side, (colour, verb) in SIDES.items():
            st.markdown(f"**:{colour}[{side.capitalize()}]** :gray[{verb}]")
            for each in sets:
                if each.side == side:
                    shown = state.showing(f"{key}-{each.name}", each.name in now, partial(switch, each.name))
                    st.toggle(plain(each.label), help=plain(each.description), width="stretch", **shown)
    return by_side(now)


def settings_inputs(
    config: type[RunConfig], names: Sequence[str], key: str, draft: Settings | None = None
) -> dict[str, Any]:
    """An input for each named field, starting from its default.

    Changes are kept in `draft`, or else in the tab under `key`. Returns settings for `config.of` and for
    training, which check them. An input left empty is left out.
    """
    chosen: Settings = state.kept(f"{key}-draft", dict) if draft is None else draft
    given = {}
    for name in names:
        field = config.model_fields[name]
        given[name] = chosen.get(name, field.default)
        _input(setting_label(name), field, given[name], f"{key}-{name}", partial(chosen.__setitem__, name))
    return {name: value for name, value in given.items() if value not in (None, "", [], ())}


def setting_text(value: Any) -> str:
    """A setting as someone would type it."""
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def setting_from_text(field: FieldInfo, text: str) -> Any:
    """The reverse of `setting_text`. A value that the field's input could not show is a ValueError."""
    kind, optional = kind_of(field)
    if optional and not text.strip():
        return None
    if get_origin(kind) is tuple:
        return [item.strip() for item in text.split(",") if item.strip()]
    if choices := (False, True) if kind is bool else get_args(kind) if get_origin(kind) is Literal else ():
        return choices[[str(choice) for choice in choices].index(text)]
    if kind not in (int, float):
        return text.strip()
    if not abs(number := kind(text)) <= LARGEST_NUMBER:
        raise ValueError(text)
    return number


def choose_run(label: str, records: Sequence[RunRecord], usual: str | None, key: str) -> RunRecord:
    """A box of runs, which starts at `usual` and returns there if the chosen run has gone.

    The address holds the run's id, so the choice follows a rename.
    """
    by_name, key = {record.name: record for record in records}, f"{key}-{records[0].task}"
    wanted = state.read(key, "")
    chosen = next((each for each in records if each.id == wanted), by_name.get(usual or "", records[0]))
    shown = state.showing(
        f"{key}-{hash(tuple(by_name))}", chosen.name, lambda name: state.write(key, by_name[name].id)
    )
    st.selectbox(label, list(by_name), width=320, **shown)
    return chosen


def files_input(label: str, key: str, several: bool = False, max_mb: int | None = None) -> list[Upload]:
    """An uploader whose files the tab keeps until they are removed, here or by clearing the returned list.

    Streamlit's own uploader forgets its files once it is out of sight, so it only hands them over.
    """
    files: list[Upload] = state.kept(key, list)
    turn = state.kept(f"{key}-turn", int)

    def take() -> None:
        given = st.session_state[f"{key}-{turn}"]
        new = [Upload(file.name, file.getvalue()) for file in (given if several else [given]) if file]
        files[:] = {file.name: file for file in [*(files if several else []), *new]}.values()
        st.session_state[f"{key}-turn"] += 1  # A new key empties the uploader.

    with st.container(gap="xxsmall", key=f"{key}-box"):
        st.file_uploader(
            label, accept_multiple_files=several, max_upload_size=max_mb, key=f"{key}-{turn}", on_change=take
        )
        for file in files:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":material/draft: {plain(file.name)}", width="stretch")
                st.button(
                    "Remove file",
                    f"{key}-remove-{file.name}",
                    type="tertiary",
                    on_click=files.remove,
                    args=(file,),
                )
    return files


def _input(label: str, field: FieldInfo, value: Any, key: str, save: Callable[[Any], None]) -> None:
    kind, optional = kind_of(field)
    common: dict[str, Any] = {"help": plain(field.description)}
    if kind is bool:
        st.checkbox(label, **common, **state.showing(key, bool(value), save))
        return
    if optional:
        common["placeholder"] = "Automatic"
    if get_origin(kind) is Literal:
        st.selectbox(
            label, get_args(kind), None if optional else 0, **common, **state.showing(key, value, save)
        )
    elif kind in (int, float):
        common |= {"step": 1} if kind is int else {"step": abs(field.default or 0.01) / 2, "format": "%g"}
        shown = state.showing(key, None if value is None else kind(value), save)
        st.number_input(label, value=None if optional else "min", **common, **shown)
    else:
        shown = state.showing(key, setting_text(value), lambda text: save(setting_from_text(field, text)))
        st.text_input(label, **common, **shown)
