"""The counted cross of a history with the candidate: what other people rated near the same movies.

A few hundred users are too few to learn a weight for each pair of movies, but enough to count. Everyone's
history is cut into overlapping passages. A history's movies pick out the passages that resemble it most,
and those vote for the movies that they hold, above all the ones that come next. Voting by passage, not by
pair, makes two movies that agree count for more than each of them alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from features.catalogue import Catalogue
from features.histories import LATEST, LIKES, RECENT
from features.log import RatingLog, spans
from features.sets import Arrays, Context, Statistic

MAX_RATINGS = 1_500_000  # past this, a sample of the users votes
MAX_POSTINGS = 4096  # passages that are looked at for any one movie
BLOCK = 32  # postings are stored in rows of this many, so that fetching them is a copy of whole rows
FAINT = 0.04  # a movie that weighs less than this share of the view's heaviest is skipped
FLOOR = 0.01
SPECK = 1e-7
COLUMNS = ("votes", "log votes", "sure votes")


@dataclass(frozen=True, eq=False)
class Passages:
    """Passages of `2 * reach` ratings, one every `stride`, matched against one view of a history.

    A movie counts most `lead` places before a passage's middle when matching, and as far after it when
    voting, less by a factor e every `memory` places. The `voters` best passages vote, each by its lead over
    the next best to the power `sharpness`.
    """

    name: str
    view: int
    stride: int
    reach: int
    lead: int
    memory: float
    voters: int
    sharpness: int

    @cached_property
    def statistic(self) -> Statistic:
        return Statistic(f"{self.name}_passages", self._fit)

    def _kernel(self, peak: int) -> np.ndarray:
        return np.exp(-np.abs(np.arange(-self.reach, self.reach) - peak) / self.memory).astype(np.float32)

    @cached_property
    def _ballot(self) -> np.ndarray:
        return self._kernel(self.lead)

    def _fit(self, log: RatingLog, catalogue: Catalogue, scale: float) -> Arrays:
        """ "movies" [passages, 2 * reach], each user's range of them, and each movie's rows of postings."""
        log, size = log.at_most(MAX_RATINGS), len(catalogue)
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
        passage, place = np.divmod((keys[index] & 0xFFFFFFFF).astype(np.uint32), np.uint32(2 * self.reach))
        rarity = ((np.bincount(log.movies, minlength=size) + 3.0) ** -0.25).astype(np.float32)
        starts = np.r_[0, np.cumsum(-(-kept // BLOCK))]
        cells = index + (starts[:-1] * BLOCK - first)[movie]
        passages, strengths = (
            np.zeros((starts[-1], BLOCK), np.int32),
            np.zeros((starts[-1], BLOCK), np.float32),
        )
        passages.reshape(-1)[cells] = passage
        strengths.reshape(-1)[cells] = self._kernel(-self.lead)[place] * rarity[movie]
        # np.partition is ten times slower on a row of ties, so matches start from distinct specks, not 0.
        specks = np.random.default_rng(0).random(max(len(movies), self.voters + 1), np.float32) * SPECK
        return {
            "movies": movies,
            "owned": np.r_[0, np.cumsum(counts)],
            "starts": starts,
            "passages": passages,
            "strengths": strengths,
            "specks": specks,
        }

    def _postings(self, context: Context) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each row of postings in play: its history, the place in it, its passages and their matches."""
        index, weights = context[self.statistic], context.histories.weights[:, self.view]
        query, place = np.nonzero(weights > FAINT * weights.max(axis=1, keepdims=True))
        movies = context.histories.movies[query, place]
        entry, rows = spans(index["starts"][movies], index["starts"][movies + 1])
        matches = index["strengths"].take(rows, axis=0)
        matches *= weights[query, place][entry, None]
        return query[entry], place[entry], index["passages"].take(rows, axis=0), matches

    def _elect(self, context: Context) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The voters as (history, passage, share of the vote), and each history's best match [Q, 1]."""
        query, _, passages, strengths = self._postings(context)
        matches = np.tile(context[self.statistic]["specks"], (len(context.histories.movies), 1))
        count = matches.shape[1]
        np.add.at(matches.reshape(-1), (passages + query[:, None] * count).ravel(), strengths.ravel())
        # Someone's own passages match them best and would take the whole vote, for movies they have seen.
        for row, user in zip(matches, context.histories.users.tolist(), strict=True):
            if user >= 0:
                row[slice(*context[self.statistic]["owned"][user : user + 2])] = 0
        best = np.partition(matches, -self.voters - 1, axis=1)[:, -self.voters - 1 :]
        bar = np.maximum(best[:, :1], SPECK)
        query, passage = np.divmod(np.flatnonzero(matches > bar), count)
        shares = (matches[query, passage] - bar[query, 0]) ** self.sharpness
        shares /= np.bincount(query, shares)[query] + 1e-20
        return query, passage, shares, best.max(axis=1, keepdims=True)

    def _tally(self, context: Context) -> np.ndarray:
        query, passage, shares, best = context.once(self._elect)
        votes = np.zeros((len(best), len(context.catalogue) + 1), np.float32)
        cells = context[self.statistic]["movies"].take(passage, axis=0) + query[:, None] * votes.shape[1]
        np.add.at(votes.reshape(-1), cells.ravel(), (shares[:, None] * self._ballot).ravel())
        return votes

    def votes(self, context: Context) -> np.ndarray:
        """[Q, movies]: every movie's votes, from 0 to 1."""
        return context.once(self._tally)[:, :-1]

    def columns(self, context: Context) -> tuple[np.ndarray, ...]:
        """The candidates' votes, their log, and their log weighted by the best match. All 0 with no votes."""
        votes, best = context.pick(context.once(self._tally)), context.once(self._elect)[3]
        return votes, np.log(1 + votes / FLOOR), np.log(1 + votes * (best * 10 / FLOOR))

    def credit(self, context: Context, weights: np.ndarray) -> np.ndarray:
        """[C, L]: the columns' weighted sum, shared among the movies that matched the voting passages."""
        _, voters, shares, _ = context.once(self._elect)
        _, place, passages, strengths = self._postings(context)
        index = context[self.statistic]
        seat = np.full(len(index["specks"]), len(voters))
        seat[voters] = np.arange(len(voters))
        matched = np.zeros((len(voters) + 1, context.histories.movies.shape[1]))
        np.add.at(matched, (seat[passages], place[:, None]), strengths)
        matched = matched[:-1] / matched[:-1].sum(axis=1, keepdims=True)
        cast = (index["movies"][voters] == context.candidates[0, :, None, None]) @ self._ballot * shares
        total = weights @ np.concatenate(self.columns(context))
        return (cast @ matched) * (total / (cast.sum(axis=1) + 1e-20))[:, None]


AFTER_LATEST = Passages("latest", LATEST, stride=6, reach=15, lead=4, memory=6, voters=100, sharpness=2)
AFTER_RECENT = Passages("recent", RECENT, stride=9, reach=24, lead=7, memory=11, voters=100, sharpness=2)
AROUND_LIKES = Passages("liked", LIKES, stride=40, reach=80, lead=15, memory=60, voters=40, sharpness=1)
