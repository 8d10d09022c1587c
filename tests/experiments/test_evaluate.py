"""Scoring runs on a new file: the right figures, and never on rows that one of the runs has learned from."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import recsys
from recsys.cli import main
from recsys.movies.dataset import dataset_of

QUICK = {"deep": "none", "epochs": 1}


def views(rows, seed, prices=True):
    rng = np.random.default_rng(seed)
    shop, price = rng.integers(4, size=rows), rng.normal(size=rows)
    clicked = rng.random(rows) < 1 / (1 + np.exp(1.5 - shop + 2 * price * prices))
    table = pd.DataFrame({"shop": np.array(list("abcd"))[shop], "price": price, "label": clicked * 1})
    return table if prices else table.drop(columns="price")


@pytest.fixture(scope="module")
def nights():
    """Last night's run ignores the price. Tonight's uses it, and has seen 500 more rows."""
    log = views(4000, 0)
    old = recsys.train_criteo(log[:2500], ignore="price", save=False, **QUICK)
    return log, old, recsys.train_criteo(log[:3000], save=False, **QUICK)


def test_click_runs_are_paired_on_the_rows_that_neither_has_seen(nights):
    log, old, new = nights
    board, fresh = recsys.evaluate([old, new], log), log[3000:]
    first, second = (roc_auc_score(fresh["label"], run.predict(fresh)) for run in (old, new))
    assert [each["auc"]["value"] for each in board.metrics.values()] == pytest.approx([first, second])
    gap = board.as_dict()["unsaved 2"]["auc difference"]
    assert 0 < gap["low"] < gap["value"] == pytest.approx(second - first)
    assert "1,000 of the 4,000 rows" in board.summary and "is better than" in board.summary
    assert "learned from the first 3,000 rows" in " ".join(board.notices)


@pytest.mark.parametrize("old_rows", [3, 3000])
def test_learned_rows_are_found_anywhere_in_a_table(nights, old_rows):
    log, _, run = nights
    board = recsys.evaluate(run, log[3000 - old_rows :].sample(frac=1, random_state=0))
    assert board.paired == "1,000 rows" and "left out" in board.notices[0]


def test_of_a_large_table_only_rows_known_to_be_new_are_scored(nights, monkeypatch):
    log, _, run = nights
    monkeypatch.setattr("recsys.clicks.training.MAX_SEEN", 1500)
    sampled = type(run)(run.record, dict(run.arrays) | {"seen": {"hashes": run.seen[:1500]}})
    assert recsys.evaluate(sampled, log[3000:]).paired == "1,000 rows"
    assert 400 < int(recsys.evaluate(sampled, log[::-1]).paired.split()[0]) < 600


def test_new_views_that_look_like_old_ones_are_kept(nights):
    board = recsys.evaluate(nights[1], views(500, 1))
    assert board.paired == "500 rows" and "taken for new views" in board.notices[0]


def test_a_runs_own_table_is_refused(nights):
    log, old, _ = nights
    with pytest.raises(recsys.RecsysError, match="0 new rows"):
        recsys.evaluate(old, log[:2500])


def test_a_table_without_the_label_is_refused_with_a_remedy_that_evaluate_has(nights):
    log, old, _ = nights
    with pytest.raises(recsys.RecsysError, match=r"scored on that label: add or rename the column\.$"):
        recsys.evaluate(old, log.drop(columns=old.record.data.label))


def ratings_of(run):
    return dataset_of(run).ratings.astype({"userId": str, "movieId": str})


def later(run, lists):
    """Five-star ratings of some lists' movies, given after all the run's own."""
    return lists[["userId", "movieId"]].assign(
        rating=5, timestamp=run.log.times.max() + np.arange(len(lists))
    )


def test_new_ratings_are_scored_against_the_lists_that_a_run_serves(workspace, movie_run, tmp_path, capsys):
    """Each user goes on to like their third movie, and one that is new. A full export gives the same."""
    third = pd.concat(movie_run.recommend(user)[2:3] for user in movie_run.users[:12])
    new = later(movie_run, pd.concat([third, third.assign(movieId=99999)]))
    for name, table in {"new": new, "full": pd.concat([ratings_of(movie_run), new])}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        assert main(["evaluate", "base", "--data", str(tmp_path / f"{name}.csv"), "--json"]) == 0
        out, err = capsys.readouterr()
        figures = json.loads(out)["base"]
        assert figures["ndcg@10"]["value"] == pytest.approx(0.5 / (1 + 1 / np.log2(3)))
        assert figures["recall@10"]["value"] == 0.5
        stars = [
            movie_run.predict_rating(u, [m])[0]
            for u, m in zip(third["userId"], third["movieId"], strict=True)
        ]
        assert figures["rmse"]["value"] == pytest.approx(
            np.sqrt(np.mean((np.array(stars) - 5) ** 2)), abs=1e-4
        )
        assert "misses 12 new likes" in err and ("no run is scored on those" in err) == (name == "full")


def test_a_new_user_is_scored_on_the_second_half_of_their_ratings(movie_run, tmp_path):
    start = later(movie_run, pd.DataFrame({"userId": "new", "movieId": movie_run.movies["movieId"][:2]}))
    listed = movie_run.recommend(ratings=start)[:2].assign(userId="new")
    later(movie_run, pd.concat([start, listed])).to_csv(tmp_path / "new.csv", index=False)
    board = recsys.evaluate(movie_run, tmp_path / "new.csv")
    assert board.metrics["base"]["recall@10"]["value"] == 1
    assert "2 new ratings" in board.method and "no run has a rating: 1." in board.notices[0]


def test_an_old_run_is_paired_with_one_that_has_another_catalogue(
    workspace, old_run, movie_run, tmp_path, capsys
):
    lists = pd.concat(movie_run.recommend(user)[:3] for user in movie_run.users[:30])
    new = later(movie_run, lists).astype({"userId": str, "movieId": str})
    new.to_csv(tmp_path / "new.csv", index=False)
    unseen = len(new) - len(new.merge(ratings_of(old_run), on=["userId", "movieId"]))
    assert main(["evaluate", "movies", "base", "--data", str(tmp_path / "new.csv")]) == 0
    out, err = capsys.readouterr()
    assert f"Measured on {unseen} new ratings" in out and "Run 'base' is better than 'movies'" in out
    assert "ndcg@10 difference" in out and "comes from an earlier version" in err


def test_ratings_that_a_warm_start_inherited_are_not_new(workspace, movie_run, old_run, movie_folder):
    details = replace(old_run.record.details, warm_start="base")
    heir = type(old_run)(replace(old_run.record, details=details, created=""), old_run.arrays)
    with pytest.raises(recsys.RecsysError, match="no like that is new"):
        recsys.evaluate(heir, movie_folder)


def test_runs_of_two_tasks_are_refused(nights, movie_run):
    with pytest.raises(recsys.RecsysError, match="runs of one task"):
        recsys.evaluate([movie_run, nights[1]], nights[0])
