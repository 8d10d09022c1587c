"""A flat map of a run's movies, on which those with similar embeddings lie close together.

Only the best-known movies are laid out, by t-SNE (van der Maaten and Hinton, 2008), so the cost does not
grow with the catalogue. Any other movie is put among the laid-out ones that it resembles most.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from features.columns import COUNT, GENRES, MOVIE, TITLE, YEAR
from recsys.movies.inside import movie_rows
from recsys.movies.run import MovieRun

Kind = Literal["taste", "learned"]

LANDMARKS = 700
NEIGHBOURS = 15
ANCHORS = 3
NAME_ROOM = (0.3, 0.11)  # of the map's width and height
STEPS, EARLY_STEPS, EXAGGERATION, MOMENTUM = 200, 50, 4.0, 0.8


@dataclass(frozen=True, eq=False)
class MovieMap:
    """The movies in `rows` lie at `places` [rows, 2]. A movie with no embedding has a zero vector."""

    run: MovieRun
    vectors: np.ndarray
    rows: np.ndarray
    places: np.ndarray

    @property
    def points(self) -> pd.DataFrame:
        """movieId, title, year, genres, rating_count, x and y. The axes mean nothing; nearness does."""
        return self._table(self.rows, self.places)

    def locate(self, movies: Iterable[object]) -> pd.DataFrame:
        """As `points`, for any movies. Those with no embedding are left out."""
        rows = movie_rows(self.run, movies)
        rows = rows[self.vectors[rows].any(axis=1)] if len(self.rows) else rows[:0]
        likeness = _unit(self.vectors[rows]) @ _unit(self.vectors[self.rows]).T
        places = np.zeros((len(rows), 2))
        for turn, row in enumerate(rows):
            own = np.flatnonzero(self.rows == row)
            places[turn] = np.median(
                self.places[own if len(own) else np.argsort(-likeness[turn])[:ANCHORS]], 0
            )
        return self._table(rows, places)

    def _table(self, rows: np.ndarray, places: np.ndarray) -> pd.DataFrame:
        movies = self.run.movies.iloc[rows][[MOVIE, TITLE, YEAR, GENRES, COUNT]].reset_index(drop=True)
        return movies.assign(x=places[:, 0], y=places[:, 1])


def map_kinds(run: MovieRun) -> list[Kind]:
    """Every run has the "taste" vectors behind `similar`. The deep side trains "learned" ones."""
    return ["taste", "learned"] if _learned_table(run) else ["taste"]


def movie_map(run: MovieRun, kind: Kind = "taste", places: np.ndarray | None = None) -> MovieMap:
    """The map of one of `map_kinds(run)`. It never varies, so an earlier one's `places` save the work."""
    vectors = run.ranker.likeness
    if kind == "learned":
        field, weights, name = (
            run.ranker.catalogue.fields["movie"],
            run.ranker.model.weights,
            _learned_table(run),
        )
        # A movie is learned twice over: as one that was liked, and as a candidate.
        vectors = (field.matrix @ np.hstack([weights[name], weights[f"{name}/tokens"].T]))[field.codes]
    best_known = np.argsort(-run.movies[COUNT].to_numpy(), kind="stable")
    rows = best_known[np.take(vectors.any(axis=1), best_known)][:LANDMARKS]
    return MovieMap(run, vectors, rows, lay_out(vectors[rows]) if places is None else places)


def signposts(points: pd.DataFrame) -> pd.DataFrame:
    """The points to name on a map: going down the table, each that is clear of all those named before."""
    places, named = points[["x", "y"]].to_numpy(), []
    room, free = (
        (points[["x", "y"]].max() - points[["x", "y"]].min()).to_numpy() * NAME_ROOM,
        np.ones(len(points), bool),
    )
    while free.any():
        named.append(first := free.argmax())
        free &= (np.abs(places - places[first]) > room).any(axis=1)
    return points.iloc[named]


def lay_out(vectors: np.ndarray) -> np.ndarray:
    """[n, D] to [n, 2], by exact t-SNE on each vector's nearest neighbours by angle, starting from PCA.

    At this size whole matrices are several times quicker than scikit-learn's tree, and need no import of it.
    """
    count, unit = len(vectors), _unit(vectors).astype(np.float32)
    if count < ANCHORS:
        return np.eye(count, 2)
    likeness = unit @ unit.T
    np.fill_diagonal(likeness, -np.inf)
    nearest = np.argsort(-likeness, axis=1)[:, : min(NEIGHBOURS, count // 2)]
    pull = np.zeros_like(likeness)
    np.put_along_axis(pull, nearest, 1 / np.arange(2, nearest.shape[1] + 2), axis=1)
    pull = (pull + pull.T) / (2 * pull.sum())

    centred = unit - unit.mean(axis=0)
    places = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    speed = np.zeros_like(places)
    for step in range(STEPS):
        squares, ones = np.square(places).sum(axis=1, keepdims=True), np.ones((count, 1), np.float32)
        # One product gives 1 + the squared distance of every pair.
        closeness = 1 / (np.hstack([places, squares + 1, ones]) @ np.hstack([-2 * places, ones, squares]).T)
        np.fill_diagonal(closeness, 0)
        boost = EXAGGERATION if step < EARLY_STEPS else 1.0
        forces = closeness * (-1 / (boost * closeness.sum()))
        forces += pull
        forces *= closeness
        sums = forces @ np.hstack([places, ones])
        speed = MOMENTUM * speed + count * (sums[:, :2] - sums[:, 2:] * places)
        places = places + speed
    return places.astype(float)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _learned_table(run: MovieRun) -> str:
    crosses = run.ranker.model.layout.crosses if run.ranker.catalogue.fields["movie"].matrix.any() else []
    return next((c.name for each, c in crosses if each.side == "deep" and c.candidate_field == "movie"), "")
