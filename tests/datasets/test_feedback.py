"""Logs, play counts, stated scales and named columns."""

import pandas as pd
import pytest

from recsys.datasets.movies.load import load_movielens
from recsys.datasets.movies.reading import OPTIONS, Reading, ReadingOptions
from recsys.errors import RecsysError


def load(column, cells, **options):
    rows = pd.DataFrame({"userId": 7, "movieId": range(1, len(cells) + 1), column: cells})
    return load_movielens(rows, **options)


def test_every_option_is_a_field_a_keyword_and_a_flag():
    assert set(vars(Reading())) == ReadingOptions.__optional_keys__ == set(OPTIONS)


@pytest.mark.parametrize(
    ("ratings", "options", "stars"),
    [
        ([-1, 1], {"scale": "-1,1"}, [1, 5]),
        ([-1, 1], {"liked": 1}, [1, 5]),
        ([1, 2, 3], {"scale": (1, 3)}, [1, 3, 5]),
        ([1, 2, 3], {"scale": (1, 3), "liked": 2}, [1, 4, 5]),
        ([1, 2, 3], {"scale": (1, 3), "liked": 3}, [1, 2.5, 5]),
        ([-10, 0, 5, 10], {"scale": "-10,10"}, [1, 3, 4, 5]),
        ([-10, -5, 0, 10], {"scale": "-10,10", "liked": "0"}, [1, 2.5, 4, 5]),
        ([0, 0, 0, 8, 4], {"scale": "1,10"}, [4, 2]),
        ([0, 0, 0, 8, 4], {"scale": "0,10"}, [0, 0, 0, 4, 2]),
        ([1.5, 3, 5], {"liked": 3}, [2, 4, 5]),
    ],
)
def test_a_stated_scale_and_like_give_stars(ratings, options, stars):
    data = load("rating", ratings, **options)
    assert data.ratings["rating"].tolist() == stars and not data.implicit


@pytest.mark.parametrize(
    ("column", "cells", "options", "movies"),
    [
        ("timestamp", [1e9, 2e9 - 5e8], {}, ["1", "2"]),
        ("rating", [1, 1], {}, ["1", "2"]),
        ("rating", [1, 5], {"rating_column": "None"}, ["1", "2"]),
        ("plays", [3, 0, 1], {}, ["1", "3"]),
        ("weight", [950, 12, 4310], {}, ["1", "2", "3"]),
        ("n", [1, 5, 2], {"count_column": "n", "liked": 2}, ["2", "3"]),
    ],
)
def test_logs_and_counts_are_likes(column, cells, options, movies):
    data = load(column, cells, **options)
    assert data.implicit and data.ratings["movieId"].tolist() == movies and set(data.ratings["rating"]) == {4}


def test_a_repeated_event_counts_once_at_its_first_time():
    log = pd.DataFrame({"who": 1, "what": [5, 6, 5, 5], "when": [30, 20, 10, 40]})
    data = load_movielens(log, user_column="who", movie_column="what", time_column="when")
    assert data.ratings["timestamp"].tolist() == [10, 20]


@pytest.mark.parametrize(
    ("column", "cells", "options", "message"),
    [
        ("rating", [-1, 1], {}, "below 0.*--scale, such as -1,1"),
        ("rating", [1, 4], {"scale": "1,3"}, "row 2: the rating 4 is not within 1 to 3"),
        ("rating", [1, 4], {"scale": "5,1"}, "lowest rating and then the highest"),
        ("rating", [1, 4], {"scale": 10}, "lowest rating and then the highest"),
        ("rating", [1, 4], {"liked": "nan"}, "Give a number"),
        ("rating", [1, 4], {"liked": 7}, "cannot start at 7"),
        ("rating", [1, 4], {"rating_column": "mark"}, "no column mark"),
        ("rating", [1, 4], {"rating_column": "a", "count_column": "b"}, "not both"),
        ("mark", [1, 4], {}, "mark may hold ratings"),
        ("device", ["tv", "pc"], {"liked": 3}, "no column of ratings"),
        ("plays", [1, 4], {"scale": "1,5"}, "counts, which have no scale"),
        ("plays", [1, 4], {"liked": 5}, "none is a like"),
    ],
)
def test_what_does_not_fit_is_refused(column, cells, options, message):
    with pytest.raises(RecsysError, match=message):
        load(column, cells, **options)


def test_an_earlier_reading_holds_where_it_fits():
    earlier = load("mark", [10, 9, 2], rating_column="mark").reading
    assert load("mark", [4, 2], earlier=earlier).ratings["rating"].tolist() == [2, 1]
    assert load("rating", [4, 2], earlier=earlier).ratings["rating"].tolist() == [2, 1]
    assert load("rating", [4, 2], earlier=earlier, scale="1,5").ratings["rating"].tolist() == [4, 2]
    assert load("rating", [4, 2] * 25, earlier=earlier).scale == 5
    assert load("rating", [90, 40, 70], earlier=earlier).scale == 100
    assert load("device", ["tv", "pc"], earlier=earlier).implicit

    counts = load("weight", [950, 12, 4310], liked=3).reading
    small = load("weight", [2, 3], earlier=counts)
    assert small.implicit and small.ratings["movieId"].tolist() == ["2"]
    assert load("rating", [3, 5], earlier=counts).ratings["rating"].tolist() == [3, 5]
