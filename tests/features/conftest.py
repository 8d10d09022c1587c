import numpy as np
import pandas as pd
import pytest

from features.catalogue import Catalogue
from features.log import RatingLog


@pytest.fixture
def make_log():
    """A log from one list of (movie, stars, time) for each user."""

    def make(*users):
        movies, stars, times = zip(*(rating for user in users for rating in user), strict=True)
        starts = np.cumsum([0, *map(len, users)])
        return RatingLog(starts, np.array(movies, "i4"), np.array(stars, "f4"), np.array(times, "i8"))

    return make


@pytest.fixture
def catalogue():
    """Twelve movies: the even ones are 1980s horror, the odd ones comedies of the 2000s."""
    movies = pd.DataFrame(
        {
            "movieId": [str(number) for number in range(12)],
            "title": [f"Film {number:02}" for number in range(12)],
            "year": [1985.0, 2005.0] * 6,
            "genres": ["Horror", "Comedy"] * 6,
        }
    )
    tags = pd.DataFrame({"movieId": ["0", "2", "2", "99"], "tag": ["Gory", "gory ", "slow", "lost"]})
    return Catalogue.build(movies, tags, np.array([30, 25, 20] + [3] * 9), known=3)
