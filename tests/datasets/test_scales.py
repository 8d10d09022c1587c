"""Scales, columns and dates, which datasets and personal sheets read by the same rules."""

import io
import zipfile
from datetime import UTC, datetime

import pandas as pd
import pytest

from recsys.datasets.movies.files import find_files
from recsys.datasets.movies.layouts import read_dataset
from recsys.datasets.tables import reader
from recsys.datasets.tables.reader import Upload, read_table
from recsys.errors import RecsysError
from recsys.personal.importing import import_ratings

CATALOGUE = pd.DataFrame(
    [(n, f"Film {n} (1995)", 1995, "Drama", f"{n:07}", str(500 + n), 1) for n in range(1, 41)],
    columns=["movieId", "title", "year", "genres", "imdbId", "tmdbId", "rating_count"],
)
TMDB = "TMDb ID,IMDb ID,Type,Name,Release Date,Season Number,Episode Number,Rating,Your Rating,Date Rated\n"
NEW_YEAR = datetime(2020, 1, 1, tzinfo=UTC).timestamp()


def dataset(ratings, **others):
    files = {"ratings": ratings} | others
    return read_dataset("test", find_files([Upload(f"{n}.csv", text.encode()) for n, text in files.items()]))


def sheet(text, **options):
    return import_ratings(Upload("ratings.csv", text.encode()), CATALOGUE, **options)


def table(header, cells):
    """One user's rows about movies 1, 2 and so on, which is both a dataset and a sheet."""
    return f"userId,movieId,{header}\n" + "".join(f"7,{n},{cell}\n" for n, cell in enumerate(cells, 1))


both = pytest.mark.parametrize("read", [dataset, sheet])


@both
@pytest.mark.parametrize(
    ("ratings", "stars"),
    [
        ([18, 16, 19, 7], [4.5, 4, 4.75, 1.75]),
        ([9, 8, 3], [4.5, 4, 1.5]),
        ([90, 75, 20], [4.5, 3.75, 1]),
        ([0.9, 0.25], [4.5, 1.25]),
        ([1, 2, 3], [1, 2, 3]),
    ],
)
def test_the_scale_is_the_smallest_that_fits(read, ratings, stars):
    assert read(table("rating", ratings)).ratings["rating"].tolist() == stars


@both
@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ([4, 3, 5, 2, 7], "line 6: the rating 7 is above 5"),
        ([8, 7, 9, 85], "line 5: the rating 85 is above 10"),
        ([8, 7, 9, 6, 10, 11], "line 7: the rating 11 is above 10"),
        ([4, 250], "line 3: the rating 250 is not within 0 to 100"),
        (
            [0, 0, 0, 8, 8],
            'line 2: 3 of the 5 ratings are 0.*"not rated" or the lowest.*(replace it with 1|0,10)\\.',
        ),
        ([0] * 30 + [9], "30 of the 31 ratings are 0"),
        ([4, 5, 3, 4, 2, 5, 4, 0, 0, 0], "line 9: 3 of the 10 .*(replace it with 0.5|--scale to 0,5)"),
    ],
)
def test_doubtful_ratings_are_asked_about(read, ratings, message):
    with pytest.raises(RecsysError, match=message):
        read(table("rating", ratings))


def test_zeros_in_keeping_with_the_other_low_ratings_are_dislikes():
    ratings = [0, 1, 2, 3, 4, 5] * 4
    assert dataset(table("rating", ratings)).ratings["rating"].tolist() == ratings
    assert dataset(table("rating", [0, 0, 0, 1])).ratings["rating"].tolist() == [0, 0, 0, 5]


def test_a_sheet_of_zeros_and_ones_needs_its_scale():
    text = table("rating", [0, 1])
    with pytest.raises(RecsysError, match=r"0 or 1.*--scale"):
        sheet(text)
    assert sheet(text, scale=1).ratings["rating"].tolist() == [0.5, 5]
    assert sheet(text, scale=5).ratings["rating"].tolist() == [0.5, 1]


@pytest.mark.parametrize(("header", "stars"), [("Rating /20", 1), ("Score (out of 10)", 2), ("Stars 1-5", 4)])
def test_a_sheets_header_may_give_the_scale(header, stars):
    assert sheet(table(header, [4])).ratings["rating"].tolist() == [stars]


@pytest.mark.parametrize("best", [5, 10])
def test_tmdb_is_always_out_of_ten(best):
    rows = [
        f"{500 + n},,movie,x,1995-10-30T00:00:00Z,,,7.9,{mine},"
        for n, mine in enumerate([4, 3, 2, 1, best], 1)
    ]
    imported = sheet(TMDB + "\n".join(rows))
    assert (imported.layout, imported.ratings["rating"].tolist()) == ("TMDB", [2, 1.5, 1, 0.5, best / 2])


def test_tmdbs_series_and_unrated_rows_are_not_films_that_were_seen():
    imported = sheet(f"{TMDB}501,,tv,A show,2011-04-17,,,8.4,9,\n502,,movie,Film 2,1995-01-01,,,7,,\n")
    assert imported.rows["status"].tolist() == ["unmatched", "skipped"]
    assert imported.rows["year"].tolist() == [2011, 1995]


@both
@pytest.mark.parametrize("header", ["rating,star", "Score,Stars", "Rating,RATING"])
def test_two_columns_that_could_be_the_rating_are_both_named(read, header):
    with pytest.raises(RecsysError, match="could both be") as caught:
        read(table(header, ["8.6,1", "8.3,5"]))
    assert all(name in str(caught.value) for name in header.split(","))
    renamed = "average," + header.split(",")[1]
    assert read(table(renamed, ["8.6,1", "8.3,5"])).ratings["rating"].tolist() == [1, 5]


def test_a_name_beside_a_film_may_be_a_persons():
    with pytest.raises(RecsysError, match="Name and Film could both be title"):
        sheet("Name,Film,Rating\nFilm 1,Film 2,4\n")


@pytest.mark.parametrize(
    ("header", "cells", "seconds"),
    [
        ("date,time", ["2020-01-01,95", "2020-01-02,30"], [0, 86400]),
        ("date,time", ["2020-01-01,1h 35m", "2020-01-02,long"], [0, 86400]),
        ("date,time", ["2020-01-01,20:15", "2020-01-01,12:00:30 AM", "2020-01-01,"], [72900, 30, 0]),
        ("time,date", ["8:15 pm,2020-01-01", "12:00 pm,2020-01-01"], [72900, 43200]),
        ("date,time", ["2020-01-01,1577836860", "2020-01-02,1577923200"], [60, 86400]),
        ("date,time", ["01/01/2020,1577836860", "01/02/2020,1577923200"], [60, 86400]),
        ("time", ["1577836860", "1577923200"], [60, 86400]),
    ],
)
def test_a_time_column_is_judged_by_its_cells(header, cells, seconds):
    data = dataset(table(f"rating,{header}", [f"4,{cell}" for cell in cells]))
    assert (data.ratings["timestamp"] - NEW_YEAR).tolist() == seconds


@pytest.mark.parametrize(
    ("header", "cells", "renamed"),
    [
        ("time", ["95", "30"], "timestamp"),
        ("date,time", ["1995-01-01,1577836860", "1996-01-01,1577836800"], "date,timestamp"),
    ],
)
def test_a_doubtful_time_column_is_settled_as_the_message_says(header, cells, renamed):
    rows = [f"4,{cell}" for cell in cells]
    with pytest.raises(RecsysError, match=r"[Cc]all .* timestamp"):
        dataset(table(f"rating,{header}", rows))
    times = dataset(table(f"rating,{renamed}", rows)).ratings["timestamp"]
    assert times.tolist() == [int(cell.split(",")[-1]) for cell in cells]


@both
@pytest.mark.parametrize("date", ["2181-03-04", "6663945600"])
def test_a_date_in_the_future_names_its_line(read, date):
    with pytest.raises(RecsysError, match="line 3: the date 2181-03-04 is in the future"):
        read(table("rating,timestamp", ["4,2018-03-01", f"4,{date}", "4,2018-03-05"]))


def test_a_dataset_that_is_shifted_into_the_future_keeps_its_dates():
    times = dataset(table("rating,date", ["4,2181-03-04", "4,2181-03-05"])).ratings["timestamp"]
    assert times.tolist() == [6663945600, 6664032000]


@pytest.mark.parametrize("stray", ["1971-01-01", "2020-01-01"])
def test_a_possible_date_far_from_the_rest_is_named(stray):
    rows = [f"4,1998-03-{day:02}" for day in range(1, 31)]
    assert not any("years from" in notice for notice in dataset(table("rating,date", rows)).notices)
    assert any(f"line 32, {stray}" in n for n in dataset(table("rating,date", [*rows, f"4,{stray}"])).notices)


METADATA = """id,imdb_id,title,genres,vote_average
2,tt0000001,First,"[{'id': 53, 'name': 'Thriller'}, {'id': 80, 'name': 'Crime'}]",7
90,tt0000002,Second,"['Drama', ""Children's""]",7
91,tt0000003,Third,[],7
"""
LINKS = "movieId,imdbId,tmdbId\n1,0000001,2\n2,0000002,90\n3,0000003,91\n"


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"links": "movieId,imdbId\n2,0000002\n"}, "line 2: imdb_id contradicts the links"),
        ({}, "its id is TMDB's"),
    ],
)
def test_movies_under_another_sites_ids_are_not_joined(links, message):
    ratings = table("rating", [4, 5, 3])
    with pytest.raises(RecsysError, match=f"{message}.*Add a column movieId"):
        dataset(ratings, movies=METADATA, **links)
    mended = "".join(f"{n or 'movieId'},{line}\n" for n, line in enumerate(METADATA.splitlines()))
    assert dataset(ratings, movies=mended, **links).movies[["title", "genres"]].to_numpy().tolist() == [
        ["First", "Crime|Thriller"],
        ["Second", "Children|Drama"],
        ["Third", ""],
    ]


def test_one_link_that_differs_is_only_noticed():
    data = dataset(table("rating", [4]), movies="id,title,imdb_id\n1,A,tt1\n2,B,tt2\n3,C,tt9\n", links=LINKS)
    assert data.movies["imdbId"].tolist() == ["0000001", "0000002", "0000003"]
    assert any("differs from the links file" in notice and "line 4" in notice for notice in data.notices)


@pytest.mark.parametrize("row", ["Film 2,1995", "Film 2"])
def test_a_sheets_short_row_is_refused(row):
    with pytest.raises(RecsysError, match="line 3: expected 3 fields"):
        sheet(f"Title,Year,Rating\nFilm 1,1995,4\n{row}\nFilm 3,1995,5\n")


def test_unknown_headers_are_listed_with_those_needed():
    with pytest.raises(RecsysError, match=r"Tytuł, Rok, Ocena.*needs Title .* and Rating"):
        sheet("Tytuł,Rok,Ocena\nFilm 1,1995,8\nFilm 2,1995,9\n")


def test_only_an_unknown_way_of_packing_is_blamed_on_the_archive(monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("ratings.csv", table("rating", [4]))
        archive.infolist()[0].compress_type = 9  # Deflate64
    with pytest.raises(RecsysError, match=r"Cannot unpack mine\.zip"):
        import_ratings(Upload("mine.zip", packed.getvalue()), CATALOGUE)

    def fail(*arguments):
        raise NotImplementedError("a fault of ours")

    monkeypatch.setattr(reader, "find_shape", fail)
    with pytest.raises(NotImplementedError):
        read_table(Upload("a.csv", b"a,b\n1,2\n"))
