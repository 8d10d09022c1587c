"""A profile's watchlist, undoing a removal, following a profile, and the copy that a browser keeps."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from recsys.datasets.sources import Upload
from recsys.errors import NotFoundError, RecsysError
from recsys.personal.importing import import_ratings, import_watchlist
from recsys.personal.profiles import ProfileStore
from recsys.personal.visitor import follow

HEADER = "Date,Name,Year,Letterboxd URI"
WATCHLIST = f"{HEADER}\n2020-01-01,Nine,1995,u\n2020-01-02,700,2007,u\n2020-01-03,Qqq,2021,u\n"


@pytest.fixture
def store():
    return ProfileStore.in_memory()


@pytest.fixture
def profile(store, index):
    return store.open(store.create("Ann"), index)


@pytest.fixture
def wanted(index):
    return import_watchlist(Upload("list.csv", WATCHLIST.encode()), index)


def test_a_film_leaves_the_watchlist_once_it_is_seen_and_says_nothing_of_taste(profile, wanted, read, stars):
    profile.add(wanted)
    profile.want(6)
    assert set(profile.watchlist()) == {4, 6, 8} and len(profile.entries(watchlist=True)) == 4
    assert profile.ratings().empty and profile.entries().empty and wanted.ratings.empty
    profile.rate(4, 5)
    profile.add(read("Title,Year,Stars\nSand,1984,\n"))
    profile.add(wanted)
    assert (profile.watchlist(), stars(profile.ratings())) == ([8], {4: 5, 6: None})
    with pytest.raises(RecsysError, match="as seen"):
        profile.want(4)


def test_a_film_taken_off_the_watchlist_stays_off_but_may_be_rated(profile, wanted, read, stars):
    profile.add(wanted)
    profile.forget(8)
    profile.add(wanted)
    assert profile.watchlist() == [4]
    profile.add(read("Title,Year,Stars,Date\n700,2007,2,2019-01-01\n"))
    assert stars(profile.ratings()) == {8: 2}


def test_an_export_brings_its_watchlist_and_a_profiles_export_keeps_it(tmp_path, store, profile, index, read):
    (tmp_path / "ratings.csv").write_text(f"{HEADER},Rating\n2020-01-01,Nine,1995,u,4\n")
    (tmp_path / "watchlist.csv").write_text(WATCHLIST)
    profile.add(import_ratings(tmp_path, index))
    copy = store.open(store.create("Copy"), index)
    copy.add(read(store.export("Ann")))
    for each in (profile, copy):
        assert each.entries(watchlist=True)["title"].tolist() == ["Qqq", "700"]
        assert each.ratings()["movieId"].tolist() == [4]


def test_imdbs_watchlist_given_as_ratings_is_pointed_out(read):
    text = "Position,Const,Created,Title,Year,Your Rating\n1,tt0100004,2020-01-01,Nine,1995,\n"
    assert "Import it as a watchlist" in read(text).notices[0]


def test_a_released_profile_gains_a_watchlist_and_keeps_every_entry(tmp_path, index):
    store = ProfileStore(shutil.copy(Path(__file__).with_name("profiles-format-1.sqlite"), tmp_path))
    profile = store.open(store.names()[0], index)
    before = profile.entries()
    assert len(before) and profile.watchlist() == []
    profile.want(17)
    assert profile.watchlist() == [17]
    pd.testing.assert_frame_equal(profile.entries(), before)


def test_a_removal_is_undone_with_its_date_unless_the_film_was_rated_since(profile, read, stars):
    profile.add(read("Title,Year,Stars,Date\nNine,1995,4,2020-01-01\nQqq,2021,3,2020-01-02\n"))
    before = profile.entries().drop(columns="entry")
    for removal in (profile.forget(4), profile.remove(profile.entries()["entry"][0])):
        profile.restore(removal)
        profile.restore(removal)
    pd.testing.assert_frame_equal(profile.entries().drop(columns="entry"), before)
    removal = profile.forget(4)
    profile.rate(4, 1)
    profile.restore(removal)
    assert stars(profile.ratings()) == {4: 1}


def test_a_visitor_follows_a_renamed_profile_and_never_revives_a_deleted_one(store, profile, index):
    visitor, notice = follow(store, index, "ann", None)
    assert (visitor.name, notice) == ("Ann", "")
    store.rename("Ann", "Bo")
    store.create("Ann")
    visitor.record("4", "rated", 5)
    followed, notice = follow(store, index, "Ann", visitor)
    assert (followed.name, len(followed.entries), notice) == ("Bo", 1, "“Ann” has been renamed “Bo”.")
    store.delete("Bo")
    with pytest.raises(NotFoundError, match="not saved"):
        followed.record("4", "rated", 5)
    assert store.names() == ["Ann"]
    assert follow(store, index, "Bo", followed)[1] == "The profile “Bo” has been deleted. This is “Ann”."


@pytest.mark.parametrize(("text", "found"), [("zélie", [3]), ("n9ne", [4]), ("tank", [13]), ("sand", [])])
def test_ones_own_films_are_found_as_the_search_finds_them(store, profile, index, text, found):
    for movie in (3, 4, 13):
        profile.rate(movie, 4)
    assert follow(store, index, "", None)[0].find(text) == found


def test_a_dump_holds_everything_that_later_imports_depend_on(store, profile, wanted, read, index):
    imported = read("Title,Year,Stars,Date\nTwins of Dover,1996,3,2020-01-01\nSand,1984,2,2020-01-02\n")
    profile.add(imported.fix(0, 12))
    profile.add(wanted)
    profile.forget(6)
    profile.mark_not_for_me(13)
    (other := ProfileStore.in_memory()).load(store.dump())
    assert other.open("Ann", index).add(imported) == 0
    assert other.export("Ann") == store.export("Ann")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: text.replace('"format":1', '"format":2'),
        lambda text: text.replace("4.5", "45"),
        lambda text: text.replace('"rated"', '"seen"'),
        lambda text: json.dumps({"format": 1, "profiles": json.loads(text)["profiles"] * 2}),
        lambda text: None,
    ],
)
def test_a_damaged_dump_is_refused_and_changes_nothing(store, profile, damage):
    profile.rate(4, 4.5)
    text = store.dump()
    with pytest.raises(RecsysError, match="damaged"):
        store.load(damage(text))
    assert store.dump() == text
