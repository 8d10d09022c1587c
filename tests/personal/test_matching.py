import pytest

from recsys.personal.index import TitleIndex
from recsys.personal.matching import Film, match_film


def outcome(film, index):
    match = match_film(film, index)
    return match.status, [index.ids[row] for row in match.rows]


@pytest.mark.parametrize(
    ("title", "year", "movie"),
    [
        ("The Glass Harbour", 1999, 1),
        ("glass harbour", 1999, 1),
        ("Glass Harbour, The", None, 1),
        ("The Glass Harbor", 1999, 1),
        ("Zélie", 2001, 3),
        ("L'étrange été de Zélie Marchand", 2001, 3),
        ("N9ne", 1995, 4),
        ("Sky Riders", 1977, 5),
        ("A Long Road", 1977, 5),
        ("Sky Riders: A Long Road", 1977, 5),
        ("Sand", 1984, 6),
        ("Sand", 2000, 7),
        ("700", 2006, 8),
        ("Stationmaster 2", 1974, 10),
        ("Visitor 3", 1992, 14),
        ("Lamplight", 2016, 15),
        ("Frost Age: The Thaw", 2006, 16),
        ("Ada Quill's The Ring Road", 2016, 17),
    ],
)
def test_matched_by_title(index, title, year, movie):
    assert outcome(Film(title, year=year), index) == ("matched", [movie])


@pytest.mark.parametrize(
    ("title", "year", "candidates"),
    [
        ("Sand", None, [6, 7]),
        ("Twins of Dover", 1996, [11, 12]),
        ("Sand", 1986, [6]),
        ("Ring Road", 2015, [17]),
        ("The Glass Harbour: Behind the Scenes", 1999, [1]),
        ("The Stationmaster Part III", 1974, [10]),
        ("Visitor 2", 1992, [14]),
    ],
)
def test_doubt_gives_candidates(index, title, year, candidates):
    assert outcome(Film(title, year=year), index) == ("ambiguous", candidates)


@pytest.mark.parametrize(("title", "year"), [("Sand", 2021), ("Sky Riders", 2010), ("7", 2019), ("", None)])
def test_namesakes_and_strangers_are_unmatched(index, title, year):
    assert outcome(Film(title, year=year), index) == ("unmatched", [])


def test_an_id_beats_the_title(index):
    assert outcome(Film("Il porto di vetro", year=1999, imdb_id="100001"), index) == ("matched", [1])
    assert outcome(Film("Twins of Dover", year=1996, tmdb_id="512"), index) == ("matched", [12])


def test_another_imdb_id_is_never_matched_by_title(index):
    assert outcome(Film("Sand", year=1984, imdb_id="999"), index) == ("ambiguous", [6])
    assert outcome(Film("Sand", year=1985, imdb_id="999"), index) == ("unmatched", [])


def test_the_title_decides_where_the_catalogue_has_no_ids(movies):
    index = TitleIndex(movies.drop(columns=["imdbId", "tmdbId"]))
    film = Film("Il porto di vetro", "The Glass Harbour", 1999, imdb_id="100001")
    assert outcome(film, index) == ("matched", [1])


def test_a_series_is_not_taken_for_a_film(index):
    assert outcome(Film("Sand", year=2000, tmdb_id="507", is_series=True), index) == ("unmatched", [])


def test_a_movie_id_of_another_dataset_is_not_trusted(index):
    assert outcome(Film("Nine (1995)", year=1995, movie_id="1"), index) == ("matched", [4])
    assert outcome(Film("Sand", year=1984, movie_id="7"), index) == ("matched", [6])
    assert outcome(Film("Twins of Dover", year=1996, movie_id="12"), index) == ("matched", [12])
