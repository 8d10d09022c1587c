"""What a run says about values that it never trained on."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from features import clicks
from recsys.clicks.run import ClickRun
from recsys.clicks.training import train_criteo
from recsys.runs import store

SITES = {"blog": 0.1, "news": 0.15, "shop": 0.5, "sport": 0.2}


def ads(rows=1000):
    """No cell is blank, and only two sites are rare."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "site": rng.choice(list(SITES), rows),
            "device": rng.choice(["phone", "desk"], rows),
            "bid": rng.uniform(1, 3, rows).round(2),
        }
    )
    table["label"] = (rng.random(rows) < table["site"].map(SITES) * table["bid"] / 2) * 1
    table.loc[:1, "site"] = ["blgo", "nwes"]
    return table


@pytest.fixture(scope="module", params=["default", "tutorial"])
def run(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("recsys.clicks.fitting.BASELINES", {})
        patch.setattr("recsys.clicks.fitting.MAX_REFITTED", 0)
        patch.setattr("recsys.clicks.splits.ENOUGH", 0)
        return train_criteo(ads(), preset=request.param, layers=[32], min_count=2, save=False)


def assert_average(run, column, unknown):
    row = {"site": "shop", "device": "desk", "bid": 2.0}
    known = run.predict([row | {column: value} for value in ads()[column]])
    assert run.predict([row | {column: unknown}])[0] == pytest.approx(known.mean(), abs=0.015)


@pytest.mark.parametrize(
    ("column", "value"), [("site", "new"), ("site", ""), ("device", None), ("bid", None)]
)
def test_a_new_or_blank_value_gets_the_average_over_the_known_ones(run, column, value):
    assert_average(run, column, value)


def test_a_row_of_nothing_gets_the_average_row(run):
    empty = dict.fromkeys(run.columns)
    assert run.predict([empty])[0] == pytest.approx(run.predict(ads()).mean(), abs=0.03)


def test_a_number_past_the_training_range_counts_as_its_end(run):
    rows = [{"site": "shop", "device": "desk", "bid": bid} for bid in (-1e30, 1, 3, 1e30)]
    far_below, lowest, highest, far_above = run.predict(rows)
    assert (far_below, far_above) == pytest.approx((lowest, highest), abs=1e-6)
    assert lowest != highest


def test_a_run_saved_without_its_support_scores_known_values_as_before_and_averages_new_ones(run):
    parts = dict(run.arrays)
    del parts["support"]
    vocabulary = run.model.encoder.vocabulary
    values = [{"phone": "true", "desk": "false"}.get(value, value) for value in vocabulary.values.to_pylist()]
    parts["slots"] = dataclasses.replace(
        vocabulary, values=type(vocabulary.values).from_pandas(values)
    ).as_arrays()
    store.save_run(run.record, parts, name="old")
    old, table = ClickRun.load("old"), ads()[2:].query("1.1 < bid < 2.9")
    for device in (table["device"] == "phone", (table["device"] == "phone") * 1):
        assert old.predict(table.assign(device=device)) == pytest.approx(run.predict(table), abs=1e-6)
    row = {"site": "new", "bid": 2.0}
    assert old.predict([row | {"device": True}]) == pytest.approx(run.predict([row | {"device": "phone"}]))


def test_a_run_saved_without_its_support_clips_only_numbers_far_past_training(run):
    old = ClickRun(run.record, {name: part for name, part in run.arrays.items() if name != "support"})
    assert old.predict(ads()) == pytest.approx(run.predict(ads()), abs=1e-6)
    logs = np.log1p(ads()["bid"])
    assert old.model.encoder.support.high == pytest.approx(np.expm1(logs.mean() + 6 * logs.std()), rel=0.05)
    far, further = old.predict([{"site": "shop", "device": "desk", "bid": bid} for bid in (20, 1e30)])
    assert far == pytest.approx(further, abs=1e-6)


def test_a_known_value_is_known_in_any_case(run):
    shouted = ads().assign(site=ads()["site"].str.upper(), device=ads()["device"].str.title())
    assert run.predict(shouted) == pytest.approx(run.predict(ads()), abs=1e-6)
    assert not any("only in case" in notice for notice in run.record.data.notices)


def test_ids_that_differ_only_in_case_stay_apart_and_training_says_so(monkeypatch):
    monkeypatch.setattr("recsys.clicks.fitting.BASELINES", {})
    monkeypatch.setattr("recsys.clicks.fitting.MAX_REFITTED", 0)
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 0)
    run = train_criteo(ads().replace({"blog": "aB", "shop": "Ab"}), layers=[32], save=False)
    rows = [{"site": site, "device": "desk", "bid": 2.0} for site in ("aB", "Ab", "ab", "new")]
    seldom, often, unseen, new = run.predict(rows)
    assert often > seldom + 0.1
    assert unseen == pytest.approx(new)
    assert any("Column site" in notice and "'Ab' and 'aB'" in notice for notice in run.record.data.notices)


def test_a_column_of_mostly_unseen_values_is_named(run):
    notices = []
    run.predict(ads(), notices.append)
    assert notices == []
    with pytest.warns(UserWarning, match="Column device: 50% of the values are new to this run, against 0%"):
        run.predict(ads(100).assign(device=["mobile", "desk"] * 50))


def test_rare_values_in_their_usual_share_are_no_news(click_run, click_file):
    notices = []
    click_run.predict(click_file, notices.append)
    assert notices == []


@pytest.mark.parametrize("name", ["values", "weights"])
def test_a_set_cannot_take_a_name_that_is_in_use(monkeypatch, name):
    sets = clicks.click_sets()
    monkeypatch.setattr(clicks, "sets_of", lambda *_: (*sets, dataclasses.replace(sets[0], name=name)))
    with pytest.raises(ValueError, match=f"{name!r} of a click feature set is taken"):
        clicks.click_sets()
