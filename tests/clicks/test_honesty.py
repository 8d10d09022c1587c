"""A run's figures are those to expect of new rows, or it says why not."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import recsys
from recsys.clicks import fitting
from recsys.clicks.config import ClickConfig
from recsys.clicks.latest import plan_measuring
from recsys.clicks.splits import HoldOutPool
from recsys.clicks.training import train_criteo
from recsys.datasets.clicks.drifting import drifting_clicks
from recsys.datasets.clicks.find import find_clicks
from recsys.datasets.clicks.schema import infer_schema
from recsys.datasets.clicks.spool import Spool
from recsys.errors import RecsysError


def test_on_a_drifting_table_the_reported_auc_is_that_of_the_next_days(monkeypatch):
    monkeypatch.setattr(fitting, "BASELINES", {})
    rows = drifting_clicks("new adverts", 33_000, days=33)
    table, later = rows[:30_000].sample(frac=1, random_state=0), rows[30_000:]
    quick = {"epochs": 2, "batch_size": 512, "wide": "values", "save": False}
    run = train_criteo(table, **quick)
    coming = roc_auc_score(later["label"], run.predict(later, lambda notice: None))
    assert run.metrics["auc"]["value"] == pytest.approx(coming, abs=0.03)
    assert table["timestamp"].iloc[run.held_out["row"]].min() >= table["timestamp"].quantile(0.899)
    [caution] = run.record.details.cautions
    assert "change over time" in caution and not run.record.suspect

    monkeypatch.setattr(fitting, "MAX_REFITTED", 0)
    shuffled = train_criteo(table, split="random", **quick)
    assert shuffled.metrics["auc"]["value"] > coming + 0.06
    assert "different rows" in recsys.compare(run, shuffled).obstacle


def held_out(table, wish=None):
    """The rows that a split by time tests on, or None, and the notice."""
    source = find_clicks(table)
    spool = Spool(io.BytesIO(), source.pieces(["label"]), infer_schema(source, ClickConfig()))
    measuring = plan_measuring(spool, HoldOutPool((spool.rows - spool.clicks, spool.clicks)), wish)
    cutoff = measuring.splits[0].latest
    late = cutoff and np.concatenate([rows[cutoff.reached(c.times, rows)] for rows, c in spool.numbered()])
    return None if late is None else late.tolist(), measuring.notice


def daily(*sizes):
    days = pd.date_range("2024-01-01", periods=len(sizes)).repeat(sizes)
    return pd.DataFrame({"on": days, "label": np.arange(len(days)) % 2})


@pytest.mark.parametrize(
    ("sizes", "first"),
    [
        ([300] * 20, 5400),
        ([1000] * 3, 2000),
        ([1000, 1000, 990, 10], 2000),
        ([100, 2900], 2700),
        ([50] * 10, 400),
    ],
)
def test_whole_days_are_held_out_unless_that_leaves_too_little(sizes, first):
    assert held_out(daily(*sizes))[0] == list(range(first, sum(sizes)))


def test_a_row_without_a_time_is_never_among_the_latest():
    table = daily(*[300] * 10)
    table.loc[2999, "on"] = None
    assert held_out(table)[0] == list(range(2700, 2999))


@pytest.mark.parametrize(
    ("sizes", "cause"), [([3000], "the same time"), ([200] * 7, "a week at most"), ([10] * 10, "under 25")]
)
def test_a_table_that_cannot_be_split_by_time_says_why(sizes, cause):
    late, notice = held_out(daily(*sizes))
    assert late is None and cause in notice


def test_a_split_by_time_that_is_asked_for_is_made_or_refused(shops):
    assert held_out(daily(*[200] * 7), "time")[0] == list(range(1200, 1400))
    with pytest.raises(RecsysError, match="Cannot split by on: all rows have the same time"):
        held_out(daily(3000), "time")
    with pytest.raises(RecsysError, match="Nothing says when"):
        held_out(shops(50), "time")


def test_columns_that_give_away_the_label_and_copied_rows_are_named(once, shops):
    table, rng = shops(1500), np.random.default_rng(0)
    table["seconds"] = table["clicked"] * 9 + rng.random(1500)
    table["paid_at"] = pd.Series(pd.Timestamp("2024-01-01"), table.index).where(table["clicked"] == 1)
    table["basket"] = np.where(table["clicked"] * rng.random(1500) > 0.5, "full", "empty")
    table["events"] = [[*rng.choice(list("abc"), 2), *["paid"] * clicked] for clicked in table["clicked"]]
    run = train_criteo(pd.concat([table, table[:700]]), epochs=1, deep="none", save=False)
    *leaks, copies = run.record.details.cautions
    assert sorted(leak.split()[1] for leak in leaks) == ["basket", "events", "paid_at", "seconds"]
    rows = run.held_out["row"]
    copied = ((rows < 700) | (rows >= 1500)) & ~(rows % 1500).duplicated(keep=False)
    assert f"Duplicate rows cross the split: {copied.mean():.0%} of" in copies
    assert copies in run.record.data.notices


def test_strong_columns_and_rows_that_repeat_by_chance_raise_no_alarm(once, shops, shop_run, click_run):
    few = train_criteo(shops(3000).drop(columns="price"), epochs=1, deep="none", save=False)
    assert [run.record.details.cautions for run in (few, shop_run, click_run)] == [[], [], []]
