"""A 2-D map of a run's movies, on which those with similar embeddings lie close together.

Only the most-rated movies, the landmarks, are laid out by t-SNE, so the cost does not grow with the
catalogue. Any other movie is put at the median of the landmarks that are nearest to it by cosine.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, MOVIE, TITLE, YEAR
from features.fields import USER_PREFIX
from features.sets import Cross
from recsys.config import known_names
from recsys.model.blocks.attention import Attention
from recsys.model.blocks.cross_embedding import CrossEmbedding
from recsys.movies.ranker import Ranker
from recsys.movies.table import MovieTable

TASTE, LEARNED = "taste", "learned"
LEARNED_CROSS = "movie_embedding"
LANDMARKS = 700
ANCHORS = 3  # landmarks that place any other movie
LABEL_ROOM = (0.3, 0.11)  # kept clear around a label, as shares of the map's width and height
NEIGHBOURS = 15
STEPS, EARLY_STEPS, EXAGGERATION, MOMENTUM = 200, 50, 4.0, 0.8


@dataclass(frozen=True, eq=False)
class MovieMap:
    """The landmarks `rows` lie at `places` [rows, 2]. A movie with no embedding has zeros in `vectors`."""

    table: MovieTable
    vectors: np.ndarray
    rows: np.ndarray
    places: np.ndarray

    @property
    def points(self) -> pd.DataFrame:
        """movieId, title, year, genres, rating_count, x and y. The axes mean nothing; nearness does."""
        return self._frame(self.rows, self.places)

    def locate(self, movies: Iterable[object]) -> pd.DataFrame:
        """As `points`, for any movies. Those with no embedding are left out."""
        rows = np.array([self.table.ids.row(movie, "movie") for movie in movies], int)
        rows = rows[self.vectors[rows].any(axis=1)]
        cosines = _unit(self.vectors[rows]) @ _unit(self.vectors[self.rows]).T
        places = np.zeros((len(rows), 2))
        for index, row in enumerate(rows):
            own = np.flatnonzero(self.rows == row)
            anchors = own if len(own) else np.argsort(-cosines[index])[:ANCHORS]
            places[index] = np.median(self.places[anchors], axis=0)
        return self._frame(rows, places)

    def around(self, movie: object, similar: Iterable[object], genre: str | None = None) -> pd.DataFrame:
        """`points` with a movie and those like it, for drawing. `marked` is whether a movie has `genre`.

        `role` is "chosen", "near", "labelled" for some well-known movies that lie apart, or "".
        """
        roles = {"chosen": self.locate([movie]), "near": self.locate(similar), "": self.points}
        points = pd.concat(each.assign(role=role) for role, each in roles.items())
        points = points.drop_duplicates(MOVIE, ignore_index=True)
        labelled = points.index.isin(points_to_label(points).index) & (points["role"] == "")
        points.loc[labelled, "role"] = "labelled"
        return points.assign(marked=[genre in each.split(GENRE_SEPARATOR) for each in points[GENRES]])

    def _frame(self, rows: np.ndarray, places: np.ndarray) -> pd.DataFrame:
        movies = self.table.frame.iloc[rows][[MOVIE, TITLE, YEAR, GENRES, COUNT]].reset_index(drop=True)
        return movies.assign(x=places[:, 0], y=places[:, 1])


def map_kinds(ranker: Ranker) -> list[str]:
    return [TASTE, *_embeddings(ranker)]


def movie_map(ranker: Ranker, table: MovieTable, kind: str) -> MovieMap:
    [kind] = known_names([kind], map_kinds(ranker), "kind of map called", "kind")
    vectors = ranker.likeness if kind == TASTE else _learned_vectors(ranker, _embeddings(ranker)[kind])
    most_rated = np.argsort(-table.frame[COUNT].to_numpy(), kind="stable")
    rows = most_rated[np.take(vectors.any(axis=1), most_rated)][:LANDMARKS]
    return MovieMap(table, vectors, rows, tsne(vectors[rows]))


def points_to_label(points: pd.DataFrame) -> pd.DataFrame:
    """The points to name on a map: going down the table, each that is clear of all those named before."""
    places, named = points[["x", "y"]].to_numpy(), []
    room = (points[["x", "y"]].max() - points[["x", "y"]].min()).to_numpy() * LABEL_ROOM
    free = np.ones(len(points), bool)
    while free.any():
        named.append(first := free.argmax())
        free &= (np.abs(places - places[first]) > room).any(axis=1)
    return points.iloc[named]


def tsne(vectors: np.ndarray) -> np.ndarray:
    """[n, D] to [n, 2] by exact t-SNE (van der Maaten and Hinton, 2008), starting from PCA.

    It descends KL(P || Q). P gives a vector's k-th nearest neighbour by cosine 1 / (k + 1), and is then
    symmetrised. Q is proportional to the Student-t kernel 1 / (1 + distance^2). For 700 movies this takes
    a twentieth of the CPU time of importing and running scikit-learn's TSNE, and is as trustworthy.
    """
    count, unit = len(vectors), _unit(vectors).astype(np.float32)
    if count < ANCHORS:
        return np.eye(count, 2)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines, axis=1)[:, : min(NEIGHBOURS, count // 2)]
    affinities = np.zeros_like(cosines)
    np.put_along_axis(affinities, nearest, 1 / np.arange(2, nearest.shape[1] + 2), axis=1)
    affinities = (affinities + affinities.T) / (2 * affinities.sum())

    centred = unit - unit.mean(axis=0)
    places = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    velocity = np.zeros_like(places)
    for step in range(STEPS):
        squares, ones = np.square(places).sum(axis=1, keepdims=True), np.ones((count, 1), np.float32)
        # One product gives 1 + the squared distance of every pair.
        kernel = 1 / (np.hstack([places, squares + 1, ones]) @ np.hstack([-2 * places, ones, squares]).T)
        np.fill_diagonal(kernel, 0)
        exaggeration = EXAGGERATION if step < EARLY_STEPS else 1.0
        forces = kernel * (-1 / (exaggeration * kernel.sum()))
        forces += affinities
        forces *= kernel
        sums = forces @ np.hstack([places, ones])
        velocity = MOMENTUM * velocity + count * (sums[:, :2] - sums[:, 2:] * places)
        places = places + velocity
    return places.astype(float)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _embeddings(ranker: Ranker) -> dict[str, Cross]:
    """The deep crosses that tell movies apart, by their kind of map: "learned" first, or their own name."""
    found = {
        cross.name: cross
        for _, cross in ranker.model.crosses_in(CrossEmbedding, Attention)
        if not cross.history_field.startswith(USER_PREFIX)
        and any(ranker.catalogue.fields[f].varies for f in (cross.history_field, cross.candidate_field))
    }
    return ({LEARNED: found.pop(LEARNED_CROSS)} if LEARNED_CROSS in found else {}) | found


def _learned_vectors(ranker: Ranker, cross: Cross) -> np.ndarray:
    """Each movie's embedding as part of a history and then, if it has another, as a candidate."""
    weights, fields = ranker.model.weights, ranker.catalogue.fields
    vectors = fields[cross.history_field].embed(weights[cross.name])
    if (as_candidate := weights.get(f"{cross.name}/tokens")) is None:
        return vectors
    return np.hstack([vectors, fields[cross.candidate_field].embed(as_candidate.T)])
