"""Two workers on loopback, as TF_CONFIG sets them up."""

import json
import subprocess
import sys

from sklearn.metrics import roc_auc_score

from recsys.clicks.run import ClickRun
from recsys.clicks.training import train_criteo
from recsys.runs import store

# Starts two workers, of which the second kills itself in epoch 2, and then two more. It prints each one's
# exit code and the runs after each round. Where the workers can be forks, TensorFlow is imported only once.
ROUNDS = """
import json, multiprocessing, os, signal, socket, sys
from recsys import RecsysError
from recsys.clicks.training import train_criteo
from recsys.runs import store

def work(cluster, index, dies):
    def report(progress):
        if dies and progress.stage == "Training, epoch 2":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
    try:
        train_criteo(sys.argv[1], label="clicked", epochs=4, report=report)
    except RecsysError as error:
        sys.exit(str(error))

if __name__ == "__main__":
    context, rounds = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn"), []
    for killed in (1, None):
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
            cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (one, two)]}
        workers = [context.Process(target=work, args=(cluster, n, n == killed)) for n in range(2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join(240)
            worker.kill()
        rounds.append({"exits": [worker.exitcode for worker in workers], "runs": len(store.list_runs())})
    print(json.dumps(rounds))
"""


def test_fault_two_workers_resume_after_a_kill_and_save_one_run_as_good_as_one_workers(shops, tmp_path, home):
    path, script = tmp_path / "clicks.csv", tmp_path / "rounds.py"
    shops(8000).to_csv(path, index=False)
    script.write_text(ROUNDS)
    done = subprocess.run([sys.executable, script, path], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    broken, resumed = json.loads(done.stdout)
    assert (broken["exits"][0], broken["runs"]) == (1, 0), done.stderr
    assert done.stderr.count("Lost contact with another worker") == 1
    assert resumed == {"exits": [0, 0], "runs": 1}, done.stderr
    [record] = store.list_runs()
    assert (record.details.workers, record.details.resumed_steps) == (2, 50)
    assert list((home / "checkpoints").iterdir()) == []

    new, alone = shops(20_000, seed=1), train_criteo(path, label="clicked", epochs=4, save=False)
    two, one = (roc_auc_score(new["clicked"], run.predict(new)) for run in (ClickRun.load(), alone))
    assert abs(two - one) < 0.003 and one > 0.8
