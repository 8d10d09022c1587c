"""One peer, from CSV to top-10 lists, in the peers' environment: run.py PEER FOLDER LISTS [--users FILE].

Prints JSON: "top10", the median seconds for one list, and "extra", the seconds spent on measuring that.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

TOP_N = 10
LIKED = 4.0
WIDTH = 16
NEGATIVES = 4
GENRE_SLOTS = 3
LARGE = 500_000  # ratings, from which ten epochs stand in for twenty
TIMED_LISTS = 100

Recommender = Callable[[list[int]], list[np.ndarray]]  # user numbers -> movie numbers, best first


def epochs(ratings: pd.DataFrame) -> int:
    return 10 if len(ratings) >= LARGE else 20


def librecommender(ratings: pd.DataFrame, movies: pd.DataFrame) -> Recommender:
    from libreco.algorithms import WideDeep
    from libreco.data import DatasetFeat

    content = list(movies.columns)
    rows = ratings.loc[ratings["rating"] >= LIKED, ["user", "item"]].assign(label=1).join(movies, on="item")
    data, info = DatasetFeat.build_trainset(rows, user_col=[], item_col=content, sparse_col=content)
    model = WideDeep(
        "ranking",
        info,
        embed_size=WIDTH,
        n_epochs=epochs(ratings),
        lr={"wide": 0.01, "deep": 0.003},
        batch_size=2048,
        num_neg=NEGATIVES,
        use_bn=False,  # its default, batch normalisation, loses a quarter of its NDCG on MovieLens Small
        hidden_units=(128, 64, 32),
    )
    model.fit(data, neg_sampling=True, verbose=0)
    # It has seen only likes, but a list must leave out every rated movie.
    inner = ratings.assign(user=ratings["user"].map(info.user2id), item=ratings["item"].map(info.item2id))
    seen = inner[["user", "item"]].dropna().astype(int)
    model.user_consumed = seen.groupby("user")["item"].agg(list).to_dict()
    return lambda users: [model.recommend_user(user, TOP_N)[user] for user in users]


def deepctr(ratings: pd.DataFrame, movies: pd.DataFrame) -> Recommender:
    import tensorflow as tf
    from offline import import_deepctr

    import_deepctr()
    from deepctr.feature_column import SparseFeat
    from deepctr.models import WDL

    tf.keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    content = {name: movies[name].to_numpy() for name in movies}
    sizes = {"user": ratings["user"].max() + 1, "item": len(movies)} | dict(movies.max() + 1)
    columns = [SparseFeat(name, int(size), WIDTH) for name, size in sizes.items()]
    model = WDL(columns, columns, task="binary")
    model.compile("adam", "binary_crossentropy")

    def inputs(users: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
        return {"user": users, "item": items} | {name: values[items] for name, values in content.items()}

    likes = ratings[ratings["rating"] >= LIKED]
    liked = likes["item"].unique()
    users = np.tile(likes["user"], 1 + NEGATIVES)
    labels = (np.arange(len(users)) < len(likes)).astype(np.float32)
    for _ in range(epochs(ratings)):
        items = np.append(likes["item"], rng.choice(liked, NEGATIVES * len(likes)))
        order = rng.permutation(len(users))
        model.fit(
            inputs(users[order], items[order]), labels[order], batch_size=1024, shuffle=False, verbose=0
        )
    seen = ratings.groupby("user")["item"].agg(list)
    score = tf.function(model)  # much quicker than `predict` for one batch

    def best(user: int) -> np.ndarray:
        scores = np.array(score(inputs(np.full(len(liked), user), liked))).ravel()
        scores[np.isin(liked, seen[user])] = -np.inf
        top = np.argpartition(-scores, TOP_N)[:TOP_N]
        return liked[top[np.argsort(-scores[top])]]

    return lambda users: [best(user) for user in users]


def als(ratings: pd.DataFrame, movies: pd.DataFrame) -> Recommender:
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as implicit asks: it has threads of its own
    seen = csr_matrix((ratings["rating"] + 1, (ratings["user"], ratings["item"])))  # a rating may be 0
    model = AlternatingLeastSquares(factors=64, regularization=10, iterations=15, random_state=0)
    model.fit((seen >= LIKED + 1).astype(np.float32), show_progress=False)
    return lambda users: list(model.recommend(np.array(users), seen[users], N=TOP_N)[0])


PEERS = {"librecommender": librecommender, "deepctr": deepctr, "als": als}


def popular(ratings: pd.DataFrame, users: list[int]) -> dict[int, np.ndarray]:
    """The most-rated unseen movies, for users with no like for a peer to learn from."""
    ranked = ratings["item"].value_counts().index.to_numpy()
    seen = ratings[ratings["user"].isin(users)].groupby("user")["item"]
    return {user: ranked[~np.isin(ranked, items)][:TOP_N] for user, items in seen}


def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.Index, pd.Index]:
    """Ratings and movie features as numbers from 0, with the user and movie ids that they stand for."""
    ratings = pd.read_csv(folder / "ratings.csv", dtype={"userId": str, "movieId": str})
    listed = pd.read_csv(folder / "movies.csv", dtype=str, keep_default_na=False).set_index("movieId")
    ratings["user"], user_ids = pd.factorize(ratings["userId"])
    ratings["item"] = listed.index.get_indexer(ratings["movieId"])
    genres = listed["genres"].str.split("|", expand=True).reindex(columns=range(GENRE_SLOTS))
    movies = genres.add_prefix("genre").assign(year=listed["title"].str.extract(r"\((\d{4})\)$")[0])
    movies = movies.apply(lambda column: pd.factorize(column)[0] + 1).reset_index(drop=True)
    return ratings, movies, user_ids, listed.index


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("lists", type=Path)
    parser.add_argument("--users", type=Path, help="ids, one to a line; default everyone")
    options = parser.parse_args()

    ratings, movies, user_ids, movie_ids = read(options.folder)
    recommend = PEERS[options.peer](ratings, movies)
    wanted = options.users.read_text(encoding="utf-8").splitlines() if options.users else user_ids
    users = [int(user) for user in user_ids.get_indexer(wanted) if user >= 0]
    fans = set(ratings.loc[ratings["rating"] >= LIKED, "user"])
    lists = popular(ratings, [user for user in users if user not in fans])
    users = [user for user in users if user in fans]
    lists.update(zip(users, recommend(users), strict=True))
    rows = [
        (user_ids[user], movie_ids[item], rank)
        for user, items in lists.items()
        for rank, item in enumerate(items, 1)
    ]
    pd.DataFrame(rows, columns=["userId", "movieId", "rank"]).to_csv(options.lists, index=False)

    marks = [time.perf_counter()]
    for user in users[:TIMED_LISTS]:
        recommend([user])
        marks.append(time.perf_counter())
    print(json.dumps({"top10": statistics.median(np.diff(marks)), "extra": marks[-1] - marks[0]}))


if __name__ == "__main__":
    main()
