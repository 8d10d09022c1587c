"""What the app says when a job ends with a suspect run."""

import pytest
from playwright.sync_api import expect

from recsys.runs import jobs, store


@pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")
def test_a_suspect_run_says_why_and_can_be_used_anyway(visit, serve, workspace):
    record, arrays = store.read_run("base")
    chance = {"recall@10": {"value": 0.03, "low": 0.02, "high": 0.04}}
    record.details.others["sitting"]["metrics"].update(chance)
    store.save_run(record, arrays, name="noise")
    (workspace / "jobs").mkdir()
    ids = {"run_id": store.id_of("noise"), "previous_id": store.id_of("base")}
    jobs._write(workspace / "jobs", jobs.Job("id", "movielens", {}, "done", **ids))

    page = visit(serve(workspace))
    expect(page.get_by_role("alert").filter(has_text="no sign of learning")).to_be_visible()
    expect(page.get_by_text("base stays active.")).to_be_visible()
    page.get_by_role("button", name="Use it anyway").click()
    expect(page.get_by_text("This run is suspect.")).to_be_visible()
    assert store.active_run("movielens") == "noise"
