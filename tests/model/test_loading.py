import subprocess
import sys

import pytest

SCRIPT = """
import os, sys
import numpy as np
from recsys.model import loading

loading.load_tensorflow = lambda: None
cell, reports, parent = loading.shared_array((1,), np.dtype(int)), [], os.getpid()

def work(advance, mapper):
    if sys.argv[1] == "killed" and os.getpid() != parent:
        os.kill(os.getpid(), 9)
    if sys.argv[1] == "error":
        raise KeyError("the cause")
    cell[0] = os.getpid()
    advance(1.0)

loading.while_loading([work], reports.append)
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
