"""Telling whether the workspace still holds the files that a run learned from."""

import shutil
from datetime import UTC, datetime

from recsys.datasets.movies.load import add_dataset, differs_from, load_movielens
from recsys.movies.dataset import dataset_of

LONG_AGO, FAR_AHEAD = datetime(2001, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


def test_a_version_outlasts_adding_the_same_files_again_but_not_one_changed_rating(movie_folder, tmp_path):
    folder = shutil.copytree(movie_folder, tmp_path / "club")
    version = load_movielens(add_dataset(folder)).version
    add_dataset(folder, replace=True)
    assert not differs_from("club", version, LONG_AGO)
    ratings = folder / "ratings.csv"
    ratings.write_text(ratings.read_text().replace(",4.5,", ",3.5,", 1))
    add_dataset(folder, replace=True)
    assert differs_from("club", version, FAR_AHEAD)


def test_a_run_without_a_version_goes_by_time(movie_folder):
    add_dataset(movie_folder, "club")
    assert [differs_from("club", "", when) for when in (LONG_AGO, FAR_AHEAD)] == [True, False]


def test_a_retrain_keeps_the_version_of_the_files_that_were_first_read(movie_run, movie_folder):
    assert dataset_of(movie_run).version == load_movielens(movie_folder).version != ""
