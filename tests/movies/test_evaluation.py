import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from features.log import RatingLog
from recsys.errors import RecsysError
from recsys.movies import baselines, metrics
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


def test_the_latest_ten_are_held_out(movie_data):
    log = rating_log(movie_data.ratings)
    parts = split(log)
    assert parts.held_out.lengths.tolist() == [10 * (length >= 20) for length in log.lengths]
    for user in parts.users:
        known, held = (part.times[part.rows(user)] for part in (parts.training, parts.held_out))
        assert known.max() <= held.min() and len(known) + 10 == log.lengths[user]


def test_a_time_split_trains_on_nothing_after_the_cut(movie_data):
    parts = split(rating_log(movie_data.ratings), "time")
    assert parts.training.times.max() < parts.held_out.times.min()
    assert len(parts.known.movies) > len(parts.training.movies)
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
    scores, histories = baselines.ease(log, shape[1], ridge=3), baselines.table(log, shape[1])
    assert scores(histories)[~rated] == pytest.approx(expected[~rated], abs=1e-4)
    assert (
        baselines.top_lists(scores, histories, 1)[:, 0].tolist()
        == np.where(rated, -9, expected).argmax(1).tolist()
    )


def test_the_saved_lists_reproduce_the_runs_metrics(movie_run):
    evaluation = movie_run.evaluation
    assert evaluation.summary()["ndcg@10"] == pytest.approx(movie_run.metrics["ndcg@10"])
    assert evaluation.summary("popularity")["hit@10"] == pytest.approx(
        movie_run.baselines["popularity"]["hit@10"]
    )
    assert len(evaluation.lists().merge(evaluation.held_out)) > 0
    assert movie_run.recommend_all().merge(evaluation.held_out).empty
