"""Watchlists and plain lists of titles or ids."""

import io
import zipfile

import pytest

from recsys.datasets.tables.reader import Upload
from recsys.errors import RecsysError
from recsys.personal.film_lists import match_list

LETTERBOXD = (
    "Date,Name,Year,Letterboxd URI\n2020-01-01,Nine,1995,u\n2020-01-02,Sand,2021,u\n2020-01-03,700,2007,u\n"
)


def zipped(**files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.csv", text)
    return Upload("export.zip", packed.getvalue())


@pytest.mark.parametrize(
    "text",
    [
        LETTERBOXD,
        "Position,Const,Created,Modified,Description,Title,URL,Title Type,Year,Your Rating,Date Rated\n"
        "1,tt0100004,2020-01-01,2020-01-01,,Neun,u,Movie,1995,,\n"
        "2,tt0900000,2020-01-01,2020-01-01,,Sand,u,Movie,2021,,\n"
        "3,tt0100008,2020-01-01,2020-01-01,,700,u,Movie,2007,8,2021-01-01\n",
        "Letterboxd list export v7\nDate,Name,Tags,URL,Description\n2024-01-01,Mine,,u,\n\n"
        "Position,Name,Year,URL,Description\n1,Nine,1995,u,\n2,Sand,2021,u,\n3,700,2007,u,\n",
        "n9ne\nSand (2021)\n\n700\n",
        "Title\nNine\nNo, Not Here\n700\n",
        'Nine,1995\n"Sand",2021\n700,2007\n',
        "# Soon\n- Nine\n- Film\n- 700\n",
        "4\n99\n8\n4\n",
        "movieId\n4\n99\n8\n",
        "tt0100004\ntt0900000\nhttps://www.imdb.com/title/tt0100008/?ref_=x\n",
        "4\nSand (2021)\n700\n",
    ],
)
def test_every_kind_of_list_gives_the_same_movies(text, index):
    found = match_list(Upload("list.txt", text.encode()), index)
    assert found.movie_ids == [4, 8]
    assert found.left_out["status"].tolist() == ["unmatched"]


def test_a_number_among_titles_is_not_taken_for_an_id_if_it_may_be_a_title(movies):
    movies["movieId"] = movies["movieId"].replace({1: 700, 2: 1917})
    assert match_list(Upload("list.txt", b"Nine\n700\n1917\n"), movies).movie_ids == [4, 8]
    assert match_list(Upload("list.txt", b"700\n1917\n"), movies).movie_ids == [700, 1917]


def test_an_ambiguous_title_is_left_out_with_its_candidates(index):
    found = match_list(Upload("list.txt", b"Glass Harbour, The (1999)\nSand\n"), index)
    assert (found.movie_ids, found.candidates) == ([1], [6, 7])
    assert found.left_out[["line", "title", "status"]].to_numpy().tolist() == [[2, "Sand", "ambiguous"]]


def test_the_watchlist_is_found_in_an_export(index, tmp_path):
    ratings = "Date,Name,Year,Letterboxd URI,Rating\n2020-01-01,Sand,1984,u,4\n"
    (tmp_path / "ratings.csv").write_text(ratings)
    (tmp_path / "watchlist.csv").write_text(LETTERBOXD)
    for source in (tmp_path, zipped(ratings=ratings, watchlist=LETTERBOXD)):
        assert match_list(source, index).movie_ids == [4, 8]
    with pytest.raises(RecsysError, match="watchlist"):
        match_list(zipped(ratings=ratings), index)
