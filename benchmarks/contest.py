"""Us and the peers on one split of one dataset, all scored by the same code."""

import json
import statistics
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import HERE, Bench, Table, log
from features.columns import MOVIE, RANK, RATING, TIME, USER
from features.log import LIKED, RatingLog
from recsys.datasets.movies.generated import write_movielens
from recsys.movies import baselines, metrics
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log, split

OURS = "**This project**"
WIDE_AND_DEEP = {"librecommender": "LibRecommender WideDeep", "deepctr": "DeepCTR WDL"}
PEERS = WIDE_AND_DEEP | {"als": "implicit ALS"}
EASE_RIDGE = 400.0  # of the two EASEs that start from likes; chosen on a validation split of Small


@dataclass(frozen=True)
class Effort:
    """From CSV to lists, as whole processes. `top10` is the median seconds of one list, where measured."""

    seconds: float
    peak_gb: float
    top10: float = float("nan")


def run_peer(bench: Bench, peer: str, folder: Path, lists: Path, users: Path | None = None) -> Effort:
    """Train a peer on a CSV folder, and write the lists of `users`, or of everyone."""
    only = ["--users", users] if users else []
    done = bench.measure(bench.peers_python(), HERE / "peers" / "run.py", peer, folder, lists, *only)
    said = json.loads(done.output.splitlines()[-1])
    return Effort(done.seconds - said["extra"], done.peak_gb, said["top10"])


def run_ours(bench: Bench, folder: Path, lists: Path, seed: int = 0) -> Effort:
    """`recsys train` with the default settings, then `recsys recommend --all-users`. The run is "timed"."""
    trained = bench.recsys(
        "train", "movielens", "--data", folder, "--name", "timed", "--replace", "--seed", seed
    )
    listed = bench.recsys("recommend", "--run", "timed", "--all-users", "--format", "csv", output=lists)
    return Effort(trained.seconds + listed.seconds, max(trained.peak_gb, listed.peak_gb))


def typical(efforts: list[Effort]) -> Effort:
    """The median times and the highest peak."""
    seconds, top10 = (statistics.median(getattr(e, name) for e in efforts) for name in ("seconds", "top10"))
    return Effort(seconds, max(effort.peak_gb for effort in efforts), top10)


class Contest:
    """Under the split "latest", everyone is given a folder that lacks the held-out ratings.

    `most_users` scores a fixed random sample of the measured users, the same for all.
    """

    def __init__(self, bench: Bench, label: str, kind: str = "latest", most_users: int | None = None) -> None:
        self.bench, self.label, self.kind = bench, label, kind
        self.data = bench.dataset(label)
        self.parts = split(rating_log(self.data.ratings), kind)
        self.users = np.sort(np.random.default_rng(0).permutation(self.parts.users)[:most_users])
        self.user_ids = self.data.ratings[USER].cat.categories
        self.movie_ids = self.data.ratings[MOVIE].cat.categories
        held = self._frame(self.parts.held_out)
        self.held_out = held[held[USER].cat.codes.isin(self.users)].astype({USER: "str", MOVIE: "str"})
        known = self._frame(self.parts.known)
        self.seen = known[[USER, MOVIE]].astype("str")
        visible = replace(self.data, ratings=known, tags=self.data.tags.merge(self.seen))
        self.folder = write_movielens(visible, bench.work / "known")
        self.efforts: list[Effort] = []

    def table(self, title: str, note: str = "", most_seeds: int | None = None) -> Table:
        """Run everyone, and rank them by NDCG. `most_seeds` limits how many of ours are run."""
        entries = {OURS: [self._ours(seed) for seed in self.bench.seeds[:most_seeds]]}
        entries |= {name: [self._peer(peer)] for peer, name in PEERS.items()}
        entries |= {name: [lists] for name, lists in self._baselines().items()}
        scores = {name: [self.score(lists) for lists in runs] for name, runs in entries.items()}
        means = {name: pd.concat(runs).groupby(level=0).mean() for name, runs in scores.items()}
        ndcg = {name: mean[metrics.NDCG] for name, mean in means.items()}
        rows = [
            {
                "Recommender": name,
                "NDCG@10": f"{ndcg[name].mean():.4f} ± {metrics.Z_95 * ndcg[name].sem():.4f}",
                "Our lead": "" if name == OURS else _lead(ndcg[OURS], ndcg[name]),
                "Recall@10": f"{means[name][metrics.RECALL].mean():.4f}",
                "Different movies": f"{statistics.mean(map(self._variety, entries[name])):,.0f}",
            }
            for name in sorted(entries, key=lambda name: -ndcg[name].mean())
        ]
        seeds = ", ".join(f"{run[metrics.NDCG].mean():.4f}" for run in scores[OURS])
        method = (
            f"Held out: {self.parts.description}. {len(ndcg[OURS]):,} users are scored. Our seeds: {seeds}."
        )
        return Table(title, rows, f"{method} {note}".strip())

    def score(self, lists: pd.DataFrame) -> pd.DataFrame:
        """Each user's metrics. Lists that break the rules fail, and a user with no list scores 0."""
        if len(lists.merge(self.seen)) or lists.duplicated([USER, MOVIE]).any():
            raise RuntimeError("A list repeats a movie, or holds one that its user has rated.")
        return metrics.per_user(lists, self.held_out)

    def _variety(self, lists: pd.DataFrame) -> int:
        return lists.loc[lists[USER].isin(self.user_ids[self.users]), MOVIE].nunique()

    def _ours(self, seed: int) -> pd.DataFrame:
        log(f"{self.label}, {self.kind}: ours, seed {seed}")
        if self.kind == "latest":
            self.efforts.append(run_ours(self.bench, self.folder, self.bench.work / "lists.csv", seed))
            return self._written()
        # Served lists come from all the ratings given, so only the run's own evaluation keeps to the date.
        whole = write_movielens(self.data, self.bench.work / "whole")
        flags = ("--data", whole, "--split", self.kind, "--seed", seed, "--name", "cut", "--replace")
        self.bench.recsys("train", "movielens", *flags)
        return MovieRun.load("cut").evaluation.lists().astype({USER: "str", MOVIE: "str"})

    def _peer(self, peer: str) -> pd.DataFrame:
        log(f"{self.label}, {self.kind}: {peer}")
        users = self.bench.work / "users.txt"
        users.write_text("\n".join(self.user_ids[self.users]), encoding="utf-8")
        run_peer(self.bench, peer, self.folder, self.bench.work / "lists.csv", users)
        return self._written()

    def _written(self) -> pd.DataFrame:
        path = self.bench.work / "lists.csv"
        return pd.read_csv(path, usecols=[USER, MOVIE, RANK], dtype={USER: "str", MOVIE: "str"})

    def _baselines(self) -> dict[str, pd.DataFrame]:
        training, known, size = self.parts.training, self.parts.known, len(self.movie_ids)
        found = baselines.baseline_lists(training, known, self.users, size, metrics.TOP)
        likes, trained_likes = (each.where(each.stars >= LIKED) for each in (known, training))
        for name, fitted_on, memory in (
            ("EASE", trained_likes, None),
            ("EASE with recency, from likes", training, baselines.EASE_MEMORY),
        ):
            # The other ratings weigh next to nothing, but must be there to be left out of the list.
            histories = baselines.table(likes, size, memory) + 1e-9 * baselines.table(known, size)
            scores = baselines.ease(fitted_on, size, EASE_RIDGE)
            found[name] = baselines.top_lists(scores, histories[self.users], metrics.TOP)
        tables = {}
        for name, movies in found.items():
            row, place = np.nonzero(movies >= 0)
            columns = {USER: self.user_ids[self.users[row]], MOVIE: self.movie_ids[movies[row, place]]}
            tables[name[0].upper() + name[1:]] = pd.DataFrame(columns | {RANK: place + 1})
        return tables

    def _frame(self, ratings: RatingLog) -> pd.DataFrame:
        users = pd.Categorical.from_codes(ratings.users, self.user_ids)
        movies = pd.Categorical.from_codes(ratings.movies, self.movie_ids)
        return pd.DataFrame({USER: users, MOVIE: movies, RATING: ratings.stars, TIME: ratings.times})


def _lead(ours: pd.Series, theirs: pd.Series) -> str:
    """The ratio of the means, and the 95% interval of the difference, paired by user."""
    difference = metrics.estimate(ours - theirs)
    ratio = f"{ours.mean() / theirs.mean():.2f} x" if theirs.mean() else "-"
    return f"{ratio} ({difference['low']:+.3f} to {difference['high']:+.3f})"
