"""Kills, full disks, damaged files and rival writers. After each, earlier runs are whole and saving works."""

import io
import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import recsys
from recsys import files
from recsys.errors import RecsysError
from recsys.movies.task import MovieRecord
from recsys.runs import store
from recsys.runs.archive import FORMAT

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")

# Forks once for every line that an operation runs in the store, and kills each child at its own line.
KILLER = """
import os, shutil, signal, sys
import filelock, numpy as np
from recsys.movies.task import MovieRecord
from recsys.runs import store

def save(name, **options):
    record = MovieRecord(config={"value": 3})
    store.save_run(record, {"part": {"values": np.full(64, 3)}}, name=name, **options)

operation = {
    "save": lambda: save("c"),
    "replace": lambda: save("b", replace=True),
    "rename": lambda: store.rename("b", "c"),
    "activate": lambda: store.activate("a"),
    "delete": lambda: store.delete("b"),
}[sys.argv[1]]
WRITERS = "save_run rename activate delete write_archive replacing patiently".split()
WRITERS += ["_writing", "_write_run", "_write_activations"]

def trace(frame, event, _):
    global lines
    if frame.f_code.co_name not in WRITERS:
        return None
    lines -= event == "line"
    if lines < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return trace

start = os.environ["RECSYS_HOME"]
for lines in range(1000):
    os.environ["RECSYS_HOME"] = shutil.copytree(start, f"{sys.argv[2]}/{lines:03}")
    if not os.fork():
        sys.settrace(trace)
        operation()
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -signal.SIGKILL:
        break
"""
WRITER = """
import sys
import numpy as np
from recsys.movies.task import MovieRecord
from recsys.runs import store

value = int(sys.argv[1])
for _ in range(10):
    record = MovieRecord(config={"value": value})
    store.save_run(record, {"part": {"values": np.full(50_000, value)}}, name="b", replace=True)
    store.save_run(record, {"part": {"values": np.full(8, value)}})
"""


def save(name, value, size=64, **options):
    record = MovieRecord(config={"value": value})
    return store.save_run(record, {"part": {"values": np.full(size, value)}}, name=name, **options)


def value_of(name):
    """The number that a run was saved with, checked in both its record and its arrays."""
    record, arrays = store.read_run(name)
    assert set(arrays["part"]["values"]) == {record.config["value"]}
    return record.config["value"]


def state():
    assert store.unreadable_runs() == {}
    return {record.name: value_of(record.name) for record in store.list_runs()}, store.active_run("movielens")


def leftovers(home):
    return [path.name for path in (home / "runs").iterdir() if path.suffix == ".partial"]


BEFORE = ({"a": 1, "b": 2}, "b")


@pytest.fixture(autouse=True)
def file(home):
    """Saves two runs, and gives the file of the active one."""
    save("a", 1)
    save("b", 2)
    return home / "runs" / "b.npz"


def rewrite(file, members, compression=zipfile.ZIP_STORED):
    """Change a run's members as another program would, with right checksums. None removes one."""
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | members
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in members.items():
            if data is not None:
                archive.writestr(name, data)


def manifest(file, **changes):
    with zipfile.ZipFile(file) as archive:
        return {"run.json": json.dumps(json.loads(archive.read("run.json")) | changes)}


@posix
@pytest.mark.parametrize(
    ("operation", "after"),
    [
        ("save", ({"a": 1, "b": 2, "c": 3}, "c")),
        ("replace", ({"a": 1, "b": 3}, "b")),
        ("rename", ({"a": 1, "c": 2}, "c")),
        ("activate", ({"a": 1, "b": 2}, "a")),
        ("delete", ({"a": 1}, "a")),
    ],
)
def test_fault_a_kill_at_any_line_leaves_all_or_nothing(
    operation, after, tmp_path, monkeypatch, record_property
):
    subprocess.run([sys.executable, "-c", KILLER, operation, tmp_path], check=True)
    states = []
    for home in sorted(tmp_path.iterdir()):
        monkeypatch.setenv("RECSYS_HOME", str(home))
        states.append(state())
        assert leftovers(home) == []
        assert save("next", 9).name == store.active_run("movielens")
    assert [each for each, _ in itertools.groupby(states)] == [BEFORE, after]
    record_property("faults", len(states) - 1)


@posix
@pytest.mark.parametrize("room", [0, 1, 100, 300, 5000, 80_000, 80_400])
@pytest.mark.parametrize("name", ["b", "c"])
def test_fault_a_disk_that_fills_changes_nothing(name, room, home):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    with pytest.raises(RecsysError, match=r"Cannot save the run.*File too large.*Free some space"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            save(name, 3, size=10_000, replace=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert leftovers(home) == []
    assert state() == BEFORE
    assert save(name, 3, replace=True).name == name


@pytest.mark.parametrize("failing_call", [0, 1])
def test_fault_a_disk_that_reports_being_full_late_changes_nothing(failing_call, monkeypatch):
    calls = itertools.count()

    def sync(_):
        if next(calls) == failing_call:
            raise OSError(28, os.strerror(28))

    store.activate("a")
    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(RecsysError, match="No space left"):
        save("b", 3, replace=True)
    assert state() == (BEFORE[0], "a")


def test_fault_a_run_cut_at_any_length_is_named_and_passed_over(file, record_property):
    whole = file.read_bytes()
    for length in (lengths := range(0, len(whole), 7)):
        file.write_bytes(whole[:length])
        with pytest.raises(RecsysError, match="'b' is damaged"):
            store.read_run("b")
        assert list(store.unreadable_runs()) == ["b"]
        assert store.active_run("movielens") == "a"
    store.delete("b")
    assert state() == ({"a": 1}, "a")
    record_property("faults", len(lengths))


def test_fault_no_changed_byte_changes_what_is_read(file, record_property):
    whole, original = file.read_bytes(), store.read_record("b")
    refused = 0
    for position in (positions := range(0, len(whole), 3)):
        changed = bytearray(whole)
        changed[position] ^= 1 << position % 8
        file.write_bytes(changed)
        try:
            record, arrays = store.read_run("b")
        except RecsysError as error:
            assert "'b' is damaged" in str(error)
            refused += 1
        else:  # Such as a member's date, which nothing reads.
            assert (record, arrays["part"]["values"].tolist()) == (original, [2] * 64)
    assert refused > len(positions) * 0.8
    record_property("faults", len(positions))


def test_fault_a_shape_that_hides_part_of_a_large_array_is_refused(file):
    save("b", 2, size=90_000, replace=True)
    file.write_bytes(file.read_bytes().replace(b"(90000,)", b"(10000,)"))
    with pytest.raises(RecsysError, match="damaged"):
        store.read_run("b")


@pytest.mark.parametrize(
    "change",
    [
        lambda file: rewrite(file, {"run.json": None}),
        lambda file: rewrite(file, {"run.json": "[]"}),
        lambda file: rewrite(file, {"run.json": "[" * 100_000}),
        lambda file: rewrite(file, {"part/values.npy": None}),
        lambda file: rewrite(file, manifest(file, task="other")),
        lambda file: rewrite(file, manifest(file, metrics=[])),
        lambda file: rewrite(file, manifest(file, metrics={"ndcg": 3})),
        lambda file: rewrite(file, manifest(file, created="yesterday")),
        lambda file: rewrite(file, manifest(file, format="one")),
        lambda file: rewrite(file, manifest(file, arrays={"..": ["../a"]})),
        lambda file: rewrite(file, {}, zipfile.ZIP_DEFLATED),
    ],
)
def test_fault_an_edited_run_is_refused(change, file):
    change(file)
    with pytest.raises(RecsysError, match="'b' is damaged"):
        store.read_run("b")


def test_fault_a_sound_file_that_holds_no_model_is_refused():
    with pytest.raises(RecsysError):
        recsys.load_run("b")


def test_fault_a_newer_format_is_refused_and_kept(file):
    rewrite(file, {"run.json": json.dumps({"format": FORMAT + 1, "laid out": "otherwise"})})
    newer = file.read_bytes()
    with pytest.raises(RecsysError, match=rf"format {FORMAT + 1}.*Upgrade"):
        store.read_run("b")
    with pytest.raises(RecsysError, match="exists"):
        save("b", 3)
    assert store.active_run("movielens") == "a"
    assert file.read_bytes() == newer


@pytest.mark.parametrize("form", ["array", "member", "file"])
def test_fault_a_pickle_in_someone_elses_run_is_never_run(form, file, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    payload, array = pickle.dumps(MakesAFolder()), io.BytesIO()
    np.save(array, np.array([MakesAFolder()]), allow_pickle=True)
    if form == "file":
        file.write_bytes(payload)
    else:
        rewrite(file, {"part/values.npy": array.getvalue() if form == "array" else payload})
    with pytest.raises(RecsysError, match="damaged"):
        store.read_run("b")
    assert not (tmp_path / "ran").exists()
    pickle.loads(payload)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b'["a', b"7", b"[[]]", b"\xff\xfe\x00", None])
def test_fault_a_lost_list_of_active_runs_falls_back_on_the_newest(content, home):
    path = home / "runs" / "active.json"
    path.unlink() if content is None else path.write_bytes(content)
    assert state() == BEFORE
    store.activate("a")
    assert store.active_run("movielens") == "a"


def test_fault_rival_processes_lose_nothing_and_a_reader_never_sees_a_mixture(home):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(value)]) for value in (3, 4, 5)]
    seen = set()
    while any(writer.poll() is None for writer in writers):
        seen.add(value_of("b"))
        assert store.active_run("movielens")
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert seen - {2}
    values, _ = state()
    assert sorted(values[f"movielens-{number}"] for number in range(1, 31)) == [3] * 10 + [4] * 10 + [5] * 10


def test_fault_of_rival_threads_that_want_one_name_one_gets_it():
    def claim(value):
        try:
            return save("wanted", value).config["value"]
        except RecsysError:
            return None

    with ThreadPoolExecutor(6) as pool:
        winners = [value for value in pool.map(claim, range(10, 16)) if value]
    assert winners == [value_of("wanted")]


@pytest.mark.parametrize(
    ("held", "refusals", "name", "after"),
    [
        ("b.npz", 2, "b", ({"a": 1, "b": 3}, "b")),
        ("active.json", 2, "c", ({"a": 1, "b": 2, "c": 3}, "c")),
        ("b.npz", None, "b", ({"a": 1, "b": 2, "b-1": 3}, "b-1")),
        ("active.json", None, "c", ({"a": 1, "b": 2, "c": 3}, "b")),
    ],
)
def test_fault_a_reader_that_holds_a_file_on_windows_loses_no_training(
    held, refusals, name, after, monkeypatch
):
    replace, calls = Path.replace, itertools.count()

    def as_on_windows(path, target):
        if target.name == held and (refusals is None or next(calls) < refusals):
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    if refusals is None:
        monkeypatch.setattr(files, "PATIENCE_SECONDS", 0)
    assert value_of(save(name, 3, replace=True).name) == 3
    assert state() == after
