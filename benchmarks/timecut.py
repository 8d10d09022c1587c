"""The same sitting on MovieLens Small, for a model that learns from nothing after one date."""

from collections.abc import Iterator

from benchmarks.contest import TEXT_IDS, Round, standings
from benchmarks.harness import SMALL, Bench, Table
from features.columns import CUT
from recsys.datasets.movies.generated import write_movielens
from recsys.movies.splits import rating_log, split
from recsys.movies.task import SITTING


def run(bench: Bench) -> Iterator[Table]:
    data = bench.dataset()
    parts = split(rating_log(data.ratings), "time")
    cuts, ends = parts.cuts[SITTING], parts.log.starts[1:].copy()
    ends[cuts.users] = cuts.ends
    # Served lists come from all the ratings given, so only the run's own evaluation keeps to the date.
    whole = write_movielens(data, bench.work / "whole")
    saved = (bench.trained(whole, seed, split="time").evaluations[SITTING].lists() for seed in bench.seeds)
    yield standings(
        f"Same sitting: {SMALL}, strict time cut",
        [Round(bench, data, ends, "time cut")],
        [[lists.drop(columns=CUT).astype(TEXT_IDS)] for lists in saved],
        f"Held out: {cuts.description}. LibRecommender, DeepCTR and ALS only know users they were trained "
        "on, so they also train on the ratings after that date that are not held out. That favours them.",
        parts.training,
    )
