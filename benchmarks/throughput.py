"""Rows a second in training and prediction, beside DeepCTR's WDL with the same layers, width and batch.

The two take turns, so that whatever slows the machine for a while slows both.
"""

import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from benchmarks.clicks import PEER, split_files
from benchmarks.harness import Bench, Table, log
from features.clicks.sets import Rows
from recsys.clicks.presets import TUTORIAL, Plan
from recsys.clicks.scoring import SCORED_AT_ONCE
from recsys.progress import Progress, silent

DATA = ("criteo",)
ROWS, COPIES = 30_000, 4  # prediction is timed on so many copies of the rows
TURNS = 11  # after one to warm up
PAUSE_AT = 5  # the report of an epoch at which the peer has its turn; by then every batch is ready

Peer = Callable[[str, int], float]  # from "train" or "predict" and a batch size to rows a second
Turns = list[tuple[float, float]]  # our rate and the peer's


def run(bench: Bench) -> Iterator[Table]:
    train, path = split_files(bench)[0], bench.work / "speed.csv"
    pd.read_csv(train, dtype=str, nrows=ROWS).to_csv(path, index=False)
    lines, turns = [], 1 if bench.smoke else TURNS
    for plan in (Plan(),) if bench.smoke else (Plan(), TUTORIAL):
        shape = f"{'-'.join(map(str, plan.layers))}, width {plan.embedding_width}"
        log(f"clicks: speed at {shape}")
        with deepctr(bench, path, plan) as peer:
            lines += [{"Layers": shape, "Work": w, **cells(t)} for w, t in race(path, plan, peer, turns)]
    kernels = {each["architecture"] for each in threadpool_info() if each.get("architecture")}
    yield Table(
        "Clicks: rows a second",
        lines,
        f"The median of {turns} alternating turns after a warm-up, from values that are already encoded. "
        f"A turn is an epoch on the first {ROWS:,} training rows, or a prediction of {COPIES} copies of "
        "them. Ours has all its default feature sets and dropout, and its times include computing the sets; "
        "its training also reads from disk and validates. DeepCTR has embeddings and scaled numbers, with "
        f"rare values merged. We predict in NumPy, whose BLAS ran its {'/'.join(kernels) or 'own'} kernels.",
    )


def cells(turns: Turns) -> dict[str, str]:
    ours, theirs = np.transpose(turns[1:])
    low, ratio, high = np.percentile(ours / theirs, [25, 50, 75])
    return {
        "Ours": f"{np.median(ours):,.0f}",
        "DeepCTR": f"{np.median(theirs):,.0f}",
        "Ratio": f"{ratio:.2f}",
        "Middle half of the turns": f"{low:.2f} to {high:.2f}",
    }


@contextmanager
def deepctr(bench: Bench, path: Path, plan: Plan) -> Iterator[Peer]:
    """The peer's process, which is idle between its turns."""
    shape = (",".join(map(str, plan.layers)), plan.embedding_width, COPIES)
    command = [str(word) for word in (bench.peers_python(), PEER, "speed", path, *shape)]
    with (
        (bench.work / "peer.log").open("w+", encoding="utf-8") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):

        def turn(work: str, batch: int) -> float:
            print(work, batch, file=process.stdin, flush=True)
            for line in process.stdout or ():
                if line.startswith("rate "):
                    return float(line.split()[1])
            errors.seek(0)
            raise RuntimeError(f"DeepCTR failed:\n{errors.read()[-3000:]}")

        yield turn


def race(path: Path, plan: Plan, peer: Peer, turns: int) -> Iterator[tuple[str, Turns]]:
    """Each kind of work, with a turn to warm up and then `turns` more.

    Our turn at training runs from the middle of one epoch to the middle of the next.
    """
    from recsys.clicks.fitting import Fitter
    from recsys.clicks.tuning import search_clicks
    from recsys.model.cluster import Cluster

    epochs = turns + 1
    settings = {name: getattr(plan, name) for name in ("layers", "embedding_width", "batch_size")}
    with search_clicks(path, None, settings | {"epochs": epochs}, silent) as search:
        parts, reports, rates, resumed = search.parts, Counter[str](), [], 0.0

        def take_turns(progress: Progress) -> None:
            nonlocal resumed
            reports[progress.stage] += 1
            if reports[progress.stage] == PAUSE_AT:
                ours = parts.training.rows / (time.perf_counter() - resumed)
                rates.append((ours, peer("train", plan.batch_size)))
                resumed = time.perf_counter()

        fitter = Fitter(search.plan, [each for each in search.offered if each.default], 0, Cluster())
        model, _ = fitter.fit(parts, search.training, take_turns, last_epoch=epochs)
        yield f"Training, batch {plan.batch_size}", rates
        blocks = [rows for file in (parts.training, parts.validation, parts.test) for rows in file.blocks()]

    ids, numbers = zip(*((rows.ids, rows.numbers) for rows in blocks * COPIES), strict=True)
    every = Rows(np.concatenate(ids), np.concatenate(numbers))

    def predict(size: int) -> float:
        start = time.perf_counter()
        return len(model.probabilities(every, size)) / (time.perf_counter() - start)

    for size in (plan.batch_size, SCORED_AT_ONCE):
        yield f"Prediction, batch {size}", [(predict(size), peer("predict", size)) for _ in range(epochs)]
