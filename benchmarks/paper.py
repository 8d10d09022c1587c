"""The textbook Wide&Deep, one side at a time and whole, beside the other libraries' versions of it."""

from collections.abc import Iterator

import pandas as pd

from benchmarks import protocols
from benchmarks.contest import WIDE_AND_DEEP, Round, rounds_of
from benchmarks.harness import SMALL, Bench, Table
from features.columns import CUT, USER
from recsys.movies.task import HORIZON_LABELS, NDCG

VARIANTS = {"Both sides": {}, "Wide only": {"deep": "none"}, "Deep only": {"wide": "none"}}


def run(bench: Bench) -> Iterator[Table]:
    rows: dict[str, dict[str, str]] = {}
    for horizon, label in HORIZON_LABELS.items():
        rounds = rounds_of(bench, SMALL, horizon)
        entries = {
            f"`--preset paper`, {name.lower()}": [
                [
                    each.our_lists(bench.trained(each.folder, seed, preset="paper", **sides), horizon)
                    for each in rounds
                ]
                for seed in bench.seeds
            ]
            for name, sides in VARIANTS.items()
        } | {name: [[each.peer_lists(peer) for each in rounds]] for peer, name in WIDE_AND_DEEP.items()}
        scores = {name: _mean_ndcg(rounds, seeds) for name, seeds in entries.items()}
        whole = next(iter(scores.values()))
        for name, own in scores.items():
            figure, gap = protocols.over_rounds(own), protocols.over_rounds(whole - own)
            rows.setdefault(name, {"Model": name}).update(
                {
                    f"NDCG@10, {label}": f"{figure['value']:.4f} ± {figure['high'] - figure['value']:.4f}",
                    f"Both sides' lead, {label}": f"{gap['low']:+.3f} to {gap['high']:+.3f}"
                    * (own is not whole),
                }
            )
    yield Table(f"The textbook model: {SMALL}", list(rows.values()), "A lead is a paired 95% interval.")


def _mean_ndcg(rounds: list[Round], seeds: list[list[pd.DataFrame]]) -> pd.Series:
    """By round and user, over the seeds."""
    scored = (pd.concat(dict(enumerate(map(Round.score, rounds, lists))), names=[CUT]) for lists in seeds)
    return pd.concat(scored).groupby([CUT, USER])[NDCG].mean()
