import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import recsys
from recsys.threads import one_blas_thread

SCRIPT = """
import os, sys
import numpy as np
from recsys import process

process.take_over(quiet=True)
cell, reports, parent = np.ndarray(1, np.int64, process.shared_memory(8)), [], os.getpid()

def work(advance, mapper):
    if sys.argv[1] == "killed" and os.getpid() != parent:
        os.kill(os.getpid(), 9)
    if sys.argv[1] == "error":
        raise KeyError("the cause")
    cell[0] = os.getpid()
    assert os.nice(0) == os.getpriority(os.PRIO_PROCESS, parent)
    advance(1.0)

process.while_loading(lambda: None, [work], reports.append)
print("here" if cell[0] == parent else "forked" if cell[0] else "never", reports)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks")


def run(how):
    return subprocess.run([sys.executable, "-c", SCRIPT, how], capture_output=True, text=True, check=False)


def test_a_fork_fills_the_array_and_reports_to_its_parent():
    assert run("well").stdout == "forked [1.0]\n"


def test_fault_the_work_of_a_killed_fork_is_done_again():
    assert run("killed").stdout == "here [1.0]\n"


def test_an_error_reaches_the_caller_once():
    assert run("error").stderr.count("KeyError: 'the cause'") == 1


CALLER = """
import gc, os, sys
import recsys

def state():
    return os.nice(0), gc.isenabled(), gc.get_freeze_count(), sys.stdout, sys.stderr, os.fstat(2).st_ino

def report(progress):
    assert state() == before

before, calls = state(), []
os.register_at_fork(before=lambda: calls.append("fork"))
os.dup2 = lambda *descriptors: calls.append("dup2")
recsys.train_movielens(sys.argv[1], name="python", points=3, epochs=1, report=report)
recsys.train_criteo("synthetic", epochs=1, report=report)
import tensorflow as tf
print(state() == before, calls, tf.config.threading.get_intra_op_parallelism_threads())
"""
CRASH = """
import os, sys
import recsys.cli, recsys.model.trainer

def crash(*arguments):
    os.write(2, b"Check failed: rows > 0")
    os._exit(134)

recsys.model.trainer.Trainer.__init__ = crash
recsys.cli.script()
"""


def python(*words):
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    return subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, check=False, env=environment
    )


def test_the_library_leaves_its_process_alone_and_gives_the_commands_lists(movie_folder):
    caller = python("-c", CALLER, movie_folder)
    assert caller.stdout == "True [] 0\n", caller.stderr
    settings = ("--data", movie_folder, "--name", "command", "--points", "3", "--epochs", "1")
    command = python("-m", "recsys", "train", "movielens", *settings)
    assert command.returncode == 0, command.stderr
    assert "oneDNN" not in command.stderr and "absl" not in command.stderr
    ours, theirs = (
        recsys.load_run(name).recommend_all().drop(columns="score") for name in ("python", "command")
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_crash_in_compiled_code_keeps_its_message(movie_folder):
    crashed = python("-c", CRASH, "train", "movielens", "--data", movie_folder, "--points", "3")
    assert (crashed.returncode, crashed.stderr.endswith("Check failed: rows > 0")) == (134, True)


SHARED_OUT = """
import os
from recsys import process

process.take_over(quiet=False)
parent = os.getpid()


def square(number):
    if number == 40 and os.getpid() != parent:
        os.kill(os.getpid(), 9)
    return number**2 if number < 59 else 1 / 0, os.getpid() != parent


with process.on_every_core(square, 60) as results:
    squares, forked = zip(*(next(results) for _ in range(59)))
    assert squares == tuple(number**2 for number in range(59))
    assert all(forked[:40]) and not forked[40]
    next(results)
"""


def test_fault_calls_shared_among_forks_keep_their_order_outlive_a_kill_and_report_their_error():
    done = subprocess.run([sys.executable, "-c", SHARED_OUT], capture_output=True, text=True)
    assert done.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_blas_gets_its_threads_back_when_the_last_holder_is_done():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    np.ones((2, 2)) @ np.ones(2)
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}


DISGUISED = """
import signal
import recsys.cli


def run(words):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise TypeError("as compiled code may report it") from None


signal.signal(signal.SIGINT, signal.default_int_handler)
recsys.cli._run = run
recsys.cli.script()
"""


def test_fault_ctrl_c_that_a_library_turns_into_another_error_still_stops_quietly():
    stopped = python("-c", DISGUISED)
    assert (stopped.returncode, stopped.stderr) == (130, "Stopped.\n")
