"""Which of someone's films, or which genre, may be named as the reason for a pick.

A film is named only if they liked it, if it and the pick go together well above chance among several other
people, if they are alike and share a genre, and if the pick would score lower without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from features.catalogue import NO_TASTE
from features.log import LIKED, RatingLog
from features.sets import Context
from features.statistics import ease
from features.statistics.popularity import POPULARITY
from recsys.movies.options import Options, best_first
from recsys.movies.ranker import Ranker

MAX_RATINGS = 3_000_000  # past this, a sample of the users is asked
MIN_FANS = 3  # who liked both films
MIN_LIFT = 2.0  # times as many as chance would give
MIN_Z = 2.5  # standard deviations above what those fans' appetite for any film would give
MIN_LIKENESS = 0.33
NEWTON_STEPS = 12
TRIED = 3  # films that are left out in turn for each pick
MIN_RISE = 0.002  # of a logit
REFERENCE, REFERENCE_STRIDE = 1000, 40  # a rise is also measured against every 40th of the most-rated movies
MAX_CITED = 2
RUNNER_UP = 0.6  # a second film is named if it is this apt, as a share of the first
MIN_GENRE_SHARE, MIN_GENRE_LIFT = 0.2, 1.25  # of someone's likes, and times its share of all ratings


@dataclass(frozen=True)
class Fans:
    """Who liked which movie."""

    log: RatingLog
    movie_count: int

    @cached_property
    def _table(self) -> ease.Table:
        """[movies, users], without the users who liked nothing."""
        log = self.log.at_most(MAX_RATINGS)
        likes = log.where(log.stars >= LIKED)
        by_user = ease.table(
            np.ones(len(likes.movies)), likes.movies, np.unique(likes.starts), self.movie_count
        )
        return by_user.T.tocsr()

    @cached_property
    def _appetites(self) -> np.ndarray:
        return self._table.sum(axis=0).astype(float)

    def association(self, films: np.ndarray, picks: np.ndarray) -> np.ndarray:
        """[films, picks]: the z-score of how many people liked both, or 0 where that could be chance.

        People who like thousands of films make any two look related. So a user with d likes is expected to
        like a pick with the chance 1 - exp(-r d), where r makes those chances add up to its number of fans.
        """
        theirs, ours, appetites = self._table[films], self._table[picks].toarray(), self._appetites
        fans, rates = ours.sum(axis=1, keepdims=True), np.zeros((len(picks), 1))
        for _ in range(NEWTON_STEPS):
            misses = np.exp(-rates * appetites)
            rates += (fans - (1 - misses).sum(axis=1, keepdims=True)) / (misses @ appetites + 1e-9)[:, None]
        both, expected, variance = (theirs @ each.T for each in (ours, 1 - misses, misses * (1 - misses)))
        z = (both - expected) / np.sqrt(variance + 1e-9)
        by_chance = theirs.sum(axis=1)[:, None] * fans.T / max(len(appetites), 1)
        return z * ((both >= MIN_FANS) & (both >= MIN_LIFT * by_chance) & (z >= MIN_Z))


class GenreTastes:
    """How often the likes of one person, or of each of several, have each genre."""

    def __init__(self, contexts: Sequence[Context]) -> None:
        self._genre, counts = contexts[0].catalogue.fields["genre"], contexts[0][POPULARITY]["counts"]
        likes = [movies[stars >= LIKED] for _, movies, stars in (c.histories.lifetimes for c in contexts)]
        self._likes = np.array([len(each) for each in likes])
        self._held = np.array([self._genre.holds[each].sum(axis=0) for each in likes])  # [people, genres]
        shares = (self._held / np.maximum(self._likes, 1)[:, None]).min(axis=0)
        lifts = shares / (counts @ self._genre.holds / max(counts.sum(), 1) + 1e-9)
        favoured = (shares >= MIN_GENRE_SHARE) & (lifts >= MIN_GENRE_LIFT)
        self._lifts = lifts * favoured * ~np.isin(self._genre.labels, NO_TASTE)

    def favourite(self, movie: int) -> str:
        """The genre of a movie that everyone favours most beyond other raters, or ""."""
        lifts = self._lifts * self._genre.holds[movie]
        return str(self._genre.labels[lifts.argmax()]) if lifts.any() else ""

    def reason(self, genre: str, name: str) -> str:
        """A sentence on a genre's place among the likes of the person `name`, or of the group."""
        if len(self._likes) > 1:
            return f"You {'both' if len(self._likes) == 2 else 'all'} like {genre} more than most people do"
        held, likes = int(self._held[0, self._genre.labels == genre][0]), int(self._likes[0])
        films = (
            f"{held:,} of the {likes:,} films" if held < likes else "every film" if likes > 1 else "the film"
        )
        return f"{genre}, like {films} {name} liked"


def cited(
    ranker: Ranker, fans: Fans, context: Context, unwelcome: np.ndarray, options: Options
) -> list[list[int]]:
    """For each candidate of one history, the films to name, the most apt first, and none `unwelcome`."""
    _, movies, stars = context.histories.lifetimes
    likes, picks = np.setdiff1d(movies[stars >= LIKED], unwelcome), context.candidates[0]
    likeness = ranker.likeness[likes] @ ranker.likeness[picks].T
    ours, theirs = (ranker.catalogue.fields["genre"].holds[each] for each in (likes, picks))
    no_genre_shared = (ours @ theirs.T == 0) & np.outer(ours.any(axis=1), theirs.any(axis=1))
    likeness *= (likeness >= MIN_LIKENESS) & ~no_genre_shared
    aptness = (np.sqrt(np.abs(fans.association(likes, picks))) * likeness).T
    tried = [[place for place in best_first(row, TRIED) if row[place] > 0] for row in aptness]
    if not len(places := np.unique([place for each in tried for place in each])):
        return [[] for _ in picks]
    rises = dict(zip(places, _rises(ranker, context, likes[places], options), strict=True))
    named = []
    for pick, candidates in enumerate(tried):
        kept = [place for place in candidates if rises[place][pick] >= MIN_RISE][:MAX_CITED]
        named.append([int(likes[p]) for p in kept if aptness[pick, p] >= RUNNER_UP * aptness[pick, kept[0]]])
    return named


def _rises(ranker: Ranker, context: Context, films: np.ndarray, options: Options) -> np.ndarray:
    """[films, C]: how much higher each candidate's logit is with a film in the history than without.

    A rating can also shift all of a person's logits alike, which moves nothing in their list. A rise counts
    only as far as it exceeds that of other movies.
    """
    count = context.candidates.shape[1]
    reference = best_first(context[POPULARITY]["counts"], REFERENCE)[::REFERENCE_STRIDE]
    movies = np.r_[context.candidates[0], reference][None]
    without = ranker.context(context.histories.without(films)).on(movies.repeat(len(films), axis=0))
    with_all, without_one = (
        ranker.model.predict(each, options.horizon, options.off).scores
        for each in (context.on(movies), without)
    )
    rises = with_all - without_one
    shift = rises[:, count:].mean(axis=1, keepdims=True)
    # With one rating there is no list of the model's to compare with, so only the order counts.
    return rises[:, :count] - (np.maximum(shift, 0) if context.histories.length[0] > 1 else shift)
