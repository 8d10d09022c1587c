import numpy as np
import pandas as pd
import pytest

from features.catalogue import Catalogue
from features.histories import RECENT, WINDOW, Histories
from features.layout import Layout, count, movie_sets
from features.sets import Context, FeatureSet
from features.statistics import session_knn, taste
from features.statistics.popularity import LOG_COUNT, MEAN, POPULARITY
from features.statistics.session_knn import AFTER_LATEST

DAY = 86_400
EVERYTHING = Layout(movie_sets())


@pytest.fixture
def log(make_log):
    """Four horror fans go from 0 and 2 to 4, and four comedy fans from 1 and 3 to 5, a year later."""
    fans = [
        [(movie + kind, 5, (365 * kind + day) * DAY) for day, movie in enumerate((0, 2, 4))]
        for kind in (0, 1)
    ]
    return make_log(*fans * 4)


def context_for(log, catalogue, history):
    return Context(catalogue, count(EVERYTHING.needs, log, catalogue), history, np.arange(12)[None])


def typed(ratings):
    return Histories.of(
        np.array(list(ratings)), np.array(list(ratings.values())), np.full(len(ratings), np.nan)
    )


def column(context, name):
    side = next(side for side in ("wide", "deep") if name in EVERYTHING.columns(side))
    return EVERYTHING.arrays(context)[side][0, :, EVERYTHING.columns(side).index(name)]


def test_vocabularies_hold_only_what_has_support(catalogue):
    assert catalogue.fields["movie"].labels.tolist() == ["0", "1", "2"]
    assert catalogue.fields["tag"].labels.tolist() == ["gory", "slow"]
    assert catalogue.fields["tag"].vectors[:3] == pytest.approx(np.array([[1, 0], [0, 0], [0.5**0.5] * 2]))


def test_counts_are_rescaled_to_all_users_and_means_are_shrunk(log, catalogue):
    traits = POPULARITY.fit(log, catalogue, 1.25)["traits"]
    assert traits[[0, 11], LOG_COUNT] == pytest.approx([np.log(6), 0])
    assert traits[[0, 11], MEAN] == pytest.approx([4 * 1.5 / 9, 0])


def test_windows_vote_for_what_others_rated_nearby(log, catalogue):
    votes = AFTER_LATEST.votes(context_for(log, catalogue, typed({0: 5.0})))[0]
    # The middle of each fan's one window is movie 2, and the vote peaks four places after that.
    assert votes[[0, 2, 4]] == pytest.approx(np.exp([-5 / 6, -4 / 6, -3 / 6]), rel=1e-5)
    assert not np.delete(votes, [0, 2, 4]).any()


def test_a_users_own_windows_do_not_vote(make_log, catalogue):
    log = make_log([(0, 5, 1), (6, 5, 2)], [(0, 5, 1), (8, 5, 2)])
    own = Histories.before(log, np.array([0]), np.array([2]))
    assert np.flatnonzero(AFTER_LATEST.votes(context_for(log, catalogue, own))).tolist() == [0, 8]


def test_ease_grades_stars_and_leaves_a_users_own_row_out(make_log, catalogue):
    stars = np.random.default_rng(0).integers(1, 6, (8, 12)) * (
        np.random.default_rng(1).random((8, 12)) < 0.6
    )
    log = make_log(*([(movie, row[movie], movie) for movie in np.flatnonzero(row)] for row in stars))
    rated = stars > 0
    lean = ((stars - 3.5) * rated).sum(axis=1, keepdims=True) / (rated.sum(axis=1, keepdims=True) + 2)
    graded = np.clip(0.5 + 0.62 * (stars - 3.5 - lean / 2), -0.4, 1.5) * rated
    with_all, without_own = (np.linalg.inv(each.T @ each + 300 * np.eye(12)) for each in (graded, graded[1:]))
    expected = -graded[0] @ without_own / np.diag(with_all) * ~rated[0]
    context = context_for(log, catalogue, Histories.before(log, np.array([0]), log.starts[1:2]))
    assert column(context, "ease/lifetime") == pytest.approx(
        expected / np.sqrt(np.mean(expected**2)), abs=2e-3
    )


def test_ease_counts_a_rating_however_old_it_is_and_a_dislike_against(make_log):
    size = WINDOW + 20
    movies = pd.DataFrame({"movieId": list(map(str, range(size))), "title": "", "year": 2000.0, "genres": ""})
    catalogue = Catalogue.build(
        movies, pd.DataFrame({"movieId": [], "tag": []}, dtype=str), np.zeros(size), 0
    )
    log = make_log(*[[(0, 5, 1), (1, 5, 2)]] * 3)
    for first, sign in ((5.0, 1), (1.0, -1)):
        rated = np.r_[0, 10:size]
        history = Histories.of(rated, np.r_[first, np.full(size - 10, 3.0)], rated + 1.0)
        assert 0 not in history.movies
        assert sign * column(context_for(log, catalogue, history), "ease/lifetime")[1] > 1


def test_a_history_without_a_movie_is_the_one_that_never_had_it():
    movies, stars, times = np.array([4, 2, 7]), np.array([5.0, 1.0, 4.0]), np.array([10.0, 20.0, 30.0])
    others = Histories.of(movies, stars, times).without(np.array([7, 4]))
    for row, kept in enumerate(([0, 1], [1, 2])):
        fresh = Histories.of(movies[kept], stars[kept], times[kept])
        assert np.array_equal(others.movies[row], fresh.movies[0])
        assert np.array_equal(others.weights[row], fresh.weights[0])
    assert not typed({3: 5.0}).without(np.array([3])).present.any()


def test_embeddings_have_the_angles_of_an_exact_svd(make_log):
    rated = np.random.default_rng(0).random((30, 12)) < 0.4
    log = make_log(*([(movie, 4, 0) for movie in np.flatnonzero(row)] for row in rated))
    scaled = rated * (rated.sum(axis=1, keepdims=True) + 5.0) ** -0.25 * (rated.sum(axis=0) + 3.0) ** -0.2
    _, singular, axes = np.linalg.svd(scaled, full_matrices=False)
    exact = axes.T * np.sqrt(singular**2 / (singular**2 + singular[8] ** 2))
    ours = taste.embed(log, 12)
    assert ours @ ours.T == pytest.approx(exact @ exact.T, abs=1e-3)


@pytest.mark.parametrize(("day", "horror", "comedy"), [(0, 0, 0), (100, 4, 0), (365, 4, 0), (900, 4, 4)])
def test_trends_count_only_ratings_before_now(log, catalogue, make_log, day, horror, comedy):
    someone = make_log([(6, 4, -DAY), (7, 4, day * DAY)])
    context = context_for(log, catalogue, Histories.before(someone, np.array([0]), np.array([2])))
    assert np.expm1(column(context, "trend/ratings in all time")[:2]) == pytest.approx([horror, comedy])


def test_the_mean_rating_by_genre_and_era_is_relative_to_the_usual(log, catalogue):
    context = context_for(log, catalogue, typed({0: 5.0, 2: 5.0, 1: 3.0}))
    # The usual is (1.5 + 1.5 - 0.5) / 5 = 0.5 above neutral, and each mean has two more ratings of doubt.
    assert column(context, "user_stats/stars for genre and era")[[10, 11]] == pytest.approx([2 / 4, -1 / 3])


@pytest.mark.parametrize("ratings", [{}, {0: 0.5}, {11: 5.0}, {0: 5.0, 1: 1.0, 2: 3.0}])
def test_every_column_is_finite_even_for_unrated_movies(log, catalogue, ratings):
    arrays = EVERYTHING.arrays(context_for(log, catalogue, typed(ratings)))
    assert all(np.isfinite(values).all() for values in arrays.values())
    assert arrays["deep"].shape == (1, 12, len(EVERYTHING.columns("deep")))


def test_a_set_names_its_columns_where_it_computes_them_or_in_a_list(log, catalogue):
    context, about = context_for(log, catalogue, typed({0: 5.0})), ("own", "deep", "Own", "")
    named = FeatureSet(*about, compute=lambda c: [("row", c.candidates), ("one", np.ones((1, 1)))])
    listed = FeatureSet(*about, columns=("row", "one"), compute=lambda c: [c.candidates, np.ones((1, 1))])
    for each in (named, listed):
        assert Layout((each,)).columns("deep") == ["own/row", "own/one"]
        assert Layout((each,)).arrays(context)["deep"][0].tolist() == [[row, 1] for row in range(12)]


def test_the_shortlist_of_large_data_finds_the_neighbours_that_every_window_gives(
    make_log, catalogue, monkeypatch
):
    rng = np.random.default_rng(0)
    log = make_log(
        *([(m, 5, t) for t, m in enumerate(rng.permutation(12)[: rng.integers(1, 9)])] for _ in range(400))
    )
    knn = session_knn.SessionKnn("few", RECENT, stride=3, reach=4, lead=1, memory=3, k=12, sharpness=1)
    users = np.flatnonzero(log.lengths > 5)[:20]
    histories = Histories.before(log, users, np.r_[log.starts[users[0]], log.starts[users[1:] + 1]])

    def votes(histories):
        return knn.votes(Context(catalogue, count([knn.statistic], log, catalogue), histories))

    exact = votes(histories)
    monkeypatch.setattr(session_knn, "EXACT_RATINGS", 0)
    assert votes(histories) == pytest.approx(exact, abs=1e-4)
    assert not exact[0].any() and exact[1:].any(axis=1).all()

    monkeypatch.setattr(session_knn, "MAX_POSTINGS", 32)
    index = knn.statistic.fit(log, catalogue, 1.0)
    # Each movie keeps only windows in which it stands at the peak, where its position weight is 1.
    assert index["strengths"] == pytest.approx(index["rarity"][:, None].repeat(32, axis=1))
    alone = Histories.before(log, users[3:4], log.starts[users[3:4] + 1])
    assert votes(alone)[0] == pytest.approx(votes(histories)[3])
