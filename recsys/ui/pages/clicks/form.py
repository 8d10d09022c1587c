"""Setting up a click training: the data and its columns on the page, the model in the sidebar."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from recsys.clicks.config import ClickConfig
from recsys.clicks.presets import preset_sets
from recsys.datasets.clicks import library
from recsys.datasets.clicks.cells import labels_of
from recsys.datasets.clicks.generated import SYNTHETIC
from recsys.datasets.clicks.schema import infer_schema, likely_labels
from recsys.datasets.clicks.sources import Piece
from recsys.datasets.sources import Upload
from recsys.ui import job_panel
from recsys.ui.controls import set_toggles, settings_inputs
from recsys.ui.display import action, errors_shown, plain, say
from recsys.workspace import offline

DATA, UPLOAD = "click-data", "click-upload"
SHOWN_NAMES = {library.SAMPLE_NAME: "Criteo sample", SYNTHETIC: "Synthetic (generated rows)"}
CORRECTIONS = {"numeric": "Read as numbers", "categorical": "Read as categories", "ignore": "Leave out"}
SETTINGS = ("epochs", "layers", "embedding_width", "batch_size", "learning_rate", "wide_rate", "l1", "seed")


def training_form(opened: bool) -> None:
    """Draw the form. The table's columns are shown at once if `opened`, or if it is a user's own."""
    kept = library.list_click_tables()
    built_in = [SYNTHETIC, library.SAMPLE_NAME] if offline() else [library.SAMPLE_NAME, SYNTHETIC]
    with st.sidebar:
        data = st.selectbox(
            "Data",
            list(dict.fromkeys([*kept, *built_in])),
            format_func=lambda name: SHOWN_NAMES.get(name, name),
            key=DATA,
            persist_state="session",
        )
        with st.popover("Upload a table", icon=":material/upload:", width="stretch"):
            st.file_uploader("CSV, TSV, gzip, tar.gz or Parquet", key=UPLOAD, on_change=_keep_upload)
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
        job_panel.start("criteo", {"data": data, **settings, **(columns or {})})
        st.rerun()


@action
def _keep_upload() -> str | None:
    if (file := st.session_state[UPLOAD]) is None:
        return None
    st.session_state[DATA] = library.add_click_table(Upload(file.name, file.getvalue()))
    return f"Kept {file.name} in the workspace."


def _model_settings() -> dict[str, Any]:
    settings = settings_inputs(ClickConfig, ["preset"], {}, "click")
    sets = preset_sets(ClickConfig.of(**settings))
    settings |= set_toggles(sets, [each.name for each in sets if each.default], f"click-{settings['preset']}")
    with st.expander("Settings"):
        pairs = st.text_input(
            "Columns to cross",
            placeholder="Picked on validation rows",
            help="Pairs of columns, such as C1,C2; I1,C9",
            key="click-crosses",
            persist_state="session",
        )
        settings |= settings_inputs(ClickConfig, SETTINGS, {}, "click")
    return settings | {"crosses": [pair for pair in pairs.split(";") if pair.strip()]}


def _column_settings(data: str) -> dict[str, Any] | None:
    """None until there is a label. One is preselected only if no other column has as good a claim."""
    path = library.find_clicks(data).path
    piece, likely = _preview(data, path.stat().st_mtime_ns if path else 0)
    first, *others = st.columns(1 + len(CORRECTIONS))
    label = first.selectbox(
        "Label",
        list(dict.fromkeys([*likely, *piece.table.column_names])),
        0 if len(likely) == 1 else None,
        placeholder="Choose a column",
        key=f"click-label-{data}",
    )
    if label is None:
        say("Choose the label: the column that says which rows were clicked.", "info")
        return None
    labels_of(piece, label)  # names the line at fault
    settings: dict[str, Any] = {"label": label}
    columns = [name for name in piece.table.column_names if name != settings["label"]]
    for place, (field, title) in zip(others, CORRECTIONS.items(), strict=True):
        settings[field] = place.multiselect(
            title, columns, placeholder="As inferred", key=f"click-{field}-{data}"
        )
    schema = infer_schema(piece, ClickConfig.of(**settings))
    examples = piece.table.slice(0, 3).to_pydict()
    rows = [
        (
            name,
            role,
            schema.reasons[name],
            ", ".join(str(cell) for cell in examples[name] if cell not in ("", None)),
        )
        for name, role in schema.roles.items()
    ]
    table = pd.DataFrame(rows, columns=["Column", "Read as", "Why", "First values"])
    roles = ", ".join(f"{count} {role}" for role, count in sorted(Counter(schema.roles.values()).items()))
    st.caption(plain(f"Predicts {label} from the other columns: {roles}"))
    st.dataframe(table, hide_index=True, height=min(248, 38 + 35 * len(table)))
    return settings


@st.cache_resource(max_entries=1, show_spinner="Reading the first rows")
def _preview(data: str, changed: int) -> tuple[Piece, list[str]]:
    piece = library.find_clicks(data).first_piece()
    return piece, likely_labels(piece)
