"""A run on play counts under unusual headers: it shows no stars, and remembers how to read more."""

import json

import pandas as pd
import pytest

import recsys
from recsys.cli import main
from recsys.movies.dataset import dataset_of


@pytest.fixture
def played(workspace_of_plays, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(workspace_of_plays))
    return recsys.load_run("plays")


@pytest.fixture(scope="module")
def workspace_of_plays(movie_data, movie_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plays")
    plays = movie_data.ratings.set_axis(["who", "what", "n", "at"], axis="columns")
    plays["n"] = (2 * plays["n"]).astype(int)
    plays.to_csv(folder / "all.csv", index=False)
    plays[plays["at"] < plays["at"].quantile(0.9)].to_parquet(folder / "early.parquet")
    flags = "--user-column who --movie-column what --count-column n --time-column at --liked 3 --name log"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(folder))
        tables = [str(folder / "early.parquet"), "--movies", str(movie_folder / "movies.csv")]
        assert main(["data", "add", *tables, *flags.split()]) == 0
        assert main(["train", "movielens", "--data", "log", "--name", "plays", "--epochs", "2"]) == 0
    return folder


def test_no_stars_are_shown(played, cli):
    for command in ("", "--format csv", "--format json"):
        out = cli(f"recommend --user 1 --explain {command}").out.lower()
        assert "score" in out and "star" not in out and "predicted" not in out
    assert "star" not in cli("recommend --user 1 --user 2 --together --explain").out.lower()
    assert "rmse" not in json.dumps([cli("runs --json").json, cli("compare plays plays --json").json])
    assert "rating" not in played.history(1) and played.movies["mean_rating"].isna().all()


def test_asking_for_stars_is_an_error(played, refused):
    assert "implicit feedback" in refused("recommend --user 1 --min-stars 3")
    with pytest.raises(recsys.RecsysError, match="predicts no stars"):
        played.predict_rating(1, [1])


def test_someones_stars_are_likes_and_their_dislikes_only_seen(played):
    log = played.recommend(ratings=pd.DataFrame({"movieId": [3, 8]}), exclude=[20])
    pd.testing.assert_frame_equal(played.recommend(ratings={3: 5, 8: 3, 20: 1}), log)


def test_the_run_remembers_how_to_read(played, workspace_of_plays, cli, refused):
    assert dataset_of(played).implicit
    rows = pd.read_csv(workspace_of_plays / "all.csv")
    result = cli("evaluate plays --json --data", workspace_of_plays / "all.csv")
    assert f"of the file's {(rows['n'] >= 3).sum():,} ratings" in result.err and "rmse" not in result.out
    result = cli("evaluate plays --liked 8 --data", workspace_of_plays / "all.csv")
    assert f"of the file's {(rows['n'] >= 8).sum():,} ratings" in result.err
    assert "read already" in refused("train movielens --from plays --liked 8")


def test_a_scale_may_start_below_zero(cli, tmp_path):
    (tmp_path / "jokes.csv").write_text("user,item,rating\n1,1,-9.5\n1,2,5\n")
    assert "5 or more counts as liked" in cli("data add --scale -10,10", tmp_path / "jokes.csv").err
    assert recsys.load_movielens("jokes").ratings["rating"].tolist() == pytest.approx([1.1, 4])


def test_a_lone_log_is_added_as_a_dataset(cli, tmp_path):
    (tmp_path / "log.csv").write_text("user,item,date\n7,5,2020-01-01\n8,6,2020-01-02\n9,7,2020-01-03\n")
    assert "train movielens --data log" in cli("data add", tmp_path / "log.csv").err
