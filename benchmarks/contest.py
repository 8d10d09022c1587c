"""Us and the peers on one horizon of one dataset, all scored by the same code."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import protocols
from benchmarks.harness import HERE, Bench, Table, digest, log
from features.columns import CUT, MOVIE, RANK, RATING, TIME, USER
from features.log import LIKED, RatingLog
from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.generated import write_movielens
from recsys.files import replacing
from recsys.movies import baselines, metrics
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log
from recsys.movies.task import VISIT, Horizon

OURS = "**This project**"
WIDE_AND_DEEP = {"librecommender": "LibRecommender WideDeep", "deepctr": "DeepCTR WDL"}
PEERS = WIDE_AND_DEEP | {"als": "implicit ALS"}
PEER_SCRIPT, PEER_VERSIONS = HERE / "peers" / "run.py", HERE / "peers" / "requirements.txt"
LONG_MEMORY = 60.0  # places back at which a like's weight falls to 1/e
TEXT_IDS = {USER: "str", MOVIE: "str"}


@dataclass(frozen=True)
class Effort:
    """From CSV to lists, as whole processes. `top10` is the median seconds of one list, where measured."""

    seconds: float
    peak_gb: float
    top10: float = float("nan")


def run_peer(bench: Bench, peer: str, folder: Path, lists: Path, users: Path | None = None) -> Effort:
    """Train a peer on a CSV folder, and write the lists of `users`, or of everyone."""
    only = ["--users", users] if users else []
    done = bench.measure(bench.peers_python(), PEER_SCRIPT, peer, folder, lists, *only)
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


class Round:
    """One cut of a dataset. Everyone is given `folder`, which has nothing of a user from their cut on.

    `users` are those who liked a held-out movie, or a fixed random sample of `most_users` of them.
    """

    def __init__(
        self, bench: Bench, data: MovieData, ends: np.ndarray, name: str, most_users: int | None = None
    ) -> None:
        self.bench, self.name = bench, name
        self.user_ids, self.movie_ids = (data.ratings[column].cat.categories for column in (USER, MOVIE))
        self.known, held = protocols.cut_at(rating_log(data.ratings), ends)
        fans = np.unique(held.users[held.stars >= LIKED])
        self.users = np.sort(np.random.default_rng(0).permutation(fans)[:most_users])
        self.all_held_out = self._frame(held).astype(TEXT_IDS)
        self.held_out = self.all_held_out[np.isin(held.users, self.users)]
        known = self._frame(self.known)
        self.seen = known[[USER, MOVIE]].astype("str")
        visible = replace(data, ratings=known, tags=data.tags.merge(self.seen))
        self.folder = write_movielens(visible, bench.work / name)

    def score(self, lists: pd.DataFrame) -> pd.DataFrame:
        return protocols.score(lists, self.held_out, self.seen)

    def our_lists(self, run: MovieRun, horizon: Horizon) -> pd.DataFrame:
        """What a run that was trained on `folder` serves to the scored users."""
        served = (run.recommend(user, horizon=horizon) for user in self.user_ids[self.users])
        return pd.concat(served)[[USER, MOVIE, RANK]].astype(TEXT_IDS)

    def peer_lists(self, peer: str) -> pd.DataFrame:
        """A peer's lists, which are kept in the cache under the data, the users and the peers' code."""
        users, lists = self.bench.work / "users.txt", self.bench.work / "lists.csv"
        users.write_text("\n".join(self.user_ids[self.users]), encoding="utf-8")
        key = digest(
            self.folder / "ratings.csv", self.folder / "movies.csv", users, PEER_SCRIPT, PEER_VERSIONS
        )
        if not (kept := self.bench.kept("lists") / f"{peer}-{key}.csv").is_file():
            log(f"{self.name}: {peer}")
            run_peer(self.bench, peer, self.folder, lists, users)
            with replacing(kept) as file:
                file.write(lists.read_bytes())
        return pd.read_csv(kept, dtype=TEXT_IDS)

    def rival_lists(self, training: RatingLog | None = None) -> dict[str, pd.DataFrame]:
        """The lists of the peers, and of the baselines, which learn from `training` or from all known."""
        known, size = self.known, len(self.movie_ids)
        training, likes = training or known, known.where(known.stars >= LIKED)
        ridge = baselines.PLAIN_RIDGE
        recent = baselines.ease_scorer(training, size, ridge, likes_only=False, memory=baselines.MEMORY)
        scorers = baselines.fit_baselines(training, size) | {
            "EASE with recency, from likes": lambda _, users, __: recent(
                likes, users, likes.starts[users + 1]
            ),
            "EASE with a long memory": baselines.ease_scorer(
                training, size, ridge, likes_only=True, memory=LONG_MEMORY
            ),
        }
        tables = {name: self.peer_lists(peer) for peer, name in PEERS.items()}
        for name, scorer in scorers.items():
            ends = known.starts[self.users + 1]
            movies = baselines.top_lists(scorer, known, self.users, ends, size, metrics.TOP)
            row, place = np.nonzero(movies >= 0)
            columns = {USER: self.user_ids[self.users[row]], MOVIE: self.movie_ids[movies[row, place]]}
            tables[name[0].upper() + name[1:]] = pd.DataFrame(columns | {RANK: place + 1})
        return tables

    def _frame(self, ratings: RatingLog) -> pd.DataFrame:
        users = pd.Categorical.from_codes(ratings.users, self.user_ids)
        movies = pd.Categorical.from_codes(ratings.movies, self.movie_ids)
        return pd.DataFrame({USER: users, MOVIE: movies, RATING: ratings.stars, TIME: ratings.times})


def rounds_of(bench: Bench, label: str, horizon: Horizon, most_users: int | None = None) -> list[Round]:
    """The three rounds of a dataset's next visit, or the one of its sitting."""
    data = bench.dataset(label)
    ratings, ids = rating_log(data.ratings), data.ratings[USER].cat.categories
    if horizon == VISIT:
        cuts = [protocols.visit_ends(ratings, ids, number) for number in range(protocols.ROUNDS)]
    else:
        cuts = [protocols.sitting_ends(ratings)]
    return [Round(bench, data, ends, f"{label}, {horizon} {n}", most_users) for n, ends in enumerate(cuts, 1)]


def standings(
    title: str,
    rounds: Sequence[Round],
    ours: Sequence[Sequence[pd.DataFrame]],
    note: str = "",
    training: RatingLog | None = None,
) -> Table:
    """Everyone, ranked by NDCG. `ours` has each seed's lists for each round."""
    rivals = [each.rival_lists(training) for each in rounds]
    entries = {OURS: ours} | {name: [[each[name] for each in rivals]] for name in rivals[0]}
    scores = {
        name: [pd.concat(dict(enumerate(map(Round.score, rounds, lists))), names=[CUT]) for lists in seeds]
        for name, seeds in entries.items()
    }
    means = {name: pd.concat(seeds).groupby([CUT, USER]).mean() for name, seeds in scores.items()}
    ndcg = {name: protocols.over_rounds(mean[metrics.NDCG]) for name, mean in means.items()}
    rows = []
    for name in sorted(entries, key=lambda name: -ndcg[name]["value"]):
        value, high = ndcg[name]["value"], ndcg[name]["high"]
        gap = protocols.over_rounds(means[OURS][metrics.NDCG] - means[name][metrics.NDCG])
        variety = statistics.mean(lists[MOVIE].nunique() for seed in entries[name] for lists in seed)
        rows.append(
            {
                "Recommender": name,
                "NDCG@10": f"{value:.4f} ± {high - value:.4f}",
                "Our lead": "" if name == OURS else lead(ndcg[OURS]["value"], value, gap),
                "Recall@10": f"{protocols.over_rounds(means[name][metrics.RECALL])['value']:.4f}",
                "Different movies": f"{variety:,.0f}",
            }
        )
    seeds = ", ".join(f"{protocols.over_rounds(each[metrics.NDCG])['value']:.4f}" for each in scores[OURS])
    users = means[OURS].index.get_level_values(USER).nunique()
    return Table(title, rows, f"{users:,} users are scored. Our NDCG with each seed: {seeds}. {note}".strip())


def lead(ours: float, theirs: float, gap: metrics.Estimate) -> str:
    """The ratio of two means, and the 95% interval of their paired difference."""
    ratio = f"{ours / theirs:.2f} x" if theirs else "-"
    return f"{ratio} ({gap['low']:+.3f} to {gap['high']:+.3f})"
