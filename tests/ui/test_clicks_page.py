import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from recsys.clicks.run import ClickRun

CHARTS = (
    "Training and validation loss by epoch",
    "ROC curves",
    "Calibration curves",
    "The strongest crosses",
)


def test_upload_correct_a_column_toggle_train_and_score(visit, serve, home, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"*slot*": rng.integers(4, size=3000), "site": rng.choice(["a", "b"], 3000)})
    table["bought"] = (
        rng.random(3000) < np.where(table["*slot*"] % 2 == (table["site"] == "a"), 0.8, 0.2)
    ) * 1
    table.to_csv(tmp_path / "ads.csv", index=False)

    page = visit(serve(home), "clicks")
    expect(page.get_by_text("No click model is trained yet")).to_be_visible()
    page.get_by_role("button", name="Upload a table").click()
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(tmp_path / "ads.csv")
    expect(page.get_by_text("1 categorical, 1 numeric")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_role("combobox", name="Read as categories").click()
    page.get_by_role("option", name="*slot*").click()
    page.keyboard.press("Escape")
    expect(page.get_by_text("2 categorical")).to_be_visible()
    page.get_by_text("Embeddings", exact=True).click()
    expect(page.get_by_role("radio", name="Both")).not_to_be_checked()
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_text("It is now the active click run")).to_be_visible()

    run = ClickRun.load()
    assert run.columns == {"*slot*": "categorical", "site": "categorical"}
    assert set(run.sets) == {"crosses", "values", "rates"}
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{run.metrics['auc']['value']:.3f}")
    for chart in CHARTS:
        expect(page.get_by_label(chart).first).to_be_visible()

    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(tmp_path / "ads.csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a probability").click()
    assert pd.read_csv(download.value.path())["probability"].to_numpy() == pytest.approx(run.predict(table))


def test_a_visitor_sees_that_rows_are_generated_and_cannot_train(visit, serve, click_workspace):
    page = visit(serve(click_workspace, RECSYS_READ_ONLY="1"), "clicks")
    expect(page.get_by_role("alert").filter(has_text="generated rows")).to_be_visible()
    expect(page.get_by_role("heading", name="Score new rows")).to_be_visible()
    expect(page.get_by_role("button", name="Train")).to_have_count(0)


def test_a_blank_label_is_named_and_no_other_column_takes_its_place(visit, serve, home):
    (home / "clicks").mkdir()
    (home / "clicks" / "ads.csv").write_text("is_new,site,clicked\n1,a,yes\n0,b,\n1,a,no\n")
    page = visit(serve(home), "clicks")
    expect(page.get_by_text("line 3: the label column clicked holds an empty cell")).to_be_visible()
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
