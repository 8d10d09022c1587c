"""Session kNN, a counted cross of a history with the candidate: what other people rated near the same movies.

It follows V-SKNN (Ludewig and Jannach, 2018), with overlapping windows of everyone's history as the sessions.
For a history whose movie m has the weight h(m), a window s and a candidate c:

    similarity(s) = sum over m in s of h(m) * position weight(m, s) * (ratings of m + 3) ** -0.25
    share(s)      is proportional to (similarity(s) - that of the (k + 1)th nearest window) ** sharpness
    votes(c)      = sum over the k nearest windows s that hold c of share(s) * position weight(c, s)

A few hundred users are too few to learn a weight for each pair of movies, but enough to count. Voting by
window, not by pair, makes two movies that agree count for more than each of them alone.

On small data a history is compared with every window. On more, a fixed number of its movies' strongest
postings give a shortlist, whose similarities are then worked out in full. That costs the same for any number
of windows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from features.catalogue import Catalogue
from features.histories import LATEST, LIKES, RECENT
from features.log import RatingLog, spans
from features.sets import Arrays, Columns, Context, Statistic, timeless
from features.statistics.ease import table

EXACT_RATINGS = 200_000  # up to this many, a history is compared with every window
MAX_POSTINGS = 1024  # with more, a movie keeps only this many of its windows, the strongest
SEARCHED_POSTINGS = 4096  # and a history reads about this many in all
SHORTLIST = 3  # windows for each of the k nearest
BLOCK = 32  # postings are stored in rows of this many, so that fetching them is a copy of whole rows
FAINT = 0.04  # a movie that weighs less than this share of the view's heaviest is skipped
RARITY_PRIOR, RARITY_POWER = 3.0, -0.25  # a rare movie in common says more than a famous one
FLOOR = 0.01  # votes below this are much the same as none
CONFIDENCE = 10  # scales the nearest window's similarity to about 1
TIE_BREAK = 1e-7
UNIT = 2**24  # a similarity of 1, as an integer


class Matched(NamedTuple):
    """The movies of some histories that windows are matched against, in flat arrays."""

    history: np.ndarray
    movies: np.ndarray
    weights: np.ndarray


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
    def _matching_weights(self) -> np.ndarray:
        return self._position_weights(-self.lead)

    @cached_property
    def _voting_weights(self) -> np.ndarray:
        return self._position_weights(self.lead)

    def _fit(self, log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
        """The windows, and an inverted index from each movie to the windows that hold it.

        Window s is the `2 * reach` "movies" from `firsts[s]` on, and user u's are `owned[u]:owned[u + 1]`.
        Movie m's postings are the rows `starts[m]:starts[m + 1]` of "passages" (the window) and "strengths".
        On small data, and in format 1, each window is instead a row of "movies", with its noise in "specks".
        """
        log, size = log.at_most(catalogue.budget.counted_ratings), len(catalogue)
        # Between two users' ratings lie `reach` places with no movie, which is one past the catalogue.
        gaps = np.repeat(log.starts, self.reach)
        movies = np.insert(log.movies.astype(np.int32, copy=False), gaps, size)
        counts = np.where(log.lengths > 1, -(-log.lengths // self.stride), 0)
        users, nth = spans(np.zeros_like(counts), counts)
        middles = log.starts[users] + ((nth + 0.5) * log.lengths[users] / counts[users]).astype(np.int64)
        index = {
            "movies": movies,
            "firsts": (middles + users * self.reach).astype(np.int32),
            "owned": np.r_[0, np.cumsum(counts)],
        }
        rarity = ((np.bincount(log.movies, minlength=size) + RARITY_PRIOR) ** RARITY_POWER).astype(np.float32)
        if len(log.movies) * scale > EXACT_RATINGS:
            return index | self._inverted(index, rarity, MAX_POSTINGS) | {"rarity": rarity}
        rows = movies[index["firsts"][:, None] + np.arange(2 * self.reach)]
        noise = _noise(max(len(rows), self.k + 1))
        return self._inverted(index, rarity, len(rows)) | {
            "movies": rows,
            "owned": index["owned"],
            "specks": noise,
        }

    def _inverted(self, index: Arrays, rarity: np.ndarray, most: int) -> Arrays:
        """Each movie's `most` strongest postings, the strongest first."""
        places = np.argsort(-self._matching_weights, kind="stable")
        found, parts = np.append(np.zeros(len(rarity), int), most), []
        for rank, place in enumerate(places):
            movies = index["movies"][place:].take(index["firsts"])
            windows = np.flatnonzero((found < most).take(movies))
            found += np.bincount(movies[windows], minlength=len(found))
            # Movie, rank and window in one integer: a plain sort then puts the postings in order.
            parts.append(movies[windows].astype(np.int64) << 40 | rank << 32 | windows)
        keys, found = np.sort(np.concatenate(parts)), found[:-1]
        first, kept = np.cumsum(found) - found, np.minimum(found, most)
        movie, posting = spans(first, first + kept)
        keys, starts = keys[posting], np.r_[0, np.cumsum(-(-kept // BLOCK))]
        cells = posting + (starts[:-1] * BLOCK - first)[movie]
        windows = np.zeros((starts[-1], BLOCK), np.int32)
        strengths = np.zeros((starts[-1], BLOCK), np.float32)
        windows.reshape(-1)[cells] = keys & 0xFFFFFFFF
        strengths.reshape(-1)[cells] = self._matching_weights[places][keys >> 32 & 0xFF] * rarity[movie]
        return {"starts": starts, "passages": windows, "strengths": strengths}

    def _movies_in(self, index: Arrays, windows: np.ndarray) -> np.ndarray:
        """[..., 2 * reach]"""
        if "firsts" not in index:
            return index["movies"].take(windows, axis=0)
        return sliding_window_view(index["movies"], 2 * self.reach)[index["firsts"].take(windows)]

    def _matched(self, context: Context) -> Matched:
        weights = context.histories.weights[:, self.view]
        history, place = np.nonzero(weights > FAINT * weights.max(axis=1, keepdims=True))
        return Matched(history, context.histories.movies[history, place], weights[history, place])

    def _similarities(self, context: Context) -> np.ndarray:
        """[Q, windows]: the similarity of every window."""
        index, matched = context[self.statistic], self._matched(context)
        history, windows, added = _postings(index, matched)
        similarity = _added_up(history, windows, added, len(context.histories.users), len(index["specks"]))
        similarity += index["specks"]
        for row, own in zip(similarity, _own_windows(context, index).tolist(), strict=True):
            row[slice(*own)] = 0
        return similarity

    def _shortlist(self, context: Context) -> tuple[np.ndarray, np.ndarray]:
        """The windows that the strongest postings favour, and their similarities: [Q, shortlist] each."""
        index, matched = context[self.statistic], self._matched(context)
        count, length = len(context.histories.movies), SHORTLIST * self.k
        worth = matched.weights * index["rarity"][matched.movies]
        shares = worth / np.bincount(matched.history, worth)[matched.history]
        history, windows, added = _postings(
            index, matched, np.ceil(shares * SEARCHED_POSTINGS / BLOCK).astype(int)
        )
        own = _own_windows(context, index)[history]
        added[(windows >= own[:, :1]) & (windows < own[:, 1:])] = 0
        windows, found = _highest_sums(history, windows, added, count, length)
        by_movie = np.zeros((count, len(context.catalogue) + 1), np.float32)
        by_movie[matched.history, matched.movies] = worth
        held = np.array(
            [row.take(each) for row, each in zip(by_movie, self._movies_in(index, windows), strict=True)]
        )
        return windows, held @ self._matching_weights * found + _noise(length)

    @timeless
    def _neighbours(self, context: Context) -> Neighbours:
        exact = "specks" in context[self.statistic]
        windows, similarity = (None, self._similarities(context)) if exact else self._shortlist(context)
        best = np.partition(similarity, -self.k - 1, axis=1)[:, -self.k - 1 :]
        threshold = np.maximum(best[:, :1], TIE_BREAK)
        history, place = np.divmod(np.flatnonzero(similarity > threshold), similarity.shape[1])
        shares = (similarity[history, place] - threshold[history, 0]) ** self.sharpness
        shares /= np.bincount(history, shares)[history] + 1e-20
        window = place if windows is None else windows[history, place]
        return Neighbours(history, window, shares, best.max(axis=1, keepdims=True))

    @timeless
    def _votes(self, context: Context) -> np.ndarray:
        found = context.once(self._neighbours)
        movies = self._movies_in(context[self.statistic], found.window)
        cast = np.dot(found.share[:, None], self._voting_weights[None])
        return _added_up(found.history, movies, cast, len(found.nearest), len(context.catalogue) + 1)

    def votes(self, context: Context) -> np.ndarray:
        """[Q, movies]: every movie's votes, from 0 to 1."""
        return context.once(self._votes)[:, :-1]

    def columns(self, context: Context) -> Columns:
        """The candidates' votes, their log, and the log of the votes times the highest similarity."""
        votes, nearest = context.pick(context.once(self._votes)), context.once(self._neighbours).nearest
        yield f"{self.prefix}votes", votes
        yield f"{self.prefix}log votes", np.log(1 + votes / FLOOR)
        yield f"{self.prefix}sure votes", np.log(1 + votes * (nearest * CONFIDENCE / FLOOR))


def _noise(count: int) -> np.ndarray:
    """Added to similarities, to break ties. np.partition is also ten times slower on a row of them."""
    return np.random.default_rng(0).random(count, np.float32) * TIE_BREAK


def _added_up(
    history: np.ndarray, columns: np.ndarray, values: np.ndarray, count: int, size: int
) -> np.ndarray:
    """[count, size]: rows of `values`, added at their `columns` to the row of their (sorted) `history`."""
    starts = np.searchsorted(history, np.arange(count + 1)) * columns.shape[1]
    return table(values.ravel(), columns.ravel(), starts, size).toarray()


def _own_windows(context: Context, index: Arrays) -> np.ndarray:
    """[Q, 2]: the range of each user's own. Those match best, and would vote for movies already seen."""
    users = context.histories.users[:, None]
    return index["owned"][(users + np.arange(2)) * (users >= 0)]


def _postings(
    index: Arrays, matched: Matched, most: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the index for each matched movie, or the first `most` of them.

    It gives each row's history, its windows [rows, BLOCK], and what the movie adds to their similarities.
    """
    starts, ends = index["starts"][matched.movies], index["starts"][matched.movies + 1]
    entry, rows = spans(starts, ends if most is None else np.minimum(ends, starts + most))
    added = index["strengths"].take(rows, axis=0)
    added *= matched.weights[entry, None]
    return matched.history[entry], index["passages"].take(rows, axis=0), added


def _highest_sums(
    history: np.ndarray, windows: np.ndarray, added: np.ndarray, count: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `length` windows to which each history's `_postings` add the most, and whether they add anything.

    A window and an amount are packed into one integer, as sorting is much quicker than argsort.
    """
    sizes = np.bincount(history, minlength=count)
    keys = np.zeros((count, max(sizes.max(), length // BLOCK + 1), BLOCK), np.int64)
    keys[history, spans(0 * sizes, sizes)[1]] = windows.astype(np.int64) << 32 | (added * UNIT).astype(
        np.int32
    )
    keys = np.sort(keys.reshape(count, -1), axis=1)
    windows, sums = keys >> 32, np.cumsum(keys & 0xFFFFFFFF, axis=1)
    sums[:, :-1] *= windows[:, :-1] != windows[:, 1:]  # running totals, at each window's last posting
    sums[:, 1:] -= np.maximum.accumulate(sums, axis=1)[:, :-1]
    sums <<= 32
    sums |= windows
    best = np.sort(np.partition(sums, -length, axis=1)[:, -length:], axis=1)
    return best & 0xFFFFFFFF, best >> 32 > 0


AFTER_LATEST = SessionKnn(
    "latest", LATEST, stride=6, reach=15, lead=4, memory=6, k=100, sharpness=2, prefix="latest "
)
AFTER_RECENT = SessionKnn(
    "recent", RECENT, stride=9, reach=24, lead=7, memory=11, k=100, sharpness=2, prefix="recent "
)
AROUND_LIKES = SessionKnn("liked", LIKES, stride=40, reach=80, lead=15, memory=60, k=40, sharpness=1)
