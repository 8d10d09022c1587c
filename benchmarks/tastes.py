"""Whether lists follow a person's taste: obscure, mixed and clear tastes, the cards, and new users."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import cards, protocols
from benchmarks.harness import Bench, Table, log
from benchmarks.profiles import BEST_KNOWN, FEWEST_LIKES, MOST_LIKES, Profiles
from features.columns import COUNT, MOVIE, RANK, RATING, USER
from features.log import LIKED, NEUTRAL, RatingLog
from recsys.datasets.movies.generated import write_movielens
from recsys.movies import baselines, metrics
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log
from recsys.movies.task import HORIZON_LABELS

PROFILES, SMOKE_PROFILES = 100, 10  # for each row; a genre gets a tenth as many
OBSCURITY = ((4, 15), (16, 50))  # ratings of each film
MOST_RATED, FEW_FAMOUS = 30, 2
FAMOUS = 200
USER_FOLDS = 5
GIVEN = (1, 3, 5, 10, 20)


def run(bench: Bench) -> Iterator[Table]:
    runs, count = bench.whole_runs(), SMOKE_PROFILES if bench.smoke else PROFILES
    profiles = Profiles(runs[0].movies, runs[0].log)
    log("tastes: typed profiles")
    yield obscure_tastes(runs, profiles, count)
    yield mixed_tastes(runs, profiles, count)
    yield clear_tastes(runs, profiles, count // 10)
    log("tastes: cards")
    judged = (cards.judged(r, ((r.history(u), r.recommend(u, explain=True)) for u in r.users)) for r in runs)
    yield Table("Cards for the dataset's users", [cards.summary(judged)], cards.NOTE)
    yield neighbours(runs[0], count * FAMOUS // PROFILES)
    yield new_users(bench)


def listed(run: MovieRun, films: np.ndarray, stars: float = 5) -> pd.Series:
    """The default top 10 of someone new who rates some films alike."""
    return run.recommend(ratings=dict.fromkeys(films, stars))[MOVIE]


def obscure_tastes(runs: Sequence[MovieRun], profiles: Profiles, count: int) -> Table:
    famous, rows = profiles.ids[profiles.by_fame[:MOST_RATED]], []
    for rule, draw in (("Near one another", profiles.near), ("Of one genre", profiles.of_one_genre)):
        for fewest, most in OBSCURITY:
            if drawn := list(draw(count, fewest, most)):
                found = np.array([listed(r, films).isin(famous).sum() for r in runs for films in drawn])
                row = {"Films": rule, "Ratings of each": f"{fewest} to {most}", "Profiles": len(drawn)}
                row |= {"Famous films, mean": f"{found.mean():.2f}", "Most": found.max()}
                rows.append(row | {f"Lists with at most {FEW_FAMOUS}": f"{np.mean(found <= FEW_FAMOUS):.1%}"})
    note = (
        f"Someone new gives five stars to {FEWEST_LIKES} to {MOST_LIKES} little-rated films that average "
        f"{NEUTRAL} stars or more. Near films are one drawn at random and those closest to it, by the cosine "
        f"of who liked them. Famous films are those of the top 10 that are among the {MOST_RATED} most rated."
    )
    return Table("Obscure tastes", rows, note)


def mixed_tastes(runs: Sequence[MovieRun], profiles: Profiles, count: int) -> Table:
    rows = []
    for strands in (2, 3):
        drawn = list(profiles.mixed(count, strands))
        holds = np.array(  # [lists, places, strands]
            [profiles.holds.loc[listed(r, films), genres] for r in runs for genres, films in drawn]
        )
        placed, own = holds.any(axis=1), (holds & (holds.sum(axis=2, keepdims=True) == 1)).any(axis=1)
        row = {"Strands": strands, "Profiles": len(drawn), "Strands with a place": f"{placed.mean():.1%}"}
        row["With a place of their own"] = f"{own.mean():.1%}"
        rows.append(row | {"Lists with every strand": f"{np.all(placed, axis=1).mean():.1%}"})
    note = (
        "A strand is a genre drawn at random, with five stars for two of its "
        f"{BEST_KNOWN} most-rated films that belong to no other strand. It has a place if a film of the top "
        "10 has its genre, and a place of its own if that film belongs to no other strand."
    )
    return Table("Mixed tastes", rows, note)


def clear_tastes(runs: Sequence[MovieRun], profiles: Profiles, count: int) -> Table:
    rows = []
    for genre, holds in profiles.holds.items():
        drawn = list(profiles.clear(count, str(genre)))
        loved, hated = (
            np.array([holds[listed(r, films, stars)].sum() for r in runs for films in drawn])
            for stars in (5, 1)
        )
        row = {"Genre": genre, "After five stars, mean": f"{loved.mean():.1f}", "Fewest": loved.min()}
        rows.append(row | {"After one star, mean": f"{hated.mean():.1f}", "Most": hated.max()})
    note = (
        f"Films of the genre in the top 10 of someone new who rates five of its {BEST_KNOWN} most-rated "
        f"films alike. Each genre has {count} such profiles."
    )
    return Table("Clear tastes", rows, note)


def neighbours(run: MovieRun, count: int) -> Table:
    famous = run.movies.nlargest(FAMOUS, COUNT)[MOVIE].to_numpy()
    rng, outcomes = np.random.default_rng(0), []
    for movie in famous[:count]:
        near = run.similar(movie)[MOVIE].to_numpy()
        others = rng.choice(np.setdiff1d(famous, [movie, *near]), 5, replace=False)
        profile = dict(zip(others, (5, 4.5, 4, 4, 3), strict=True))
        unrated, loved, hated = (
            run.recommend(ratings=profile | {movie: stars}, n=len(run.movies))
            .set_index(MOVIE)[RANK][near]
            .mean()
            for stars in (None, 5, 1)
        )
        outcomes.append((loved < unrated, hated >= unrated, loved < unrated <= hated))
    columns = ("Better with five stars", "No better with one star", "Both")
    row = {name: f"{share:.1%}" for name, share in zip(columns, np.mean(outcomes, axis=0), strict=True)}
    note = (
        f"Each of the {count} most-rated films is added to a profile of five others drawn from them. The "
        "measure is the mean rank, in the whole catalogue, of its ten most similar films, "
        "against leaving it unrated. One seed."
    )
    return Table("One rating moves a film's neighbours", [row], note)


def new_users(bench: Bench) -> Table:
    data = bench.dataset()
    everyone, ids = rating_log(data.ratings), data.movies[MOVIE].to_numpy()
    fold_of = np.array([zlib.crc32(user.encode()) % USER_FOLDS for user in data.ratings[USER].cat.categories])
    scores: dict[int, list[pd.DataFrame]] = {given: [] for given in GIVEN}
    for fold in range(1 if bench.smoke else USER_FOLDS):
        others = replace(data, ratings=data.ratings[fold_of[data.ratings[USER].cat.codes] != fold])
        run = bench.trained(write_movielens(others, bench.work / f"without fold {fold + 1}"), bench.seeds[0])
        ease = baselines.ease_scorer(run.log, len(ids), baselines.PLAIN_RIDGE, likes_only=True)
        popular, rows = baselines.popularity(run.log, len(ids)), pd.Index(run.movies[MOVIE])
        for given in GIVEN:
            chosen = (fold_of == fold) & (everyone.lengths >= given + protocols.HELD_OUT)
            users = np.flatnonzero(chosen)
            first, after = protocols.cut_at(everyone, everyone.starts[:-1] + given)
            after, typed = after.of_users(chosen), [_typed(first, int(user), ids) for user in users]
            lists = {
                label: np.array(
                    [rows.get_indexer(run.recommend(ratings=t, horizon=name)[MOVIE]) for t in typed]
                )
                for name, label in HORIZON_LABELS.items()
            }
            lists["EASE"] = baselines.top_lists(
                ease, first, users, first.starts[users + 1], len(ids), metrics.TOP
            )
            blank = first.where(first.stars >= LIKED).lengths[users] == 0
            lists["EASE"][blank] = baselines.top_lists(
                popular, first, users[blank], first.starts[users[blank] + 1], len(ids), metrics.TOP
            )
            scores[given].append(
                pd.DataFrame({name: _ndcg(each, users, after) for name, each in lists.items()})
            )
    note = (
        "NDCG@10, with the lead over EASE and its 95% interval. Users are held out of training by a hash, a "
        "fifth at a time, with one seed. Each gives their first ratings without order or dates, and is "
        f"scored on their next {protocols.HELD_OUT}. Those mostly belong to the same sitting, so the "
        "lists of both horizons are shown. For someone with no like, EASE lists the most-rated movies."
    )
    return Table("New users", [_curve_row(given, pd.concat(each)) for given, each in scores.items()], note)


def _typed(ratings: RatingLog, user: int, ids: np.ndarray) -> dict[str, float]:
    rows = ratings.rows(user)
    return dict(zip(ids[ratings.movies[rows]], ratings.stars[rows].tolist(), strict=True))


def _ndcg(lists: np.ndarray, users: np.ndarray, held_out: RatingLog) -> pd.Series:
    row, place = np.indices(lists.shape).reshape(2, -1)
    table = pd.DataFrame({USER: users[row], MOVIE: lists.ravel(), RANK: place + 1})
    held = pd.DataFrame({USER: held_out.users, MOVIE: held_out.movies, RATING: held_out.stars})
    return metrics.per_user(table, held)[metrics.NDCG]


def _curve_row(given: int, ndcg: pd.DataFrame) -> dict[str, object]:
    ease = ndcg["EASE"]
    row = {"Ratings given": given, "Users": len(ndcg), "EASE": f"{ease.mean():.3f}"}
    for label in HORIZON_LABELS.values():
        lead = {name: value / ease.mean() for name, value in metrics.estimate(ndcg[label] - ease).items()}
        gain = "{value:+.0%} ({low:+.0%} to {high:+.0%})".format(**lead)
        row[f"Ours, {label}"] = f"{ndcg[label].mean():.3f}, {gain}"
    return row
