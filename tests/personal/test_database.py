"""The profiles' file under restarts, other writers, kills, a full disk, damage and other formats."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from recsys.errors import RecsysError
from recsys.personal import database
from recsys.personal.profiles import ProfileStore

FORMAT_1 = Path(__file__).with_name("profiles-format-1.sqlite")
MANY_ROWS = "Title,Year,Stars\n" + "".join(f"Unknown film {n},2020,3\n" for n in range(2000))

WRITER = """
import sys
import pandas as pd
from recsys.personal.profiles import ProfileStore
movies = pd.DataFrame({"movieId": range(60), "title": [f"Film {n}" for n in range(60)], "year": 2000})
store = ProfileStore()
print(flush=True)
input()
profile = store.open(store.create("shared", exist_ok=True), movies)
for movie in range(int(sys.argv[1]), 60, 2):
    profile.rate(movie, 4)
"""
# A tiny page cache makes SQLite write the unfinished change into the file itself.
HALF_WAY = """
from recsys.personal.database import Database
from recsys.workspace import home
with Database(home() / "profiles.sqlite").transaction(write=True) as connection:
    connection.execute("PRAGMA cache_size = 1")
    connection.execute("UPDATE entries SET stars = 1, title = title || hex(zeroblob(50))")
    print(flush=True)
    input()
"""


def start(script, *arguments):
    """A child process that has printed its first line."""
    command = [sys.executable, "-c", script, *arguments]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdout.readline()
    return child


@pytest.fixture
def path(home):
    return home / "profiles.sqlite"


@pytest.fixture
def profile(index):
    profile = ProfileStore().open(ProfileStore().create("mine"), index)
    profile.rate(1, 5)
    return profile


def test_the_stored_format_1_still_reads(path, index):
    shutil.copy(FORMAT_1, path)
    entries = ProfileStore().open("Stored", index).entries()
    assert entries["opinion"].tolist() == ["not for me", "seen", "rated", "rated"]
    assert entries["rating"].fillna(0).tolist() == [1, 0, 4.5, 3]
    assert ProfileStore().export("Stored").splitlines()[1:3] == [
        "Bufaru Nipa (2009),2009,3.0,rated,1500000000,tt90000001,90000001,1,,",
        "Nofugo Bute (2001),2001,4.5,rated,,tt90000002,90000002,2,,",
    ]


def test_format_1_is_migrated_whole_by_the_first_writer(path):
    shutil.copy(FORMAT_1, path)
    before = ProfileStore().export("Stored")
    assert path.read_bytes() == FORMAT_1.read_bytes()
    ProfileStore().create("another")
    assert ProfileStore().export("Stored") == before
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_failed_edit_leaves_format_1_as_it_was(path):
    shutil.copy(FORMAT_1, path)
    with pytest.raises(RecsysError, match="already a profile"):
        ProfileStore().create("Stored")
    assert path.read_bytes() == FORMAT_1.read_bytes()


def test_what_was_done_by_hand_in_format_1_survives_an_import(path, index, read, stars):
    """Nine was changed from 4 stars, Twins of Dover was fixed, and 700 has the stars of its namesake."""
    shutil.copy(FORMAT_1, path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany(
            "UPDATE entries SET title = ?, year = ?, imdb_id = ?, tmdb_id = '', movie_id = '', "
            "opinion = 'rated', stars = ?, timestamp = 86400 * ? WHERE id = ?",
            [
                (*entry, key)
                for entry, (key,) in zip(
                    [
                        ("Nine", 1995, "100004", 1, 1),
                        ("Twins of Dover", 1996, "100012", 3, 1),
                        ("700", 2007, "100008", 2, 2),
                        ("Sand", 1984, "100006", 2, 1),
                    ],
                    connection.execute("SELECT id FROM entries").fetchall(),
                    strict=True,
                )
            ],
        )
    export = (
        "Title,Year,Stars,Date\nNine,1995,4,1970-01-02\nTwins of Dover,1996,3,1970-01-02\n"
        "700,2007,5,1970-01-02\n700,2006,2,1970-01-03\nSand,1984,4,1970-01-03\n"
    )
    profile = ProfileStore().open("Stored", index)
    assert [profile.add(read(export)) for _ in range(2)] == [3, 0]
    assert stars(profile.ratings()) == {4: 1, 6: 4, 8: 5, 12: 3}
    assert len(profile.entries()) == 5


def test_a_newer_format_is_refused_and_left_alone(path, profile):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 3")
    before = path.read_bytes()
    for action in (profile.ratings, lambda: profile.rate(4, 3)):
        with pytest.raises(RecsysError, match=r"format 3.*Upgrade"):
            action()
    assert path.read_bytes() == before


def test_two_processes_lose_no_edit():
    writers = [start(WRITER, first) for first in "01"]
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    assert len(ProfileStore().export("shared").splitlines()) == 1 + 60


def test_fault_a_kill_in_mid_write_is_rolled_back(path, profile, read):
    profile.add(read(MANY_ROWS))
    before, size = ProfileStore().export("mine"), path.stat().st_size
    with start(HALF_WAY) as child:
        assert path.stat().st_size > size
        child.kill()
    assert ProfileStore().export("mine") == before
    profile.rate(4, 2)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_fault_a_full_disk_keeps_what_was_there(profile, read, stars, monkeypatch):
    connect = database._connect

    def connect_without_room(target):
        connection = connect(target)
        connection.execute("PRAGMA max_page_count = 12")
        return connection

    imported = read(MANY_ROWS + "Nine,1995,1\n")
    with monkeypatch.context() as patch:
        patch.setattr(database, "_connect", connect_without_room)
        with pytest.raises(RecsysError, match=r"disk is full.*Free some space"):
            profile.add(imported)
    assert stars(profile.entries()) == {1: 5}
    assert profile.add(imported) == 2001


def test_fault_a_held_lock_gives_a_message(path, profile, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(RecsysError, match="Another program"):
            profile.rate(4, 3)


@pytest.mark.parametrize("damage", [lambda data: data[:6000], lambda data: b"not a database" * 100])
def test_fault_a_damaged_file_is_reported_and_not_overwritten(path, profile, damage):
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(RecsysError, match="Restore it"):
        profile.rate(4, 3)
    assert path.read_bytes() == damaged


def test_fault_an_empty_file_left_by_a_kill_is_an_empty_store(path):
    path.touch()
    assert ProfileStore().names() == []
    ProfileStore().create("first")
    assert ProfileStore().names() == ["first"]


def test_a_deleted_profile_leaves_no_trace_in_the_file(path, profile):
    assert b"Glass Harbour" in path.read_bytes()
    ProfileStore().delete("mine")
    assert b"Glass Harbour" not in path.read_bytes()
