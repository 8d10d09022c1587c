"""A planted pattern in which the two horizons have different right answers."""

import numpy as np
import pandas as pd
import pytest

import recsys

SEEN, SAME_SITTING, LATER = 0, 1, 2


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Movie m is of taste m % 2 and kind m // 40. People rate two kinds, and come back for the third."""
    rng, rows, folder = np.random.default_rng(0), [], tmp_path_factory.mktemp("planted")
    for user in range(120):
        kinds = [SEEN, SAME_SITTING, LATER] if user >= 10 else [SEEN]
        for kind in kinds:
            movies = 40 * kind + 2 * rng.permutation(20)[:12] + user % 2
            start = 10**9 + 1000 * kind + 7 * 86_400 * (kind == LATER)
            rows += [(user, movie, 5, start + place) for place, movie in enumerate(movies)]
        if user >= 10:  # A last visit, so that the one before it is not held out.
            rows += [(user, 120 + place, 3, 11 * 10**8 + place) for place in range(10)]
    pd.DataFrame(rows, columns=["userId", "movieId", "rating", "timestamp"]).to_csv(
        folder / "ratings.csv", index=False
    )
    titles = [f"Film {movie} ({1950 + movie // 40 * 15})" for movie in range(130)]
    pd.DataFrame({"movieId": range(130), "title": titles, "genres": "Drama"}).to_csv(
        folder / "movies.csv", index=False
    )
    return recsys.train_movielens(folder, save=False, points=16)


def test_one_run_continues_the_sitting_or_looks_to_the_next_visit(run):
    for user in range(4):
        visit, sitting = (run.recommend(user, horizon=each)["movieId"] for each in run.horizons)
        assert (visit // 40 == LATER).all() and (visit % 2 == user % 2).all()
        assert (sitting // 40 != LATER).all() and (sitting % 2 == user % 2).all()
        assert visit.equals(run.recommend(user)["movieId"])
