"""Runs that diverged, learned nothing or could not be measured, and runs that are merely worse."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.clicks.task import ClickRecord, TableSummary
from recsys.runs import store


def table(folder, shuffled=False):
    """Half of the sites are clicked 60% of the time, and the others 10%."""
    rng = np.random.default_rng(0)
    site = rng.integers(6, size=600)
    label = (rng.random(600) < np.where(site % 2, 0.6, 0.1)).astype(int)
    rows = {"label": rng.permutation(label) if shuffled else label, "site": [f"s{each}" for each in site]}
    pd.DataFrame(rows | {"price": rng.normal(size=600)}).to_csv(folder / "views.csv", index=False)
    return folder / "views.csv"


def test_a_ruined_run_does_not_replace_the_active_one_until_it_is_activated(cli, click_workspace, tmp_path):
    before = store.read_record("clicks")
    result = cli("train criteo --name clicks --replace --learning-rate 10 --json --data", table(tmp_path))
    # By chance such a rate either blows the scores up or kills every ReLU. Either reason is right.
    reason = result.json["suspect"]
    assert reason.startswith(("It diverged", "It shows no sign of learning"))
    assert reason in result.err and "'clicks' stays active" in result.err
    assert result.json["run"] == "clicks-suspect-1"
    assert (store.active_run("criteo"), store.read_record("clicks")) == ("clicks", before)
    assert [bool(run["suspect"]) for run in cli("runs --json").json] == [True, False]
    assert reason.partition(":")[0] in cli("runs").err

    (click_workspace / "runs" / "active.json").unlink()
    assert store.active_run("criteo") == "clicks"
    cli("runs activate clicks-suspect-1")
    assert store.active_run("criteo") == "clicks-suspect-1"


def test_shuffled_labels_leave_the_good_run_active(click_workspace, tmp_path):
    with pytest.warns(recsys.SuspectRunWarning, match="no sign of learning"):
        run = recsys.train_criteo(table(tmp_path, shuffled=True))
    assert store.read_record(run.name).suspect == run.record.suspect
    assert store.active_run("criteo") == "clicks"


@pytest.mark.parametrize(
    ("column", "change", "reason"),
    [
        ("rating", lambda stars: stars.clip(1, 3), "could not be measured"),
        ("movieId", lambda movies: movies.sample(frac=1, random_state=0).array, "no sign of learning"),
    ],
)
def test_ratings_that_teach_nothing_leave_the_good_run_active(column, change, reason, workspace, movie_data):
    ratings = movie_data.ratings.assign(**{column: change(movie_data.ratings[column])})
    data = replace(movie_data, ratings=ratings.drop_duplicates(["userId", "movieId"]))
    with pytest.warns(recsys.SuspectRunWarning, match=reason):
        recsys.train_movielens(data, deep="none", epochs=1)
    assert (len(store.list_runs()), store.active_run("movielens")) == (2, "base")


def test_a_run_that_is_merely_worse_becomes_active(cli, workspace):
    result = cli("train movielens --data-of base --name wide --deep none --epochs 1")
    assert "suspect" not in result.err
    assert store.active_run("movielens") == "wide"


def click_record(auc, loss):
    """Each figure is good to 0.02. A quarter of the rows are clicks, so a constant guess loses 0.562."""
    figures = {"auc": auc, "log_loss": loss}
    metrics = {name: {"value": x, "low": x - 0.02, "high": x + 0.02} for name, x in figures.items()}
    return ClickRecord(data=TableSummary(clicks=25, rows=100), metrics=metrics)


@pytest.mark.parametrize(
    ("auc", "loss", "reason"),
    [
        (0.54, 0.56, ""),
        (0.53, 0.56, "It shows no sign of learning"),
        (0.54, 0.57, "It shows no sign of learning"),
        (0.8, 0.59, "It diverged"),
        (np.nan, 0.5, "It could not be measured"),
    ],
)
def test_a_click_run_is_judged_by_its_own_intervals(auc, loss, reason):
    assert click_record(auc, loss).suspect.partition(":")[0] == reason


def test_lists_no_better_than_random_are_suspect(movie_run):
    chance = {"value": 0.04, "low": 0.03, "high": 0.05}  # 10 of 300 movies is 0.033
    details = replace(movie_run.record.details, horizon="sitting", others={})
    record = replace(movie_run.record, metrics=movie_run.metrics | {"recall@10": chance}, details=details)
    assert "random lists get 0.033" in record.suspect


@pytest.mark.parametrize(
    ("losses", "diverged"),
    [
        ([(1.7e6, 35), (36, 35)], True),
        ([(2000, 35)], True),
        ([(35, 34), (9000, 8000)], True),
        ([(2000, np.nan), (35, None)], True),
        ([(78, 35), (34, 34)], False),
        ([(35, 36), (2, 60)], False),
        ([(35, 1), (34, 1)], False),
        ([(35, np.nan)], False),
    ],
)
def test_a_movie_run_whose_loss_blew_up_is_suspect_however_fair_its_lists(movie_run, losses, diverged):
    curve = [{"train_loss": training, "validation_loss": validation} for training, validation in losses]
    record = replace(movie_run.record, details=replace(movie_run.record.details, curve=curve))
    assert record.suspect.partition(":")[0] == ("It diverged" if diverged else "")


@pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")
def test_with_no_sound_run_to_lose_only_a_diverged_run_is_held_back():
    active = []
    for name, loss in {"a": 5.0, "b": 0.56, "c": 5.0, "d": 0.56}.items():
        store.save_run(click_record(0.5, loss), {}, name=name)
        active.append(store.active_run("criteo"))
    assert active == [None, "b", "b", "d"]
