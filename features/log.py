"""Every rating as flat arrays, in the order in which each user gave them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

LIKED = 4.0  # this many stars or more
DISLIKED = 2.5  # fewer stars than this
NEUTRAL = 3.5
DAY = 86_400
STRAY_SHARE = 0.01  # at most this share of the ratings, at either end of time, can be strays
STRAY_GAP, SHORTEST_STRAY_GAP = 0.02, 30 * DAY  # the silence that cuts strays off, as a share of all the time


@dataclass(frozen=True)
class RatingLog:
    """User u's ratings are rows `starts[u]:starts[u + 1]`, oldest first. Without dates all times are 0."""

    starts: np.ndarray  # [users + 1] int64
    movies: np.ndarray  # [ratings] int32, movie indices
    stars: np.ndarray  # [ratings] float32
    times: np.ndarray  # [ratings] int64, seconds since 1970

    @classmethod
    def blank(cls) -> "RatingLog":
        """One user, who has rated nothing."""
        return cls(np.zeros(2, int), np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0, int))

    @property
    def user_count(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def users(self) -> np.ndarray:
        """The user index of each rating."""
        return np.repeat(np.arange(self.user_count, dtype=np.int32), self.lengths)

    @cached_property
    def dated(self) -> bool:
        return bool(len(self.times) and self.times.min() < self.times.max())

    @cached_property
    def graded(self) -> bool:
        """Whether the stars say anything. Those of implicit feedback are all a like's."""
        return bool((self.stars != LIKED).any())

    @cached_property
    def period(self) -> tuple[int, int]:
        """The first and the last time, without the few ratings that a long silence cuts off from the rest.

        One mistyped year would otherwise move the last day, and with it everyone's idea of what is new.
        """
        if not len(self.times):
            return 0, 0
        few = min(math.ceil(STRAY_SHARE * len(self.times)), (len(self.times) - 1) // 2)
        times = np.partition(self.times, [few, -few - 1])
        early, late = np.sort(times[: few + 1])[::-1], np.sort(times[-few - 1 :])
        silence = max(STRAY_GAP * (late[0] - early[0]), SHORTEST_STRAY_GAP)
        first, last = (
            int(outwards[np.append(np.abs(np.diff(outwards)) > silence, True).argmax()])
            for outwards in (early, late)
        )
        return first, last

    @cached_property
    def returns(self) -> np.ndarray:
        """The rows at which a user comes back: those that follow their last rating by a day or more."""
        rows = np.flatnonzero(np.diff(self.times) >= DAY) + 1
        return rows[self.users[rows] == self.users[rows - 1]]

    @cached_property
    def return_counts(self) -> np.ndarray:
        """How often each user comes back."""
        return np.bincount(self.users[self.returns], minlength=self.user_count)

    def next_return(self, rows: np.ndarray) -> np.ndarray:
        """The first of anyone's `returns` at or after each row, or else the end of the log."""
        return self._returns_and_end[np.searchsorted(self.returns, rows)]

    @cached_property
    def _returns_and_end(self) -> np.ndarray:
        return np.append(self.returns, len(self.movies))

    def rows(self, user: int) -> slice:
        return slice(self.starts[user], self.starts[user + 1])

    def where(self, keep: np.ndarray) -> "RatingLog":
        """The ratings that a mask keeps. Users keep their indices, even with no rating left."""
        starts = np.searchsorted(np.flatnonzero(keep), self.starts)
        return RatingLog(starts, self.movies[keep], self.stars[keep], self.times[keep])

    def of_users(self, keep: np.ndarray) -> "RatingLog":
        return self.where(np.repeat(keep, self.lengths))

    def at_most(self, ratings: int) -> "RatingLog":
        """A fixed sample of whole users with about this many ratings, or the log itself if it is smaller."""
        if len(self.movies) <= ratings:
            return self
        return self.of_users(np.random.default_rng(0).random(self.user_count) < ratings / len(self.movies))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"starts": self.starts, "movies": self.movies, "stars": self.stars, "times": self.times}


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the indices in each range `starts[i]:ends[i]`, as (i, index) arrays."""
    sizes = ends - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(sizes.sum()) + (ends - np.cumsum(sizes))[owners]
