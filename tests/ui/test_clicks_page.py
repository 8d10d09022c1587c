from dataclasses import replace

import numpy as np
import pandas as pd
from browsing import choose, downloaded, press
from playwright.sync_api import expect

from recsys.clicks.run import ClickRun
from recsys.datasets.clicks.find import list_click_tables
from recsys.runs import store

CHARTS = (
    "Training and validation loss by epoch",
    "ROC curves",
    "Calibration curves",
    "The strongest crosses",
)


def add_table(page, path):
    press(page, "Add a table")
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(path)
    expect(page.get_by_role("button", name="Remove file")).to_be_visible()
    press(page, "Add the table")


def test_upload_correct_a_column_toggle_train_and_score(visit, serve, home, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"*slot*": rng.integers(30, size=3000), "site": rng.choice(["a", "b"], 3000)})
    won = rng.random(3000) < np.where(table["*slot*"] % 2 == (table["site"] == "a"), 0.8, 0.2)
    table["label"], table["on"] = np.where(won, "won", "lost"), pd.date_range("2024", periods=3000, freq="h")
    table.to_csv(tmp_path / "ads.csv", index=False)

    page = visit(serve(home), "clicks")
    expect(page.get_by_text("No click model is trained yet")).to_be_visible()
    add_table(page, tmp_path / "ads.csv")
    expect(page.get_by_text("Say which value is a click with “Value for a click”")).to_be_visible()
    page.keyboard.press("Escape")
    choose(page, "Value for a click", "won")
    expect(page.get_by_text("1 categorical, 1 date, 1 numeric. The rows are dated by on")).to_be_visible()
    choose(page, "Read as categories", "*slot*")
    expect(page.get_by_text("2 categorical")).to_be_visible()
    choose(page, "Measure on", "The latest rows")
    page.get_by_text("Embeddings", exact=True).click()
    expect(page.get_by_role("radio", name="Both")).not_to_be_checked()
    page.get_by_role("link", name="Experiments").click()
    expect(page.get_by_text("There are no runs yet")).to_be_visible()
    page.get_by_role("link", name="Clicks").click()
    expect(page.get_by_text("label is won from the others: 2 categorical")).to_be_visible()
    press(page, "Train")
    expect(banner := page.get_by_text("It is now the active click run")).to_be_visible()
    expect(page.get_by_text("Measured on the latest 300 rows, by on")).to_be_visible()

    run = ClickRun.load()
    assert run.columns == {"*slot*": "categorical", "site": "categorical", "on": "date"}
    assert (run.record.data.clicks, run.config.split) == (won.sum(), "time")
    assert set(run.sets) == {"crosses", "values", "rates"}
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{run.metrics['auc']['value']:.3f}")
    for chart in CHARTS:
        expect(page.get_by_label(chart).first).to_be_visible()

    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(tmp_path / "ads.csv")
    expect(page.get_by_text("Scored 3,000 rows. These are the first 5.")).to_be_visible()
    choose(page, "Columns to keep", "site")
    first = f"1 {table['site'][0]} {run.predict(table)[0]:.4f}"
    expect(page.get_by_role("table", name="Scored rows").get_by_role("row", name=first)).to_be_visible()
    download = downloaded(page, "Download a probability for each row")
    pd.testing.assert_frame_equal(pd.read_csv(download.path()), run.predict(table, keep="site"))

    store.save_run(run.record, dict(run.arrays), name="other")
    expect(banner).to_have_count(0)
    store.activate(run.name)
    expect(banner).to_be_visible()
    store.delete(run.name)
    expect(banner).to_have_count(0)


def test_a_visitor_sees_that_rows_are_generated_and_cannot_train(visit, serve, click_workspace):
    page = visit(serve(click_workspace, read_only=True), "clicks")
    expect(page.get_by_role("alert").filter(has_text="generated rows")).to_be_visible()
    expect(page.get_by_role("heading", name="Score new rows")).to_be_visible()
    expect(page.get_by_role("button", name="Train")).to_have_count(0)


def test_a_faulty_table_keeps_its_controls_and_can_be_replaced_and_removed(
    visit, serve, click_workspace, tmp_path
):
    (click_workspace / "clicks").mkdir()
    (click_workspace / "clicks" / "ads.csv").write_text("is_new,site,clicked\n1,a,yes\n0,b,\n1,a,no\n")
    run = ClickRun.load()
    weaker = {name: own | {"auc": own["auc"] | {"value": 0.5432}} for name, own in run.baselines.items()}
    store.save_run(replace(run.record, baselines=weaker), dict(run.arrays), name="newer", activate=False)
    page = visit(serve(click_workspace), "clicks")
    expect(page.get_by_text("line 3: the label column clicked holds an empty cell")).to_be_visible()
    expect(page.get_by_role("button", name="Train")).to_be_disabled()

    (tmp_path / "ads.csv").write_text(
        "price,site,clicked\n" + "".join(f"${n},a,{n % 2}\n" for n in range(40))
    )
    add_table(page, tmp_path / "ads.csv")
    expect(page.get_by_text("called ads. Choose another name, or replace it.")).to_be_visible()
    press(page, "Replace it")
    expect(page.get_by_text("name the column with “Read as categories” or “Leave out”")).to_be_visible()
    page.keyboard.press("Escape")
    choose(page, "Leave out", "price")
    expect(page.get_by_role("button", name="Train")).to_be_enabled()
    page.get_by_text("What this run assumed and found").click()
    assert "--" not in page.get_by_test_id("stMain").inner_text()

    page.get_by_test_id("stSidebar").get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove for good").dblclick()
    expect(page.get_by_text("Removed ads.")).to_be_visible()
    assert list_click_tables() == []

    page.get_by_role("link", name="Experiments").click()
    own = run.baselines["logistic regression"]["auc"]["value"]
    for name, auc in (("clicks", own), ("newer", 0.5432)):
        expect(page.get_by_role("row", name=f"logistic regression (for {name})")).to_contain_text(
            f"{auc:.4f}"
        )
