"""A warm start that names no data trains on the data of the run that it starts from."""

import shutil

import pytest

import recsys


def test_a_movie_run_gives_its_own_ratings(old_run):
    new = recsys.train_movielens(warm_start="movies", epochs=1, points=2, save=False)
    assert new.record.data.fingerprint == old_run.record.data.fingerprint


def test_a_click_run_gives_its_table_or_says_that_it_is_gone(click_file, tmp_path, monkeypatch):
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 10)
    table = shutil.copy(click_file, tmp_path)
    old = recsys.train_criteo(table, name="old", epochs=1, deep="none")
    assert recsys.train_criteo(warm_start="old", save=False).record.data.path == old.record.data.path
    (tmp_path / click_file.name).unlink()
    with pytest.raises(recsys.NotFoundError, match="give its path with --data"):
        recsys.train_criteo(warm_start="old")
