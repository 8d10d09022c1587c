"""Saving, finding, naming and activating runs."""

import numpy as np
import pytest

from recsys.clicks.task import ClickRecord
from recsys.errors import NotFoundError, RecsysError
from recsys.movies.task import MovieRecord
from recsys.runs import store
from recsys.task import get_task


def save(name=None, task="movielens", value=0, **options):
    record = get_task(task).record_class(config={"seed": value})
    return store.save_run(record, {"weights": {"bias": np.full(3, value)}}, name=name, **options)


def test_a_run_comes_back_as_it_was_saved():
    arrays = {
        "weights": {"deep/0/kernel": np.arange(6, dtype="float32").reshape(2, 3).T, "scalar": np.array(2.5)},
        "movies": {"title": np.array(["Amélie", "NA"]), "none": np.empty((0, 4), "int8")},
    }
    metrics = {"ndcg": {"value": np.float32(0.5), "low": 0.25, "high": 0.75}}
    saved = store.save_run(MovieRecord(config={"layers": (4, 2)}, metrics=metrics), arrays, name="a")

    record, loaded = store.read_run("a")
    assert record == saved == store.read_record("a")
    assert (record.config, record.metrics["ndcg"]["value"]) == ({"layers": [4, 2]}, 0.5)
    for part, members in arrays.items():
        assert list(loaded[part]) == list(members)
        for key, array in members.items():
            np.testing.assert_array_equal(loaded[part][key], array, strict=True)


def test_an_array_that_needs_pickle_is_never_saved():
    with pytest.raises(ValueError, match="allow_pickle"):
        store.save_run(ClickRecord(), {"a": {"b": np.array([{}])}})
    assert store.list_runs() == []


def test_unnamed_runs_are_numbered_and_listed_newest_first():
    save("MovieLens-7")
    save()
    save(task="criteo")
    assert [record.name for record in store.list_runs()] == ["criteo-1", "movielens-8", "MovieLens-7"]
    assert [record.name for record in store.list_runs("criteo")] == ["criteo-1"]


def test_each_task_has_its_own_active_run():
    assert store.active_run("movielens") is None
    save("a")
    save("clicks", "criteo")
    save("b", activate=False)
    assert (store.active_run("movielens"), store.active_run("criteo")) == ("a", "clicks")
    store.activate("b")
    assert (store.active_run("movielens"), store.active_run("criteo")) == ("b", "clicks")


def test_deleting_the_active_run_brings_back_the_one_before():
    for name in "abc":
        save(name)
    store.activate("a")
    store.delete("a")
    assert store.active_run("movielens") == "c"
    save("a", activate=False)
    assert store.active_run("movielens") == "c"


def test_a_renamed_run_keeps_its_id_and_stays_active():
    save("other")
    saved = save("a")
    store.rename("a", "A")
    store.rename("A", "my run (2)")
    assert store.read_record("my run (2)").id == saved.id
    assert store.active_run("movielens") == "my run (2)"
    with pytest.raises(NotFoundError, match="no run named 'a'"):
        store.read_run("a")


def test_replacing_gives_a_new_id():
    first, second = save("a", value=1), save("a", value=2, replace=True)
    assert first.id != second.id
    assert store.read_run("a")[1]["weights"]["bias"].tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: save("café"), "--replace"),
        (lambda: save("cafe\u0301"), "--replace"),
        (lambda: store.claim_name("café", "movielens"), "--replace"),
        (lambda: save("CAFÉ"), "only by case"),
        (lambda: save("Café", replace=True), "only by case"),
        (lambda: save("café", "criteo", replace=True), "is a movielens run"),
        (lambda: store.rename("other", "café"), "exists"),
        (lambda: store.rename("other", "Café"), "exists"),
    ],
)
def test_fault_a_reused_name_destroys_nothing(attempt, message):
    before = [save("other"), save("café", value=1)][::-1]
    with pytest.raises(RecsysError, match=message):
        attempt()
    assert store.list_runs() == before


@pytest.mark.parametrize(
    "name",
    [
        *(
            "../outside",
            "../../outside",
            "..",
            ".",
            "",
            " ",
            "a/b",
            "a\\b",
            "{home}/outside",
            "C:outside",
            "~",
        ),
        *(".lock", "a\n", "a\0", "a.", "NUL", "com1.x", "*", "-n", "<b>", "x" * 59, "\udcff"),
    ],
)
def test_fault_a_name_cannot_leave_the_runs_folder(name, home):
    name = name.format(home=home)
    save("a")
    (home / "outside.npz").write_bytes((home / "runs" / "a.npz").read_bytes())
    before = sorted(home.rglob("*"))
    for attempt in (save, lambda name: store.rename("a", name)):
        with pytest.raises(RecsysError, match="Cannot name a run"):
            attempt(name)
    for attempt in (store.read_run, store.activate, store.delete, lambda name: store.rename(name, "b")):
        with pytest.raises(NotFoundError):
            attempt(name)
    assert sorted(home.rglob("*")) == before


@pytest.mark.parametrize("name", ["7", "v1.2", "wide only", "l1=6, seed 2", "Ann's", "映画", "𠮷" * 58])
def test_ordinary_names_are_taken_as_given(name):
    save(name)
    assert [record.name for record in store.list_runs()] == [name] == [store.active_run("movielens")]


def test_a_copied_file_is_a_run(home, tmp_path, monkeypatch):
    saved = save("mine")
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "theirs.npz").write_bytes((home / "runs" / "mine.npz").read_bytes())
    monkeypatch.setenv("RECSYS_HOME", str(tmp_path))
    assert store.read_record(store.choose_run(None, "movielens")).id == saved.id


def test_reading_an_empty_workspace_writes_nothing(home):
    with pytest.raises(NotFoundError, match="recsys train criteo"):
        store.choose_run(None, "criteo")
    assert list(home.iterdir()) == []
