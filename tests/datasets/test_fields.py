"""The users table, the further columns of the movies table, and the files that are left out."""

import numpy as np
import pandas as pd
import pytest

from recsys.datasets.movies.load import add_dataset, load_movielens
from recsys.datasets.sources import Upload
from recsys.errors import RecsysError

RATINGS = "userId,movieId,rating\n1,1,5\n1,2,3\n2,2,4\n3,3,1\n"
PEOPLE = pd.DataFrame({"userId": [3, 10, 1, 2], "gender": list("FMMF"), "height": [1.5, 1.75, None, 2]})


def load(files, **options):
    files = {"ratings.csv": RATINGS} | files
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    return load_movielens([Upload(*each) for each in contents.items() if each[1] is not None], **options)


def said(data, words):
    return any(words in notice for notice in data.notices)


@pytest.mark.parametrize(
    "given",
    [
        {"users.csv": PEOPLE.to_csv(index=False)},
        {"Users.CSV": "Our members\n\n" + PEOPLE.to_csv(index=False, sep=";", decimal=",") + ";;\n"},
        {"users.csv": PEOPLE.to_csv(index=False) + "Total,,5.25\n"},
        {"users.parquet": PEOPLE.to_parquet()},
        {"toy.user": "user_id:token\tgender:token\theight:float\n3\tF\t1.5\n10\tM\t1.75\n1\tM\t\n2\tF\t2\n"},
        PEOPLE,
        PEOPLE.set_index("userId"),
        PEOPLE.astype({"userId": float, "gender": "category"}),
    ],
    ids=["csv", "spreadsheet", "total", "parquet", "recbole", "frame", "index", "types"],
)
def test_a_users_table_gives_fields_and_users_who_rated_nothing(given):
    data = load(given) if isinstance(given, dict) else load({}, users=given)
    assert data.ratings["userId"].cat.categories.tolist() == ["1", "2", "3", "10"]
    assert data.user_fields["gender"].tolist() == list("MFFM")
    np.testing.assert_array_equal(data.user_fields["height"], [np.nan, 2, 1.5, 1.75])
    assert said(data, "gender (categorical, 2 values), height (numeric)")
    assert data.fingerprint == load({}).fingerprint


def test_movielens_codes_are_read_as_words():
    rows = "1::F::1::10::48067\n2::M::56::16::70072\n3::M::56::16::02460\n"
    assert load({"users.dat": rows}).user_fields.to_dict("list") == {
        "gender": ["F", "M", "M"],
        "age": ["under 18", "56+", "56+"],
        "occupation": ["K-12 student", "self-employed", "self-employed"],
    }
    rows = "1|24|M|technician|85711\n2|53|F|other|94043\n3|23|M|other|T8H1N\n"
    fields = load({"u.user": rows}).user_fields
    assert fields["age"].tolist() == [24, 53, 23] and fields["occupation"][0] == "technician"


def with_column(name, cells):
    """Forty rated movies, whose table has one further column that repeats these cells."""
    ids = range(1, 41)
    ratings = pd.DataFrame({"userId": 1, "movieId": ids, "rating": [1 + n * n % 5 for n in ids]})
    movies = pd.DataFrame({"movieId": ids, "title": "A film", name: (list(cells) * 40)[:40]})
    return load_movielens(ratings, movies=movies)


@pytest.mark.parametrize(
    ("name", "cells", "values", "kind"),
    [
        ("director", ["Ozu", "Ozu", "ozu ", None], ["Ozu", "Ozu", "Ozu", ""], "categorical"),
        ("cast", ["B|A", "A"], ["A|B", "A"], "many-valued"),
        ("cast", ["B, A", "A"], ["A|B", "A"], "many-valued"),
        ("cast", [["B", "A"], ["A"], []], ["A|B", "A", ""], "many-valued"),
        ("place", ["Paris, France", "Rome, Italy"], ["Paris, France", "Rome, Italy"], "categorical"),
        ("region", ["NA", "EU"], ["NA", "EU"], "categorical"),
        ("tier", [3, 1, 2], ["3", "1", "2"], "categorical"),
        ("studio_id", [*range(500, 530)], ["500", "501"], "categorical"),
        ("price", ["$1,200.50", "$3.25", ""], [1200.5, 3.25, np.nan], "numeric"),
        ("runtime", [*range(80, 170, 3)], [80, 83], "numeric"),
        ("added", ["2000-01-01", "2020-01-01"], [2000, 2020], "a date"),
    ],
)
def test_what_a_column_becomes(name, cells, values, kind):
    data = with_column(name, cells)
    assert data.movie_fields[name][: len(values)].tolist() == pytest.approx(values, abs=0.01, nan_ok=True)
    assert said(data, f"{name} ({kind}")


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("poster", ["https://example.org/a.jpg", "/b.png"], "links"),
        ("plot", ["Two friends go on a long walk and talk", "A dog finds its way home at last"], "free text"),
        ("slug", [f"film-{n}" for n in range(40)], "a different value in nearly every row"),
        ("kind", ["movie"], "the same in every row"),
        ("notes", [None], "empty"),
        ("place", range(40), "row numbers"),
        ("avg_rating", [3.5, 4.25], "it sums up the ratings"),
        ("quality", [20.0 * (1 + n * n % 5) for n in range(1, 41)], "it sums up the ratings"),
    ],
)
def test_a_column_that_is_left_out_is_named_with_the_reason(name, cells, reason):
    data = with_column(name, cells)
    assert data.movie_fields.columns.empty and said(data, f"{name} ({reason}")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tags.csv", "userId,movieId,tag,timestamp\n1,1,good, bad,5\n", "line 2: expected 4 fields"),
        ("links.csv", "movieId,imdbId\n2,1.1E+05\n", "line 2: '1.1E"),
        ("users.csv", "userId,age\n1,30\n2\n3,40\n", "line 3: expected 2 fields"),
        ("users.csv", "userId,age\nu1,30\nu2,40\n", "no row for any user"),
        ("users.parquet", b"PAR1 cut short", "not a whole Parquet file"),
        ("posters.csv", "movieId,url\n1,x\n", "not named as"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_out_with_a_notice(name, text, cause):
    data = load({name: text})
    assert len(data.ratings) == 4 and any(name in each and cause in each for each in data.notices)


def test_a_fault_in_a_table_that_was_asked_for_is_an_error():
    with pytest.raises(RecsysError, match="no row for any user"):
        load({}, users=PEOPLE.assign(userId=list("abcd")))


def test_kaggles_metadata_is_joined_through_the_links():
    files = {
        "ratings.csv": None,
        "ratings_small.csv": RATINGS,
        "links_small.csv": "movieId,imdbId,tmdbId\n1,0000011,2\n2,0000012,90\n3,0000013,91\n",
        "movies_metadata.csv": "id,imdb_id,title,genres,studio\n"
        "2,tt0000011,First,\"[{'id': 53, 'name': 'Thriller'}, {'id': 80, 'name': 'Crime'}]\",A\n"
        "91,tt0000013,Third,[],B\n90,tt0000012,Second,[],A\n",
    }
    data = load(files)
    assert data.movies["title"].tolist() == ["First", "Second", "Third"]
    assert data.movies["genres"][0] == "Crime|Thriller" and data.movie_fields["studio"].tolist() == list(
        "AAB"
    )


def test_recboles_atomic_files():
    files = {
        "ratings.csv": None,
        "toy.inter": "user_id:token\titem_id:token\trating:float\n1\t7\t4.0\n2\t7\t2.0\n",
        "toy.item": "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n"
        "7\tA Long Walk\t1995\tWar Drama\n",
    }
    assert load(files).movies.iloc[0, :4].tolist() == ["7", "A Long Walk", 1995, "Drama|War"]


def test_a_kept_dataset_has_its_tables_and_its_options():
    thumbs = pd.DataFrame({"who": [1, 2, 2], "item": [1, 1, 2], "thumb": [1, -1, 1]})
    options = {"users": PEOPLE, "user_column": "who", "rating_column": "thumb", "scale": (-1, 1)}
    assert add_dataset(thumbs, "thumbs", **options) == add_dataset(thumbs, "thumbs", **options)
    data = load_movielens("thumbs")
    assert data.ratings["rating"].tolist() == [5, 1, 5] and data.user_fields["gender"].tolist() == list(
        "MFFM"
    )
    assert load_movielens("thumbs", rating_column="none").implicit
    with pytest.raises(RecsysError, match="a different dataset called thumbs"):
        add_dataset(thumbs, "thumbs", **options, liked=1)


def test_replacing_a_dataset_never_loses_the_old_one(home, zipped, monkeypatch):
    (home / "datasets").mkdir()
    (kept := home / "datasets" / "club.zip").write_bytes(only_copy := zipped({"ratings.csv": RATINGS}))
    new = Upload("ratings.csv", b"userId,movieId,rating\n8,8,2\n")
    with pytest.raises(RecsysError, match="no column"):
        add_dataset(Upload("ratings.csv", b"a,b\nc,d\n"), "club", replace=True)
    with monkeypatch.context() as patch, pytest.raises(RecsysError, match="save the dataset club"):
        patch.setattr("shutil.copyfileobj", lambda *_: (_ for _ in ()).throw(OSError(28, "No space left")))
        add_dataset(new, "club", replace=True)
    assert kept.read_bytes() == only_copy

    add_dataset(new, "club", replace=True, notify=(notices := []).append)
    [moved] = (home / "removed").glob("*/club.zip")
    assert moved.read_bytes() == only_copy and str(moved) in notices[0]
    assert load_movielens("club").ratings["rating"].tolist() == [2]
