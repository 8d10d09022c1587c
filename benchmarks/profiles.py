"""Typed profiles that are drawn by rule from a dataset. No rule asks the model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from features.columns import COUNT, GENRE_SEPARATOR, GENRES, MEAN, MOVIE
from features.log import LIKED, NEUTRAL, RatingLog
from features.statistics import ease

FEWEST_LIKES, MOST_LIKES = 5, 8  # in an obscure taste
BEST_KNOWN = 30  # of a genre, from which its films are drawn
STRAND_FILMS, CLEAR_FILMS = 2, 5


class Profiles:
    """Draws lists of movie ids, the same ones every time. `movies` is a run's table and `log` its ratings."""

    def __init__(self, movies: pd.DataFrame, log: RatingLog) -> None:
        self.ids, self.counts, self.means = (movies[column].to_numpy() for column in (MOVIE, COUNT, MEAN))
        holds = movies[GENRES].str.get_dummies(GENRE_SEPARATOR).drop(columns="", errors="ignore").astype(bool)
        self.holds = holds.loc[:, holds.sum() >= BEST_KNOWN].set_axis(self.ids)  # by id, a column a genre
        self.by_fame = np.argsort(-self.counts, kind="stable")
        likes = log.where(log.stars >= LIKED)
        self._fans = ease.table(np.ones(len(likes.movies)), likes.movies, likes.starts, len(movies)).T.tocsr()

    def near(self, count: int, fewest: int, most: int) -> Iterator[np.ndarray]:
        """An obscure film and the obscure films nearest to it, by the cosine of who liked them."""
        rng, pool = np.random.default_rng(0), self._obscure(fewest, most)
        fans = self._fans[pool]
        norms = np.sqrt(np.maximum(fans.sum(axis=1), 1))
        for first in rng.permutation(len(pool))[:count]:
            closeness = fans @ fans[[first]].toarray()[0] / norms
            closeness[first] = np.inf
            yield self.ids[pool[np.argsort(-closeness, kind="stable")[: _size(rng)]]]

    def of_one_genre(self, count: int, fewest: int, most: int) -> Iterator[np.ndarray]:
        """Obscure films that share a genre. The genres that have enough of them take turns."""
        rng, holds = np.random.default_rng(0), self.holds.iloc[self._obscure(fewest, most)]
        pools = [holds.index[holds[genre]] for genre in holds if holds[genre].sum() >= MOST_LIKES]
        for turn in range(count if pools else 0):
            yield rng.choice(pools[turn % len(pools)], _size(rng), replace=False)

    def mixed(self, count: int, strands: int) -> Iterator[tuple[list[str], np.ndarray]]:
        """Some genres, and for each two well-known films that have none of the others."""
        rng, holds = np.random.default_rng(0), self.holds.iloc[self.by_fame]
        for _ in range(count):
            genres = rng.choice(holds.columns, strands, replace=False).tolist()
            alone = holds[genres].sum(axis=1) == 1
            pools = [holds.index[holds[genre] & alone][:BEST_KNOWN] for genre in genres]
            if min(map(len, pools)) >= STRAND_FILMS:
                yield genres, np.concatenate([rng.choice(p, STRAND_FILMS, replace=False) for p in pools])

    def clear(self, count: int, genre: str) -> Iterator[np.ndarray]:
        """Five well-known films of one genre."""
        rng, holds = np.random.default_rng(0), self.holds[genre].iloc[self.by_fame]
        for _ in range(count):
            yield rng.choice(holds.index[holds][:BEST_KNOWN], CLEAR_FILMS, replace=False)

    def _obscure(self, fewest: int, most: int) -> np.ndarray:
        return np.flatnonzero((self.counts >= fewest) & (self.counts <= most) & (self.means >= NEUTRAL))


def _size(rng: np.random.Generator) -> int:
    return int(rng.integers(FEWEST_LIKES, MOST_LIKES + 1))
