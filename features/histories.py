"""A user is their history: the ratings before some moment, and the ways of weighting them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from features.log import DISLIKED, LIKED, RatingLog, spans

WINDOW = 300
NOBODY = np.array([-1])
SHRINK = 0.3  # added to a history's total weight, so that a few old ratings do not weigh as much as many
DISLIKE_DEPTH = 1.5  # stars below DISLIKED at which a dislike has its full weight

# The views of a history. Disliked movies are in none but the last.
LATEST, RECENT, ALL, LIKES, REST, DISLIKES = range(6)
VIEW_NAMES = ("latest", "recent", "all", "likes", "rest", "dislikes")
MEMORY = np.array([2, 10, 1e4, 60], np.float32)[:, None]  # places back at which a weight falls to 1/e


class Lifetimes(NamedTuple):
    """Every rating of some histories, however old, in flat arrays. Each history's are together."""

    history: np.ndarray
    movies: np.ndarray
    stars: np.ndarray


@dataclass(frozen=True)
class Histories:
    """Q histories. The arrays hold a window of each, latest rating first, padded to one length L."""

    users: np.ndarray  # [Q] user indices, or -1 for someone who is not in the dataset
    movies: np.ndarray  # [Q, L] movie indices
    stars: np.ndarray  # [Q, L]
    times: np.ndarray  # [Q, L] seconds; ratings with the same time have no order
    present: np.ndarray  # [Q, L] False in the padding
    length: np.ndarray  # [Q] ratings in the whole history, which may be longer than L
    now: np.ndarray  # [Q] seconds; infinity is the catalogue's last day
    dated: np.ndarray  # [Q] False where nothing is known of when the ratings were given
    log: RatingLog  # holds the whole histories
    ends: np.ndarray  # [Q] the row of the log after each history

    @classmethod
    def before(
        cls,
        log: RatingLog,
        users: np.ndarray,
        ends: np.ndarray,
        dated: np.ndarray | bool = True,
        window: int = WINDOW,
    ) -> "Histories":
        """Each user's last `window` ratings before row `ends[i]` of the log, as of the latest of them."""
        length = ends - log.starts[users]
        back = np.arange(max(1, min(window, length.max())))
        present = back < length[:, None]
        rows = np.where(present, ends[:, None] - 1 - back, 0)
        known = (length > 0) & dated & log.dated
        times = np.where(present, log.times[rows] * known[:, None], np.iinfo(np.int32).min)
        now = np.where(known, times[:, 0], np.inf)
        return cls(users, log.movies[rows], log.stars[rows], times, present, length, now, known, log, ends)

    @classmethod
    def of(cls, movies: np.ndarray, stars: np.ndarray, times: np.ndarray) -> "Histories":
        """One person's ratings, in any order, as of the last day. Those with a NaN time count as latest."""
        if not len(movies):
            return cls.blank()
        times = np.nan_to_num(times, nan=np.nan_to_num(times).max() + 1).astype(np.int64)
        order = np.lexsort((movies, times))
        log = RatingLog(
            np.array([0, len(order)]), movies[order], stars[order].astype(np.float32), times[order]
        )
        # The window never cuts through ratings that share a time, as they have no order to cut by.
        window = int((log.times >= log.times[-WINDOW:][0]).sum())
        return replace(cls.before(log, np.zeros(1, int), log.starts[1:], window=window), users=NOBODY).today()

    @classmethod
    def blank(cls) -> "Histories":
        """One history with no ratings."""
        padding = RatingLog(np.zeros(2, int), np.zeros(1, int), np.zeros(1, np.float32), np.zeros(1, int))
        return replace(cls.before(padding, np.zeros(1, int), np.zeros(1, int)), users=NOBODY)

    def __getitem__(self, rows: slice) -> "Histories":
        return replace(
            self, **{each.name: getattr(self, each.name)[rows] for each in fields(self) if each.name != "log"}
        )

    def today(self) -> "Histories":
        """The same histories, as of the catalogue's last day."""
        return replace(self, now=np.full(len(self.now), np.inf))

    def as_rated(self) -> "Histories":
        """Undoes `today` for the dataset's users. It is this very object if that changes nothing."""
        now = np.where(self.dated & (self.users >= 0), self.times[:, 0], self.now)
        return self if np.array_equal(now, self.now) else replace(self, now=now)

    def without(self, movies: np.ndarray) -> "Histories":
        """One history again for each of some movies in it, as if that movie had not been rated."""
        _, rated, _ = self.lifetimes
        rows, count = np.arange(self.ends[0] - len(rated), self.ends[0]), len(movies)
        # One spare row at the end keeps a log of empty histories readable.
        rows = np.append(rows[np.nonzero(rated != movies[:, None])[1]], rows[0])
        starts = np.arange(count + 1) * (len(rated) - 1)
        log = RatingLog(starts, self.log.movies[rows], self.log.stars[rows], self.log.times[rows])
        others = self.before(
            log, np.arange(count), starts[1:], self.dated[0], max(WINDOW, self.movies.shape[1])
        )
        return replace(others, users=self.users.repeat(count), now=self.now.repeat(count))

    @cached_property
    def lifetimes(self) -> Lifetimes:
        history, rows = spans(self.ends - self.length, self.ends)
        return Lifetimes(history, self.log.movies[rows], self.log.stars[rows])

    @cached_property
    def kept(self) -> np.ndarray:
        """[Q, L]: 1 for each rating but the dislikes. A network would read any trace of one as interest."""
        return (self.present & (self.stars >= DISLIKED)).astype(np.float32)

    @cached_property
    def decays(self) -> np.ndarray:
        """[Q, 4, L]: `fading` with each view's memory."""
        return self.fading(MEMORY)

    def fading(self, memories: np.ndarray) -> np.ndarray:
        """[Q, M, L]: exp(-places back / memories [M, 1]). Ratings of one time share their places' mean."""
        place = np.arange(self.movies.shape[1], dtype=np.float32)
        edge = np.ones((len(self.movies), len(place) + 1), bool)
        edge[:, 1:-1] = self.times[:, 1:] != self.times[:, :-1]
        first = np.maximum.accumulate(place * edge[:, :-1], axis=1)[:, None]
        last = np.minimum.accumulate(np.where(edge[:, 1:], place, np.inf)[:, ::-1], axis=1)[:, None, ::-1]
        size = last - first + 1
        mean = np.exp(-np.minimum(first / memories, 30)) * np.expm1(-size / memories)
        mean /= np.expm1(-1 / memories) * size
        return mean * self.present[:, None]

    @cached_property
    def weights(self) -> np.ndarray:
        """[Q, 6, L]: how much each rating counts in each view. A view's weights add up to less than 1."""
        kept, liked, slow = self.kept, self.stars >= LIKED, self.decays[:, 3]
        weights = np.empty((len(kept), len(VIEW_NAMES), kept.shape[1]), np.float32)
        weights[:, :LIKES] = self.decays[:, :LIKES] * kept[:, None]
        weights[:, LIKES] = slow * liked
        weights[:, REST] = slow * kept * ~liked
        weights[:, DISLIKES] = slow
        weights /= weights.sum(axis=2, keepdims=True) + SHRINK
        # Dislikes weigh by their share of the history and by how low they are.
        weights[:, DISLIKES] *= np.clip((DISLIKED - self.stars) / DISLIKE_DEPTH, 0, 1) ** 2
        return weights

    @cached_property
    def totals(self) -> np.ndarray:
        """[Q, 6]: the sum of each view's weights."""
        return self.weights.sum(axis=2)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """Weighted sums of a movie table [movies, D] over each view: [Q, 6, D]."""
        return self.weights @ values.take(self.movies, axis=0)
