"""Quality and cost on generated data with ten times Small's users, movies and ratings."""

from collections.abc import Iterator

from benchmarks.contest import rounds_of, run_ours, standings
from benchmarks.harness import SMALL, TEN_TIMES, Bench, Table, duration
from benchmarks.speed import top10_seconds
from recsys.movies.candidates import SCORED_WHOLE
from recsys.movies.run import MovieRun
from recsys.movies.task import SITTING

SCORED_USERS = 1000  # the Wide&Deep peers need minutes to rank this catalogue for everyone


def run(bench: Bench) -> Iterator[Table]:
    lists = bench.work / "lists.csv"
    small = run_ours(bench, rounds_of(bench, SMALL, SITTING)[0].folder, lists)
    small_top10 = top10_seconds(MovieRun.load("timed"))
    (cut,) = rounds_of(bench, TEN_TIMES, SITTING, SCORED_USERS)
    large = run_ours(bench, cut.folder, lists)
    yield standings(
        f"Same sitting: {TEN_TIMES}",
        [cut],
        [[cut.our_lists(MovieRun.load("timed"), SITTING)]],
        "The users are a random sample. The patterns here were planted by this project's own generator, so "
        "this table shows that learning scales, not who wins on real tastes.",
    )
    growth = large.seconds / small.seconds
    rows = [
        ("From CSV to every list", duration(small.seconds), f"{duration(large.seconds)} ({growth:.1f} x)"),
        ("Peak memory", f"{small.peak_gb:.2f} GB", f"{large.peak_gb:.2f} GB"),
        ("One top-10", duration(small_top10), duration(top10_seconds(MovieRun.load("timed")))),
    ]
    yield Table(
        "Our cost at ten times the data",
        [{"Measure": measure, SMALL: one, TEN_TIMES: ten} for measure, one, ten in rows],
        "Both without their held-out ratings, and each timed once. The timed lists are for the next visit. "
        f"A list scores every movie in a catalogue of up to {SCORED_WHOLE:,}, such as Small's, and retrieves "
        "candidates first in a larger one.",
    )
