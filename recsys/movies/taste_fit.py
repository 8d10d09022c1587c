"""Taste fit: the one re-ranking step, which adds to a score what a log of ratings cannot teach.

A log says what people go on to rate. It never says that a pick was too obvious, that a list ignored half of
a taste, or that someone who came from another site is unlike its own users. docs/model.md gives the reason
for each term. All are in units of the model's logit.
"""

from dataclasses import dataclass

import numpy as np

from features.log import DISLIKED, LIKED, NEUTRAL
from features.sets import Context
from features.statistics.ease import LIFETIME, candidate_z_scores
from features.statistics.popularity import LOG_COUNT, POPULARITY
from recsys.movies.model import Predictions
from recsys.movies.options import best_first
from recsys.movies.task import VISIT, Horizon

TASTE_FIT = "taste fit"

DISLIKE_STRENGTH = 8.0  # lost by a genre of which every rating is a dislike
DISLIKE_PRIOR = 2  # that share is taken as if this many other movies of the genre had been rated too
THIN_STRENGTH, THIN_RATINGS, SOLID_RATINGS = 2.5, 2, 4  # lost with 2 ratings or fewer, and nothing with 4
STARS_STRENGTH, STARS_MARGIN = 5.0, 0.15  # lost for each star predicted under a person's mean less the margin
STARS_PRIOR = 2  # that mean is taken as if this many neutral ratings had been given too
STARS_HALF_TRUST = 6  # ratings at which it counts half: a few typed favourites have a mean that says little
FAME_STRENGTH = 2.5  # lost for each factor e by which a movie has more ratings than the ceiling
FAME_LIKES = 10  # a taste is as famous as this many of its best-known likes
FAME_QUANTILE, FAME_SLACK = 0.8, 0.9  # the ceiling: this quantile of their log counts, plus the slack
MAINSTREAM = 0.65  # their mean percentile among all ratings, in a mainstream taste
DOUBTFUL, SURE = 0.8, 1.7  # standard errors below that, for no penalty and for the full one
INCIDENTAL, FAVOURITES = 3.8, 4.5  # mean stars, dislikes apart, of whatever came along and of chosen films
LEAST_INTENT = 0.2  # how much popularity, strands and affinity count for the former
AFFINITY_STRENGTH = 4.0  # gained by the twin of a liked movie, while the likes are few
LIFETIME_STRENGTH, MAX_Z = 0.2, 20.0  # gained by a newcomer's movie for each unit of EASE's z-score
LIFETIME_HALF_TRUST = 10  # ratings
STRAND_STRENGTH = 8.0  # gained for each place that a strand is owed
MIN_STRAND_SHARE, STRAND_QUOTA = 0.12, 0.85  # of the likes; and of a strand's share, what it is owed
DEVOTED_LIKES, DEVOTED_QUOTA = 3, 0.9  # a genre that all a newcomer's likes share, if so many, is owed this
STRAND_GRACE = 0.5  # places that a strand may be short of without help
MANY_LIKES = 60  # by which strands and affinity have faded away: the model reads a long history well enough
LOOSEST_LIKENESS = 0.15  # the least that a candidate's likeness to a liked movie is taken to be
NOTABLE_OFFER = 0.3  # a strand that adds this much to a pick is named as a reason


def taste_fit(context: Context, predicted: Predictions, horizon: Horizon, uses_ease: bool) -> np.ndarray:
    """[C] for one history: every term but those of `Strands`, which depend on the list so far.

    The network has learned how the dataset's own users behave, so they need fewer terms than a newcomer.
    """
    _, movies, stars = context.histories.lifetimes
    newcomer = context.histories.users[0] < 0
    fit = -thin_evidence(context.of_candidates(context[POPULARITY]["counts"])[0]).astype(float)
    if newcomer:
        fit -= _disliked_genres(context, movies, stars)
    if horizon == VISIT:
        fit -= _low_stars(predicted.stars[0], stars)
    if horizon == VISIT and newcomer:
        fit -= _intent(stars) * _too_famous(context, movies[stars >= LIKED])
        if uses_ease:
            z = candidate_z_scores(context)[LIFETIME, 0]
            fit += LIFETIME_STRENGTH * len(stars) / (len(stars) + LIFETIME_HALF_TRUST) * np.minimum(z, MAX_Z)
    return fit


def thin_evidence(counts: np.ndarray) -> np.ndarray:
    """The penalty for having hardly any ratings."""
    return THIN_STRENGTH * np.clip((SOLID_RATINGS - counts) / (SOLID_RATINGS - THIN_RATINGS), 0, 1)


def _disliked_genres(context: Context, movies: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """The penalty of each candidate's most disliked genre."""
    genre = context.catalogue.fields["genre"]
    held, depth = genre.holds[movies], np.clip(DISLIKED - stars, 0, 1)
    aversion = DISLIKE_STRENGTH * (depth @ held / (held.sum(axis=0) + DISLIKE_PRIOR)) ** 2
    return (np.sign(genre.matrix) * aversion).max(axis=1)[genre.codes[context.candidates[0]]]


def _low_stars(predicted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """[C]: the penalty for predicted stars below the mean of the ratings that someone has `given`."""
    usual = NEUTRAL + (given - NEUTRAL).sum() / (len(given) + STARS_PRIOR)
    trust = len(given) / (len(given) + STARS_HALF_TRUST)
    return STARS_STRENGTH * trust * np.maximum(usual - STARS_MARGIN - predicted, 0)


def _intent(stars: np.ndarray) -> float:
    """Up to 1 for ratings that were chosen as favourites, and less for those of whatever came along."""
    kept = stars[stars >= DISLIKED]
    return float(np.interp(kept.sum() / max(len(kept), 1), [INCIDENTAL, FAVOURITES], [LEAST_INTENT, 1]))


def _too_famous(context: Context, likes: np.ndarray) -> np.ndarray | float:
    """[C]: the penalty for being better known than someone's likes, if even the best known are obscure."""
    if not len(likes):
        return 0.0
    counts, log_counts = context[POPULARITY]["counts"], context[POPULARITY]["traits"][:, LOG_COUNT]
    best_known = likes[best_first(counts[likes], FAME_LIKES)]
    percentile = np.mean((counts <= counts[best_known, None]) @ counts) / max(counts.sum(), 1)
    ceiling = np.quantile(log_counts[best_known], FAME_QUANTILE) + FAME_SLACK
    standard_error = (12 * len(best_known)) ** -0.5  # of the mean of so many uniform percentiles
    obscurity = (MAINSTREAM - percentile) / standard_error
    strength = np.interp(obscurity, [DOUBTFUL, SURE], [0, FAME_STRENGTH])
    return strength * np.maximum(log_counts[context.candidates[0]] - ceiling, 0)


@dataclass
class Strands:
    """The genres that run through someone's likes, and the places that each is owed as a list fills.

    This calibrates the list (Steck, 2018) by sharing out its places in proportion: at place k a strand is
    owed k * quota less the picks that it has had. A movie gains by the most that one of its strands is owed,
    times its likeness to the person's likes in that strand, and by its `affinity` whatever is owed.
    """

    genres: np.ndarray  # [strands] names
    quotas: np.ndarray  # [strands]
    holds: np.ndarray  # [strands, C] 1 or 0
    gains: np.ndarray  # [strands, C] for each place owed
    owed: np.ndarray  # [strands]
    affinity: np.ndarray  # [C] gained for being like any one of the likes

    @classmethod
    def of(cls, context: Context, likeness: np.ndarray, candidates: np.ndarray) -> "Strands | None":
        """None if the history has no likes, or many. `likeness` [movies, D] says which movies are alike."""
        _, movies, stars = context.histories.lifetimes
        genre, likes = context.catalogue.fields["genre"], movies[stars >= LIKED]
        if not 0 < len(likes) < MANY_LIKES:
            return None
        held = genre.holds[likes]
        shares = held.sum(axis=0) / (len(likes) + 1)
        # A genre that only one like has is a strand only if it is the most telling thing about that like.
        telling = np.isin(np.arange(len(shares)), (held * shares / (genre.shares + 1e-9)).argmax(axis=1))
        strands = np.flatnonzero((shares >= MIN_STRAND_SHARE) & (telling | (held.sum(axis=0) > 1)))
        alike = np.maximum(likeness[likes] @ likeness.take(candidates, axis=0).T, LOOSEST_LIKENESS)
        holds = genre.holds.take(candidates, axis=0).T[strands]
        nearest = [alike[genre.holds[likes, strand] > 0].max(axis=0) for strand in strands]
        few = _intent(stars) * (1 - len(likes) / MANY_LIKES) ** 2
        gains = few * STRAND_STRENGTH * holds * np.reshape(nearest, holds.shape)
        quotas = STRAND_QUOTA * shares[strands]
        if context.histories.users[0] < 0 and len(likes) >= DEVOTED_LIKES:
            quotas[held.all(axis=0)[strands]] = DEVOTED_QUOTA
        return cls(
            genre.labels[strands],
            quotas,
            holds,
            gains,
            quotas - STRAND_GRACE,
            few * AFFINITY_STRENGTH * alike.max(axis=0, initial=0),
        )

    def pick(self, merit: np.ndarray) -> tuple[int, float, str]:
        """Fill the next place, given each candidate's `merit` [C], and settle what is owed.

        Returns the pick, its bonus, and the genre of the strand that won it the place, or "".
        """
        merit = merit + self.affinity
        offers = np.maximum(self.owed, 0)[:, None] * self.gains
        best_offers = offers.max(axis=0, initial=0)
        pick = int((merit + best_offers).argmax())
        won = pick != merit.argmax() and best_offers[pick] >= NOTABLE_OFFER
        self.owed += self.quotas - self.holds[:, pick]
        genre = str(self.genres[offers[:, pick].argmax()]) if won else ""
        return pick, best_offers[pick] + self.affinity[pick], genre
