"""Time and peak memory of whole click commands, on a million generated rows and on ten million."""

import hashlib
from pathlib import Path

from benchmarks.harness import Bench, Measured, Table, duration, log
from recsys.datasets.clicks import synthetic

SIZES = (1_000_000, 10_000_000)
SMOKE_SIZES = (5_000, 50_000)
CRITEO_ROWS = 45_840_617


def table(bench: Bench) -> Table:
    small, large = sizes = SMOKE_SIZES if bench.smoke else SIZES
    results: dict[str, list[Measured]] = {"train criteo --epochs 1": [], "predict": []}
    for rows in sizes:
        path = dataset(bench.work if bench.smoke else bench.cache, rows)
        log(f"clicks: {rows:,} rows")
        results["train criteo --epochs 1"].append(
            bench.recsys("train", "criteo", "--data", path, "--epochs", 1)
        )
        results["predict"].append(bench.recsys("predict", path, output=bench.work / "probabilities.csv"))
    lines = [
        {
            "Command": f"`recsys {command}`",
            f"{small:,} rows": f"{duration(few.seconds)}, {few.peak_gb:.2f} GB",
            f"{large:,} rows": f"{duration(many.seconds)}, {many.peak_gb:.2f} GB",
            "Time ratio": f"{many.seconds / few.seconds:.1f}",
            "Memory ratio": f"{many.peak_gb / few.peak_gb:.2f}",
            "45.8 million rows, extrapolated": f"{many.seconds * CRITEO_ROWS / large / 60:.0f} min",
        }
        for command, (few, many) in results.items()
    ]
    return Table(
        "Clicks: streaming from disk",
        lines,
        "Generated rows in Criteo's original tab-separated form, with vocabularies of its order of size. "
        "Each command ran once, and its time and peak memory are the whole process's. The last column "
        "was not measured: it scales the larger time by the number of rows in Criteo's Kaggle logs.",
    )


def dataset(folder: Path, rows: int) -> Path:
    """The generated file. It is written again when the generator changes."""
    recipe = hashlib.sha256(Path(synthetic.__file__).read_bytes()).hexdigest()[:12]
    path = folder / f"clicks-{rows}-{recipe}.tsv"
    if not path.is_file():
        log(f"clicks: writing {rows:,} rows to {folder}")
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob(f"clicks-{rows}-*"):
            old.unlink()
        synthetic.write_clicks(path.with_suffix(".partial"), rows).rename(path)
    return path
