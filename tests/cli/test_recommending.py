"""The command line gives the lists that the Python API gives."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import recsys

pytestmark = pytest.mark.usefixtures("workspace")


def assert_same_lists(printed, expected):
    assert len(expected)
    for column in ("movieId", "rank", "title"):
        assert printed[column].tolist() == expected[column].tolist()
    np.testing.assert_allclose(printed["score"], expected["score"], atol=1e-5)  # Sums of float32.


@pytest.fixture
def sheet(movie_run, tmp_path):
    """A plain sheet with four movies of the catalogue and one that it lacks, and what it should import as."""
    movies = movie_run.movies.iloc[[3, 40, 77, 120]]
    stars = [5.0, 4.5, 1.0, 4.0]
    rows = movies["title"].str.extract(r"(?P<title>.*) \((?P<year>\d{4})\)").assign(stars=stars)
    path = tmp_path / "sheet.csv"
    path.write_text(rows.to_csv(index=False) + "Zzyzx Qwrt,2021,3\n", encoding="utf-8")
    return path, dict(zip(movies["movieId"], stars, strict=True))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("-n 1", {"n": 1}),
        ("-n 5000", {"n": 5000}),
        ("--genre Horror --genre Drama", {"genres": ["Horror", "Drama"]}),
        ("--years 1990-1999", {"years": (1990, 1999)}),
        ("--years 2000-", {"years": (2000, 3000)}),
        ("--exclude-genre Horror,Drama", {"exclude_genres": ["Horror", "Drama"]}),
        ("--min-stars 3.8", {"min_stars": 3.8}),
        ("--niche 0.8", {"niche": 0.8}),
        ("--variety 1", {"variety": 1}),
        ("--today", {"today": True}),
        ("--horizon visit", {}),
    ],
)
def test_each_flag_is_the_option_of_the_python_api(flags, options, cli, movie_run):
    printed = cli(f"recommend --user 7 --format csv {flags}").csv
    assert_same_lists(printed, movie_run.recommend(user=7, **options))
    assert set(printed["userId"]) == {7}


def test_files_choose_the_movies_and_what_is_left_out_is_named(cli, sheet, movie_run, tmp_path):
    path, ratings = sheet
    first, *rest = ratings
    (unwanted := tmp_path / "ids.txt").write_text(f"{first}\n")
    result = cli("recommend --user 7 --format csv --among", path, "--exclude", unwanted)
    assert_same_lists(result.csv, movie_run.recommend(7, among=rest, notify=print))
    assert "not in the catalogue: Zzyzx Qwrt (2021)" in result.err


def test_a_user_may_bring_fresh_ratings_or_be_unknown(cli, sheet, movie_run):
    path, ratings = sheet
    printed = cli("recommend --user 7 --format csv --ratings", path).csv
    assert_same_lists(printed, movie_run.recommend(7, ratings=ratings))
    result = cli("recommend --user nobody --popular-if-unknown --format csv")
    assert_same_lists(result.csv, movie_run.recommend(ratings={}))
    assert "no user 'nobody'" in result.err


def test_similar_takes_a_title_and_says_what_it_rests_on(cli, movie_run):
    expected = movie_run.similar(4)
    result = cli("similar --format csv", expected.attrs["movie"])
    assert result.csv["movieId"].tolist() == expected["movieId"].tolist()
    assert expected.attrs["basis"] in result.err


def test_sets_can_be_switched_off(cli, movie_run):
    off = [each["name"] for each in recsys.feature_sets()["wide"] if each["default"]]
    printed = cli("recommend --user 7 --format csv --off", ",".join(off)).csv
    assert_same_lists(printed, movie_run.recommend(user=7, off=off))
    assert not np.allclose(printed["score"], movie_run.recommend(user=7)["score"])


def test_all_users_get_a_list(cli, movie_run):
    printed = cli("recommend --all-users -n 3 --format csv").csv
    assert printed["userId"].tolist() == np.repeat(movie_run.users, 3).tolist()
    assert printed.query("userId == 7")["movieId"].tolist() == movie_run.recommend(7, 3)["movieId"].tolist()


def test_explanations_print_in_every_format(cli):
    rows = cli("recommend --user 7 -n 3 --explain --format json").json
    table = cli("recommend --user 7 -n 3 --explain").out
    sheet = cli("recommend --user 7 -n 3 --explain --format csv").csv
    for row, cell in zip(rows, sheet["reasons"], strict=True):
        assert sum(row["parts"].values()) == pytest.approx(row["score"], abs=1e-4)
        assert all(text in table for text in (row["title"], *row["reasons"], *row["parts"]))
        assert cell == "; ".join(row["reasons"])


def test_filters_that_leave_nothing_say_so(cli):
    result = cli("recommend --user 7 --years 1700-1701 --format json")
    assert result.json == []
    assert "Widen" in result.err
    assert len(cli("recommend --user 7 --years 1700").out.splitlines()) == 1


def test_an_import_prints_the_matches_and_names_the_rest(cli, sheet):
    path, expected = sheet
    result = cli("import-ratings --format csv", path)
    assert dict(zip(result.csv["movieId"], result.csv["rating"], strict=True)) == expected
    assert "Zzyzx Qwrt: unmatched" in result.err
    assert "unmatched" in cli("import-ratings", path).out


def test_an_import_prints_a_summary_and_not_every_row(cli, tmp_path):
    rows = [f"{movie},,4" for movie in range(1, 201)] + [f",Zzyzx {'q' * n},3" for n in range(1, 41)]
    (path := tmp_path / "mine.csv").write_text("\n".join(["movieId,title,rating", *rows]))
    printed = cli("import-ratings", path).out
    assert "200 of your 240 films count" in printed and "--data ml-32m" in printed
    assert "And 35 more" in printed and len(printed.splitlines()) < 15
    assert len(cli("import-ratings --all --format csv", path).csv) == 240


def test_a_profiles_watchlist_is_ranked(cli, sheet, movie_run, tmp_path):
    path, ratings = sheet
    wanted = [movie for movie in range(1, 300, 40) if movie not in ratings]
    (listed := tmp_path / "soon.txt").write_text("\n".join(map(str, wanted)))
    cli("import-ratings --profile me", path)
    assert "It is empty" in cli("recommend --profile me --watchlist").err
    cli("import-ratings --watchlist --profile me", listed)
    ranked = cli("recommend --profile me --watchlist --format csv").csv
    assert sorted(ranked["movieId"]) == wanted
    assert_same_lists(ranked, movie_run.recommend(ratings=ratings, among=wanted))
    assert len(cli("profiles show me --watchlist --format json").json) == len(wanted)


def test_a_watched_but_unrated_movie_is_no_row_of_ratings(cli, tmp_path):
    (path := tmp_path / "mine.csv").write_text("movieId,rating\n1,5\n2,\n")
    result = cli("import-ratings --format csv", path)
    assert result.csv["movieId"].tolist() == [1] and "Watched but unrated" in result.err
    assert [row["rating"] for row in cli("import-ratings --format json", path).json] == [5, None]


def test_a_file_a_profile_and_its_export_give_the_same_list(cli, sheet, movie_run, tmp_path):
    path, ratings = sheet
    cli("import-ratings --profile me", path)
    cli("profiles rename me Ann")
    (exported := tmp_path / "exported.csv").write_text(cli("profiles export Ann").out, encoding="utf-8")
    for who in (("--ratings", path), ("--profile", "Ann"), ("--ratings", exported)):
        assert_same_lists(cli("recommend --format csv", *who).csv, movie_run.recommend(ratings=ratings))

    assert len(cli("profiles show Ann --format json").json) == 5
    assert cli("profiles --json").json == ["Ann"]
    cli("profiles delete Ann")
    assert cli("profiles list --json").json == []


def test_people_of_any_kind_can_watch_together(cli, sheet, movie_run):
    path, ratings = sheet
    printed = cli("recommend --together --user 7 --user 8 --format csv --ratings", path).csv
    assert_same_lists(printed, movie_run.recommend_together([7, 8, ratings]))


def test_every_kind_of_list_takes_the_horizon(cli, sheet, movie_run):
    path, ratings = sheet
    cli("import-ratings --profile me", path)
    for who, recommend in {
        ("--user", 7): partial(movie_run.recommend, 7),
        ("--all-users",): movie_run.recommend_all,
        ("--ratings", path): partial(movie_run.recommend, ratings=ratings),
        ("--profile", "me"): partial(movie_run.recommend, ratings=ratings),
        ("--together", "--user", 7, "--profile", "me"): partial(movie_run.recommend_together, [7, ratings]),
    }.items():
        printed = cli("recommend -n 3 --horizon sitting --format csv", *who).csv
        assert_same_lists(printed, recommend(n=3, horizon="sitting"))
        assert not np.allclose(printed["score"], recommend(n=3)["score"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("flag", "notices"), [("", 1), ("--horizon visit", 1), ("--horizon sitting", 0)])
def test_a_run_of_format_1_keeps_its_lists_and_says_what_retraining_adds(flag, notices, cli, old_run):
    result = cli(f"recommend --run movies --user 1 --format csv {flag}")
    assert_same_lists(result.csv, old_run.recommend(1))
    assert result.err.count("Retraining adds lists for the next visit") == notices


def test_reasons_say_who_liked_what(cli, movie_run, tmp_path):
    for user, path in ((8, tmp_path / "bo.csv"), (9, tmp_path / "other.csv")):
        movie_run.history(user)[["movieId", "rating"]].to_csv(path, index=False)
    cli("import-ratings --profile Cy", tmp_path / "other.csv")
    flags = "--together --user 7 --profile Cy -n 60 --explain --format json --ratings"
    rows = cli(f"recommend {flags}", tmp_path / "bo.csv").json
    named = {m[1] for row in rows for text in row["reasons"] if (m := re.match("Because (.*?) liked", text))}
    assert named == {"user 7", "bo.csv", "Cy"}


def test_a_picky_companion_gets_the_least_disliked_and_a_note(cli, movie_run, tmp_path):
    dramas = movie_run.movies[movie_run.movies["genres"].str.contains("Drama")]
    dramas[["movieId"]].head(3).assign(rating=1).to_csv(path := tmp_path / "picky.csv", index=False)
    result = cli("recommend --together --user 7 --genre Drama --scale 5 --format csv --ratings", path)
    assert result.csv["source"].tolist() == ["least disliked"] * 10
    assert "From rank 1 on, these are the least disliked" in result.err


def test_similar_movies(cli, movie_run):
    printed = pd.DataFrame(cli("similar 5 -n 4 --format json").json)
    assert printed["movieId"].tolist() == movie_run.similar(5, 4)["movieId"].tolist()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("recommend", "--user"),
        ("recommend --user 1 --all-users", "one of"),
        ("recommend --user 1 --user 2", "--together"),
        ("recommend --user 1 --together", "two people"),
        ("recommend --user nobody", "nobody"),
        ("recommend --user 1 --run missing", "missing"),
        ("recommend --user 1 -n 0", "0"),
        ("recommend --user 1 -n ten", "ten"),
        ("recommend --user 1 --genre Polka", "Polka"),
        ("recommend --user 1 --years 90s", "1990-1999"),
        ("recommend --user 1 --years 2000-1990", "2000"),
        ("recommend --user 1 --niche 2", "2"),
        ("recommend --user 1 --horizon tonight", "sitting"),
        ("recommend --user 1 --variety nan", "nan"),
        ("recommend --user 1 --off nothing", "nothing"),
        ("recommend --user 1 --form csv", "--form"),
        ("recommend --ratings absent.csv", "absent.csv"),
        ("recommend --profile nobody", "nobody"),
        ("similar nothing", "nothing"),
        ("profiles delete nobody", "nobody"),
        ("recomend", "recommend"),
    ],
)
def test_a_mistake_is_one_message_that_names_it(words, cause, refused):
    assert cause in refused(words)
