"""The Clicks page's form: which table, how its columns are read, and the model's settings."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from recsys.clicks.config import ClickConfig
from recsys.clicks.presets import preset_sets
from recsys.clicks.task import CLICKS
from recsys.datasets.clicks import find, labels
from recsys.datasets.clicks.pieces import Piece
from recsys.datasets.clicks.schema import Schema, infer_schema
from recsys.datasets.clicks.synthetic import SYNTHETIC
from recsys.datasets.sources import Upload
from recsys.errors import RecsysError
from recsys.ui import job_panel, state
from recsys.ui.controls import files_input, set_toggles, settings_inputs
from recsys.ui.display import action, errors_shown, plain, say
from recsys.workspace import offline

FORM, FILES, PATH, NAME = "click-form", "click-upload", "click-path", "click-name"
SHOWN_NAMES = {find.SAMPLE_NAME: "Criteo sample", SYNTHETIC: "Synthetic (generated rows)"}
CORRECTIONS = {
    "numeric": "Read as numbers",
    "categorical": "Read as categories",
    "many_valued": "Read as lists",
    "ignore": "Leave out",
}
ROLES = {
    "numeric": "Number",
    "categorical": "Category",
    "many-valued": "List",
    "date": "Hour and weekday",
    "ignored": "Left out",
}
SPLITS = {"time": "The latest rows", "random": "Random rows"}
SETTINGS = ("epochs", "layers", "embedding_width", "batch_size", "learning_rate", "wide_rate", "l1", "seed")

Version = tuple[str, int]  # a table's name, and when its file last changed


def training_form(opened: bool) -> None:
    """Draw the form. The table's columns are shown at once if `opened`, or if it is a user's own."""
    kept = find.list_click_tables()
    with st.sidebar:
        data = _choose_table(kept)
        settings = _model_settings()
    # The sample is fetched by the training, not by looking at this page.
    columns: dict[str, Any] | None = {}
    if data in kept or data == SYNTHETIC:
        columns = None  # until they are chosen without a mistake
        with (
            st.expander("Columns of the chosen data", expanded=opened or data not in SHOWN_NAMES),
            errors_shown(),
        ):
            columns = _column_settings(data)
    icon, waiting = ":material/model_training:", columns is None or not job_panel.can_start()
    if st.sidebar.button("Train", type="primary", icon=icon, width="stretch", disabled=waiting):
        job_panel.start(CLICKS.name, {"data": data, **settings, **(columns or {})})
        st.rerun()


def _form() -> dict[str, Any]:
    """What this tab has chosen: "data", "refusal" of the last table added, and each table's "columns"."""
    return state.kept(FORM, lambda: {"data": None, "refusal": None, "columns": {}})


def _choose_table(kept: list[str]) -> str:
    form = _form()
    built_in = [SYNTHETIC, find.SAMPLE_NAME] if offline() else [find.SAMPLE_NAME, SYNTHETIC]
    names = list(dict.fromkeys([*kept, *built_in]))
    data = form["data"] if form["data"] in names else names[0]
    shown = state.showing("click-data", data, partial(form.__setitem__, "data"))
    st.selectbox("Data", names, format_func=lambda name: SHOWN_NAMES.get(name, name), **shown)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Add a table", icon=":material/upload:", width="stretch"):
            _add_form()
        if data in kept:
            with st.popover("Remove", type="tertiary", key=f"click-ask-remove-{data}"):
                st.caption(plain(f"This deletes the workspace's copy of {data}. Its runs keep working."))
                st.button("Remove for good", on_click=_remove, args=(data,), key=f"click-remove-{data}")
    return data


def _add_form() -> None:
    files = files_input("CSV, TSV, gzip, zip, tar.gz or Parquet", FILES)
    path = st.text_input(
        "Or a file or a folder of days on the machine that runs the app", **state.in_tab(PATH)
    )
    name = st.text_input("Name", placeholder="Taken from the file", **state.in_tab(NAME))
    given, refusal = (tuple(files), path, name), _form()["refusal"]
    error = refusal[1] if refusal and refusal[0] == given else None
    if error:
        say(error)
    with st.container(horizontal=True):
        st.button("Add the table", icon=":material/add:", on_click=_add, args=(files, False))
        if error and error.field == "replace":
            st.button("Replace it", on_click=_add, args=(files, True))


@action
def _add(files: list[Upload], replace: bool) -> str | None:
    """Keep the table and choose it. After a refusal, the inputs stay as they are."""
    form, path, name = _form(), st.session_state[PATH], st.session_state[NAME]
    try:
        if bool(files) == bool(path.strip()):
            raise RecsysError("Give either a file or a path.")
        source = files[0] if files else Path(path.strip())
        form["data"] = find.add_click_table(source, name.strip() or None, replace=replace)
    except RecsysError as error:
        form["refusal"] = (tuple(files), path, name), error
        return None
    files.clear()
    form["refusal"], st.session_state[PATH], st.session_state[NAME] = None, "", ""
    return f"Kept {form['data']} in the workspace."


@action
def _remove(name: str) -> str | None:
    if name not in find.list_click_tables():  # It is the second half of a double click.
        return None
    moved = find.remove_click_table(name)
    _form()["columns"].pop(name, None)
    return f"Removed {name}." + (f" In case it is your only copy, it is now {moved}." if moved else "")


def _model_settings() -> dict[str, Any]:
    settings = settings_inputs(ClickConfig, ["preset"], "click")
    sets = preset_sets(ClickConfig.of(**settings))
    settings |= set_toggles(sets, [each.name for each in sets if each.default], f"click-{settings['preset']}")
    with st.expander("Settings"):
        pairs = st.text_input(
            "Columns to cross",
            placeholder="Picked on validation rows",
            help="Pairs of columns, such as C1,C2; site,hour of timestamp",
            **state.in_tab("click-crosses"),
        )
        settings |= settings_inputs(ClickConfig, SETTINGS, "click")
    return settings | {"crosses": [pair for pair in pairs.split(";") if pair.strip()]}


def _column_settings(data: str) -> dict[str, Any] | None:
    """Draw every picker, then what they give or what is wrong. Returns their settings, once there is a label.

    A choice that the table no longer offers, as after it was replaced, is passed over.
    """
    path = find.find_clicks(data).path
    version = data, path.stat().st_mtime_ns if path else 0
    piece, likely = _preview(version)
    chosen, settings = _form()["columns"].setdefault(data, {}), {}

    def pick(place: Any, field: str, title: str, options: list[str], usual: str | None, **more: Any) -> Any:
        value = settings[field] = chosen[field] if chosen.get(field) in options else usual
        shown = state.showing(f"click-{field}", value, partial(chosen.__setitem__, field))
        place.selectbox(title, options, None, **more, **shown)
        return value

    headers, places = list(dict.fromkeys([*likely, *piece.table.column_names])), st.columns(4)
    only = likely[0] if len(likely) == 1 else None
    label = pick(places[0], "label", "Label", headers, only, placeholder="Choose a column")
    values = _label_values(version, label) if label else []
    evident = labels.evident_positive(values) if len(values) > 1 else None
    pick(places[1], "positive", "Value for a click", values, evident, placeholder="Choose a value")
    others = [name for name in piece.table.column_names if name != label]
    pick(places[2], "time", "Time column", others, None, placeholder="As inferred")
    automatic = "The latest rows, if dated"
    pick(places[3], "split", "Measure on", list(SPLITS), None, placeholder=automatic, format_func=SPLITS.get)
    for place, (field, title) in zip(st.columns(4), CORRECTIONS.items(), strict=True):
        settings[field] = [name for name in chosen.get(field, ()) if name in others]
        shown = state.showing(f"click-{field}", settings[field], partial(chosen.__setitem__, field))
        place.multiselect(title, others, placeholder="As inferred", **shown)
    if label is None:
        say("Choose the label: the column that says which rows were clicked.", "info")
        return None
    _show_columns(piece, _schema(version, settings))
    return settings


def _show_columns(piece: Piece, schema: Schema) -> None:
    examples = piece.table.slice(0, 3).to_pydict()
    rows = [
        (name, ROLES[role], reason, ", ".join(str(cell) for cell in examples[name] if cell not in ("", None)))
        for name, (role, reason, _) in schema.verdicts.items()
    ]
    roles = ", ".join(f"{count} {role}" for role, count in sorted(Counter(schema.roles.values()).items()))
    dated = f" The rows are dated by {schema.time}." if schema.time else ""
    st.caption(
        plain(f"Predicts whether {schema.label} is {schema.positive} from the others: {roles}.{dated}")
    )
    table = pd.DataFrame(rows, columns=["Column", "Read as", "Why", "First values"])
    st.dataframe(table, hide_index=True, height=min(248, 38 + 35 * len(table)))


@st.cache_resource(max_entries=1, show_spinner="Reading the first rows")
def _preview(version: Version) -> tuple[Piece, list[str]]:
    piece = find.find_clicks(version[0]).first_piece()
    return piece, labels.likely_labels(piece)


@st.cache_data(max_entries=4, show_spinner=False)
def _label_values(version: Version, label: str) -> list[str]:
    return labels.label_values(_preview(version)[0], label)[:2]


@st.cache_data(max_entries=8, show_spinner=False)
def _schema(version: Version, settings: dict[str, Any]) -> Schema:
    return infer_schema(find.find_clicks(version[0]), ClickConfig.of(**settings))
