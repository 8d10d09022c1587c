"""Inputs that several pages use: a toggle for each feature set, an input for each setting, a box of runs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from recsys.config import DeclaredSet, RunConfig
from recsys.datasets.sources import Upload
from recsys.runs.record import RunRecord
from recsys.ui import state
from recsys.ui.display import plain

SIDES = {"wide": ("Wide", "orange", "memorises"), "deep": ("Deep", "blue", "generalises")}
PRESETS = {"Wide only": {"wide"}, "Deep only": {"deep"}, "Both": {"wide", "deep"}}
LABELS = {"l1": "L1 strength"}


def set_toggles(sets: Sequence[DeclaredSet], on: Collection[str], key: str) -> dict[str, list[str]]:
    """Presets, then the toggles by side. Returns {"wide": names, "deep": names}, as training takes them.

    `on` are the sets that start switched on. The choice lasts for the session, until `key` changes.
    """
    keys = {each.name: f"{key}-{each.name}" for each in sets}
    for each in sets:
        st.session_state.setdefault(keys[each.name], each.name in on)
    usual = [each for each in sets if each.default or each.name in on]
    presets = {name: {each.name for each in usual if each.side in sides} for name, sides in PRESETS.items()}
    now = {name for name in keys if st.session_state[keys[name]]}
    preset = f"{key}-preset"
    st.session_state[preset] = next((name for name in presets if presets[name] == now), None)

    def apply() -> None:
        if picked := st.session_state[preset]:
            st.session_state.update({keys[name]: name in presets[picked] for name in keys})

    st.segmented_control(
        "Presets",
        list(presets),
        key=preset,
        on_change=apply,
        label_visibility="collapsed",
        width="stretch",
        size="small",
        wrap=False,
    )
    with st.container(gap="xxsmall", key=f"toggles-{key}"):
        for side, (title, colour, verb) in SIDES.items():
            st.markdown(f"**:{colour}[{title}]** :gray[{verb}]")
            for each in sets:
                if each.side == side:
                    st.toggle(
                        plain(each.label),
                        key=keys[each.name],
                        help=plain(each.description),
                        persist_state="session",
                        width="stretch",
                    )
    return {side: [each.name for each in sets if each.side == side and each.name in now] for side in SIDES}


def settings_inputs(
    config: type[RunConfig], names: Sequence[str], values: Mapping[str, Any], key: str
) -> dict[str, Any]:
    """An input for each named field, starting from `values` or else its default.

    Returns settings for `config.of` and for training, which check them. An input left empty is left out.
    """
    given = {
        name: _input(name, field, values.get(name, field.default), f"{key}-{name}")
        for name in names
        for field in [config.model_fields[name]]
    }
    return {name: value for name, value in given.items() if value not in (None, "", [])}


def choose_run(label: str, records: Sequence[RunRecord], usual: str | None, key: str) -> RunRecord:
    """A box of runs, which starts at `usual` and returns there if the chosen run has gone."""
    by_name = {record.name: record for record in records}
    key = f"{key}-{records[0].task}"
    if st.session_state.get(key) not in by_name:
        st.session_state[key] = usual if usual in by_name else records[0].name
    return by_name[st.selectbox(label, list(by_name), key=key, persist_state="session", width=320)]


def files_input(label: str, key: str, several: bool = False) -> list[Upload]:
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
        st.file_uploader(label, accept_multiple_files=several, key=f"{key}-{turn}", on_change=take)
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


def _input(name: str, field: FieldInfo, value: Any, key: str) -> Any:
    label = LABELS.get(name, name.replace("_", " ").capitalize())
    common: dict[str, Any] = {"key": key, "help": plain(field.description), "persist_state": "session"}
    kind = field.annotation
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
        common["placeholder"] = "Automatic"
    if get_origin(kind) is Literal:
        return st.selectbox(label, get_args(kind), get_args(kind).index(value), **common)
    if kind is bool:
        return st.checkbox(label, value, **common)
    if kind is int:
        return st.number_input(label, value=value, step=1, **common)
    if kind is float:
        step = abs(value or 0.01) / 2
        return st.number_input(label, value=value and float(value), step=step, format="%g", **common)
    if get_origin(kind) is tuple:
        text = st.text_input(label, ", ".join(map(str, value or ())), **common)
        return [item.strip() for item in text.split(",") if item.strip()]
    return st.text_input(label, value or "", **common).strip()
