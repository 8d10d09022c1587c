import csv
import io
import zipfile
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.datasets.tables.reader import Upload
from recsys.errors import NotFoundError, RecsysError
from recsys.personal import export_files
from recsys.personal.importing import import_ratings

EXPECTED = {1: 5.0, 3: 4.5, 6: 2.0, 8: 0.5}
LETTERBOXD = """Date,Name,Year,Letterboxd URI,Rating
2023-01-13,The Glass Harbour,1999,u1,5
2023-01-22,Zélie,2001,u2,4.5
2023-02-09,Sand,1984,u3,2
2023-03-01,700,2006,u4,0.5
2023-04-01,Sand,2021,u5,4
"""
DIARY = """Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date
2024-02-01,The Glass Harbour,1999,d1,4,Yes,,2023-01-13
2024-02-01,The Glass Harbour,1999,d2,2,,,2021-03-04
2024-02-01,The Glass Harbour,1999,d3,,Yes,,2023-06-01
2024-02-01,Nine,1995,d4,,,"cinema, late",
"""
WATCHED = "Date,Name,Year,Letterboxd URI\n2023-01-13,The Glass Harbour,1999,u1\n2023-05-01,T*A*N*K,1970,u6\n"
WATCHLIST = "Date,Name,Year,Letterboxd URI\n2023-05-01,Visitor³,1992,u7\n"
LAYOUTS = {
    "Letterboxd ratings": LETTERBOXD,
    "IMDb 2017": """\
"position","const","created","modified","Title","Title type","You rated","IMDb Rating","Year"
"1","tt0100001","Fri Jan 13 00:00:00 2023","","The Glass Harbour","Feature Film","10","7.0","1999"
"2","tt0100003","Sun Jan 22 00:00:00 2023","","Zélie","Feature Film","9","7.0","2001"
"3","tt0100006","Thu Feb  9 00:00:00 2023","","Sand","Feature Film","4","7.0","1984"
"4","tt0100008","Wed Mar  1 00:00:00 2023","","700","TV Movie","1","7.0","2006"
"5","tt0900000","Sat Apr  1 00:00:00 2023","","Sand","TV Series","8","7.0","2000"
""",
    "IMDb 2018": """Const,Your Rating,Date Rated,Title,Title Type,IMDb Rating,Year
tt0100001,10,2023-01-13,The Glass Harbour,movie,7.0,1999
tt0100003,9,2023-01-22,Zélie,movie,7.0,2001
tt0100006,4,2023-02-09,Sand,movie,7.0,1984
tt0100008,1,2023-03-01,700,tvMovie,7.0,2006
tt0900000,8,2023-04-01,Sand,tvMiniSeries,7.0,2000
""",
    "IMDb localised": """Const,Your Rating,Date Rated,Title,Original Title,Title Type,IMDb Rating,Year
tt0100001,10,2023-01-13,Der Glashafen,The Glass Harbour,Spielfilm,7.0,1999
tt0100003,9,2023-01-22,Zélies Sommer,Zélie,Film,7.0,2001
tt0100006,4,2023-02-09,Sand,Sand,Film,7.0,1984
tt0100008,1,2023-03-01,700,700,Fernsehfilm,7.0,2006
tt0900000,8,2023-04-01,Sand,Sand,Fernsehserie,7.0,2000
""",
    "movielens.org": """movie_id,imdb_id,tmdb_id,rating,average_rating,title
901,0100001,501,5.0,3.9,"Glass Harbour, The (1999)"
1,0100003,503,4.5,3.9,"Zelie (Étrange été de Zélie Marchand, L') (2001)"
6,0100006,506,2.0,3.9,Sand (1984)
8,0100008,508,0.5,3.9,700 (2007)
""",
    "plain sheet": "My films\n\nTITLE;Year;Stars \n"
    "glass harbour ;1999;5\nzélie;2001;4,5\nSand;1984;2\n700;;0,5\n;;",
    "plain sheet, drawn stars": "Film,Rating\nGlass Harbour,★★★★★\nZelie,★★★★½\nSand (1984),★★☆☆☆\n700,½\n",
    "plain sheet, typed stars": "Film,Rating\nGlass Harbour,5 stars\nZelie,4½\nSand (1984),4/10\n700,0.5/5\n",
    "plain sheet, out of ten": "Film,Score\nGlass Harbour,10\nZelie,9\nSand (1984),4\n700,1\n",
    "plain sheet, no header": "The Glass Harbour,1999,5\nZelie,2001,4.5\nSand,1984,2\n700,2007,0.5\n",
    "plain sheet, ids": "movieId,rating\n1,5\n3,4.5\n6,2\n8,0.5\n99,3\n",
}


def seconds(*date):
    return datetime(*date, tzinfo=UTC).timestamp()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return Upload("letterboxd.zip", buffer.getvalue())


@pytest.mark.parametrize("with_links", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_ratings(read, stars, movies, layout, with_links):
    imported = read(LAYOUTS[layout], movies=movies if with_links else movies.assign(imdbId="", tmdbId=""))
    assert stars(imported.ratings) == EXPECTED
    assert layout.startswith(imported.layout)
    assert imported.counts["ambiguous"] == 0
    if layout.startswith(("IMDb", "Letterboxd")):
        assert imported.ratings["timestamp"][2] == seconds(2023, 2, 9)
    else:
        assert imported.ratings["timestamp"].isna().all()


def test_rows_say_what_became_of_each_line(read):
    imported = read(LETTERBOXD, encoding="cp1252")
    assert imported.rows["line"].tolist() == [2, 3, 4, 5, 6]
    assert imported.rows["movieId"].tolist() == [1, 3, 6, 8, None]
    assert imported.rows["matched_title"][0] == "The Glass Harbour (1999)"
    assert "only from 1984, 2000" in imported.rows["note"][4]
    assert imported.summary == "Read 5 rows (Letterboxd ratings): 4 matched, 1 unmatched."
    assert imported.coverage.summary == "4 of your 5 films count in this catalogue (80%)."


def test_in_a_diary_the_latest_rating_stands_and_unrated_is_seen(read, stars):
    imported = read(DIARY)
    assert stars(imported.ratings) == {1: 4.0, 4: None}
    assert imported.ratings["timestamp"].tolist() == [seconds(2023, 1, 13), seconds(2024, 2, 1)]
    assert imported.rows["note"][1].startswith("Line 2 ")


@pytest.mark.parametrize("folder", ["", "letterboxd-me/"])
def test_a_zip_joins_ratings_diary_and_watched_and_nothing_else(index, stars, folder):
    files = {
        "watchlist.csv": WATCHLIST,
        "watched.csv": WATCHED,
        "diary.csv": DIARY,
        "ratings.csv": LETTERBOXD,
        "deleted/diary.csv": DIARY.replace("Nine,1995", "Sand,2000"),
    }
    imported = import_ratings(zipped({folder + name: text for name, text in files.items()}), index)
    assert stars(imported.ratings) == EXPECTED | {4: None, 13: None}
    assert imported.layout == "Letterboxd export"


def test_an_unpacked_zip_with_no_ratings_yet(index, stars, tmp_path):
    for name, text in {
        "ratings": LETTERBOXD.split("\n")[0],
        "watched": WATCHED,
        "watchlist": WATCHLIST,
    }.items():
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
    assert stars(import_ratings(tmp_path, index).ratings) == {1: None, 13: None}


def test_films_yet_to_be_seen_are_not_taken_for_seen(read, stars):
    with pytest.raises(RecsysError, match="yet to see"):
        read(WATCHLIST, name="watchlist.csv")
    imported = read("Position,Const,Title,Your Rating\n1,tt0100001,A,\n2,tt0100003,B,4\n")
    assert stars(imported.ratings) == {3: 2.0}
    assert imported.rows["status"].tolist() == ["skipped", "matched"]


def test_low_ratings_are_not_stretched(read, stars):
    assert stars(read("movieId,rating\n1,1\n3,1\n").ratings) == {1: 1.0, 3: 1.0}
    assert stars(read("movieId,rating\n1,4\n3,5\n", scale=10).ratings) == {1: 2.0, 3: 2.5}


def test_assumptions_are_noticed(read, stars):
    imported = read("Title,Stars\nNine,90\nZelie,0\n")
    assert stars(imported.ratings) == {3: 0.5, 4: 4.5}
    assert "out of 100" in imported.notices[0]
    assert "of 0 were taken as the lowest" in imported.notices[1]


def test_ones_own_rating_is_preferred_to_a_sites(read, stars):
    assert stars(read("Title,IMDb,Rating,My rating\nNine,100001,8.6,2\n").ratings) == {4: 2.0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("Title,Year,Stars\n", "no films below its header"),
        ("Title,Year,Verdict\nNine,1995,4\n", "no column holds your ratings.*Verdict"),
        ("Thing,Year,Stars\nNine,1995,4\n", "no column says which film"),
        ("1,5\n3,4\n", "no header"),
        ("Title,Stars\nNine,4\nZelie,great\n", "line 3: 'great' in column Stars"),
        ("Title,Stars\nNine,-1\n", "line 2: the rating -1"),
        ("Title,Stars\nA,4\nB,3\nC,45\nD,2\nE,5\n", "line 4: the rating 45 is above 5"),
        ("Title,Year,Stars\nNine,95,4\n", "line 2: 95 is not a film's year"),
        ("Title,Stars,Date\nNine,4,01/02/2024\n", "line 2.*ambiguous"),
        ("Const,Your Rating\ntt0100001,11\n", "line 2.*not within 0 to 10"),
        ("userId,movieId,rating\n1,1,4\n2,1,5\n", "2 users"),
        ("userId,movieId,rank,title,score\n1,1,1,Nine,3.2\n", "no column holds your ratings"),
    ],
)
def test_bad_files_name_the_cause(read, text, message):
    with pytest.raises(RecsysError, match=message):
        read(text)


def test_bad_archives_and_limits(read, index, monkeypatch):
    with pytest.raises(RecsysError, match=r"has no ratings\.csv"):
        import_ratings(zipped({"photo.png": ""}), index)
    with pytest.raises(RecsysError, match="damaged or cut short"):
        import_ratings(Upload("cut.zip", zipped({"ratings.csv": LETTERBOXD}).data[:-30]), index)
    monkeypatch.setattr(export_files, "MAX_ROWS", 4)
    with pytest.raises(RecsysError, match="more than 4 rows"):
        read(LETTERBOXD)


def test_fixing_rows(read, stars):
    imported = read("Title,Stars\nSand,2\nNine,4\nThe one with the boats,5\nSand,3\n")
    assert imported.rows["candidates"].tolist() == [[6, 7], [], [], [6, 7]]
    fixed = imported.fix(0, 7).fix(1, None).fix(2, "1")
    assert stars(fixed.ratings) == {1: 5.0, 7: 3.0}
    assert fixed.counts == {"matched": 3, "ambiguous": 0, "unmatched": 0, "skipped": 1}
    assert stars(imported.ratings) == {4: 4.0, 6: None, 7: None}
    with pytest.raises(NotFoundError, match="no movie 99"):
        imported.fix(0, 99)
    with pytest.raises(NotFoundError, match="no row 4"):
        imported.fix(4, 1)


def test_no_way_of_saving_or_ordering_a_sheet_changes_it(read):
    rows = list(csv.reader(LETTERBOXD.splitlines()))
    clean = read(LETTERBOXD).ratings

    @settings(derandomize=True, max_examples=30, deadline=None)
    @given(
        st.permutations(rows[1:]),
        st.permutations(range(5)),
        st.sampled_from(",;\t"),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    )
    def check(body, order, separator, encoding, quoting):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting)
        writer.writerows([row[column] for column in order] for row in [rows[0], *body])
        pd.testing.assert_frame_equal(read(text.getvalue(), encoding=encoding).ratings, clean)

    check()


def test_any_cells_give_a_row_each_or_a_message(read):
    cell = st.text("0159/½★.,-( t", max_size=6) | st.text(st.characters(codec="utf-8"), max_size=8)

    @settings(derandomize=True, max_examples=80, deadline=None)
    @given(cell, st.just("") | cell, st.just("4") | cell, cell)
    def check(title, year, rating, imdb):
        text = io.StringIO()
        header = ["Title", "Year", "Stars", "imdbId"]
        csv.writer(text).writerows([header, ["Nine", 1995, 4, ""], [f"x{title}", year, rating, imdb]])
        try:
            imported = read(text.getvalue())
        except RecsysError as error:
            assert "films.csv" in str(error)
        else:
            assert len(imported.rows) == 2
            assert imported.ratings["rating"].dropna().between(0.5, 5).all()

    check()
