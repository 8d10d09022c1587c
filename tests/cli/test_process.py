"""The command as a real process: signals, pipes, locales and noise."""

import os
import signal
import subprocess
import sys

import pytest

from recsys.runs import store

RECSYS = [sys.executable, "-m", "recsys"]

pytestmark = [
    pytest.mark.usefixtures("workspace"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full"),
]


def start(*words, **options):
    return subprocess.Popen([*RECSYS, *words], **{"stdout": -1, "stderr": -1, "encoding": "utf-8"} | options)


@pytest.mark.parametrize(("how", "stage"), [("SIGINT", "Training"), ("SIGKILL", "Counting")])
def test_fault_training_that_is_stopped_leaves_the_workspace_as_it_was(how, stage, workspace, movie_folder):
    before = store.list_runs()
    process = start(
        *("train", "movielens", "--data", movie_folder, "--name", "base", "--replace"),
        *("--batch-size", "1"),  # So many steps that it cannot finish before the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background shells ignore it.
    )
    lines = []
    while stage not in "".join(lines):
        lines.append(process.stderr.readline())
        assert lines[-1]
    process.send_signal(signal.Signals[how])
    out, err = process.communicate()

    assert (process.returncode, out) == ({"SIGINT": 130, "SIGKILL": -9}[how], "")
    assert all("% " in line or line == "Stopped." for line in "".join([*lines, err]).splitlines())
    assert store.list_runs() == before
    store.rename("base", "unlocked")
    assert store.read_run("unlocked")[0].id == before[0].id


def test_fault_a_closed_pipe_ends_quietly():
    with start("recommend", "--all-users", "-n", "100", "--format", "json") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_fault_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        process = start("runs", stdout=full)
    (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert "No space left" in message


def test_output_is_utf8_in_any_locale():
    store.rename("base", "映画")
    assert "映画" in start("runs", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).communicate()[0]
