"""The retrieval stage: a linear imitation of the model picks the movies that the model then ranks.

It is fitted to the model's own scores, and lengthened until it keeps the model's top tens, so it changes how
long a list takes and rarely what is in it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from features.sets import Arrays, Context
from features.sketch import sketch
from recsys.ranking.model import MovieModel

SHORTEST = 384
RECALL = 0.98  # of the model's top tens
TOP = 10
LONGEST_LIST = 24  # longer lists score every movie
FOCUS = 600  # the imitation is fitted around each history's best movies, where it has to be right


@dataclass(frozen=True)
class Shortlist:
    weights: np.ndarray
    size: int

    def candidates(self, context: Context, allowed: np.ndarray, n: int) -> np.ndarray:
        """The movies worth scoring for a top-n among the mask `allowed`, in catalogue order."""
        movies = np.flatnonzero(allowed)
        if n > LONGEST_LIST or len(movies) <= self.size:
            return movies
        guesses = (self.weights @ sketch(context)).take(movies)
        return movies[guesses >= np.partition(guesses, -self.size)[-self.size]]

    def arrays(self) -> Arrays:
        return {"weights": self.weights, "size": np.array(self.size)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Shortlist":
        return cls(arrays["weights"], int(arrays["size"]))

    @classmethod
    def fit(cls, model: MovieModel, contexts: Iterable[Context]) -> "Shortlist":
        """From some histories, each with every unrated movie as its candidates."""
        samples = [
            (sketch(c)[:, c.candidates[0]], model.scores(c)) for c in contexts if c.candidates.size > SHORTEST
        ]
        if not samples:
            return cls(np.zeros(0, np.float32), np.iinfo(np.int32).max)
        weights = _regress(samples)
        weights = _regress(
            [
                (signals[:, near], scores[near])
                for signals, scores in samples
                for near in [_best(scores, FOCUS) | _best(weights @ signals, FOCUS)]
            ]
        )
        places = [
            (guesses >= guesses[_best(scores, TOP), None]).sum(axis=1)
            for signals, scores in samples
            for guesses in [weights @ signals]
        ]
        return cls(weights, max(SHORTEST, int(np.quantile(np.concatenate(places), RECALL))))


def _best(values: np.ndarray, count: int) -> np.ndarray:
    mask = np.zeros(len(values), bool)
    mask[np.argsort(values)[-count:]] = True
    return mask


def _regress(samples: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Least squares of scores on signals, with a level of its own for each history."""
    centred = [
        (signals - signals.mean(axis=1, keepdims=True, dtype=float), scores) for signals, scores in samples
    ]
    gram = np.sum([signals @ signals.T for signals, _ in centred], axis=0)
    pull = np.sum([signals @ scores for signals, scores in centred], axis=0)
    return np.linalg.solve(gram + np.eye(len(gram)), pull).astype(np.float32)
