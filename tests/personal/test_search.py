import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.errors import NotFoundError
from recsys.personal.index import TitleIndex
from recsys.personal.starters import starter_movies
from recsys.personal.titles import display_title, exact_key, loose_key, names


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("Glass Harbour, The (1999)", "The Glass Harbour"),
        ("Glass Harbour, The (1999) ", "The Glass Harbour"),
        ("Good, the Sad and the Lucky, The (Buono, il triste, Il) (1966)", "The Good, the Sad and the Lucky"),
        ("Étang, L' (1960)", "L'Étang"),
        ("Stationmaster, The: Part II (1974)", "The Stationmaster: Part II"),
        ("(300) Nights of Winter (2009)", "(300) Nights of Winter"),
        ("Die, Robot, Die (2003)", "Die, Robot, Die"),
        ("Notebook (2006–2007)", "Notebook"),
        ("1984", "1984"),
        ("(1984)", "(1984)"),
    ],
)
def test_display_title(title, shown):
    assert display_title(title) == shown


def test_other_titles_lose_their_marks_and_regain_their_articles():
    assert names("Nine (a.k.a. N9ne) (Neuf, Le) (1995)") == ["Nine", "N9ne", "Le Neuf"]


def test_keys_forgive_spelling_but_not_another_number():
    assert exact_key("Død SNØ: L'Été") == exact_key("dod sno lete")
    assert exact_key("Visitor³") == exact_key("Visitor 3")
    assert loose_key("The Stationmaster: Part II") == loose_key("stationmaster two")
    assert loose_key("Stationmaster II") != loose_key("Stationmaster III")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("the glass harbour", 1),
        ("GLASS HARBOUR, THE", 1),
        ("glassharbour", 1),
        ("glas habrour", 1),
        ("harbour ret", 2),
        ("zélie", 3),
        ("etrange ete", 3),
        ("n9ne", 4),
        ("sky riders", 5),
        ("sand", 6),
        ("sand 2000", 7),
        ("700", 8),
        ("stationmastr", 9),
        ("stationmaster 2", 10),
        ("tank", 13),
        ("visitor 3", 14),
        ("equals and plus", 18),
    ],
)
def test_search_finds(index, query, first):
    assert index.search(query)["movieId"].iloc[0] == first


@pytest.mark.parametrize("query", ["", "   ", "qqqqzzzz", "([.*", "701"])
def test_search_finds_nothing_rather_than_anything(index, query):
    assert index.search(query).empty


def test_a_whole_title_beats_a_slightly_better_known_longer_one(movies):
    movies.loc[movies["movieId"] == 2, "rating_count"] = 600
    assert TitleIndex(movies).search("glass harbour", 2)["movieId"].tolist() == [1, 2]


def test_any_query_gives_distinct_movies_up_to_n(index):
    @settings(derandomize=True, max_examples=150, deadline=None)
    @given(st.text(max_size=30) | st.text("sand 20:(),the", max_size=20), st.integers(0, 4))
    def check(query, n):
        found = index.search(query, n)["movieId"]
        assert len(found) <= n
        assert found.is_unique

    check()


def test_labels_and_the_latest_year(index):
    assert index.label("1") == index.label(1) == "The Glass Harbour (1999)"
    assert index.label(15) == "Lamplight"
    assert index.latest_year == 2016
    with pytest.raises(NotFoundError, match="no movie 99"):
        index.label(99)


def test_starters_are_well_known_and_skip_sequels_of_earlier_picks(index):
    first = starter_movies(index, 6)
    assert first["movieId"].iloc[0] == 1
    # By fame alone both sequels would be among the first six.
    assert not {2, 10} & set(first["movieId"])
    assert first["rating_count"].min() >= 40
    assert first["genres"].is_unique


def test_excluding_starters_only_brings_the_next_ones(index):
    every = starter_movies(index, 100)["movieId"].tolist()
    assert sorted(every) == list(range(1, 19))
    assert starter_movies(index, 4, exclude=[every[0], str(every[2])])["movieId"].tolist() == [
        every[1],
        *every[3:6],
    ]


def test_ids_are_resolved_as_a_run_resolves_them():
    links = ["tt0133093", "862.0", "https://www.imdb.com/title/tt0000012/?ref=1", None]
    index = TitleIndex(pd.DataFrame({"movieId": ["0042", "7", "007", "x"], "imdbId": links}))
    assert [index.find(given) for given in (42, 42.0, " 42 ", "007", 7, "07", "")] == [
        0,
        0,
        0,
        2,
        1,
        None,
        None,
    ]
    assert index.imdb_ids == ["133093", "862", "12", ""]
