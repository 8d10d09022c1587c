import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from features.histories import ALL, DISLIKES, LATEST, LIKES, REST, WINDOW, Histories


def test_weights_are_the_decay_over_its_sum_plus_a_shrink(make_log):
    log = make_log([(0, 5, 10), (1, 3, 20), (2, 4, 30), (3, 5, 40)])
    history = Histories.before(log, np.array([0]), np.array([3]))
    assert history.movies.tolist() == [[2, 1, 0]]
    assert history.now.tolist() == [30]
    # 1, e^-0.5 and e^-1 add up to 1.9744
    assert history.weights[0, LATEST] == pytest.approx(np.array([1, 0.6065, 0.3679]) / 2.2744, abs=1e-4)
    assert (history.weights[0, LIKES] > 0).tolist() == [True, False, True]
    assert (history.weights[0, REST] > 0).tolist() == [False, True, False]


def test_ratings_of_one_second_share_their_places(make_log):
    log = make_log([(0, 5, 10), (1, 5, 20), (2, 5, 20)])
    decays = Histories.before(log, np.array([0]), np.array([3])).decays[0, LATEST]
    assert decays == pytest.approx([0.8033, 0.8033, 0.3679], abs=1e-4)


def test_a_dislike_is_in_no_view_but_its_own():
    history = Histories.of(np.array([0, 1]), np.array([5.0, 1.0]), np.full(2, np.nan))
    disliked = history.movies[0] == 1
    assert not history.weights[0, :DISLIKES, disliked].any()
    assert (history.weights[0, DISLIKES] > 0).tolist() == disliked.tolist()


def test_a_long_undated_history_is_kept_whole_and_weighted_equally():
    count = WINDOW + 50
    history = Histories.of(np.arange(count), np.full(count, 4.0), np.full(count, np.nan))
    assert history.weights[0, ALL] == pytest.approx(np.full(count, 1 / count), rel=1e-2)
    assert not history.dated[0]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 10), st.sampled_from([np.nan, 1e9, 2e9])), min_size=1), st.randoms())
def test_the_order_in_which_ratings_are_given_means_nothing(ratings, random):
    rows = [(movie, half_stars / 2, time) for movie, (half_stars, time) in enumerate(ratings)]
    first, second = (
        Histories.of(*map(np.array, zip(*each, strict=True)))
        for each in (rows, random.sample(rows, len(rows)))
    )
    assert np.array_equal(first.movies, second.movies)
    assert np.array_equal(first.weights, second.weights)
    assert (first.totals < 1).all()
