"""What each default feature set is worth on each horizon, on the edition that defaults are chosen on."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import SMALL_2016, Bench, Table, log
from recsys.datasets.movies.generated import write_movielens
from recsys.experiments.ablation import Ablation, ablate

DATA = ()


def run(bench: Bench) -> Iterator[Table]:
    folder, seed = write_movielens(bench.dataset(SMALL_2016), bench.work / SMALL_2016), bench.seeds[0]
    whole = bench.trained(folder, seed)
    log("ablation: training the variants")
    yield table(ablate(whole.name), seed)


def table(ablation: Ablation, seed: int) -> Table:
    columns = {"Model": ablation.variants["variant"].tolist()}
    for metric, title in ablation.titles.items():
        columns[title] = [_cell(row) for _, row in ablation.figures(metric).iterrows()]
    note = (
        f"`recsys ablate` with seed {seed}: the whole model's figures, and each variant's change from them. "
        "The 95% intervals are paired by user and leave out the seed's luck. Bold ones exclude zero."
    )
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return Table(f"What each feature set buys on {SMALL_2016}", rows, note)


def _cell(figures: pd.Series) -> str:
    if pd.isna(figures["difference"]):
        return f"{figures['value']:.4f}"
    if "low" not in figures:
        return f"{figures['difference']:+.4f}"
    text = "{difference:+.4f} ({low:+.4f} to {high:+.4f})".format(**figures)
    return f"**{text}**" if figures["low"] * figures["high"] > 0 else text
