"""The click task: train on a table, and see how good the run is and what it memorised."""

import pandas as pd
import streamlit as st

from recsys.clicks.run import PROBABILITY, ClickRun
from recsys.datasets.sources import Upload
from recsys.runs import store
from recsys.text import to_csv
from recsys.ui import loading
from recsys.ui.access import read_only
from recsys.ui.charts import learning_curves
from recsys.ui.display import errors_shown, plain, prose, say
from recsys.ui.job_panel import job_panel
from recsys.ui.pages.clicks import charts
from recsys.ui.pages.clicks.form import training_form

METRICS = {
    "auc": ("AUC", "The chance that a clicked row outscores one without a click. Guessing gets 0.5."),
    "log_loss": ("Log loss", "How surprised the model was by what happened. Lower is better."),
    "calibration": ("Predicted ÷ real clicks", "1 means that it expects as many clicks as there were."),
    "calibration_error": ("Calibration error", "The usual gap between predicted and real click rates."),
}
CURVE_HEIGHT = 300
SHOWN_CROSSES = 6  # in each direction


def show() -> None:
    st.title("Clicks")
    st.caption("The same Wide&Deep network, predicting which adverts are clicked.")
    job_panel("criteo", lambda job: say(f"Trained {job.run}. It is now the active click run.", "success"))
    names = [record.name for record in store.list_runs("criteo")]
    if not read_only():
        with errors_shown():
            training_form(opened=not names)
    if not names:
        say(
            "No click model is trained yet." + ("" if read_only() else " Choose data and press Train."),
            "info",
        )
        return
    active = store.active_run("criteo") or names[0]
    name = st.selectbox("Run", names, names.index(active), key=f"click-run-{active}", width=320)
    run = loading.click_run(name)
    _figures(run)
    _charts(run)
    _wide_side(run)
    _score_a_file(run)


def _figures(run: ClickRun) -> None:
    data = run.record.data
    if data["generated"]:
        say("This run learned from generated rows. Its figures say nothing about real clicks.", "warning")
    if run.record.suspect:
        say(f"This run is suspect. {run.record.suspect}", "warning")
    how = "cross-validated" if run.record.details["folds"] else f"from {len(run.held_out):,} held-out rows"
    st.caption(
        plain(f"{data['name']}: {data['rows']:,} rows, {data['clicks'] / data['rows']:.1%} clicked.")
        + f" The figures are {how}, with 95% intervals."
    )
    cards = st.container(horizontal=True)
    for key, (label, meaning) in METRICS.items():
        figure = run.metrics[key]
        with cards.container(border=True, gap=None):
            st.metric(label, f"{figure['value']:.3f}", help=meaning)
            st.caption(f"{figure['low']:.3f} to {figure['high']:.3f}")
    models = {charts.OURS: run.metrics} | {name.capitalize(): of for name, of in run.baselines.items()}
    cell = "{value:.4f} :gray[({low:.3f} to {high:.3f})]"
    rows = [
        {"Model": plain(model)} | {label: cell.format(**of[key]) for key, (label, _) in METRICS.items()}
        for model, of in models.items()
    ]
    st.table(pd.DataFrame(rows).set_index("Model"), border="horizontal")
    with st.expander("What this run assumed and found"):
        st.markdown("\n".join(f"- {prose(notice)}" for notice in data["notices"]))


def _charts(run: ClickRun) -> None:
    details, curves = run.record.details, charts.curves(run.record.id, run)
    learning, roc, calibration = st.columns(3, gap="medium")
    with learning:
        st.subheader("Learning curves")
        st.caption(f"Lower is better.{' From the first fold.' if details['folds'] else ''}")
        learning_curves(details["curve"], CURVE_HEIGHT)
    with roc:
        st.subheader("ROC")
        st.caption("Further above the diagonal is better.")
        charts.roc(curves["roc"])
    with calibration:
        st.subheader("Calibration")
        st.caption("Each point is a tenth of the rows. On the diagonal is right.")
        charts.calibration(curves["calibration"])
    if details["folds"]:
        st.subheader("Spread between folds")
        st.caption("The AUC of each fold. On so little data, one split could have given any of these.")
        charts.folds(details["folds"])


def _wide_side(run: ClickRun) -> None:
    crosses, sparsity = st.columns([2, 1], gap="medium")
    with crosses:
        st.subheader("Strongest crosses")
        strongest = run.strongest_crosses(SHOWN_CROSSES)
        if len(strongest):
            st.caption("What a pair of values adds to the log-odds of a click, beyond each value alone.")
            charts.crosses(strongest)
        else:
            st.caption("This run has no crosses, or L1 left none with a weight.")
    with sparsity:
        st.subheader("Sparsity")
        tables = run.record.details["sparsity_by_set"]
        st.caption(
            "The wide weights that are not exactly zero." if tables else "This run has no wide tables."
        )
        for each in run.model.encoder.sets:
            if table := tables.get(each.name):
                kept, weights = table["nonzero"], table["weights"]
                st.progress(kept / weights, f"{each.label}: {kept:,} of {weights:,}")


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
