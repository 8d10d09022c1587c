import json
import subprocess
import sys

import numpy as np
import pytest

from recsys.clicks.export import export_clicks
from recsys.datasets.clicks.synthetic import generate_clicks
from recsys.errors import RecsysError

SCORE_EXPORT = """
import json, sys
import tensorflow as tf
signatures = tf.saved_model.load(sys.argv[1]).signatures
columns, cells = json.load(sys.stdin)
by_column = signatures["serving_default"](**{name: tf.constant(values) for name, values in columns.items()})
as_text = signatures["text"](rows=tf.constant(cells))
assert not {"recsys", "features"} & set(sys.modules)
print(json.dumps([scores["probability"].numpy().tolist() for scores in (by_column, as_text)]))
"""


def test_a_row_scores_the_same_in_any_form_order_or_company(shop_run, shops, tmp_path):
    table = shops(50, seed=3, shops="abXY")
    expected = shop_run.predict(table)
    table.drop(columns=["clicked", "view_id"]).iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    assert shop_run.predict(tmp_path / "rows.csv") == pytest.approx(expected)
    assert shop_run.predict(table[::-1])[::-1] == pytest.approx(expected, abs=1e-6)
    alone = [shop_run.predict([row])[0] for row in table.to_dict("records")]
    assert alone == pytest.approx(expected, abs=1e-6)
    assert len(set(expected)) == 50


def test_criteos_original_form_scores_with_or_without_its_label(click_run, tmp_path):
    table = next(generate_clicks(30, seed=5)).to_pandas()
    for rows in (table, table.drop(columns="label"), table.assign(label="")):
        rows.to_csv(tmp_path / "rows.txt", sep="\t", header=False, index=False)
        assert click_run.predict(tmp_path / "rows.txt") == pytest.approx(click_run.predict(table))


def test_extreme_and_odd_cells_still_give_probabilities(shop_run):
    row = {"price": 1e300, "shop": 1.5, "device": "\ud800", "Ad ID": 10**30}
    probabilities = shop_run.predict([row, row | {"price": "-1e300"}, dict.fromkeys(row)])
    assert ((probabilities > 0) & (probabilities < 1)).all()


def test_a_missing_column_or_a_bad_number_is_named(shop_run, shops):
    with pytest.raises(RecsysError, match="has no column shop"):
        shop_run.predict(shops(5).drop(columns="shop"))
    with pytest.raises(RecsysError, match="row 2: 'cheap' in the numeric column price"):
        shop_run.predict(shops(2).assign(price=[1, "cheap"]))


def test_the_export_scores_raw_rows_as_the_run_does_in_a_fresh_process(shop_run, shops, tmp_path):
    export_clicks(shop_run, tmp_path / "model")
    table = shops(200, seed=4, shops="abcXYZ")
    table.loc[:2, "price"] = [-5.0, 0.0, 1e30]
    table["Ad ID"] = table["Ad ID"].astype(float)
    inputs = json.loads((tmp_path / "model" / "inputs.json").read_text())
    texts = table[[each["column"] for each in inputs]].astype(str).fillna("")
    columns = {
        each["input"]: (table if each["kind"] == "numeric" else texts)[each["column"]].tolist()
        for each in inputs
    }
    command = [sys.executable, "-c", SCORE_EXPORT, str(tmp_path / "model")]
    given = json.dumps([columns, texts.to_numpy().tolist()])
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), [shop_run.predict(table)] * 2, atol=1e-6)
