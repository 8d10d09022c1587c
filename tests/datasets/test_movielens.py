import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.datasets.movies.files import find_files
from recsys.datasets.movies.layouts import read_dataset
from recsys.datasets.movies.load import load_movielens
from recsys.datasets.tables.reader import Upload
from recsys.errors import NotFoundError, RecsysError

HEADER = "userId,movieId,rating,timestamp\n"
ROWS = "10,2,4,1000000300\n9,10,2,1000000100\n9,2,5,1000000200\n"
MOVIES = 'movieId,title,genres\n10,"Misère, La: II (1995)",Children|Comedy\n2,NA (2001),(no genres listed)\n'
CSV = {"ratings.csv": HEADER + ROWS, "movies.csv": MOVIES}
ONE_M = {
    "ratings.dat": ROWS.replace(",", "::"),
    "movies.dat": "10::Misère, La: II (1995)::Comedy|Children's\n2::NA (2001)::\n".encode("latin-1"),
}
HUNDRED_K = {
    "u.data": ROWS.replace(",", "\t"),
    "u.item": f"10|Misère, La: II (1995)|1-Jan-1996|||0|0|0|0|1|1{'|0' * 13}\n2|NA (2001)||||1{'|0' * 18}\n",
}
OWN_GENRES = HUNDRED_K | {
    "u.item": "10|Misère, La: II (1995)||||1|1\n2|NA (2001)||||0|0\n",
    "u.genre": "Comedy|0\nChildren's|1\n\n",
}


def load(files):
    uploads = [Upload(name, text.encode() if isinstance(text, str) else text) for name, text in files.items()]
    return read_dataset("test", find_files(uploads))


def triples(data):
    return list(data.ratings[["userId", "movieId", "rating"]].itertuples(index=False, name=None))


def said(data, words):
    return any(words in notice for notice in data.notices)


@pytest.mark.parametrize("files", [CSV, ONE_M, HUNDRED_K, OWN_GENRES], ids=["csv", "1m", "100k", "u.genre"])
def test_the_layouts_load_as_the_same_data(files):
    data = load(files)
    assert triples(data) == [("9", "2", 5), ("9", "10", 2), ("10", "2", 4)]
    assert data.ratings["timestamp"].tolist() == [1000000200, 1000000100, 1000000300]
    assert data.ratings.dtypes.astype(str).tolist() == ["category", "category", "float32", "int64"]
    assert data.movies.to_numpy().tolist() == [
        ["2", "NA (2001)", 2001, "", "", ""],
        ["10", "Misère, La: II (1995)", 1995, "Children|Comedy", "", ""],
    ]
    assert data.ratings["movieId"].cat.categories.tolist() == ["2", "10"]
    assert data.fingerprint == load(CSV).fingerprint
    assert said(data, "no tags") and said(data, "no IMDb links")


@pytest.mark.parametrize("change", [("10,2,4", "10,2,3"), ("300", "301"), ("10,2,4", "11,2,4")])
def test_other_ratings_have_another_fingerprint(change):
    assert load({"ratings.csv": HEADER + ROWS.replace(*change)}).fingerprint != load(CSV).fingerprint


def test_a_folder_a_nested_folder_a_zip_and_a_lone_file(tmp_path, zipped):
    inner = tmp_path / "outer" / "inner"
    inner.mkdir(parents=True)
    for name, text in CSV.items():
        (inner / name.upper()).write_text(text, encoding="utf-8")
    packed = {f"ml/{name}": text for name, text in CSV.items()} | {"__MACOSX/ml/._ratings.csv": "\0"}
    (tmp_path / "packed.zip").write_bytes(zipped(packed))
    (tmp_path / "export.txt").write_text(ROWS)
    for path, name in [(inner, "inner"), (inner.parent, "outer"), (tmp_path / "packed.zip", "packed")]:
        data = load_movielens(path)
        assert (data.name, data.movies["year"].tolist()) == (name, [2001, 1995])
    lone = load_movielens(str(tmp_path / "export.txt"))
    assert triples(lone) == triples(data)
    assert lone.movies["title"].tolist() == ["Movie 2", "Movie 10"]
    assert said(lone, "no header") and said(lone, "No movies file")


def test_a_lone_file_may_describe_its_movies():
    data = load({"all.csv": 'user_id,item_id,rating,title,genres\na,1,4,Up (2009),"Drama, Comedy"\n'})
    assert data.movies.loc[0, ["title", "year", "genres"]].tolist() == ["Up (2009)", 2009, "Comedy|Drama"]


def test_ids_are_opaque_and_in_natural_order():
    data = load({"ratings.csv": "user,item,stars\nu10,007,4\nu2,7,3\nNA,x,5\n"})
    assert triples(data) == [("NA", "x", 5), ("u2", "7", 3), ("u10", "007", 4)]


def test_ids_that_a_spreadsheet_changed_still_find_their_movies():
    data = load(
        {"ratings.csv": HEADER + "1.0,628.0,4,5\n", "movies.csv": "id,title\n0000628,Dollie (1908)\n"}
    )
    assert triples(data) == [("1", "0000628", 4)]
    assert len(data.movies) == 1 and said(data, "leading zeros")


def test_a_scale_of_ten_with_imdb_ids():
    data = load({"ratings.dat": "1::0054890::8::5\n1::1408101::7::6\n2::0054890::0::7\n"})
    assert (data.scale, data.ratings["rating"].tolist()) == (10, [4, 3.5, 0])
    assert said(data, "8 or more counts as liked")
    assert data.movies["imdbId"].tolist() == ["0054890", "1408101"]
    assert load({"ratings.dat": "1::0000001::4::5\n"}).movies["imdbId"].tolist() == [""]


@pytest.mark.parametrize(("liked", "top"), [(0.8, 1), (16, 20), (80, 100)])
def test_liked_follows_the_scale(liked, top):
    data = load({"ratings.csv": f"{HEADER}1,1,{liked},5\n1,2,{top},6\n"})
    assert (data.scale, data.ratings["rating"].tolist()) == (top, [4, 5])


def test_one_slip_does_not_change_the_scale():
    rows = "".join(f"1,{movie},4,{movie}\n" for movie in range(1, 30))
    with pytest.raises(RecsysError, match="line 31: the rating 45 is above 5"):
        load({"ratings.csv": f"{HEADER}{rows}1,99,45,99\n"})


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(*[st.integers(1, 3)] * 2, st.integers(2, 5), st.integers(1, 4)), min_size=1))
def test_a_repeated_rating_keeps_the_latest_and_then_the_last(rows):
    latest = {
        (str(user), str(movie)): stars for user, movie, stars, _ in sorted(rows, key=lambda row: row[3])
    }
    data = load({"ratings.csv": HEADER + "".join(f"{u},{m},{r},{t}\n" for u, m, r, t in rows)})
    assert triples(data) == sorted((*pair, stars) for pair, stars in latest.items())
    assert said(data, f"{len(rows) - len(latest)} repeated") == (len(rows) > len(latest))


@pytest.mark.parametrize(
    "text", ["user,movie,rating\n1,1,4\n1,2,3\n", f"{HEADER}1,1,4,\n1,2,3,0\n", "1,1,4,7\n1,2,3,7"]
)
def test_without_times_only_time_is_off(text):
    data = load({"ratings.csv": text})
    assert list(data.ratings) == ["userId", "movieId", "rating"]
    assert len(data.ratings) == 2 and said(data, "need time are off")


def test_a_few_missing_times_go_to_the_start_of_their_history():
    data = load({"ratings.csv": f"{HEADER}1,1,4,10\n2,1,4,50\n2,2,4,\n2,3,4,40\n"})
    assert data.ratings["timestamp"].tolist() == [10, 50, 40, 40]
    assert said(data, "line 4")


def test_movies_without_rows_or_ratings_links_and_tags():
    files = {
        "ratings.csv": HEADER + ROWS + "9,77,3,1000000400\n",
        "movies.csv": MOVIES + "5,Old name,Drama\n5,Unrated (2006–2007),drama\n",
        "links.csv": "movieId,imdbId,tmdbId\n2,114709,862.0\n10,tt10872600,\n",
        "tags.csv": "userId,movieId,tag,timestamp\n9,2,None,1\n9,404,lost,2\n",
    }
    data = load(files)
    assert data.movies[["movieId", "imdbId", "tmdbId"]].to_numpy().tolist() == [
        ["2", "0114709", "862"],
        ["5", "", ""],
        ["10", "10872600", ""],
        ["77", "", ""],
    ]
    assert data.movies["year"].equals(pd.Series([2001, 2006, 1995, None], dtype=float))
    assert data.tags.to_numpy().tolist() == [["9", "2", "None"]]
    assert said(data, "id 77") and said(data, "same movie id") and said(data, "1 tag(s)")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"ratings.csv": HEADER}, "no ratings below its header"),
        ({"ratings.csv": HEADER + ROWS + "9,5,,1\n"}, "ratings.csv, line 5: rating is missing"),
        ({"ratings.csv": HEADER + ROWS + "Total,,11,\n"}, "line 5: movieId is missing"),
        ({"ratings.csv": HEADER + "1,1,-1,5\n"}, "line 2: the rating -1"),
        ({"ratings.csv": HEADER + "1.23457E+11,1,4,5\n"}, "line 2: a spreadsheet has rounded"),
        ({"ratings.csv": HEADER + "1,1,4,01/02/2024\n"}, "line 2: '01/02/2024' in column timestamp is ambig"),
        ({"ratings.csv": "who,what,how\n1,1,4\n"}, "no column userId"),
        (CSV | {"movies.csv": MOVIES + "3,Good, Bad,War\n"}, "movies.csv, line 4: expected 3 fields"),
        ({"movies.csv": MOVIES}, "holds no ratings file"),
        (CSV | ONE_M, "both ratings.csv and ratings.dat"),
    ],
)
def test_bad_data_names_the_cause(files, message):
    with pytest.raises(RecsysError, match=message):
        load(files)


@pytest.mark.parametrize("name", ["absent", "../absent", "", "x" * 5000], ids=lambda name: name[:9])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(NotFoundError, match="ml-latest-small, ml-100k"):
        load_movielens(name)
