import errno

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from threadpoolctl import ThreadpoolController

from recsys.clicks import baselines
from recsys.clicks.config import ClickConfig
from recsys.clicks.fitting import make_recipe
from recsys.clicks.presets import make_plan
from recsys.clicks.run import ClickRun
from recsys.clicks.training import train_criteo
from recsys.datasets.clicks import spool
from recsys.datasets.clicks.synthetic import PLANTED, generate_clicks
from recsys.errors import RecsysError
from recsys.runs import store


def test_planted_crosses_are_picked_and_beat_the_baselines(click_run):
    assert {tuple(pair) for pair in click_run.record.details.crosses[:2]} == set(PLANTED)
    assert click_run.metrics["auc"]["low"] > click_run.baselines["logistic regression"]["auc"]["high"] > 0.6
    assert click_run.metrics["calibration"]["low"] < 1 < click_run.metrics["calibration"]["high"]
    assert click_run.record.data.generated
    first, second, _ = click_run.strongest_crosses(1).iloc[0]
    assert (first.split()[0], second.split()[0]) in PLANTED


def test_the_reported_figures_are_those_of_the_held_out_rows_and_hold_on_new_ones(shop_run, shops):
    held_out, new = shop_run.held_out, shops(4000, seed=1)
    assert held_out["label"].tolist() == shops(4000)["clicked"][held_out["row"]].tolist()
    auc = shop_run.metrics["auc"]
    assert auc["value"] == pytest.approx(roc_auc_score(held_out["label"], held_out["probability"]))
    assert (
        auc["low"] + 0.02 > 0.8
        and auc["low"] < roc_auc_score(new["clicked"], shop_run.predict(new)) < auc["high"]
    )


def test_nothing_is_fitted_on_the_test_rows(once, shops):
    table = shops(1000)
    run = train_criteo(table, label="clicked", epochs=1)
    changed = table.copy()
    changed.loc[run.held_out["row"], ["price", "shop"]] = 1e6, "elsewhere"
    other = train_criteo(changed, label="clicked", epochs=1)
    np.testing.assert_array_equal(other.predict(changed), run.predict(changed))
    np.testing.assert_array_equal(ClickRun.load(run.name).predict(table), run.predict(table))


def test_small_data_is_cross_validated_and_noise_scores_as_noise():
    table = next(generate_clicks(200)).to_pandas()
    table["label"] = np.random.default_rng(0).permutation(table["label"])
    run = train_criteo(table, epochs=4)
    assert run.held_out["row"].tolist() == list(range(200))
    assert len(run.record.details.folds) == 5
    assert all(each["auc"]["low"] < 0.55 for each in (run.metrics, *run.baselines.values()))
    assert any("cross-validated" in notice for notice in run.record.data.notices)


def test_boosting_keeps_to_one_thread_and_gives_the_others_back(once, shops, monkeypatch):
    openmp, seen = ThreadpoolController().select(user_api="openmp"), []

    def watched(method):
        def call(*arguments, **options):
            seen.extend(each["num_threads"] for each in openmp.info())
            return method(*arguments, **options)

        return call

    boosting = baselines.HistGradientBoostingClassifier
    for name in ("fit", "predict_proba"):
        monkeypatch.setattr(boosting, name, watched(getattr(boosting, name)))
    monkeypatch.setattr("recsys.clicks.fitting.BASELINES", {"boosting": baselines.gradient_boosting})
    with openmp.limit(limits=2):
        train_criteo(shops(300), label="clicked", epochs=1, wide="values", deep="none", save=False)
        assert (set(seen), {each["num_threads"] for each in openmp.info()}) == ({1}, {2})


def test_the_tutorial_preset_has_the_tutorials_layers_and_validates_on_the_last_fifth(once):
    run = train_criteo(next(generate_clicks(200)).to_pandas(), preset="tutorial")
    weights, details = run.model.weights, run.record.details
    layers = [weights[f"deep/{n}/kernel"].size + weights[f"deep/{n}/bias"].size for n in range(4)]
    assert layers == [120_832, 524_800, 131_328, 257]
    assert weights["wide/kernel"].size + weights["wide/bias"].size == 14
    assert (run.model.network.dropout, details.best_epoch, len(details.curve)) == (
        (0.5, 0.3, 0.1),
        5,
        5,
    )
    assert details.rows["validation"] == 40 - (run.held_out["row"] >= 160).sum()


def test_the_paper_preset(once, shops):
    run = train_criteo(shops(1000), label="clicked", preset="paper", epochs=2, crosses="shop,device")
    network, recipe = run.model.network, make_recipe(make_plan(run.config, 1000))
    assert [(t.name, t.width, t.fields) for t in network.tables] == [("crosses", 1, 1), ("embeddings", 32, 3)]
    assert (network.layers, network.deep_columns) == ((1024, 512, 256), 1)
    assert (type(recipe.wide).__name__, type(recipe.deep).__name__, recipe.wide.l1 > 0) == (
        "Ftrl",
        "Adagrad",
        True,
    )
    assert run.metrics["auc"]["value"] > 0.7


def test_each_side_trains_alone_and_l1_makes_the_wide_one_sparse(once, shops):
    table = shops(3000)
    deep = train_criteo(table, label="clicked", wide="none")
    loose, strict = (train_criteo(table, label="clicked", deep="none", l1=l1) for l1 in (0, 30))
    assert min(run.metrics["auc"]["value"] for run in (deep, loose, strict)) > 0.75
    assert strict.record.details.sparsity["nonzero"] < 0.5 * loose.record.details.sparsity["nonzero"]


@pytest.mark.parametrize("column", ["price", "shop"])
def test_a_table_of_one_column_switches_off_what_it_cannot_use(monkeypatch, shops, column):
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 0)
    run = train_criteo(shops(500)[[column, "clicked"]], label="clicked", epochs=1)
    assert "The set “Crosses” is off: it needs two columns." in run.record.data.notices
    assert np.isfinite(run.predict([{column: None}])).all()


def test_a_warm_start_keeps_what_was_learned_and_learns_new_values(once, shops):
    old = train_criteo(shops(4000), label="clicked", name="old")
    newer = shops(1500, seed=1, shops="ghcdef")
    new = train_criteo(newer, warm_start="old")

    def auc(run, shop_names):
        table = shops(2000, seed=2, shops=shop_names)
        return roc_auc_score(table["clicked"], run.predict(table))

    assert auc(new, "ab") > auc(old, "ab") - 0.03 > 0.8
    assert auc(new, "gh") > auc(old, "gh") + 0.05
    with pytest.raises(RecsysError, match="keeps the layers of run 'old'"):
        train_criteo(newer, warm_start="old", layers=[3])


def test_a_warm_start_is_not_measured_on_rows_that_it_already_knows(once, shops):
    first = shops(1000)
    train_criteo(first, label="clicked", name="old", epochs=1)
    grown = train_criteo(pd.concat([first, shops(1000, seed=1)]), warm_start="old")
    assert grown.held_out["row"].min() >= 1000
    same = train_criteo(first, warm_start="old")
    assert any("too good" in notice for notice in same.record.data.notices)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"label": "never"}, "label column never has only one class"),
        ({"wide": "none", "deep": "none"}, "No feature sets"),
        ({"wide": "valuez"}, "valuez"),
        ({"crosses": "shop,colour"}, "colour is no feature column"),
        ({"crosses": "shop,view_id"}, "view_id is ignored"),
        ({"crosses": "shop"}, "two different columns"),
        ({"crosses": "shop,device", "wide": "values"}, "set of crosses is off"),
    ],
)
def test_a_mistake_is_named_and_saves_nothing(shops, fields, message):
    with pytest.raises(RecsysError, match=message):
        train_criteo(shops(100).assign(never=0), **{"label": "clicked"} | fields)
    assert store.list_runs() == []


def test_fault_a_full_disk_while_encoding_is_named_and_leaves_nothing(shops, home, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool.RowFile, "append", full)
    with pytest.raises(RecsysError, match="No space left"):
        train_criteo(shops(100), label="clicked")
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_the_default_settings_follow_the_size_of_the_data():
    small, large = (make_plan(ClickConfig(), rows) for rows in (200, 45_000_000))
    assert small.batch_size < large.batch_size and small.layers < large.layers
    assert small.epochs > large.epochs == 1
    assert make_plan(ClickConfig(epochs=7, l1=0), 200) == type(small)(**vars(small) | {"epochs": 7, "l1": 0})
