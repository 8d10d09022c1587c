"""The Clicks page: train on a table, and see how good the run is and what it memorised."""

import pandas as pd
import streamlit as st

from recsys.clicks.evaluation import curve_points
from recsys.clicks.run import PROBABILITY, ClickRun
from recsys.clicks.task import CLICKS
from recsys.datasets.clicks.find import find_clicks
from recsys.datasets.clicks.pieces import LABEL
from recsys.datasets.sources import Upload
from recsys.runs import store
from recsys.text import counted, to_csv
from recsys.ui import charts, job_panel, loading, state
from recsys.ui.controls import files_input
from recsys.ui.display import cell, errors_shown, html_table, plain, prose, say
from recsys.ui.launch import read_only
from recsys.ui.pages.clicks_form import training_form

METRICS = {
    "auc": ("AUC", "The chance that a clicked row outscores one without a click. Guessing gets 0.5."),
    "log_loss": ("Log loss", "How surprised the model was by what happened. Lower is better."),
    "calibration": ("Predicted ÷ real clicks", "1 means that it expects as many clicks as there were."),
    "calibration_error": ("Calibration error", "The usual gap between predicted and real click rates."),
}
OURS = "Wide&Deep"
CURVE_HEIGHT = 300
SHOWN_CROSSES = 6  # in each direction
PREVIEW_ROWS, PREVIEW_WIDTH = 5, 640  # the width is in pixels


def show() -> None:
    st.title("Clicks")
    st.caption("The same Wide&Deep network, predicting which adverts are clicked.")
    job_panel.job_panel(
        CLICKS.name, lambda job: say(f"Trained {job.run}. It is now the active click run.", "success")
    )
    names = [record.name for record in store.list_runs(CLICKS.name)]
    if not read_only():
        with errors_shown():
            training_form(opened=not names)
    if not names:
        say(
            "No click model is trained yet." + ("" if read_only() else " Choose data and press Train."),
            "info",
        )
        return
    active = store.active_run(CLICKS.name) or names[0]
    name = st.selectbox("Run", names, names.index(active), width=320, **state.in_tab(f"click-run-{active}"))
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
    for caution in run.record.details.cautions:
        say(caution, "warning")
    size = f"{data.name}: {data.rows:,} rows, {data.clicks / data.rows:.1%} clicked."
    st.caption(plain(f"{size} {run.record.method} Each figure has its 95% interval."))
    cards = st.container(horizontal=True)
    for key, (label, meaning) in METRICS.items():
        figure = run.metrics[key]
        with cards.container(border=True, gap=None):
            st.metric(label, f"{figure['value']:.3f}", help=meaning)
            st.caption(f"{figure['low']:.3f} to {figure['high']:.3f}")
    models = {OURS: run.metrics} | {name.capitalize(): of for name, of in run.baselines.items()}
    pattern = "{value:.4f} :gray[({low:.3f} to {high:.3f})]"
    rows = [
        {"Model": plain(model)} | {label: pattern.format(**of[key]) for key, (label, _) in METRICS.items()}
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
    if not (files := files_input("A table with this run's columns. It needs no label.", "click-rows")):
        return
    with errors_shown():
        headers = _headers(files[0])
        chosen: dict[str, list[str]] = state.kept("click-kept", dict)
        keep = [name for name in chosen.get("names", ()) if name in headers]
        shown = state.showing("click-keep", keep, lambda names: chosen.update(names=names))
        st.multiselect("Columns to keep", headers, placeholder="Such as an id", width=420, **shown)
        first, rows, text, notices = _scored(run.record.id, files[0], keep, run)
        for notice in notices:
            say(notice, "warning")
        part = f" These are the first {len(first)}." if rows > len(first) else ""
        st.caption(f"Scored {counted(rows, 'row')}.{part}")
        lines = [
            [
                cell(str(row)),
                *(cell("" if value is None else str(value)) for value in kept),
                cell(f"{score:.4f}"),
            ]
            for row, *kept, score in first.itertuples()
        ]
        with st.container(width=PREVIEW_WIDTH):
            html_table("Scored rows", ["Row", *keep, "Probability"], lines, numbers_from=1 + len(keep))
        st.download_button(
            "Download a probability for each row", text, "probabilities.csv", on_click="ignore"
        )


@st.cache_data(max_entries=1, show_spinner=False)
def _headers(rows: Upload) -> list[str]:
    return find_clicks(rows).first_piece().table.column_names


@st.cache_data(max_entries=1, show_spinner="Scoring")
def _scored(
    run_id: str, rows: Upload, keep: list[str], _run: ClickRun
) -> tuple[pd.DataFrame, int, str, list[str]]:
    """The first rows, numbered from 1, how many there are, all of them as CSV, and any notices."""
    notices: list[str] = []
    table = _run.predict(rows, notices.append, keep=keep)
    return (
        table.head(PREVIEW_ROWS).rename(index=lambda row: row + 1),
        len(table),
        to_csv(table, ids=keep),
        notices,
    )
