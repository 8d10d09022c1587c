"""Searches for settings: what they find, what they may never read, and how they stop and go on."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.cli import main
from recsys.datasets.movies.data import fingerprint
from recsys.experiments.search import MULTIPLES
from recsys.experiments.study import saved_studies, saved_tuning
from recsys.movies import examples
from recsys.movies.splits import rating_log, split
from recsys.runs import store

pytestmark = pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")

# Every searched setting is given, so only the feature sets vary.
FIXED = {"learning_rate": 0.002, "wide_rate": 0.5, "l1": 0.1, "epochs": 1, "batch_size": 64}
FIXED |= {"layers": [4], "embedding_width": 2}


@pytest.fixture
def table(monkeypatch):
    """Clicks that depend on a pair of columns and on neither alone. It is split once, not cross-validated."""
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 10)
    monkeypatch.setattr("recsys.clicks.fitting.MAX_REFITTED", 0)
    monkeypatch.setattr(
        "recsys.clicks.fitting.BASELINES", {"constant": lambda *_: lambda rows: rows.labels * 0.0}
    )
    rng = np.random.default_rng(0)
    shop, device = rng.integers(4, size=(2, 1500))
    clicked = rng.random(1500) < np.where((shop + device) % 2, 0.85, 0.15)
    return pd.DataFrame({"shop": np.array([*"abcd"])[shop], "device": np.array([*"wxyz"])[device]}).assign(
        label=clicked.astype(int)
    )


def outcomes(tuning):
    return [(trial.settings, trial.value) for trial in tuning.trials]


def stop_at(stage):
    def report(progress):
        if progress.stage.startswith(stage):
            raise KeyboardInterrupt

    return report


def test_the_command_finds_the_cross_that_a_run_lacks(table, tmp_path, capsys):
    assert set(FIXED) == set(MULTIPLES)
    table.to_csv(tmp_path / "clicks.csv", index=False)
    recsys.train_criteo(tmp_path / "clicks.csv", name="plain", wide="values", deep="none", **FIXED)
    flags = [f"--{name.replace('_', '-')}={str(value).strip('[]')}" for name, value in FIXED.items()]
    assert (
        main(["tune", "criteo", "--from", "plain", "--deep", "none", "--json", "--name", "won", *flags]) == 0
    )
    printed = capsys.readouterr()
    result = json.loads(printed.out)

    assert result["trials"][0]["changes"] == {}
    assert result["changes"]["wide set crosses"] == "on"
    assert all(
        trial["settings"]["deep"] == ["none"] and trial["settings"]["l1"] == 0.1 for trial in result["trials"]
    )
    assert len(result["trials"]) == 3 and "stopped early" in printed.err  # Two sets combine in three ways.
    assert (result["verdict"], store.active_run("criteo")) == ("better", "won")
    assert result["test"] == pytest.approx(recsys.compare("plain", "won").headline.as_row())
    assert result["test"]["a"] < 0.6 < 0.75 < result["test"]["b"]
    assert [record.name for record in store.list_runs()] == ["won", "plain"]
    store.rename("won", "kept")
    assert "run 'kept'" in saved_tuning(store.read_record("plain")).summary


def test_click_test_rows_choose_nothing_and_a_stopped_search_goes_on_as_it_would_have(table):
    settings = {"trials": 3, "wide": "crosses", "deep": "none", "epochs": 1}
    whole = recsys.tune("criteo", table, **settings)
    tested, changed = recsys.load_run(whole.name).held_out["row"], table.copy()
    changed.loc[tested, "shop"] = changed.loc[tested, "shop"].map(dict(zip("abcd", "bcda", strict=True)))

    with pytest.raises(KeyboardInterrupt):
        recsys.tune("criteo", changed, report=stop_at("Trial 2"), **settings)
    [stopped] = saved_studies()
    assert (stopped.summary, len(store.list_runs())) == ("The search has made 1 of 3 trials.", 1)
    with pytest.raises(recsys.RecsysError, match=r"Cannot resume.*data of .* changed since its 1 trial"):
        recsys.tune("criteo", table, **settings)
    resumed = recsys.tune("criteo", changed, report=stop_at("Trial 1"), **settings)

    assert outcomes(resumed) == outcomes(whole)
    assert len({trial.value for trial in whole.trials}) > 1
    assert resumed.test.b < 0.25 < 0.75 < whole.test.b  # The pattern is reversed in the changed test rows.
    with pytest.raises(KeyboardInterrupt):
        recsys.tune("criteo", changed, restart=True, report=stop_at("Trial 1"), **settings)


def test_a_cross_validated_table_judges_on_the_one_fold_that_no_trial_saw(table, monkeypatch):
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 1000)
    tuning = recsys.tune("criteo", table[:500], trials=1, wide="crosses", deep="none", **FIXED)
    assert len(recsys.load_run(tuning.name).held_out) == 500
    assert tuning.paired == "100 held-out rows"
    assert tuning.summary.startswith("Nothing beat the defaults in 1 trial.")


def test_under_a_split_by_time_trials_are_measured_on_the_latest_rows_before_the_test_rows(table):
    """Of ten days, the last is the test split. The pattern is reversed on the ninth alone."""
    day = np.arange(len(table)) // 150
    table = table.assign(day=day, label=np.where(day == 8, 1 - table["label"], table["label"]))
    settings = {"wide": "crosses", "deep": "none", "time": "day", "crosses": "shop,device"}
    tuning = recsys.tune("criteo", table, trials=1, **settings, **FIXED)
    assert tuning.method == "AUC on 150 validation rows, the latest by day"
    assert tuning.best.value < 0.25 < 0.75 < tuning.test.b
    assert tuning.paired == "150 held-out rows"

    tuning = recsys.tune("criteo", table[day < 2], trials=1, split="time", **settings, **FIXED)
    assert any("too few to split by time again" in notice for notice in tuning.notices)


def test_movie_test_ratings_choose_nothing_and_features_are_counted_once(movie_data, monkeypatch):
    prices = np.where(np.arange(len(movie_data.movies)) % 5, np.arange(len(movie_data.movies)), np.nan)
    movie_data = dataclasses.replace(movie_data, movie_fields=pd.DataFrame({"price": prices}))
    counted, build = [], examples.build
    monkeypatch.setattr(
        examples, "build", lambda log, *rest: counted.append(len(log.movies)) or build(log, *rest)
    )
    settings = {"trials": 2, "deep": "none", "points": 3, "epochs": 1, "cross": "price,genre"}
    ratings, known = movie_data.ratings, split(rating_log(movie_data.ratings)).training
    pairs = pd.MultiIndex.from_arrays([ratings[name].cat.codes for name in ("userId", "movieId")])
    held = ~pairs.isin(list(zip(known.users, known.movies, strict=True)))
    flipped = ratings.assign(rating=ratings["rating"].where(~held, 5.5 - ratings["rating"]))

    whole = recsys.tune(data=movie_data, **settings)
    assert len(counted) == 2 and counted[0] < counted[1] == len(known.movies)  # for the trials, and the runs
    assert recsys.load_run().metrics["ndcg@10"]["value"] == pytest.approx(whole.test.b)
    assert whole.trials[0].settings["l1"] == recsys.MovieRun.task.config_class().l1
    assert all("price_x_genre" in trial.settings["wide"] for trial in whole.trials)
    assert whole.trials[0].value != whole.trials[1].value

    other = dataclasses.replace(movie_data, ratings=flipped, fingerprint=fingerprint(flipped))
    with pytest.raises(KeyboardInterrupt):
        recsys.tune(data=other, report=stop_at("Training"), **settings)
    assert outcomes(saved_studies()[0]) == outcomes(whole)

    repriced = dataclasses.replace(other, movie_fields=other.movie_fields + 1)
    with pytest.raises(recsys.RecsysError, match="Cannot resume"):
        recsys.tune(data=repriced, **settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": 0}, "Cannot make 0 trials"),
        ({"epoch": 1}, "no argument 'epoch'"),
        ({"l1": -1}, "Cannot use l1"),
        ({"name": "base"}, "named 'base' exists"),
        ({"task": "criteo", "start": "base"}, "is a movielens run"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(arguments, message, workspace):
    with pytest.raises(recsys.RecsysError, match=message):
        recsys.tune(**arguments)
    assert saved_studies() == []
