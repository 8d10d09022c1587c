"""Two workers on loopback, as TF_CONFIG sets them up."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from sklearn.metrics import roc_auc_score

from recsys.clicks.run import ClickRun
from recsys.clicks.training import train_criteo
from recsys.runs import store

# Trains, and with a second argument kills itself at the first report of the second epoch.
WORKER = """
import os, signal, sys
import recsys

def report(progress):
    if sys.argv[2:] and progress.stage == "Training, epoch 2":
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

try:
    recsys.train_criteo(sys.argv[1], label="clicked", epochs=4, report=report)
except recsys.RecsysError as error:
    sys.exit(str(error))
"""
PATIENCE = 240


@contextmanager
def workers(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (first, second)]}
    with ExitStack() as stack:
        started = []
        for index, own in enumerate(arguments):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            environment = os.environ | {"TF_CONFIG": config, "TF_NUM_INTRAOP_THREADS": "1"}
            command = [sys.executable, "-c", WORKER, *own]
            started.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
            stack.callback(started[-1].kill)
        yield started


def test_fault_two_workers_resume_after_a_kill_and_save_one_run_as_good_as_one_workers(shops, tmp_path, home):
    path = str(tmp_path / "clicks.csv")
    shops(8000).to_csv(path, index=False)
    with workers([path], [path, "die"]) as (chief, _):
        assert "Lost contact with another worker" in chief.communicate(timeout=PATIENCE)[1]
    assert store.list_runs() == []

    with workers([path], [path]) as both:
        errors = [worker.communicate(timeout=PATIENCE)[1] for worker in both]
        assert [worker.returncode for worker in both] == [0, 0], errors
    [record] = store.list_runs()
    assert (record.details.workers, record.details.resumed_steps) == (2, 50)
    assert list((home / "checkpoints").iterdir()) == []

    new, alone = shops(20_000, seed=1), train_criteo(path, label="clicked", epochs=4, save=False)
    two, one = (roc_auc_score(new["clicked"], run.predict(new)) for run in (ClickRun.load(), alone))
    assert abs(two - one) < 0.003 and one > 0.8
