"""Predicted stars, from a history alone.

A movie's prediction is the overall mean, plus the movie's bias, plus a ridge regression fitted on the spot
to how this person's ratings differ from those two. Its inputs are a constant (how generous they are), the
movie's traits, genres and audience, and how recent each rating is (their mood).
"""

import numpy as np

from features.catalogue import Catalogue
from features.histories import Histories
from features.log import RatingLog
from features.sets import Arrays
from features.statistics.popularity import POPULARITY
from features.statistics.taste import LIKED_TOGETHER

NEEDS = (POPULARITY, LIKED_TOGETHER)
MOVIE_PRIOR, USER_PRIOR = 5, 5  # ratings' worth of doubt in each bias
AUDIENCE_WIDTH = 24
# How much each input is expected to move a rating, in units of the noise
SPREAD = {
    "constant": 0.45,
    "bias": 0.3,
    "count": 0.06,
    "year": 0.06,
    "genres": 0.25,
    "audience": 0.35,
    "mood": 0.3,
}


def fit(log: RatingLog, catalogue: Catalogue, statistics: dict[str, Arrays]) -> Arrays:
    """ "expected" [movies] stars for nobody in particular, "inputs" [movies, D], and the "range" of stars."""
    mean, counts = log.stars.mean(dtype=float), np.bincount(log.movies, minlength=len(catalogue))
    traits = statistics[POPULARITY.name]["traits"]
    fame, year = traits[:, 0] - traits[log.movies, 0].mean(), traits[:, 2] - traits[log.movies, 2].mean()
    genres = catalogue.fields["genre"].vectors
    content = np.column_stack([fame, year, genres])
    users: np.ndarray = np.zeros(log.user_count)
    for _ in range(3):
        sums = np.bincount(log.movies, log.stars - mean - users[log.users], len(catalogue))
        # A movie with few ratings is shrunk towards what its fame, year and genres suggest.
        weighted = content.T / (counts + MOVIE_PRIOR)
        prior = content @ np.linalg.solve(
            weighted * counts @ content + np.eye(content.shape[1]), weighted @ sums
        )
        bias = (sums + MOVIE_PRIOR * prior) / (counts + MOVIE_PRIOR)
        users = np.bincount(log.users, log.stars - mean - bias[log.movies], log.user_count)
        users = users / (log.lengths + USER_PRIOR)
    liked = statistics[LIKED_TOGETHER.name]
    audience = liked["vectors"][:, :AUDIENCE_WIDTH] / liked["norms"][:, None]
    inputs = {"constant": np.ones(len(bias)), "bias": bias, "count": fame, "year": year}
    inputs |= {"genres": genres, "audience": audience}
    return {
        "expected": (mean + bias).astype(np.float32),
        "inputs": np.column_stack([SPREAD[name] * values for name, values in inputs.items()]).astype(
            np.float32
        ),
        "range": np.array([max(log.stars.min(), 0.5), log.stars.max()]),
    }


def predict(fitted: Arrays, history: Histories, movies: np.ndarray) -> np.ndarray:
    """Stars for some movies, from one history."""
    present = history.present[0]
    rated, moods = history.movies[0, present], history.decays[0][[0, 1, 3]][:, present]
    inputs = np.concatenate([fitted["inputs"].take(rated, axis=0), moods.T * SPREAD["mood"]], axis=1)
    gram = inputs.T @ inputs
    gram.flat[:: len(gram) + 1] += 1
    weights = np.linalg.solve(gram, (history.stars[0, present] - fitted["expected"][rated]) @ inputs)
    mood = SPREAD["mood"] * moods[:, :1].sum(axis=1) @ weights[-len(moods) :]
    stars = fitted["expected"][movies] + fitted["inputs"][movies] @ weights[: -len(moods)] + mood
    return np.clip(stars.astype(float), *fitted["range"])
