"""Running a run's ablation, and its chart."""

from collections.abc import Sequence

import streamlit as st

from recsys.experiments.ablations import Ablation, saved_ablation
from recsys.experiments.compare import METRIC_LABELS
from recsys.experiments.variants import trainings, why_not
from recsys.runs import store
from recsys.runs.archive import RunRecord
from recsys.text import to_csv
from recsys.ui import figures, job_panel
from recsys.ui.access import read_only
from recsys.ui.display import plain, say
from recsys.ui.pages.experiments.runs import choose_run

GROUPS = {"whole sides": "One side alone", "wide": "Without one wide set", "deep": "Without one deep set"}


def show(records: Sequence[RunRecord]) -> None:
    """`records` are one task's, newest first."""
    st.markdown(
        "What does each feature set buy? An ablation trains the run again without each one, and with each "
        "side alone. The variants are measured and thrown away, so your runs stay as they are."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        record = choose_run("Run to take apart", records, store.active_run(records[0].task), "ablated")
        ablation, reason = saved_ablation(record), why_not(record)
        if not read_only() and not reason:
            _start_button(record, again=ablation is not None)
    job_panel.job_panel("ablation", lambda job: say(f"The ablation of {job.run!r} is finished.", "success"))
    if ablation:
        _result(ablation)
    elif reason:
        say(reason, "info")
    elif read_only():
        say("This run has no ablation, and this app is shared read-only.", "info")
    else:
        seconds = record.details["seconds"]
        st.caption(f"It takes {len(trainings(record))} trainings. This run's own took {seconds:,.0f} s.")


def _start_button(record: RunRecord, again: bool) -> None:
    if st.button(
        "Run it again" if again else "Run the ablation",
        icon=":material/science:",
        type="secondary" if again else "primary",
        disabled=not job_panel.can_start(),
    ):
        job_panel.start("ablation", {"run": record.name})
        st.rerun()


def _result(ablation: Ablation) -> None:
    whole, *variants = ablation.variants.to_dict("records")
    metric = METRIC_LABELS[ablation.metric]
    st.subheader(plain(f"The whole model has {metric} {whole['value']:.4f}"))
    st.caption(plain(ablation.summary))
    groups: dict[str, list[figures.Row]] = {group: [] for group in GROUPS}
    for each in sorted(variants, key=lambda each: each["difference"]):
        row = figures.difference_row(each["label"], each, each["verdict"], f"{metric} {each['value']:.4f}")
        groups[each["side"] if each["left_out"] else "whole sides"].append(row)
    scale = figures.Scale.around_zero([row for rows in groups.values() for row in rows])
    shown = [group for group in GROUPS if groups[group]]
    for group in shown:
        st.markdown(f"**{GROUPS[group]}**")
        ends = ("what was left out helps", "it hurts") if group == shown[0] else None
        figures.chart(groups[group], GROUPS[group], scale, ends)
    st.caption(
        "Each line is a variant's difference from the whole model, with its 95% interval. Grey ones cross "
        "zero: the set may add nothing, or others may stand in for it. Of sets that make no difference, one "
        "in twenty is coloured by chance."
    )
    st.download_button(
        "Download CSV", to_csv(ablation.table), "ablation.csv", "text/csv", icon=":material/download:"
    )
