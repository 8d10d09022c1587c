"""Taste fit: the one re-ranking step, which adds to a score what a log of ratings cannot teach.

A log says what people go on to rate. It never says that a pick was too obvious, that a list ignored half of
a taste, or that someone who came from another site is unlike its own users. docs/model.md gives the reason
for each term and what it costs. All are in units of the model's logit.
"""

from dataclasses import dataclass

import numpy as np

from features.log import DISLIKED, LIKED, NEUTRAL
from features.sets import Context
from features.statistics.ease import LIFETIME, z_scores
from features.statistics.popularity import LOG_COUNT, POPULARITY
from recsys.movies.model import Predictions

TASTE_FIT = "taste fit"

DISLIKE_STRENGTH = 6.0  # lost by a genre of which every rating is a dislike
THIN_STRENGTH, THIN_RATINGS, SOLID_RATINGS = 2.5, 2, 4  # lost by a movie with 2 ratings, and none with 4
STARS_STRENGTH, STARS_MARGIN = 5.0, 0.05  # lost for each star predicted under a person's mean less the margin
STARS_PRIOR = 2  # that mean is taken as if this many neutral ratings had been given too
STARS_HALF_TRUST = 6  # ratings at which it counts half: a few typed favourites have a mean that says little
FAME_STRENGTH = 2.5  # lost for each factor e by which a movie has more ratings than the ceiling
FAME_QUANTILE, FAME_SLACK = 0.95, 0.6  # the ceiling: this quantile of the likes' log counts, plus the slack
LIFETIME_STRENGTH, MAX_Z = 0.2, 20.0  # gained by a newcomer's movie for each unit of EASE's z-score
LIFETIME_HALF_TRUST = 20  # ratings
STRAND_STRENGTH = 8.0  # gained for each place that a strand is owed
MIN_STRAND_SHARE, STRAND_QUOTA = 0.12, 0.85  # of the likes; and of a strand's share, what it is owed
STRAND_GRACE = 0.5  # places that a strand may be short of without help
STRAND_HALF_LIFE = 15  # likes at which strands count half: the model reads a long history well enough
LOOSEST_LIKENESS = 0.15  # any movie of a strand's genre counts as this like it


def for_any_list(context: Context) -> np.ndarray:
    """[C]: keeps disliked genres and barely rated movies away from the top, on either horizon."""
    _, movies, stars = context.histories.lifetimes
    holds = context.catalogue.fields["genre"].holds
    depth = np.clip(DISLIKED - stars, 0, 1)
    aversion = (depth @ holds[movies] / (holds[movies].sum(axis=0) + 1)) ** 2
    genre = context.catalogue.fields["genre"]
    disliked = (np.sign(genre.matrix) * aversion).max(axis=1)[genre.codes[context.candidates[0]]]
    counts = context.of_candidates(context[POPULARITY]["counts"])[0]
    thin = np.interp(counts, [THIN_RATINGS, SOLID_RATINGS], [1, 0])
    return -DISLIKE_STRENGTH * disliked - THIN_STRENGTH * thin


def for_next_visit(context: Context, predicted: Predictions, uses_ease: bool) -> np.ndarray:
    """[C]: lowers what the person would rate below their usual, and what is more famous than their likes.

    Someone who is not in the dataset also gains EASE's score of their whole history, which carries over from
    another site better than the network's sense of this one's habits.
    """
    _, movies, stars = context.histories.lifetimes
    count, fame = len(stars), context[POPULARITY]["traits"][:, LOG_COUNT]
    usual = NEUTRAL + (stars - NEUTRAL).sum() / (count + STARS_PRIOR)
    shortfall = np.maximum(usual - STARS_MARGIN - predicted.stars[0], 0)
    fit = -STARS_STRENGTH * count / (count + STARS_HALF_TRUST) * shortfall
    if (liked := stars >= LIKED).any():
        ceiling = np.quantile(fame[movies[liked]], FAME_QUANTILE) + FAME_SLACK
        fit -= FAME_STRENGTH * np.maximum(fame[context.candidates[0]] - ceiling, 0)
    if uses_ease and context.histories.users[0] < 0:
        z = context.once(z_scores)[context.candidates[0], LIFETIME, 0]
        fit += LIFETIME_STRENGTH * count / (count + LIFETIME_HALF_TRUST) * np.minimum(z, MAX_Z)
    return fit


@dataclass
class Strands:
    """The genres that run through someone's likes, and the places that each is owed as a list fills.

    This calibrates the list (Steck, 2018) by sharing out its places in proportion: at place k a strand is
    owed k * quota less the picks that it has had. A movie gains by the most that one of its strands is owed,
    times its likeness to the person's likes in that strand.
    """

    genres: np.ndarray  # [strands] names
    quotas: np.ndarray  # [strands]
    holds: np.ndarray  # [strands, C] 1 or 0
    gains: np.ndarray  # [strands, C] for each place owed
    owed: np.ndarray  # [strands]

    @classmethod
    def of(cls, context: Context, likeness: np.ndarray, candidates: np.ndarray) -> "Strands":
        """For one history. `likeness` [movies, D] says which movies are alike."""
        _, movies, stars = context.histories.lifetimes
        genre, likes = context.catalogue.fields["genre"], movies[stars >= LIKED]
        shares = genre.holds[likes].sum(axis=0) / (len(likes) + 1)
        strands = np.flatnonzero(shares >= MIN_STRAND_SHARE)
        alike = np.maximum(likeness[likes] @ likeness[candidates].T, LOOSEST_LIKENESS)
        holds = genre.holds[candidates].T[strands]
        nearest = [alike[genre.holds[likes, strand] > 0].max(axis=0) for strand in strands]
        strength = STRAND_STRENGTH / (1 + (len(likes) / STRAND_HALF_LIFE) ** 2)
        gains = strength * holds * np.reshape(nearest, holds.shape)
        quotas = STRAND_QUOTA * shares[strands]
        return cls(genre.labels[strands], quotas, holds, gains, quotas - STRAND_GRACE)

    def bonuses(self) -> np.ndarray:
        """[strands, C]: what each strand offers each candidate for the next place."""
        return np.maximum(self.owed, 0)[:, None] * self.gains

    def place(self, pick: int) -> None:
        self.owed += self.quotas - self.holds[:, pick]
