"""Rows a second in training and prediction, beside DeepCTR's WDL with the same layers, width and batch."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.clicks import PEER, split_files
from benchmarks.harness import Bench, Table, log, median_seconds
from recsys.clicks.presets import TUTORIAL, Plan
from recsys.clicks.scoring import SCORED_AT_ONCE
from recsys.datasets.clicks.pieces import read_pieces
from recsys.progress import Progress

DATA = ("criteo",)
ROWS = 30_000


def run(bench: Bench) -> Iterator[Table]:
    train, path = split_files(bench)[0], bench.work / "speed.csv"
    pd.read_csv(train, dtype=str, nrows=ROWS).to_csv(path, index=False)
    lines = []
    for plan in (Plan(),) if bench.smoke else (Plan(), TUTORIAL):
        shape = f"{'-'.join(map(str, plan.layers))}, width {plan.embedding_width}"
        log(f"clicks: speed at {shape}")
        sizes = (",".join(map(str, plan.layers)), plan.embedding_width, plan.batch_size, SCORED_AT_ONCE)
        peer = json.loads(
            bench.measure(bench.peers_python(), PEER, "speed", path, *sizes).output.splitlines()[-1]
        )
        ours = our_rates(path, plan)
        work = {
            "training": f"Training, batch {plan.batch_size}",
            "prediction": f"Prediction, batch {plan.batch_size}",
            "large": f"Prediction, batch {SCORED_AT_ONCE}",
        }
        for key, label in work.items():
            ratio = ours[key] / peer[key]
            cells = {"Ours": f"{ours[key]:,.0f}", "DeepCTR": f"{peer[key]:,.0f}", "Ratio": f"{ratio:.2f}"}
            lines.append({"Layers": shape, "Work": label, **cells})
    yield Table(
        "Clicks: rows a second",
        lines,
        f"On the first {ROWS:,} training rows, from values that are already encoded, after a warm-up. "
        "Ours has all its default feature sets, and its times include computing them; its training also "
        "reads from disk and validates. DeepCTR has embeddings and scaled numbers, with rare values merged.",
    )


def our_rates(path: Path, plan: Plan) -> dict[str, float]:
    from recsys.clicks.training import train_criteo

    marks: dict[str, float] = {}

    def mark(progress: Progress) -> None:
        marks.setdefault(progress.stage, time.perf_counter())

    shape = {"layers": plan.layers, "embedding_width": plan.embedding_width, "batch_size": plan.batch_size}
    run = train_criteo(path, save=False, report=mark, epochs=2, **shape)  # type: ignore[arg-type]
    pieces = read_pieces(path, list(run.columns))
    blocks = [run.model.encoder.rows(run.reading.read(piece)[0]) for piece in pieces]

    def rate(size: int) -> float:
        seconds = median_seconds(lambda: [run.model.probabilities(rows, size) for rows in blocks], 3)
        return run.record.data.rows / seconds

    return {
        "training": run.record.details.rows["training"] / (marks["Trained"] - marks["Training, epoch 2"]),
        "prediction": rate(plan.batch_size),
        "large": rate(SCORED_AT_ONCE),
    }
