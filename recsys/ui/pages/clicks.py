"""The Clicks page: train on a table, and see how good the run is and what it memorised."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from recsys.clicks.config import ClickConfig
from recsys.clicks.evaluation import curve_points
from recsys.clicks.presets import preset_sets
from recsys.clicks.run import PROBABILITY, ClickRun
from recsys.clicks.task import CLICKS
from recsys.datasets.clicks import find
from recsys.datasets.clicks.cells import labels_of
from recsys.datasets.clicks.pieces import LABEL, Piece
from recsys.datasets.clicks.schema import infer_schema, likely_labels
from recsys.datasets.clicks.synthetic import SYNTHETIC
from recsys.datasets.sources import Upload
from recsys.runs import store
from recsys.text import to_csv
from recsys.ui import charts, job_panel, loading
from recsys.ui.controls import set_toggles, settings_inputs
from recsys.ui.display import action, errors_shown, plain, prose, say
from recsys.ui.launch import read_only
from recsys.workspace import offline

METRICS = {
    "auc": ("AUC", "The chance that a clicked row outscores one without a click. Guessing gets 0.5."),
    "log_loss": ("Log loss", "How surprised the model was by what happened. Lower is better."),
    "calibration": ("Predicted ÷ real clicks", "1 means that it expects as many clicks as there were."),
    "calibration_error": ("Calibration error", "The usual gap between predicted and real click rates."),
}
OURS = "Wide&Deep"
CURVE_HEIGHT = 300
SHOWN_CROSSES = 6  # in each direction
DATA, UPLOAD = "click-data", "click-upload"
SHOWN_NAMES = {find.SAMPLE_NAME: "Criteo sample", SYNTHETIC: "Synthetic (generated rows)"}
CORRECTIONS = {"numeric": "Read as numbers", "categorical": "Read as categories", "ignore": "Leave out"}
SETTINGS = ("epochs", "layers", "embedding_width", "batch_size", "learning_rate", "wide_rate", "l1", "seed")


def show() -> None:
    st.title("Clicks")
    st.caption("The same Wide&Deep network, predicting which adverts are clicked.")
    job_panel.job_panel(
        CLICKS.name, lambda job: say(f"Trained {job.run}. It is now the active click run.", "success")
    )
    names = [record.name for record in store.list_runs(CLICKS.name)]
    if not read_only():
        with errors_shown():
            _training_form(opened=not names)
    if not names:
        say(
            "No click model is trained yet." + ("" if read_only() else " Choose data and press Train."),
            "info",
        )
        return
    active = store.active_run(CLICKS.name) or names[0]
    name = st.selectbox("Run", names, names.index(active), key=f"click-run-{active}", width=320)
    run = loading.click_run(name)
    _figures(run)
    _charts(run)
    _wide_side(run)
    _score_a_file(run)


def _figures(run: ClickRun) -> None:
    data = run.record.data
    if data.generated:
        say("This run learned from generated rows. Its figures say nothing about real clicks.", "warning")
    if run.record.suspect:
        say(f"This run is suspect. {run.record.suspect}", "warning")
    how = "cross-validated" if run.record.details.folds else f"from {len(run.held_out):,} held-out rows"
    st.caption(
        plain(f"{data.name}: {data.rows:,} rows, {data.clicks / data.rows:.1%} clicked.")
        + f" The figures are {how}, with 95% intervals."
    )
    cards = st.container(horizontal=True)
    for key, (label, meaning) in METRICS.items():
        figure = run.metrics[key]
        with cards.container(border=True, gap=None):
            st.metric(label, f"{figure['value']:.3f}", help=meaning)
            st.caption(f"{figure['low']:.3f} to {figure['high']:.3f}")
    models = {OURS: run.metrics} | {name.capitalize(): of for name, of in run.baselines.items()}
    cell = "{value:.4f} :gray[({low:.3f} to {high:.3f})]"
    rows = [
        {"Model": plain(model)} | {label: cell.format(**of[key]) for key, (label, _) in METRICS.items()}
        for model, of in models.items()
    ]
    st.table(pd.DataFrame(rows).set_index("Model"), border="horizontal")
    with st.expander("What this run assumed and found"):
        st.markdown("\n".join(f"- {prose(notice)}" for notice in data.notices))


def _charts(run: ClickRun) -> None:
    details, curves = run.record.details, _curves(run.record.id, run)
    learning, roc, calibration = st.columns(3, gap="medium")
    with learning:
        st.subheader("Learning curves")
        st.caption(f"Lower is better.{' From the first fold.' if details.folds else ''}")
        charts.learning_curves(details.curve, CURVE_HEIGHT)
    with roc:
        st.subheader("ROC")
        st.caption("Further above the diagonal is better.")
        charts.roc(curves["roc"])
    with calibration:
        st.subheader("Calibration")
        st.caption("Each point is a tenth of the rows. On the diagonal is right.")
        charts.calibration(curves["calibration"])
    if details.folds:
        st.subheader("Spread between folds")
        st.caption("The AUC of each fold. On so little data, one split could have given any of these.")
        charts.folds(details.folds)


@st.cache_data(max_entries=4, show_spinner=False)
def _curves(run_id: str, _run: ClickRun) -> dict[str, pd.DataFrame]:
    names = {PROBABILITY: OURS} | {name: name.capitalize() for name in _run.baselines}
    return curve_points(_run.held_out[LABEL], _run.held_out[list(names)].rename(columns=names))


def _wide_side(run: ClickRun) -> None:
    crosses, sparsity = st.columns([2, 1], gap="medium")
    with crosses:
        st.subheader("Strongest crosses")
        strongest = run.strongest_crosses(SHOWN_CROSSES)
        if len(strongest):
            st.caption("What a pair of values adds to the log-odds of a click, beyond each value alone.")
            pairs = strongest[["first", "second", "weight"]].itertuples(index=False)
            rows = [charts.signed_row(f"{first} and {second}", weight) for first, second, weight in pairs]
            charts.row_chart(rows, "The strongest crosses")
        else:
            st.caption("This run has no crosses, or L1 left none with a weight.")
    with sparsity:
        st.subheader("Sparsity")
        tables = run.record.details.sparsity_by_set
        st.caption(
            "The wide weights that are not exactly zero." if tables else "This run has no wide tables."
        )
        sets = [(each.label, tables[each.name]) for each in run.model.encoder.sets if tables.get(each.name)]
        shares = [charts.share_row(label, table["nonzero"], table["weights"]) for label, table in sets]
        charts.row_chart(shares, "Share of weights in use", (0, 1))


def _score_a_file(run: ClickRun) -> None:
    st.subheader("Score new rows")
    file = st.file_uploader("A table with this run's columns. It needs no label.", key="click-rows")
    if file is None:
        return
    with errors_shown():
        table, notices = _scored(run.record.id, file.file_id, run, Upload(file.name, file.getvalue()))
        for notice in notices:
            say(notice, "warning")
        st.download_button(
            "Download a probability for each row", table, "probabilities.csv", on_click="ignore"
        )


@st.cache_data(max_entries=1, show_spinner="Scoring")
def _scored(run_id: str, file_id: str, _run: ClickRun, _rows: Upload) -> tuple[str, list[str]]:
    notices: list[str] = []
    return to_csv(pd.DataFrame({PROBABILITY: _run.predict(_rows, notices.append)})), notices


def _training_form(opened: bool) -> None:
    """Draw the form. The table's columns are shown at once if `opened`, or if it is a user's own."""
    kept = find.list_click_tables()
    built_in = [SYNTHETIC, find.SAMPLE_NAME] if offline() else [find.SAMPLE_NAME, SYNTHETIC]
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
        job_panel.start(CLICKS.name, {"data": data, **settings, **(columns or {})})
        st.rerun()


@action
def _keep_upload() -> str | None:
    if (file := st.session_state[UPLOAD]) is None:
        return None
    st.session_state[DATA] = find.add_click_table(Upload(file.name, file.getvalue()))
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
    """Draw the column pickers, and return their settings, or None until a label is chosen.

    A label is preselected only if exactly one column looks like one.
    """
    path = find.find_clicks(data).path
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
    piece = find.find_clicks(data).first_piece()
    return piece, likely_labels(piece)
