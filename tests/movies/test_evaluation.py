import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from features.log import DAY, RatingLog
from recsys.errors import RecsysError
from recsys.movies import baselines, metrics
from recsys.movies.measuring import recorded
from recsys.movies.splits import rating_log, split


def tables(lists, held_out):
    ranked = [(user, movie, rank) for user, movies in lists.items() for rank, movie in enumerate(movies, 1)]
    rated = [(user, movie, stars) for user, ratings in held_out.items() for movie, stars in ratings.items()]
    return (
        pd.DataFrame(ranked, columns=["userId", "movieId", "rank"], dtype=int),
        pd.DataFrame(rated, columns=["userId", "movieId", "rating"]),
    )


def test_metrics_worked_out_by_hand():
    lists, held_out = tables({1: [7, 8, 9], 2: [7], 3: [7]}, {1: {8: 4, 9: 3.5, 5: 5}, 2: {6: 4}, 3: {7: 2}})
    audience = pd.Series({5: 1, 6: 1, 7: 0.5, 8: 0.25, 9: 0.125})
    values = {name: each["value"] for name, each in metrics.summarise(lists, held_out, audience).items()}
    # User 1 has one of two likes at rank 2: 0.6309 / 1.6309. User 2 has none, and user 3 liked nothing.
    expected = {"ndcg@10": 0.38685 / 2, "recall@10": 0.25, "hit@10": 0.5, "coverage": 0.6, "novelty": 4 / 3}
    assert values == pytest.approx(expected, abs=1e-5)


def test_intervals_and_rating_error():
    assert metrics.estimate(pd.Series([0, 0, 1, 1])) == pytest.approx(
        {"value": 0.5, "low": -0.0658, "high": 1.0658}, abs=1e-4
    )
    error = metrics.rating_error({1: np.array([1, -1, 1]), 2: np.array([3])})
    assert error["low"] < error["value"] == pytest.approx(3**0.5) and error["value"] < error["high"]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 20), unique=True), st.sets(st.integers(0, 20), min_size=1))
def test_ndcg_follows_its_definition(ranking, liked):
    gain = sum(1 / math.log2(place + 2) for place, movie in enumerate(ranking[:10]) if movie in liked)
    ideal = sum(1 / math.log2(place + 2) for place in range(min(10, len(liked))))
    scores = metrics.per_user(*tables({1: ranking}, {1: dict.fromkeys(liked, 4)}))
    assert scores.loc[1, "ndcg@10"] == pytest.approx(gain / ideal)


def test_a_user_with_several_cuts_counts_once():
    lists, held_out = tables({1: [7, 8], 2: [7]}, {1: {7: 5, 9: 5}, 2: {7: 5}})
    lists, held_out = lists.assign(cut=[0, 1, 0], rank=1), held_out.assign(cut=[0, 1, 0])
    assert metrics.per_user(lists, held_out)["ndcg@10"].to_dict() == {1: 0.5, 2: 1}


def test_the_latest_ten_are_held_out(movie_data):
    log = rating_log(movie_data.ratings)
    cuts = split(log).cuts["sitting"]
    assert cuts.users.tolist() == np.flatnonzero(log.lengths >= 20).tolist()
    assert (log.starts[cuts.users + 1] - cuts.ends == 10).all() and (cuts.sizes == 10).all()


@pytest.mark.parametrize(
    ("length", "returns", "ends"),
    [
        (
            200,
            [5, 100, 155, 165, 170, 180, 195],
            [155, 170, 180],
        ),  # 165 would overlap 170, and 195 is too late
        (200, [20, 100], [100]),  # a second cut would withhold nine tenths of the history
        (25, [9, 16], []),
    ],
)
def test_visits_are_cut_at_the_latest_returns_and_nothing_after_the_first_is_trained_on(
    length, returns, ends
):
    times = np.cumsum(np.where(np.isin(np.arange(length), returns), DAY, DAY - 1))
    parts = split(RatingLog(np.array([0, length]), np.arange(length), np.full(length, 4.0), times))
    assert parts.cuts["visit"].ends.tolist() == ends
    assert parts.cuts["visit"].numbers.tolist() == list(range(len(ends)))[::-1]
    assert parts.training.lengths.tolist() == [min([*ends, *parts.cuts["sitting"].ends])]


def test_a_time_split_trains_on_nothing_after_the_cut(movie_data):
    log = rating_log(movie_data.ratings)
    parts = split(log, "time")
    for cuts in parts.cuts.values():
        assert parts.training.times.max() < log.times[cuts.held_out[1]].min()
    with pytest.raises(RecsysError, match="needs dates"):
        split(rating_log(movie_data.ratings.drop(columns="timestamp")), "time")


def test_ratings_of_one_second_are_not_ordered_by_movie(movie_data):
    log = rating_log(movie_data.ratings.assign(timestamp=5))
    assert (np.diff(log.movies)[np.diff(log.users) == 0] > 0).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("shape", [(8, 15), (15, 8)], ids=["few users", "few movies"])
def test_ease_is_the_closed_form_of_its_paper(shape):
    rated = np.random.default_rng(0).random(shape) < 0.4
    movies = np.nonzero(rated)[1].astype("i4")
    log = RatingLog(np.r_[0, rated.sum(axis=1).cumsum()], movies, np.ones(len(movies)), np.zeros(len(movies)))
    precision = np.linalg.inv(rated.T * 1.0 @ rated + 3 * np.eye(shape[1]))
    expected = rated @ (np.eye(shape[1]) - precision / np.diag(precision))
    scorer, everyone = (
        baselines.ease_scorer(log, shape[1], 3, likes_only=False),
        (np.arange(shape[0]), log.starts[1:]),
    )
    assert scorer(log, *everyone)[~rated] == pytest.approx(expected[~rated], abs=1e-4)
    best = baselines.top_lists(scorer, log, *everyone, shape[1], 1)[:, 0]
    assert best.tolist() == np.where(rated, -9, expected).argmax(1).tolist()


def test_the_next_visit_leads_only_where_enough_users_come_back(movie_run):
    visit, sitting = (movie_run.record.measurements[each] for each in ("visit", "sitting"))
    assert movie_run.metrics["ndcg@10"] == visit.metrics["ndcg@10"] != sitting.metrics["ndcg@10"]
    assert movie_run.metrics["sitting_ndcg@10"] == sitting.metrics["ndcg@10"]
    assert list(movie_run.baselines) == ["popularity", "EASE", "EASE with recency"]
    leading, details = recorded({"visit": replace(visit, measured_users=49), "sitting": sitting})
    assert (leading, details["horizon"], list(details["others"])) == (sitting, "sitting", ["visit"])


def test_the_saved_lists_reproduce_the_runs_metrics(movie_run):
    evaluation = movie_run.evaluation
    assert evaluation.summary()["ndcg@10"] == pytest.approx(movie_run.metrics["ndcg@10"])
    assert evaluation.summary("popularity")["hit@10"] == pytest.approx(
        movie_run.baselines["popularity"]["hit@10"]
    )
    assert len(evaluation.lists().merge(evaluation.held_out)) > 0
    assert movie_run.recommend_all().merge(evaluation.held_out).empty
