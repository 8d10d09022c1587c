"""Every budget is a setting that takes effect, and that the run reports once it is reached."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from features.statistics import ease
from recsys.errors import RecsysError
from recsys.movies import examples
from recsys.movies.training import train_movielens

QUICK = {"points": 3, "epochs": 1, "save": False}


def test_a_run_says_what_share_each_budget_left_it(movie_data, movie_run, monkeypatch):
    assert not [each for each in movie_run.record.data.notices if "(--" in each]
    monkeypatch.setattr(ease, "MAX_USERS", 10)
    budgets = {
        "examples": 200,
        "known_movies": 7,
        "ease_movies": 50,
        "counted_ratings": 1000,
        "attention_movies": 9,
        "passes": 0.5,
    }
    run = train_movielens(movie_data, deep="attention,embeddings", **QUICK, **budgets)
    said = {found[1]: each for each in run.record.data.notices if (found := re.search(r"--([\w-]+)", each))}
    assert set(said) == {name.replace("_", "-") for name in budgets}
    trained = run.evaluations["sitting"].movie_counts
    assert f"with {trained.nlargest(7).sum() / trained.sum():.1%} of the ratings" in said["known-movies"]
    assert f"with {1000 / trained.sum():.0%} of the ratings" in said["counted-ratings"]
    assert "from 50% of the ratings" in said["passes"]
    assert len(run.ranker.model.weights["attention"]) == 9

    statistics = run.ranker.statistics
    assert 150 < run.record.details.points < 230
    assert (len(run.ranker.catalogue.fields["movie"].labels), len(statistics["ease"]["head"])) == (7, 50)
    voters = np.diff(statistics["recent_passages"]["owned"]) > 0
    assert 500 < run.log.lengths[voters].sum() < 1500


def test_examples_that_wait_on_disk_give_the_same_run_and_leave_no_file(movie_data, home, monkeypatch):
    held = train_movielens(movie_data, **QUICK)
    monkeypatch.setattr(examples, "HELD_BYTES", 0)
    before = set(home.rglob("*"))
    pd.testing.assert_frame_equal(train_movielens(movie_data, **QUICK).recommend(1), held.recommend(1))
    assert set(home.rglob("*")) == before

    full = shutil.disk_usage(home)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(RecsysError, match=r"0\.0 GB free.*--examples"):
        train_movielens(movie_data, **QUICK)
