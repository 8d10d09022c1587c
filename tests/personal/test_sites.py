"""Netflix's, Criticker's and Trakt's files, an export with a broken part, DataFrames, and how much counts."""

import pandas as pd
import pytest

from recsys.datasets.movies.editions import EDITIONS
from recsys.datasets.sources import Upload
from recsys.errors import RecsysError
from recsys.personal import coverage
from recsys.personal.export_files import SeveralPeopleError
from recsys.personal.importing import import_ratings
from recsys.personal.index import TitleIndex
from recsys.personal.review import Review

THUMBS = "Profile Name,Title Name,Rating Type,Star Value,Thumbs Value,Device Model,Event Utc Ts\n"
LETTERBOXD = "Date,Name,Year,Letterboxd URI,Rating\n2020-01-01,Nine,1995,u,4\n2020-01-02,Sand,1984,u,2\n"
TRAKT = "type,title,year,trakt_rating,trakt_id,imdb_id,tmdb_id,url,released,season_number,episode_title"


@pytest.mark.parametrize(
    ("text", "layout", "expected"),
    [
        (
            THUMBS + "Jo,Nine,thumb,,2,TV,2022-03-04 20:10:00\nJO,700,thumb,,1,TV,2022-03-05 20:10:00\n"
            "Jo,Zelie,thumb,,3,TV,2022-03-06 20:10:00\nJo,Lamplight,star,3,,TV,2015-03-06 20:10:00\n"
            "Jo,T*A*N*K,thumb,,0,TV,2022-03-06 20:10:00\n",
            "Netflix ratings",
            {4: 4, 8: 1, 3: 5, 15: 3},
        ),
        (
            'Title,Date\n"Nine","01/06/21"\n"Lamplight: Season 1: Pilot","02/06/21"\n',
            "Netflix viewing history",
            {4: None},
        ),
        (
            "Profile Name,Start Time,Duration,Attributes,Title,Supplemental Video Type\n"
            "Jo,2021-06-01 20:00:00,01:50:00,,Nine,\nJo,2021-06-02 20:00:00,00:00:20,,700,\n"
            "Jo,2021-06-03 20:00:00,00:12:00,,Zelie,TRAILER\n",
            "Netflix viewing history",
            {4: None},
        ),
        (
            "Score, Film Name, Year, Date Rated, Mini Review, URL, IMDB ID\n"
            '90,"Neun",1995,"Jun 21 2014, 22:06","",https://www.criticker.com/film/Nine/,tt0100004\n'
            '30,"Sand",1984,"Jun 22 2014, 21:45","Dry, long",https://www.criticker.com/film/Sand/,tt0100006\n'
            '70,"Lamplight",2014,"Jun 23 2014, 21:45","",https://www.criticker.com/tv/Lamplight/,\n',
            "Criticker",
            {4: 4.5, 6: 1.5},
        ),
        (
            f"rated_at,{TRAKT},rating\n2018-08-24T13:48:52Z,movie,Nine,1995,8.3,1,tt0100004,504,u,1995-08-01,,,4\n"
            "2018-08-25T13:48:52Z,show,Other,2018,7.7,2,tt0900000,508,u,2018-06-21,,,5\n"
            "2018-08-26T13:48:52Z,episode,Sand,2000,7.7,3,tt0100007,9,u,2000-06-21,1,Pilot,2\n",
            "Trakt",
            {4: 2},
        ),
        (
            f"watched_at,{TRAKT}\n2018-08-24T13:48:52Z,movie,Nine,1995,8.3,1,tt0100004,504,u,1995-08-01,,\n",
            "Trakt history",
            {4: None},
        ),
    ],
)
def test_a_sites_file_gives_the_persons_own_stars(read, stars, text, layout, expected):
    imported = read(text)
    assert (imported.layout, stars(imported.ratings)) == (layout, expected)


def test_a_households_file_needs_a_person(read, stars):
    text = THUMBS + "Jo,Nine,thumb,,2,TV,2022-03-04 20:10:00\nKids,Nine,thumb,,1,TV,2022-03-05 20:10:00\n"
    with pytest.raises(SeveralPeopleError, match="Jo, Kids"):
        read(text)
    assert stars(read(text, person="kids").ratings) == {4: 1}
    with pytest.raises(RecsysError, match="no films for Al"):
        read(text, person="Al")


def test_a_broken_diary_is_left_out_with_a_notice_but_broken_ratings_are_not(tmp_path, index, stars):
    (tmp_path / "ratings.csv").write_text(LETTERBOXD)
    (tmp_path / "diary.csv").write_text(",Title,Rewatch,Watched Date\n0,700,,2020-01-01\n")
    imported = import_ratings(tmp_path, index)
    assert stars(imported.ratings) == {4: 4, 6: 2}
    assert imported.notices[0].startswith("diary.csv was left out.")
    (tmp_path / "diary.csv").write_text(LETTERBOXD)
    (tmp_path / "ratings.csv").write_text("a,b\n1,2\n")
    with pytest.raises(RecsysError, match=r"ratings\.csv"):
        import_ratings(tmp_path, index)


def test_a_dataframe_and_its_parquet_file_read_like_the_csv(tmp_path, index, read):
    frame = pd.DataFrame(
        {
            "Title": ["Nine", "700", "Lamplight"],
            "Year": [1995, 2007, None],
            "Rating": [4.5, None, 2],
            "Date": pd.to_datetime(["2020-01-02", "2020-03-04", None]),
        },
        index=[7, 7, 3],
    )
    frame.to_parquet(tmp_path / "mine.parquet")
    expected = read("Title,Year,Rating,Date\nNine,1995,4.5,2020-01-02\n700,2007,,2020-03-04\nLamplight,,2,\n")
    assert len(expected.ratings) == 3
    for source in (frame, tmp_path / "mine.parquet", expected.ratings):
        pd.testing.assert_frame_equal(import_ratings(source, index).ratings, expected.ratings)


def test_coverage_counts_films_once_and_leaves_out_series(read):
    covered = read(
        "Title,Year,Stars,Type\nNine,1995,4,\nNine,1995,5,\nTwins of Dover,1996,3,\n"
        "Qqq,2021,4,\nZzz,2026,4,\nXxx,2015,4,series\n"
    ).coverage
    assert covered == coverage.Coverage(films=4, matched=1, missing=2, in_reach=1)
    assert covered.summary == "1 of your 4 films counts in this catalogue (25%)."
    assert "ml-32m" in covered.advice and "up to 1 more. No edition has the 1 film from" in covered.advice


def test_no_edition_is_named_if_none_can_have_more(read, monkeypatch):
    assert read("Title,Year,Stars\nNine,1995,4\nZzz,2026,4\n").coverage.edition is None
    monkeypatch.setattr(coverage, "ENOUGH_MOVIES", 18)
    assert read("Title,Year,Stars\nNine,1995,4\nQqq,2021,4\n").coverage.advice == ""


def test_the_edition_on_offer_is_the_newest():
    last_years = {name: int(edition.description[-4:]) for name, edition in EDITIONS.items()}
    assert last_years[coverage.LARGEST] == coverage.LAST_YEAR == max(last_years.values())


def test_an_import_moves_to_another_catalogue_with_its_fixes(read, movies, stars):
    text = "Title,Year,Stars\nTwins of Dover,1996,3\nNine,1995,4\nThe Ring Road,2016,5\n"
    imported = read(text, movies=movies[movies["movieId"] != 17]).fix(0, 12).fix(1, None)
    larger = TitleIndex(movies.assign(movieId=movies["movieId"] + 100))
    assert stars(imported.matched_to(larger).ratings) == {112: 3, 117: 5}


def test_candidates_with_one_title_get_different_labels(index, movies):
    assert index.distinct_labels([11, 12, 4]) == [
        "Twins of Dover (1996) · Comedy · 30 ratings",
        "Twins of Dover (1996) · Drama · 3 ratings",
        "Nine (1995)",
    ]
    assert len(set(TitleIndex(movies.assign(genres="", rating_count=1)).distinct_labels([11, 12]))) == 2


def test_a_review_keeps_its_fixes_under_another_scale_and_nothing_for_another_file(index, stars):
    review = Review()
    review.take(Upload("mine.csv", b"Title,Year,Stars\nTwins of Dover,1996,4\n"))
    review.read(index)
    review.fix(0, 12)
    review.scale = 10
    assert stars(review.read(index).ratings) == {12: 2}
    review.take(Upload("watchlist.csv", b"Title\nNine\n"))
    assert (review.read(index).layout, review.scale) == ("watchlist", None)
    review.take(Upload("Ratings.csv", f"{THUMBS}Jo,Nine,thumb,,2,TV,\nAl,700,thumb,,2,TV,\n".encode()))
    assert (review.read(index), review.people) == (None, ["Jo", "Al"])
