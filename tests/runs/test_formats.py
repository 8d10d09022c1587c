"""Runs that earlier versions saved must go on giving what they gave then.

They were trained on generated data. A change that fails here needs a new format and a migration.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import recsys
from recsys.runs import store
from recsys.runs.archive import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def expected(request, home):
    stored = Path(__file__).parent / f"format-{request.param}"
    shutil.copytree(stored, home / "runs", ignore=shutil.ignore_patterns("*.json"))
    return json.loads((stored / "expected.json").read_text(encoding="utf-8"))


def test_a_stored_movie_run_gives_the_lists_it_gave(expected):
    run = recsys.load_run("movies")
    lists = {"user 1": run.recommend(1, 3), "newcomer": run.recommend(ratings={1: 5, 2: 1, 9: 4}, n=3)}
    lists["sitting"] = run.recommend(1, 3, horizon="sitting")
    for who, listed in lists.items():
        # Format 1 has one horizon, so its list for the sitting is user 1's only one.
        for column, values in expected.get(who, expected["user 1"]).items():
            assert listed[column].tolist() == pytest.approx(values, abs=1e-3)
    assert run.evaluation.summary()["ndcg@10"] == pytest.approx(run.metrics["ndcg@10"])


def test_a_stored_click_run_gives_the_probabilities_it_gave(expected):
    probabilities = recsys.load_run("clicks").predict(expected["rows"])
    assert probabilities == pytest.approx(expected["probabilities"], abs=1e-5)


@pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")
@pytest.mark.parametrize("name", ["movies", "clicks"])
def test_a_stored_record_keeps_every_fact_when_it_is_saved_again(expected, home, name):
    store.save_run(*store.read_run(name), name="again")
    old, new = (
        json.loads(zipfile.Path(home / "runs" / f"{each}.npz", "run.json").read_text())
        for each in (name, "again")
    )
    for part in ("config", "data", "metrics", "baselines", "details"):
        assert old[part]
        assert {key: new[part][key] for key in old[part]} == old[part]


@pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")
def test_a_warm_start_from_a_stored_movie_run_keeps_its_sitting_and_serves_both_horizons(expected):
    still = {"points": 3, "epochs": 1, "learning_rate": 1e-9, "wide_rate": 1e-9}
    old = recsys.load_run("movies")
    new = recsys.train_movielens(data_of="movies", warm_start="movies", save=False, **still)
    assert new.horizons == ("visit", "sitting")
    assert {"ease", "ease_trust", "expected_stars"} <= {each.name for each in new.sets}
    before, after = (
        pd.Series(model.weights["wide/kernel"][:, 0], model.layout.columns("wide"))
        for model in (old.ranker.model, new.ranker.model)
    )
    assert before.any() and after[before.index].to_numpy() == pytest.approx(before.to_numpy(), abs=1e-5)
