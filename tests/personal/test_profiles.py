import csv
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from recsys.errors import NotFoundError, RecsysError
from recsys.personal.profiles import ProfileStore

EXPORT = """Title,Year,Stars,Date,Type
The Glass Harbour,1999,5,2023-01-13,
Sand,2021,4,2023-02-01,
Twins of Dover,1996,3,,
Sand,2000,2,,TV series
"""


@pytest.fixture(params=["file", "memory"])
def store(request):
    return ProfileStore() if request.param == "file" else ProfileStore.in_memory()


@pytest.fixture
def profile(store, index):
    return store.open(store.create("Mine"), index)


@pytest.fixture
def other_movies():
    """Another dataset: its ids mean other films, one title is translated, and it has a newer film."""
    rows = [
        ("4", "Sand (2021)", 2021, ""),
        ("1", "Nine (1995)", 1995, ""),
        ("x", "Der Glashafen (1999)", 1999, "0100001"),
        ("3", "Sand (2000)", 2000, ""),
    ]
    return pd.DataFrame(rows, columns=["movieId", "title", "year", "imdbId"])


def test_opinions_reach_the_model_as_stars_without_a_time(profile, stars):
    profile.rate(4, 2)
    profile.rate("4", 4.5)
    profile.mark_seen(1)
    profile.mark_not_for_me(12)
    profile.rate(6, 3)
    profile.forget(6)
    assert stars(profile.ratings()) == {1: None, 4: 4.5, 12: 1.0}
    assert profile.ratings()["timestamp"].isna().all()
    assert profile.entries()["opinion"].tolist() == ["not for me", "seen", "rated"]


def test_the_order_of_typing_changes_nothing(store, index):
    tables = []
    for name, order in (("one", [9, 1, 4]), ("two", [4, 9, 1])):
        profile = store.open(store.create(name), index)
        for movie in order:
            profile.rate(movie, movie / 2)
        tables.append(profile.ratings())
    pd.testing.assert_frame_equal(*tables)


def test_bad_edits_change_nothing(profile):
    for wrong in (0, 5.5, float("nan")):
        with pytest.raises(RecsysError, match=r"0\.5 to 5 stars"):
            profile.rate(1, wrong)
    with pytest.raises(NotFoundError, match="no movie 99"):
        profile.mark_seen(99)
    assert profile.entries().empty
    assert profile.ratings().empty


def test_names(store, index):
    odd = "Zoë'); DROP TABLE profiles; --"
    assert store.create(f"  {odd} ") == odd
    store.create("b")
    with pytest.raises(RecsysError, match="already a profile named 'b'"):
        store.create("B")
    with pytest.raises(RecsysError, match="already a profile named 'b'"):
        store.rename(odd, "B")
    assert store.create("B", exist_ok=True) == "b"
    store.rename("b", "B")
    assert store.names() == ["B", odd]
    with pytest.raises(NotFoundError, match="The profiles are: B, Zoë"):
        store.open("c", index)
    for wrong in ("", " ", "../up", "a\\b", "nul\0", "x" * 61):
        with pytest.raises(RecsysError, match="cannot be a profile's name"):
            store.create(wrong)


def test_renaming_keeps_entries_and_deleting_takes_only_its_own(store, profile, index, stars):
    profile.rate(1, 5)
    store.open(store.create("other"), index).rate(4, 1)
    store.rename("mine", "Ours")
    assert stars(store.open("ours", index).ratings()) == {1: 5}
    store.delete("Ours")
    assert store.open(store.create("Ours"), index).entries().empty
    assert stars(store.open("other", index).ratings()) == {4: 1}


def test_a_change_of_dataset_matches_anew_and_loses_nothing(store, profile, read, other_movies, stars):
    profile.add(read(EXPORT))
    profile.rate(4, 1.5)
    profile.rate(3, 4)
    elsewhere = store.open("Mine", other_movies)
    assert stars(elsewhere.ratings()) == {"4": 4.0, "1": 1.5, "x": 5.0}
    elsewhere.rate("1", 2.5)
    assert len(elsewhere.entries()) == 6
    assert stars(profile.ratings()) == {1: 5.0, 3: 4.0, 4: 2.5, 11: None, 12: None}


def test_a_row_fixed_by_hand_stays_fixed(store, profile, read, other_movies, stars):
    profile.add(read("Title,Year,Stars\nSand,2021,4\n").fix(0, 4))
    assert stars(store.open("Mine", other_movies).ratings()) == {"1": 4.0}


def test_importing_again_adds_only_what_is_new(profile, read, stars):
    profile.rate(4, 3)
    assert profile.add(read(EXPORT)) == 4
    assert profile.add(read(EXPORT)) == 0
    older_and_unrated = "Title,Stars,Date\nThe Glass Harbour,1,2020-01-01\nNine,,2024-01-01\n"
    assert profile.add(read(older_and_unrated)) == 0
    assert profile.add(read("Title,Stars,Date\nThe Glass Harbour,2,2024-01-01\n")) == 1
    assert stars(profile.ratings()) == {1: 2.0, 4: 3.0, 11: None, 12: None}
    assert len(profile.entries()) == 5


def test_entries_without_a_match_can_be_edited(store, profile, read, index, stars):
    profile.add(read(EXPORT))
    series, twins, remake, _ = profile.entries()["entry"]
    with pytest.raises(NotFoundError, match="no entry"):
        store.open(store.create("other"), index).remove(twins)
    profile.set_stars(remake, None)
    profile.remove(series)
    profile.fix(twins, 12)
    assert stars(profile.ratings()) == {1: 5.0, 12: 3.0}
    assert profile.entries()["opinion"].tolist() == ["rated", "seen", "rated"]
    with pytest.raises(NotFoundError, match="no entry"):
        profile.set_stars(series, 3)


def test_an_export_is_safe_in_a_spreadsheet_and_comes_back_whole(store, profile, read, index):
    profile.add(read(EXPORT + "@Unknown,2011,1,,\n"))
    profile.rate(18, 0.5)
    profile.mark_seen(15)
    profile.mark_not_for_me(12)
    text = store.export("Mine")
    assert not [cell for row in csv.reader(text.splitlines()) for cell in row if cell.startswith(("=", "@"))]

    imported = read(text)
    copy = store.open(store.create("copy"), index)
    copy.add(imported)
    assert imported.layout == "recsys profile"
    assert store.export("copy") == text
    pd.testing.assert_frame_equal(
        copy.entries().drop(columns="entry"), profile.entries().drop(columns="entry")
    )


def test_threads_lose_no_edit(profile, stars):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda movie: profile.rate(movie % 18 + 1, 4), range(36)))
    assert stars(profile.ratings()) == dict.fromkeys(range(1, 19), 4.0)
    assert len(profile.entries()) == 18


def test_visitors_share_nothing_and_write_nothing(home, index):
    visitor = ProfileStore.in_memory()
    visitor.open(visitor.create("me"), index).rate(1, 5)
    assert ProfileStore.in_memory().names() == ProfileStore().names() == []
    assert not list(home.iterdir())
