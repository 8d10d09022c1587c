"""How good the lists are on real ratings, beside every peer."""

from collections.abc import Iterator

from benchmarks.contest import Contest
from benchmarks.harness import SMALL, SMALL_2016, TWEETS, Bench, Table

DATA = ("small", "movietweetings")
TIME_CUT_NOTE = (
    "LibRecommender, DeepCTR and ALS only know users they were trained on, so they also train on the "
    "ratings after that date that are not held out. That favours them."
)


def run(bench: Bench) -> Iterator[Table]:
    labels = [SMALL] if bench.smoke else [SMALL, SMALL_2016, TWEETS]
    for flag in () if bench.smoke else DATA:
        bench.path(flag)  # fail now rather than minutes from now
    for label in labels:
        yield Contest(bench, label).table(label)
    yield Contest(bench, SMALL, "time").table(f"{SMALL}, strict time cut", TIME_CUT_NOTE)
