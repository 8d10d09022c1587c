"""Session kNN, a counted cross of a history with the candidate: what other people rated near the same movies.

It follows V-SKNN (Ludewig and Jannach, 2018), with overlapping windows of everyone's history as the sessions.
For a history whose movie m has the weight h(m), a window s and a candidate c:

    similarity(s) = sum over m in s of h(m) * position weight(m, s) * (ratings of m + 3) ** -0.25
    share(s)      is proportional to (similarity(s) - that of the (k + 1)th nearest window) ** sharpness
    votes(c)      = sum over the k nearest windows s that hold c of share(s) * position weight(c, s)

A few hundred users are too few to learn a weight for each pair of movies, but enough to count. Voting by
window, not by pair, makes two movies that agree count for more than each of them alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from features.catalogue import Catalogue
from features.histories import LATEST, LIKES, RECENT
from features.log import RatingLog, spans
from features.sets import Arrays, Columns, Context, Statistic

MAX_POSTINGS = 4096  # windows that are looked at for any one movie
BLOCK = 32  # postings are stored in rows of this many, so that fetching them is a copy of whole rows
FAINT = 0.04  # a movie that weighs less than this share of the view's heaviest is skipped
RARITY_PRIOR, RARITY_POWER = 3.0, -0.25  # a rare movie in common says more than a famous one
FLOOR = 0.01  # votes below this are much the same as none
CONFIDENCE = 10  # scales the nearest window's similarity to about 1
TIE_BREAK = 1e-7


class Postings(NamedTuple):
    """Rows of the inverted index, for the movies of some histories. Each row is about one rated movie."""

    history: np.ndarray  # [rows] which history holds the movie
    windows: np.ndarray  # [rows, BLOCK] windows that hold the movie too
    similarities: np.ndarray  # [rows, BLOCK] what the movie adds to each window's similarity


class Neighbours(NamedTuple):
    """The nearest windows of some histories."""

    history: np.ndarray  # [neighbours]
    window: np.ndarray  # [neighbours]
    share: np.ndarray  # [neighbours] of its history's vote
    nearest: np.ndarray  # [Q, 1] the highest similarity


@dataclass(frozen=True, eq=False)
class SessionKnn:
    """Windows of `2 * reach` ratings, one every `stride`, matched against one view of a history.

    A movie's position weight peaks `lead` places before a window's middle when matching, and as far after
    it when voting. It falls by a factor e every `memory` places. Column names start with `prefix`.
    """

    name: str
    view: int
    stride: int
    reach: int
    lead: int
    memory: float
    k: int
    sharpness: int
    prefix: str = ""

    @cached_property
    def statistic(self) -> Statistic:
        return Statistic(f"{self.name}_passages", self._fit)

    def _position_weights(self, peak: int) -> np.ndarray:
        return np.exp(-np.abs(np.arange(-self.reach, self.reach) - peak) / self.memory).astype(np.float32)

    @cached_property
    def _voting_weights(self) -> np.ndarray:
        return self._position_weights(self.lead)

    def _fit(self, log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
        """The windows, and an inverted index from each movie to the windows that hold it.

        "movies" [windows, 2 * reach] are the windows, and user u's are `owned[u]:owned[u + 1]`. Movie m's
        postings are the rows `starts[m]:starts[m + 1]` of "passages" (the window) and "strengths".
        """
        log, size = log.at_most(catalogue.budget.knn_ratings), len(catalogue)
        counts = np.where(log.lengths > 1, -(-log.lengths // self.stride), 0)
        users, nth = spans(np.zeros_like(counts), counts)
        middles = log.starts[users] + ((nth + 0.5) * log.lengths[users] / counts[users]).astype(np.int64)
        rows = middles[:, None] + np.arange(-self.reach, self.reach)
        inside = (rows >= log.starts[users, None]) & (rows < log.starts[users + 1, None])
        movies = np.full(rows.shape, size, np.int32)  # one past the catalogue stands for no movie
        movies[inside] = log.movies[rows[inside]]

        # Movie and cell in one integer: a plain sort then groups the cells by movie.
        keys = np.sort(movies[inside].astype(np.int64) << 32 | np.flatnonzero(inside))
        found = np.bincount(keys >> 32, minlength=size)
        kept = np.minimum(found, MAX_POSTINGS)
        first = np.cumsum(found) - found
        movie, index = spans(first, first + kept)
        window, place = np.divmod((keys[index] & 0xFFFFFFFF).astype(np.uint32), np.uint32(2 * self.reach))
        rarity = ((np.bincount(log.movies, minlength=size) + RARITY_PRIOR) ** RARITY_POWER).astype(np.float32)
        starts = np.r_[0, np.cumsum(-(-kept // BLOCK))]
        cells = index + (starts[:-1] * BLOCK - first)[movie]
        windows = np.zeros((starts[-1], BLOCK), np.int32)
        strengths = np.zeros((starts[-1], BLOCK), np.float32)
        windows.reshape(-1)[cells] = window
        strengths.reshape(-1)[cells] = self._position_weights(-self.lead)[place] * rarity[movie]
        # np.partition is ten times slower on a row of ties, so similarities start from tie-break noise.
        noise = np.random.default_rng(0).random(max(len(movies), self.k + 1), np.float32) * TIE_BREAK
        return {
            "movies": movies,
            "owned": np.r_[0, np.cumsum(counts)],
            "starts": starts,
            "passages": windows,
            "strengths": strengths,
            "specks": noise,
        }

    def _postings(self, context: Context) -> Postings:
        index, weights = context[self.statistic], context.histories.weights[:, self.view]
        history, place = np.nonzero(weights > FAINT * weights.max(axis=1, keepdims=True))
        movies = context.histories.movies[history, place]
        entry, rows = spans(index["starts"][movies], index["starts"][movies + 1])
        similarities = index["strengths"].take(rows, axis=0)
        similarities *= weights[history, place][entry, None]
        return Postings(history[entry], index["passages"].take(rows, axis=0), similarities)

    def _neighbours(self, context: Context) -> Neighbours:
        index, postings = context[self.statistic], self._postings(context)
        similarity = np.tile(index["specks"], (len(context.histories.movies), 1))
        count = similarity.shape[1]
        cells = postings.windows + postings.history[:, None] * count
        np.add.at(similarity.reshape(-1), cells.ravel(), postings.similarities.ravel())
        # Someone's own windows match them best and would take the whole vote, for movies they have seen.
        for row, user in zip(similarity, context.histories.users.tolist(), strict=True):
            if user >= 0:
                row[slice(*index["owned"][user : user + 2])] = 0
        best = np.partition(similarity, -self.k - 1, axis=1)[:, -self.k - 1 :]
        threshold = np.maximum(best[:, :1], TIE_BREAK)
        history, window = np.divmod(np.flatnonzero(similarity > threshold), count)
        shares = (similarity[history, window] - threshold[history, 0]) ** self.sharpness
        shares /= np.bincount(history, shares)[history] + 1e-20
        return Neighbours(history, window, shares, best.max(axis=1, keepdims=True))

    def _votes(self, context: Context) -> np.ndarray:
        found = context.once(self._neighbours)
        votes = np.zeros((len(found.nearest), len(context.catalogue) + 1), np.float32)
        movies = context[self.statistic]["movies"].take(found.window, axis=0)
        cells = movies + found.history[:, None] * votes.shape[1]
        np.add.at(votes.reshape(-1), cells.ravel(), (found.share[:, None] * self._voting_weights).ravel())
        return votes

    def votes(self, context: Context) -> np.ndarray:
        """[Q, movies]: every movie's votes, from 0 to 1."""
        return context.once(self._votes)[:, :-1]

    def columns(self, context: Context) -> Columns:
        """The candidates' votes, their log, and the log of the votes times the highest similarity."""
        votes, nearest = context.pick(context.once(self._votes)), context.once(self._neighbours).nearest
        yield f"{self.prefix}votes", votes
        yield f"{self.prefix}log votes", np.log(1 + votes / FLOOR)
        yield f"{self.prefix}sure votes", np.log(1 + votes * (nearest * CONFIDENCE / FLOOR))


AFTER_LATEST = SessionKnn(
    "latest", LATEST, stride=6, reach=15, lead=4, memory=6, k=100, sharpness=2, prefix="latest "
)
AFTER_RECENT = SessionKnn(
    "recent", RECENT, stride=9, reach=24, lead=7, memory=11, k=100, sharpness=2, prefix="recent "
)
AROUND_LIKES = SessionKnn("liked", LIKES, stride=40, reach=80, lead=15, memory=60, k=40, sharpness=1)
