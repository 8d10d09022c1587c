"""How good the lists are on real ratings, beside every peer: on the next visit, and in the same sitting."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.contest import Round, rounds_of, standings
from benchmarks.harness import REAL_DATASETS, Bench, Table
from features.columns import MOVIE, RATING, USER
from recsys.movies import metrics
from recsys.movies.run import MovieRun
from recsys.movies.task import HORIZON_LABELS, SITTING, Horizon

DATA = ("small", "movietweetings")
CHOICES = ("datasets", "seeds")


def run(bench: Bench) -> Iterator[Table]:
    for flag in () if bench.smoke else set(DATA) & set(bench.datasets):
        bench.path(flag)  # fail now rather than minutes from now
    for horizon in HORIZON_LABELS:
        for name in bench.datasets:
            yield table(bench, name, horizon)


def table(bench: Bench, name: str, horizon: Horizon) -> Table:
    rounds = rounds_of(bench, REAL_DATASETS[name], horizon)
    ours, errors = [], []
    for seed in bench.seeds:
        runs = [bench.trained(each.folder, seed) for each in rounds]
        ours.append([each.our_lists(run, horizon) for each, run in zip(rounds, runs, strict=True)])
        if horizon == SITTING:
            errors.append(star_error(runs[0], rounds[0]))
    note = ""
    if errors:
        value, low, high = (np.mean([each[key] for each in errors]) for key in ("value", "low", "high"))
        note = (
            f"Our predicted stars have an RMSE of **{value:.3f}** ({low:.3f} to {high:.3f}) on all "
            f"{len(rounds[0].all_held_out):,} held-out ratings."
        )
    title = f"{HORIZON_LABELS[horizon].capitalize()}: {REAL_DATASETS[name]}"
    return replace(standings(title, rounds, ours, note), part=f"{horizon} {name}")


def star_error(run: MovieRun, cut: Round) -> metrics.Estimate:
    errors = (
        run.predict_rating(user, rows[MOVIE]) - rows[RATING].to_numpy()
        for user, rows in cut.all_held_out.groupby(USER)
    )
    return metrics.rating_error(dict(enumerate(errors)))
