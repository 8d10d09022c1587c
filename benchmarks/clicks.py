"""Clicks: quality on Criteo-137k beside the peers, and two workers beside one. Then drift and streaming."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks import clicks_drift, clicks_scale
from benchmarks.harness import HERE, RECSYS, Bench, Table, duration, log
from recsys.clicks.run import ClickRun
from recsys.datasets.clicks.pieces import CRITEO, LABEL, read_pieces
from recsys.datasets.clicks.synthetic import generate_clicks

DATA = ("criteo",)
PEER = HERE / "peers" / "clicks.py"
SMOKE_ROWS = 6_000


def run(bench: Bench) -> Iterator[Table]:
    train, test = split_files(bench)
    labels = pd.read_csv(test)[LABEL].to_numpy()

    def scored(probabilities: np.ndarray) -> np.ndarray:
        return np.array([roc_auc_score(labels, probabilities), log_loss(labels, probabilities)])

    log("clicks: quality")
    times = [
        bench.recsys("train", "criteo", "--data", train, "--name", f"seed-{s}", "--seed", s)
        for s in bench.seeds
    ]
    ours = np.array([scored(ClickRun.load(f"seed-{seed}").predict(test)) for seed in bench.seeds])
    peers = json.loads(
        bench.measure(bench.peers_python(), PEER, "quality", train, test).output.splitlines()[-1]
    )
    figures = {"**Wide&Deep, default settings**": ours.mean(axis=0)}
    figures |= {name: scored(np.array(probabilities)) for name, probabilities in peers.items()}
    yield Table(
        "Clicks: quality on Criteo-137k",
        [
            {"Model": name, "AUC": f"{each[0]:.4f}", "Log loss": f"{each[1]:.4f}"}
            for name, each in figures.items()
        ],
        f"Trained on the rows whose number modulo 10 is 0 to 8, and scored by scikit-learn on the "
        f"{len(labels):,} others. Ours is the mean of {len(ours)} seeds, whose AUCs are "
        f"{', '.join(f'{each:.4f}' for each in ours[:, 0])}; "
        "each peer ran once.",
    )

    log("clicks: two workers")
    seconds = two_workers(train, "two")
    two = scored(ClickRun.load("two").predict(test))[0]
    yield Table(
        "Clicks: two workers beside one",
        [
            {"Workers": 1, "AUC": f"{ours[0, 0]:.4f}", "Time": duration(times[0].seconds)},
            {"Workers": 2, "AUC": f"{two:.4f}", "Time": duration(seconds)},
        ],
        "The same split and seed 0, as whole commands. The two workers share this machine's cores and "
        "talk over loopback, so this shows that they agree, not that they are faster.",
    )
    yield clicks_drift.table(bench)
    yield clicks_scale.table(bench)


def split_files(bench: Bench) -> tuple[Path, Path]:
    """The training rows and the test rows, as CSV files."""
    pieces = (
        generate_clicks(SMOKE_ROWS)
        if bench.smoke
        else (p.table for p in read_pieces(bench.path("criteo"), CRITEO))
    )
    rows = pa.concat_tables(pieces).to_pandas()
    train, test = bench.work / "train.csv", bench.work / "test.csv"
    rows[rows.index % 10 < 9].to_csv(train, index=False)
    rows[rows.index % 10 == 9].to_csv(test, index=False)
    return train, test


def two_workers(data: Path, name: str) -> float:
    """Train under TF_CONFIG, and return the seconds until both workers have ended."""
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{free.getsockname()[1]}" for free in (first, second)]}
    start = time.perf_counter()
    workers = [
        subprocess.Popen(
            [*RECSYS, "train", "criteo", "--data", str(data), "--name", name],
            env=os.environ
            | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})},
            stdout=subprocess.DEVNULL,
        )
        for index in range(2)
    ]
    try:
        if any(worker.wait() for worker in workers):
            raise RuntimeError("A worker failed: see its message above.")
    finally:
        for worker in workers:
            worker.kill()
    return time.perf_counter() - start
