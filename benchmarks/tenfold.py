"""Quality and cost on generated data with ten times Small's users, movies and ratings."""

from collections.abc import Iterator

from benchmarks.contest import Contest, run_ours, typical
from benchmarks.harness import SMALL, TEN_TIMES, Bench, Table, against, duration
from benchmarks.speed import top10_seconds
from recsys.movies.run import MovieRun

SCORED_USERS = 1000  # the Wide&Deep peers need minutes to rank this catalogue for everyone


def run(bench: Bench) -> Iterator[Table]:
    small = run_ours(bench, Contest(bench, SMALL).folder, bench.work / "lists.csv")
    small_top10 = top10_seconds(MovieRun.load("timed"))
    contest = Contest(bench, TEN_TIMES, most_users=SCORED_USERS)
    yield contest.table(
        TEN_TIMES,
        f"They come from a random sample of {len(contest.users):,}. The patterns here were planted by this "
        "project's own generator, so this table shows that learning scales, not who wins on real tastes.",
        most_seeds=1,
    )
    large = typical(contest.efforts)
    growth = large.seconds / small.seconds
    rows = [
        ("From CSV to every list", duration(small.seconds), f"{duration(large.seconds)} ({growth:.1f} x)"),
        ("Peak memory", f"{small.peak_gb:.2f} GB", f"{large.peak_gb:.2f} GB"),
        ("One top-10", duration(small_top10), duration(top10_seconds(MovieRun.load("timed")))),
    ]
    targets = [against(growth, 10, "at most 10 x"), against(large.peak_gb, 4, "under 4 GB"), ""]
    yield Table(
        "Our cost at ten times the data",
        [
            {"Measure": measure, SMALL: one, TEN_TIMES: ten, "Target": target}
            for (measure, one, ten), target in zip(rows, targets, strict=True)
        ],
        "Both without their held-out ratings, and each timed once.",
    )
