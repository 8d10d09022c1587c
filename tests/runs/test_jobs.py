"""Background jobs, with a stand-in for training that can wait, fail and crash on demand."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from recsys.errors import RecsysError
from recsys.movies.task import MovieRecord
from recsys.progress import Progress
from recsys.runs import jobs, store, worker

TRAINER = """
import os, pathlib, sys, time
from recsys.errors import RecsysError
from recsys.progress import Progress
from recsys.movies.task import MovieRecord
from recsys.runs import store

def train(*, report, activate, name=None, gate=None, fail=None):
    print("a library's chatter")
    report(Progress(str(os.getpid()), 0.5, ({"epoch": 1, "train_loss": 0.7, "validation_loss": 0.8},)))
    while gate and not pathlib.Path(gate).exists():
        time.sleep(0.01)
    if fail == "native":
        os.write(2, b"I0000 00:00:1 port.cc:153] oneDNN is on\\nF0000 op.cc:7] Check failed: rows > 0\\n")
        os.abort()
    if fail == "backend":
        raise RecsysError(f"{os.environ['KERAS_BACKEND']} {os.environ['TF_FORCE_GPU_ALLOW_GROWTH']}")
    if fail == "unmeasured":
        record = MovieRecord(metrics={"ndcg@10": {"value": float("nan")}})
        return store.save_run(record, {}, name=name, activate=activate)
    if fail:
        raise {"user": RecsysError("No ratings. Add some."), "bug": KeyError, "memory": MemoryError}[fail]
    record = MovieRecord(config={"warm": "wave" in sys.modules})
    return store.save_run(record, {}, name=name, activate=activate)
"""
OWNER = """
import time
from recsys.runs import jobs
jobs.FUNCTIONS["movielens"] = "stand_in:train"
jobs.start_job("movielens", {"gate": "never"})
time.sleep(60)
"""


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "stand_in.py").write_text(TRAINER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setitem(jobs.FUNCTIONS, "movielens", "stand_in:train")
    monkeypatch.setattr(jobs, "WARM_UP", ("wave:Error",))
    monkeypatch.setattr(jobs, "_workers", workers := jobs._Workers())
    store.save_run(MovieRecord(), {}, name="old")
    yield
    jobs.cancel_job()
    if workers.idle:
        workers.idle.communicate()


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def ended():
    return until(lambda: (job := jobs.current_job()).state != "running" and job)


def trainer():
    """The job's process, once it has reported."""
    job = until(lambda: (job := jobs.current_job()) and job.progress.fraction == 0.5 and job)
    return psutil.Process(int(job.progress.stage))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_recovers():
    assert store.active_run("movielens") == "old"
    jobs.start_job("movielens", {"name": "next"})
    assert (ended().state, store.active_run("movielens")) == ("done", "next")


def test_a_job_reports_while_the_old_run_serves_then_activates_its_own(tmp_path):
    started = jobs.start_job("movielens", {"name": "new", "gate": tmp_path / "gate"})
    assert trainer().nice() == psutil.Process().nice()
    running = jobs.current_job()
    assert (running.id, running.state) == (started.id, "running")
    assert running.progress.curve == ({"epoch": 1, "train_loss": 0.7, "validation_loss": 0.8},)
    jobs.dismiss_job()
    assert jobs.current_job() == running
    assert store.active_run("movielens") == "old"

    (tmp_path / "gate").touch()
    job = ended()
    assert (job.state, job.run, job.previous, job.error) == ("done", "new", "old", "")
    assert store.active_run("movielens") == "new"
    jobs.dismiss_job()
    assert jobs.current_job() is None


def test_fault_of_several_tabs_that_start_at_once_one_wins():
    def start(_):
        try:
            return jobs.start_job("movielens", {"gate": "never"}).id
        except RecsysError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(start, range(4)))
    assert sorted(results) == sorted([jobs.current_job().id, *[jobs.BUSY] * 3])


def test_a_taken_name_is_refused_before_anything_starts():
    with pytest.raises(RecsysError, match="'old' exists"):
        jobs.start_job("movielens", {"name": "old"})
    assert jobs.current_job() is None


def test_another_process_can_cancel():
    jobs.start_job("movielens", {"gate": "never"})
    process = trainer()
    subprocess.run([sys.executable, "-c", "from recsys.runs import jobs; jobs.cancel_job()"], check=True)
    assert jobs.current_job().state == "cancelled"
    assert is_gone(process)
    assert_recovers()


@pytest.mark.parametrize(
    ("fail", "message"), [("user", "No ratings. Add some."), ("bug", "KeyError"), ("memory", "out of memory")]
)
def test_fault_a_failure_shows_its_cause(fail, message):
    jobs.start_job("movielens", {"fail": fail})
    job = ended()
    assert job.state == "failed"
    assert message in job.error
    assert store.active_run("movielens") == "old"


def test_fault_a_killed_trainer_fails_the_job():
    jobs.start_job("movielens", {"gate": "never"})
    trainer().kill()
    assert ("exit code" if sys.platform == "win32" else "killed by SIGKILL") in ended().error
    assert_recovers()


def test_fault_a_native_crash_shows_its_own_message_and_signal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where a core dump would go
    jobs.start_job("movielens", {"fail": "native"})
    error = ended().error
    assert "Check failed: rows > 0" in error
    assert ("exit code" if sys.platform == "win32" else "SIGABRT") in error
    assert "memory" not in error and "oneDNN" not in error
    assert_recovers()


def test_a_suspect_run_is_saved_and_the_old_one_stays_active():
    jobs.start_job("movielens", {"name": "new", "fail": "unmeasured"})
    assert (ended().state, store.active_run("movielens")) == ("done", "old")
    assert "could not be measured" in store.read_record("new").suspect


def test_a_worker_uses_tensorflow_and_takes_gpu_memory_only_as_needed(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    jobs.start_job("movielens", {"fail": "backend"})
    assert ended().error == "tensorflow true"


def test_fault_a_killed_app_leaves_no_trainer_and_no_lock():
    with subprocess.Popen([sys.executable, "-c", OWNER]) as app:
        try:
            process = trainer()
        finally:
            app.kill()
    until(lambda: is_gone(process))
    assert (jobs.current_job().state, jobs.current_job().error) == ("failed", jobs.ABANDONED)
    assert_recovers()


def test_fault_the_cause_shows_even_when_the_disk_is_too_full_to_record_it(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, os.strerror(28))

    jobs.start_job("movielens", {"gate": tmp_path / "gate", "fail": "user"})
    monkeypatch.setattr(jobs, "_write", full)
    (tmp_path / "gate").touch()
    assert ended().error == "No ratings. Add some."
    with pytest.raises(RecsysError, match="No space left"):
        jobs.start_job("movielens", {})


def test_a_warm_child_takes_the_job_in_the_present_workspace_and_is_replaced_on_request(
    tmp_path, monkeypatch
):
    jobs.warm_up()
    first = jobs._workers.idle
    jobs.warm_up()
    monkeypatch.setenv("RECSYS_HOME", str(tmp_path / "moved"))
    jobs.start_job("movielens", {"name": "new"})
    assert int(ended().progress.stage) == first.pid
    assert store.read_record("new").config == {"warm": True}
    until(lambda: not jobs._workers.busy)
    assert jobs._workers.idle is None
    jobs.warm_up()
    assert jobs._workers.idle.pid != first.pid


def test_waiting_for_a_job_ends_with_the_job_or_with_the_patience(tmp_path):
    job = jobs.start_job("movielens", {"gate": tmp_path / "gate"})
    assert not jobs.ends_within(job, 0.05)
    (tmp_path / "gate").touch()
    assert jobs.ends_within(job, 60) and jobs.current_job().state == "done"


def test_fault_a_warm_child_that_died_is_passed_over():
    jobs.warm_up()
    jobs._workers.idle.kill()
    jobs._workers.idle.communicate()
    assert_recovers()


def test_a_module_in_the_users_folder_is_never_imported(tmp_path, monkeypatch):
    (folder := tmp_path / "downloads").mkdir()
    (folder / "queue.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(folder)
    assert_recovers()


def test_jobs_leave_no_growing_pile_of_files(home):
    for _ in range(3):
        jobs.start_job("movielens", {})
        job = ended()
    assert {path.name for path in (home / "jobs").iterdir()} - {".lock"} == {"job.json", f"{job.id}.progress"}


def test_the_curve_stays_on_show_after_training(tmp_path):
    report = worker.FileReporter(tmp_path / "progress")
    report(Progress("Training", 0.5, ({"epoch": 1},)))
    report(Progress("Saving", 0.9))
    assert json.loads(report.path.read_text()) == {
        "stage": "Saving",
        "fraction": 0.9,
        "curve": [{"epoch": 1}],
    }


def test_a_finished_job_stands_until_another_run_is_active_or_its_own_is_gone():
    jobs.start_job("movielens", {"name": "new"})
    job = ended()
    store.rename("new", "newer")
    store.rename("old", "older")
    assert ((now := jobs.as_it_stands(job)).run, now.previous) == ("newer", "older")
    store.activate("older")
    assert jobs.as_it_stands(job) is None
    store.save_run(MovieRecord(), {}, name="newer", replace=True)
    assert jobs.as_it_stands(job) is None
