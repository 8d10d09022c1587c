"""The stars to expect from a history alone.

They are the overall mean, plus the movie's bias, plus a ridge regression fitted on the spot to how this
person's ratings differ from those two. Its inputs are a constant (how generous they are), the movie's traits,
genres and audience, and how recent each rating is (their mood).
"""

from typing import NamedTuple

import numpy as np

from features.catalogue import Catalogue
from features.histories import LATEST, LIKES, RECENT
from features.log import NEUTRAL, RatingLog
from features.sets import Arrays, Context, Statistic, timeless
from features.statistics.popularity import LOG_COUNT, POPULARITY, YEAR
from features.statistics.taste import LIKED_TOGETHER

MOVIE_PRIOR, USER_PRIOR = 5, 5  # ratings' worth of doubt in each bias
ROUNDS = 3  # of alternating between the movies' biases and the users'
AUDIENCE_WIDTH = 24
FEWEST_STARS = 0.5
MOODS = [LATEST, RECENT, LIKES]  # the views whose decays are the mood's inputs
# How much each input is expected to move a rating, in units of the noise
PRIOR_STD = {"constant": 0.45, "bias": 0.3, "count": 0.06, "year": 0.06, "genres": 0.25, "audience": 0.35}
MOOD_STD = 0.3


def _fit(log: RatingLog, catalogue: Catalogue, scale: float, popular: Arrays, liked: Arrays) -> Arrays:
    """The "expected" stars [movies] for anyone, "inputs" [movies, D], and the stars' "range"."""
    if not len(log.movies):
        log = RatingLog(np.array([0, 1]), np.zeros(1, np.int32), np.full(1, NEUTRAL), np.zeros(1, int))
    audience = liked["vectors"][:, :AUDIENCE_WIDTH] / liked["norms"][:, None]
    mean, counts = log.stars.mean(dtype=float), np.bincount(log.movies, minlength=len(catalogue))
    traits = popular["traits"]
    popularity, year = (traits[:, each] - traits[log.movies, each].mean() for each in (LOG_COUNT, YEAR))
    genres = catalogue.fields["genre"].vectors
    content = np.column_stack([popularity, year, genres])
    users: np.ndarray = np.zeros(log.user_count)
    for _ in range(ROUNDS):
        sums = np.bincount(log.movies, log.stars - mean - users[log.users], len(catalogue))
        # A movie with few ratings is shrunk towards what its popularity, year and genres suggest.
        weighted = content.T / (counts + MOVIE_PRIOR)
        prior = content @ np.linalg.solve(
            weighted * counts @ content + np.eye(content.shape[1]), weighted @ sums
        )
        bias = (sums + MOVIE_PRIOR * prior) / (counts + MOVIE_PRIOR)
        users = np.bincount(log.users, log.stars - mean - bias[log.movies], log.user_count)
        users = users / (log.lengths + USER_PRIOR)
    inputs = {"constant": np.ones(len(bias)), "bias": bias, "count": popularity, "year": year}
    inputs |= {"genres": genres, "audience": audience}
    scaled = np.column_stack([PRIOR_STD[name] * values for name, values in inputs.items()])
    return {
        "expected": (mean + bias).astype(np.float32),
        "inputs": scaled.astype(np.float32),
        "range": np.array([max(log.stars.min(), FEWEST_STARS), log.stars.max()]),
    }


EXPECTED_STARS = Statistic("expected_stars", _fit, builds_on=(POPULARITY, LIKED_TOGETHER))


class Terms(NamedTuple):
    """The terms that add up to the expected stars. Each broadcasts to [Q, C]."""

    movie: np.ndarray
    person: np.ndarray
    mood: np.ndarray
    taste: np.ndarray


def residuals(context: Context) -> np.ndarray:
    """[Q, L]: how far each rating lies above what is expected for nobody in particular."""
    histories = context.histories
    return (histories.stars - context[EXPECTED_STARS]["expected"][histories.movies]) * histories.present


@timeless
def _regression(context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Each history's weights of the movies' inputs [Q, D], and its mood now [Q, 1]."""
    histories = context.histories
    moods = histories.decays[:, MOODS].transpose(0, 2, 1).astype(np.float32) * np.float32(MOOD_STD)
    inputs = np.concatenate([context[EXPECTED_STARS]["inputs"].take(histories.movies, axis=0), moods], axis=2)
    inputs *= histories.present[..., None]
    across = inputs.transpose(0, 2, 1)
    gram = across @ inputs + np.eye(inputs.shape[2], dtype=np.float32)
    weights = np.linalg.solve(gram, across @ context.once(residuals)[..., None])[..., 0]
    return weights[:, : -len(MOODS)], (moods[:, 0] * weights[:, -len(MOODS) :]).sum(axis=1, keepdims=True)


def terms(context: Context) -> Terms:
    fitted, (weights, mood) = context[EXPECTED_STARS], context.once(_regression)
    person = weights[:, :1] * PRIOR_STD["constant"]
    taste = context.dot(weights[:, None], fitted["inputs"])[0] - person
    return Terms(context.of_candidates(fitted["expected"]), person, mood, taste)
