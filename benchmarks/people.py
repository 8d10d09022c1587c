"""Lists for real people who bring an export from another site. Only figures for the group are shown."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import cards
from benchmarks.contest import OURS, lead
from benchmarks.harness import Bench, MissingInputError, Table
from features.columns import MOVIE, RATING, TIME
from features.log import DAY, LIKED, RatingLog
from recsys.api import import_ratings
from recsys.movies import baselines, metrics
from recsys.movies.run import MovieRun

CHOICES = ("exports", "seeds")
QUANTILES = (0.2, 0.35, 0.5, 0.65, 0.8)  # of a person's dates, at which they are cut
MIN_PROFILE, MIN_LATER_LIKES = 20, 10
REGRETTED = 2.5  # this many stars or fewer
LONG_EXPORT, LAST, LONG_LIST = 200, 5, 20
SMOKE_PEOPLE, SMOKE_LONG_EXPORT = 4, 20
DISCOUNTS = 1 / np.log2(np.arange(metrics.TOP) + 2)

Lister = Callable[[pd.DataFrame], np.ndarray]  # from a profile to movie ids, best first


def run(bench: Bench) -> Iterator[Table]:
    if not (bench.exports or bench.smoke):
        raise MissingInputError("There are no exports. Give their paths with --exports.")
    runs = bench.whole_runs()
    if bench.smoke:
        longest = runs[0].users[np.argsort(-runs[0].log.lengths)[:SMOKE_PEOPLE]]
        exports = [runs[0].history(user)[[MOVIE, RATING, TIME]] for user in longest]
    else:
        exports = [import_ratings(path, runs[0]).ratings for path in bench.exports]
    dated = [each.dropna() for each in exports]
    yield later_likes(runs, dated)
    yield blanking(runs, dated, SMOKE_LONG_EXPORT if bench.smoke else LONG_EXPORT)
    judged = (cards.judged(r, ((e, r.recommend(ratings=e, explain=True)) for e in exports)) for r in runs)
    yield Table("Cards for whole exports", [cards.summary(judged)], cards.NOTE)


def cuts(ratings: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """A person's profile at each date that has enough on both sides, and their later stars by movie."""
    for date in dict.fromkeys(ratings[TIME].quantile(QUANTILES, interpolation="lower")):
        profile, later = ratings[ratings[TIME] < date + DAY], ratings[ratings[TIME] >= date + DAY]
        if len(profile) >= MIN_PROFILE and np.count_nonzero(later[RATING] >= LIKED) >= MIN_LATER_LIKES:
            yield profile, later.set_index(MOVIE)[RATING]


def outcomes(lister: Lister, people: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """By person: the mean NDCG of their cuts, and how many listed films they later rated and regretted."""
    rows = []
    for person, ratings in enumerate(people):
        for profile, later in cuts(ratings):
            stars = later.reindex(lister(profile)).to_numpy()
            ndcg = DISCOUNTS[stars >= LIKED].sum() / DISCOUNTS.sum()
            rows.append((person, ndcg, np.isfinite(stars).sum(), (stars <= REGRETTED).sum()))
    if not rows:
        raise MissingInputError(
            f"No export has {MIN_PROFILE} dated ratings of films in the catalogue, and then "
            f"{MIN_LATER_LIKES} likes on later days."
        )
    by_person = pd.DataFrame(rows, columns=["person", "ndcg", "rated", "regretted"]).groupby("person")
    return by_person.agg({"ndcg": "mean", "rated": "sum", "regretted": "sum"})


def listed(run: MovieRun, profile: pd.DataFrame, n: int = metrics.TOP) -> np.ndarray:
    return run.recommend(ratings=profile, n=n)[MOVIE].to_numpy()


def baseline(run: MovieRun, scorer: baselines.Scorer, profile: pd.DataFrame) -> np.ndarray:
    ids, ends = pd.Index(run.movies[MOVIE]), np.array([len(profile)])
    stars, times = profile[RATING].to_numpy(np.float32), profile[TIME].to_numpy(np.int64)
    history = RatingLog(np.r_[0, ends], ids.get_indexer(profile[MOVIE]), stars, times)
    best = baselines.top_lists(scorer, history, np.array([0]), ends, len(ids), metrics.TOP)[0]
    return ids.to_numpy()[best]


def later_likes(runs: Sequence[MovieRun], people: Sequence[pd.DataFrame]) -> Table:
    seeds, first = [outcomes(partial(listed, each), people) for each in runs], runs[0]
    scorers = {
        "EASE": baselines.ease_scorer(first.log, len(first.movies), baselines.PLAIN_RIDGE, likes_only=True),
        "Popularity": baselines.popularity(first.log, len(first.movies)),
    }
    results = {OURS: pd.concat(seeds).groupby("person").mean()}
    results |= {name: outcomes(partial(baseline, first, each), people) for name, each in scorers.items()}
    ours, rows = results[OURS]["ndcg"], []
    for name, result in results.items():
        ndcg, (regretted, rated) = result["ndcg"], result[["regretted", "rated"]].sum()
        rows.append(
            {
                "Recommender": name,
                "NDCG@10": f"{ndcg.mean():.4f} ± {metrics.Z_95 * ndcg.sem():.4f}",
                "Our lead": ""
                if name == OURS
                else lead(ours.mean(), ndcg.mean(), metrics.estimate(ours - ndcg)),
                "Regretted": f"{regretted / rated:.1%} of {rated:,.0f}" if rated else "-",
            }
        )
    each_seed = ", ".join(f"{each['ndcg'].mean():.4f}" for each in seeds)
    note = f"{len(ours)} of {len(people)} exports are scored. Our NDCG with each seed: {each_seed}."
    return Table("Films that people went on to like", rows, note)


def changed(run: MovieRun, ratings: pd.DataFrame, blanked: slice) -> int:
    """How many films leave a list when some ratings, counted from the oldest, are only marked as seen."""
    ratings = ratings.sort_values(TIME, kind="stable", ignore_index=True)
    without = ratings.copy()
    without.loc[without.index[blanked], RATING] = np.nan
    return len(np.setdiff1d(listed(run, ratings, LONG_LIST), listed(run, without, LONG_LIST)))


def blanking(runs: Sequence[MovieRun], people: Sequence[pd.DataFrame], shortest: int) -> Table:
    long = [each for each in people if len(each) >= shortest]
    counts = {
        "The older half": [changed(r, each, slice(len(each) // 2)) for r in runs for each in long],
        f"The last {LAST}": [changed(r, each, slice(-LAST, None)) for r in runs for each in long],
    }
    rows = [
        {
            "Ratings blanked": name,
            "Mean": f"{statistics.mean(each):.1f}",
            "Fewest": min(each),
            "Most": max(each),
        }
        for name, each in counts.items()
        if each
    ]
    note = (
        f"Over the seeds and the {len(long)} exports with {shortest} or more dated ratings of films in the "
        "catalogue. A blanked film still counts as seen, so it cannot enter the list."
    )
    return Table(f"How many of {LONG_LIST} films change without some ratings", rows, note)
