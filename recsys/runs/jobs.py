"""Training as a background job: one at a time in a workspace, which any tab or process can watch or cancel.

The process that starts a job holds `jobs/.lock` and alone writes `jobs/job.json`. Its child trains and alone
writes `jobs/ID.progress`. A job that reads as running while the lock is free has lost its process.
"""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout

from recsys.errors import RecsysError
from recsys.files import explained, replacing
from recsys.progress import Progress
from recsys.runs import store
from recsys.runs.crashes import describe_crash
from recsys.task import DEFAULT_TASK, TASKS, TaskName, all_tasks
from recsys.text import to_json
from recsys.workspace import CHECKOUT, home

Kind = TaskName | Literal["ablation", "tuning"]

FUNCTIONS: dict[Kind, str] = {task.name: task.job for task in all_tasks()}
FUNCTIONS["ablation"] = "recsys.experiments.ablation:ablate"
FUNCTIONS["tuning"] = "recsys.experiments.tuning:tune"
WARM_UP = ("recsys.model:load_tensorflow", *(name for task in all_tasks() for name in task.warm_up))
POLL_SECONDS = 0.02
CANCEL_SECONDS = 10
BUSY = "A training job is already running. Wait for it to end, or cancel it."
ABANDONED = (
    "The program that started this job was closed before it ended. Earlier runs are whole: start it again."
)


@dataclass(frozen=True)
class Job:
    """A job's state. `run` names its result when done, and `previous` the run that was active before.

    Those are the names at the time. The ids let `as_it_stands` find the runs after a rename.
    """

    id: str
    kind: Kind
    arguments: dict[str, Any]
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: Progress = Progress("Starting", 0.0)  # noqa: RUF009 (it is frozen)
    error: str = ""
    run: str = ""
    previous: str = ""
    run_id: str = ""
    previous_id: str = ""


class _Worker(subprocess.Popen[bytes]):
    """A child process. Its standard error goes to `log`, which outlives a crash in compiled code."""

    def __init__(self, *warm_up: str) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (closed once the job has ended)
        # -P keeps the user's folder off the path. PYTHONPATH finds this very copy, installed or not.
        path = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
        super().__init__(
            [sys.executable, "-P", "-m", "recsys.runs.worker", *warm_up],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | {"PYTHONPATH": path},
        )

    def written(self) -> str:
        self.log.seek(0)
        return self.log.read().decode(errors="replace")


class _Workers:
    """Hands out child processes, each for one job, since TensorFlow gives no memory back."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle: _Worker | None = None
        self.busy = 0

    def warm(self) -> None:
        with self.lock:
            if not self.busy and (self.idle is None or self.idle.poll() is not None):
                self.idle = _Worker(*WARM_UP)

    def take(self) -> _Worker:
        with self.lock:
            idle, self.idle = self.idle, None
            worker = idle if idle and idle.poll() is None else _Worker()
            self.busy += 1
            return worker

    def release(self) -> None:
        with self.lock:
            self.busy -= 1


_workers = _Workers()
# The last job that ended here. A full disk, often the very cause to report, keeps it out of job.json.
_ended: Job | None = None


def warm_up() -> None:
    """Start a child that gets ready to retrain, unless there is one or a job is running.

    The child keeps every core busy for some seconds, so call this only while nobody is waiting for a list.
    """
    _workers.warm()


def start_job(kind: Kind, arguments: dict[str, Any]) -> Job:
    """Start the function of that kind with these JSON keyword arguments, and return at once.

    The job ends with the calling process. A trained run becomes active only if the job ends as done,
    and a suspect one only as `store.offer` allows.
    """
    if kind not in FUNCTIONS:
        raise RecsysError(f"There is no job of kind {kind!r}. Choose from {', '.join(FUNCTIONS)}.")
    if (job := current_job()) and job.state == "running":
        raise RecsysError(BUSY)
    arguments = json.loads(json.dumps(arguments, default=os.fspath))
    if kind in TASKS:
        store.claim_name(arguments.get("name"), kind, arguments.get("replace", False))
    previous = store.active_run(kind if kind in TASKS else DEFAULT_TASK)
    job = Job(
        os.urandom(8).hex(), kind, arguments, previous=previous or "", previous_id=store.id_of(previous)
    )
    if kind == "ablation":  # Its run may be renamed before it ends.
        job = dataclasses.replace(job, run_id=store.id_of(arguments.get("run") or previous))

    folder, lock = _folder(), _lock()
    with explained(f"start the job in {folder}"):
        try:
            lock.acquire(timeout=1)  # Long enough to outlast another tab's glance at the lock.
        except Timeout:
            raise RecsysError(BUSY) from None
        try:
            _clear(folder)
            _write(folder, job)
            worker = _workers.take()
        except BaseException:
            lock.release()
            raise
    threading.Thread(target=_supervise, args=(folder, job, worker, lock), daemon=True).start()
    return job


def current_job() -> Job | None:
    """The running job, or else the last one that ended and has not been dismissed."""
    folder = _folder()
    job = _read(folder)
    if job and job.state == "running":
        with suppress(OSError), _lock().acquire(blocking=False):  # A Timeout is an OSError.
            job = _read(folder)
            if job and job.state == "running":
                lost = dataclasses.replace(job, state="failed", error=ABANDONED)
                return _ended if _ended and _ended.id == job.id else lost
    return job


def as_it_stands(job: Job) -> Job | None:
    """A job under its runs' present names, or None if it has ended and events have overtaken it.

    That is so once its run is deleted or replaced or, for a training, once another run has been activated.
    """
    records = {record.id: record for record in store.list_runs()}
    run, previous = records.get(job.run_id), records.get(job.previous_id)
    job = dataclasses.replace(job, run=run.name if run else "", previous=previous.name if previous else "")
    if job.state == "done" and run is None:
        return None
    if job.state == "running" or job.kind not in TASKS:
        return job
    took_over = run and not run.suspect and job.arguments.get("activate", True)
    expected = [job.run] if took_over else [job.previous, job.run]
    return job if (store.active_run(job.kind) or "") in expected else None


def ends_within(job: Job, seconds: float) -> bool:
    """Wait for a job to end, but no longer than `seconds`, and return whether it has."""
    deadline = time.monotonic() + seconds
    while (now := current_job()) and (now.id, now.state) == (job.id, "running"):
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def cancel_job() -> None:
    """Stop the running job, if there is one, and return once it has stopped."""
    if not (job := current_job()) or job.state != "running":
        return
    with explained("cancel the job"):
        (_folder() / f"{job.id}.cancel").touch()
    if not ends_within(job, CANCEL_SECONDS):
        raise RecsysError("The job does not respond. Close the program that started it.")


def dismiss_job() -> None:
    """Forget the last job, unless it is still running."""
    if (job := current_job()) and job.state != "running":
        with explained("dismiss the job"), suppress(Timeout), _lock().acquire(timeout=1):
            _clear(_folder())


def _folder() -> Path:
    return home() / "jobs"


def _lock() -> BaseFileLock:
    return FileLock(_folder() / ".lock", thread_local=False)


def _clear(folder: Path) -> None:
    for path in folder.iterdir():
        if path.name != ".lock":
            path.unlink(missing_ok=True)


def _write(folder: Path, job: Job) -> None:
    fields = dataclasses.asdict(job)
    del fields["progress"]
    with replacing(folder / "job.json", durable=False) as file:
        file.write(to_json(fields).encode())


def _read(folder: Path) -> Job | None:
    try:
        job = Job(**json.loads((folder / "job.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    with suppress(OSError, ValueError):
        latest = json.loads((folder / f"{job.id}.progress").read_bytes())
        job = dataclasses.replace(job, progress=Progress(**latest | {"curve": tuple(latest["curve"])}))
    return job


def _supervise(folder: Path, job: Job, worker: _Worker, lock: BaseFileLock) -> None:
    global _ended
    try:
        try:
            run = _outcome(folder, job, worker)
            _ended = dataclasses.replace(job, state="done", run=run, run_id=job.run_id or store.id_of(run))
        except InterruptedError:
            _ended = dataclasses.replace(job, state="cancelled")
        except (RecsysError, OSError) as error:
            _ended = dataclasses.replace(job, state="failed", error=str(error))
        with suppress(OSError):
            if _ended.state == "failed" or os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3":
                print(worker.written(), end="", file=sys.stderr)
        with suppress(OSError):
            _write(folder, _ended)
    finally:
        worker.log.close()
        lock.release()
        _workers.release()


def _outcome(folder: Path, job: Job, worker: _Worker) -> str:
    """Hand the job to the worker and wait for the run's name. Cancelling raises InterruptedError."""
    trains = job.kind in TASKS
    request = {
        "function": FUNCTIONS[job.kind],
        "arguments": job.arguments | ({"activate": False} if trains else {}),
        "progress": str(folder / f"{job.id}.progress"),
        "environment": dict(os.environ),
        "folder": str(Path.cwd()),
    }
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker:
        worker.stdin.write(json.dumps(request).encode() + b"\n")
        worker.stdin.flush()
        while worker.poll() is None:
            if (folder / f"{job.id}.cancel").exists():
                worker.kill()
                raise InterruptedError
            time.sleep(POLL_SECONDS)
        if worker.returncode == 0:
            answer = json.loads(worker.stdout.read())
            if "error" in answer:
                raise RecsysError(answer["error"])
            if trains and job.arguments.get("activate", True):
                store.offer(answer["run"])
            return answer["run"]
    raise RecsysError(describe_crash(worker.returncode, worker.written()))
