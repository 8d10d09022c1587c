"""The data of the movie cards, without a browser."""

import numpy as np
import pandas as pd
import pytest

from recsys.personal.index import TitleIndex
from recsys.ui.cards import film_cards, list_cards, moves


def test_a_card_has_a_readable_title_and_only_the_links_that_exist():
    movies = pd.DataFrame(
        {
            "movieId": ["007", "x"],
            "title": ["Long Night, The (Lange Nacht, Die) (1999)", "Movie x"],
            "year": [1999, np.nan],
            "genres": ["Drama|Horror", ""],
            "imdbId": ["12345", "javascript:1"],
            "tmdbId": ["603", ""],
        }
    )
    bare, full = film_cards(TitleIndex(movies), ["x", "007"])
    assert (full["id"], full["title"], full["year"]) == ("007", "The Long Night", 1999)
    assert full["genres"] == ["Drama", "Horror"]
    assert full["links"] == {
        "IMDb": "https://www.imdb.com/title/tt0012345/",
        "TMDB": "https://www.themoviedb.org/movie/603",
    }
    assert (bare["year"], bare["genres"], bare["links"]) == (None, [], {})


def test_a_cards_bars_add_up_to_its_score_with_sliders_and_a_set_off(movie_run):
    listed = movie_run.recommend(3, niche=0.5, variety=0.5, off=["taste"], explain=True)
    for card in list_cards(movie_run, TitleIndex(movie_run.movies), listed):
        assert sum(bar["value"] for bar in card["parts"]) == pytest.approx(card["score"], abs=1e-3)
        sides = list(dict.fromkeys(bar["side"] for bar in card["parts"]))
        assert sides == ["baseline", "wide", "deep", "fit", "slider"]


def test_an_objection_has_a_bar_only_where_there_is_one(movie_run):
    drama = movie_run.movies["movieId"][movie_run.movies["genres"].str.contains("Drama")].iloc[0]
    listed = movie_run.recommend_together([3, {drama: 1}], 300, explain=True)
    cards = list_cards(movie_run, TitleIndex(movie_run.movies), listed)
    barred = [any(bar["label"] == "Someone would dislike it" for bar in card["parts"]) for card in cards]
    assert barred == (listed["source"] == "least disliked").tolist()
    assert set(barred) == {True, False}


def test_moves_say_how_far_each_movie_went():
    badges = moves(["a", "b", "c", "d"], ["c", "b", "e", "a"])
    assert [badge and badge["text"] for badge in badges] == ["▲ 2", None, "New", "▼ 3"]
