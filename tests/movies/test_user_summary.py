"""The summary of a user's taste, and their saved list beside their held-out ratings."""

import numpy as np
import pandas as pd
import pytest

from recsys.movies import user_summary


def history(rows):
    return pd.DataFrame(rows, columns=["genres", "year", "rating"]).astype({"year": "Int64"})


def test_the_taste_line_names_what_is_watched_loved_and_disliked():
    rated = history([("Drama|War", 1975, 5.0)] * 5 + [("Drama", 1994, 3.0)] * 2 + [("Horror", 1999, 1.0)] * 6)
    profile = user_summary.genre_profile(rated)
    assert profile == [
        user_summary.Genre("Drama", 7, 31 / 7),
        user_summary.Genre("Horror", 6, 1),
        user_summary.Genre("War", 5, 5),
    ]
    assert user_summary.taste_line(rated, profile) == (
        "13 films rated, 2.8 stars on average. Mostly Drama and Horror films, above all from the 1990s. "
        "Has a soft spot for War. Is hardest on Horror."
    )


def test_the_taste_line_claims_nothing_without_genres_or_years():
    rated = history([("", None, 4.0)])
    assert (
        user_summary.taste_line(rated, user_summary.genre_profile(rated))
        == "1 film rated, 4.0 stars on average."
    )


@pytest.mark.parametrize("recommender", ["model", "popularity"])
def test_the_check_it_lists_reproduce_the_runs_metrics(movie_run, recommender):
    gains, hit = [], []
    for user in movie_run.users:
        checked = user_summary.held_out_check(movie_run.evaluation, user, recommender)
        if checked and checked.liked:
            found = sum(1 / np.log2(checked.listed.index(movie) + 2) for movie in checked.hits)
            gains.append(found / sum(1 / np.log2(place + 2) for place in range(len(checked.liked))))
            hit.append(bool(checked.hits))
    saved = movie_run.baselines.get(recommender, movie_run.metrics)
    assert np.mean(gains) == pytest.approx(saved["ndcg@10"]["value"])
    assert np.mean(hit) == pytest.approx(saved["hit@10"]["value"])
