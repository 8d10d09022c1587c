"""A small catalogue with the traps of a real one: remakes, other titles, moved articles, a missing year."""

import pandas as pd
import pytest

from recsys.datasets.tables.reader import Upload
from recsys.personal.importing import import_ratings
from recsys.personal.index import TitleIndex

MOVIES = [
    (1, "Glass Harbour, The (1999)", 1999, "Action|Sci-Fi", "0100001", "501", 300),
    (2, "Glass Harbour Returns, The (2003)", 2003, "Action|Sci-Fi", "0100002", "502", 280),
    (3, "Zelie (Étrange été de Zélie Marchand, L') (2001)", 2001, "Comedy|Romance", "0100003", "503", 120),
    (4, "Nine (a.k.a. N9ne) (1995)", 1995, "Thriller", "0100004", "504", 200),
    (5, "Sky Riders: Episode IV - A Long Road (1977)", 1977, "Adventure", "0100005", "505", 250),
    (6, "Sand (1984)", 1984, "Sci-Fi", "0100006", "506", 40),
    (7, "Sand (2000)", 2000, "Drama", "0100007", "507", 5),
    (8, "700 (2007)", 2007, "War", "0100008", "508", 80),
    (9, "Stationmaster, The (1972)", 1972, "Crime", "0100009", "509", 190),
    (10, "Stationmaster: Part II, The (1974)", 1974, "Crime", "0100010", "510", 130),
    (11, "Twins of Dover (1996)", 1996, "Comedy", "0100011", "511", 30),
    (12, "Twins of Dover (1996)", 1996, "Drama", "0100012", "512", 3),
    (13, "T*A*N*K (1970)", 1970, "Comedy|War", "0100013", "513", 50),
    (14, "Visitor³ (1992)", 1992, "Horror", "0100014", "514", 45),
    (15, "Lamplight", None, "Drama", "0100015", "", 2),
    (16, "Frost Age 2: The Thaw (2006)", 2006, "Animation", "0100016", "516", 20),
    (17, "Ring Road, The (2016)", 2016, "Drama", "0100017", "517", 4),
    (18, "=Equals & Plus (2010)", 2010, "Documentary", "", "", 1),
]


@pytest.fixture
def movies():
    columns = ["movieId", "title", "year", "genres", "imdbId", "tmdbId", "rating_count"]
    return pd.DataFrame(MOVIES, columns=columns)


@pytest.fixture
def index(movies):
    return TitleIndex(movies)


@pytest.fixture
def read(index):
    """Imports a text as a file, against `index` unless another catalogue is given."""

    def read(text, name="films.csv", encoding="utf-8", movies=index, **options):
        return import_ratings(Upload(name, text.encode(encoding)), movies, **options)

    return read


@pytest.fixture
def stars():
    """A table of ratings as {movieId: stars, or None if only seen}."""

    def stars(table):
        pairs = zip(table["movieId"], table["rating"], strict=True)
        return {movie: None if pd.isna(rating) else rating for movie, rating in pairs}

    return stars
