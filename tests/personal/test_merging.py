"""Rows that bear on each other, and importing an export into a profile that has been edited since."""

from types import SimpleNamespace

import pytest

from recsys.personal import profiles
from recsys.personal.profiles import ProfileStore

HEADER = "Title,Year,Stars,Date\n"
FEATURE, SHORT = "Nine,1995,5,2021-02-01\n", "Nine,1994,2,2023-06-01\n"
TWINS = "Twins of Dover,1996,3,2022-01-01\n"
EDITED = 1717243200  # noon on 1 June 2024


@pytest.fixture
def profile(index, monkeypatch):
    monkeypatch.setattr(profiles, "time", SimpleNamespace(time=lambda: EDITED))
    store = ProfileStore.in_memory()
    return store.open(store.create("Mine"), index)


def only_entry(profile):
    (entry,) = profile.entries()["entry"]
    return entry


@pytest.mark.parametrize(
    ("exact", "other", "movie"),
    [
        (FEATURE, SHORT, 4),
        ("The Glass Harbour,1999,5,2021-02-01\n", "The Glass Harbor,1999,2,2023-06-01\n", 1),
        ("Sky Riders: Episode IV - A Long Road,1977,5,\n", "A Long Road,1977,2,\n", 5),
    ],
)
def test_a_near_namesake_does_not_take_the_place_of_the_film(profile, read, stars, exact, other, movie):
    for rows in (exact + other, other + exact):
        imported = read(HEADER + rows)
        profile.add(imported)
        assert stars(imported.ratings) == stars(profile.ratings()) == {movie: 5}
        assert imported.counts["unmatched"] == 1
        assert sorted(profile.entries()["status"]) == ["matched", "unmatched"]
    profile.forget(movie)
    assert profile.ratings().empty


def test_two_near_namesakes_are_both_in_doubt_but_a_rewatch_is_not(read, stars):
    assert read(HEADER + SHORT + "Nine,1996,4,\n").rows["status"].tolist() == ["ambiguous"] * 2
    assert stars(read(HEADER + SHORT + "nine,1994,4,2024-01-01\n").ratings) == {4: 4}


def test_a_fuller_export_corrects_a_namesake(profile, read, stars):
    profile.add(read(HEADER + SHORT))
    profile.add(read(HEADER + SHORT + FEATURE))
    assert stars(profile.ratings()) == {4: 5}


def test_candidates_are_seen_until_the_row_is_settled(profile, read, stars):
    imported = read(HEADER + TWINS)
    profile.add(imported)
    assert stars(imported.ratings) == stars(profile.ratings()) == {11: None, 12: None}
    profile.fix(only_entry(profile), 12)
    assert stars(imported.fix(0, 12).ratings) == stars(profile.ratings()) == {12: 3}
    assert imported.fix(0, None).ratings.empty


EDITS = {
    "rate": (lambda profile: profile.rate(4, 2), {4: 2}),
    "set stars": (lambda profile: profile.set_stars(only_entry(profile), 2), {4: 2}),
    "seen": (lambda profile: profile.mark_seen(4), {4: None}),
    "not for me": (lambda profile: profile.mark_not_for_me(4), {4: 1}),
    "forget": (lambda profile: profile.forget(4), {}),
    "remove": (lambda profile: profile.remove(only_entry(profile)), {}),
}


@pytest.mark.parametrize(("first", "later"), [("2021-02-01", "2024-06-01"), ("", ""), ("", "2024-06-02")])
@pytest.mark.parametrize(("edit", "edited"), EDITS.values(), ids=EDITS)
def test_a_hand_edit_stands_until_a_later_rating(profile, read, stars, edit, edited, first, later):
    export = read(f"{HEADER}Nine,1995,5,{first}\n")
    profile.add(export)
    edit(profile)
    for stale in (
        export,
        read(f"{HEADER}Nine,1995,3,2024-05-31\n"),
        read(f"{HEADER}Nine,1995,,2025-01-01\n"),
    ):
        assert profile.add(stale) == 0
        assert stars(profile.ratings()) == edited
    profile.add(export)
    assert profile.overruled == 1
    assert profile.add(read(f"{HEADER}Nine,1995,4,{later}\n")) == 1
    assert stars(profile.ratings()) == {4: 4}


def test_before_the_first_import_only_typed_stars_stand(profile, read, stars):
    profile.rate(4, 2)
    profile.mark_seen(6)
    profile.rate(8, 1)
    profile.forget(8)
    profile.add(read(HEADER + FEATURE + "Sand,1984,4,2020-01-01\n700,2007,3,\n"))
    assert stars(profile.ratings()) == {4: 2, 6: 4, 8: 3}


def test_an_import_on_the_wrong_scale_can_be_repeated(profile, read, stars):
    for scale in (10, 5):
        profile.add(read(HEADER + FEATURE, scale=scale))
    assert stars(profile.ratings()) == {4: 5}


@pytest.mark.parametrize("row", [TWINS, "The one with the twins,,3,2022-01-01\n", "Nine,1995,3,2022-01-01\n"])
@pytest.mark.parametrize("where", ["first import", "second import", "profile"])
def test_a_fixed_row_is_not_duplicated(profile, read, stars, row, where):
    export = read(HEADER + row)
    profile.add(export.fix(0, 12) if where == "first import" else export)
    if where == "second import":
        profile.add(export.fix(0, 12))
    if where == "profile":
        profile.fix(only_entry(profile), 12)
    assert profile.add(export) == 0
    assert (stars(profile.ratings()), len(profile.entries())) == ({12: 3}, 1)
    assert profile.add(read(HEADER + row.replace("3,2022", "4,2023"))) == 1
    assert (stars(profile.ratings()), len(profile.entries())) == ({12: 4}, 1)


def test_rows_left_out_or_removed_stay_out_until_they_are_chosen(profile, read, stars):
    export = read(HEADER + FEATURE + TWINS)
    profile.add(export.fix(0, None))
    profile.remove(only_entry(profile))
    assert profile.add(export) == 0
    assert profile.entries().empty and profile.ratings().empty
    profile.add(export.fix(0, 4))
    assert stars(profile.ratings()) == {4: 5}
