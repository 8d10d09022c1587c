"""The retrieval stage: a linear imitation of the model picks the movies that the model then ranks.

It is fitted to the model's own scores for the dataset's users, and lengthened until it keeps their top tens.
So it serves only those users, and only on a catalogue that is too large to score whole.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from features.retrieval import retrieval_features
from features.sets import Arrays, Context
from recsys.movies.options import best_first
from recsys.movies.task import TOP

SCORED_WHOLE = 20_000  # a catalogue of up to this many movies needs no retrieval
SHORTEST, LONGEST = 256, 4096  # candidates that are retrieved
RECALL = 0.99  # of the model's top tens
LONGEST_LIST = 24  # the places of a ranking that retrieval fills; the later ones come from every movie
HEAD, TAIL = 800, 1500  # the imitation is fitted on each history's best movies and a sample of the rest
RIDGE, MAX_STEPS = 0.01, 40  # of the imitation's fit


@dataclass(frozen=True)
class CandidateGenerator:
    """Keeps the `size` movies whose retrieval features have the highest sum under `weights`."""

    weights: np.ndarray
    size: int

    def candidates(self, context: Context, allowed: np.ndarray) -> np.ndarray:
        """The part of a mask [Q, movies] that is worth scoring for the top of each history's list."""
        if len(context.catalogue) <= SCORED_WHOLE or self.size >= len(context.catalogue):
            return allowed
        guesses = np.where(allowed, self._guesses(context), -np.inf)
        least = np.partition(guesses, -self.size, axis=1)[:, -self.size, None]
        return allowed & ((guesses >= least) | (context.histories.users[:, None] < 0))

    def _guesses(self, context: Context) -> np.ndarray:
        """[Q, movies]: the imitation's scores. Summing by code before looking up movies saves the most."""
        guesses, used = np.zeros((len(context.histories.users), len(context.catalogue)), np.float32), 0
        for signals, codes in retrieval_features(context):
            summed = np.tensordot(self.weights[used : (used := used + len(signals))], signals, 1)
            guesses += summed if codes is None else summed.take(codes, axis=1)
        return guesses

    def arrays(self) -> Arrays:
        return {"weights": self.weights, "size": np.array(self.size)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "CandidateGenerator":
        return cls(arrays["weights"], int(arrays["size"]))

    @classmethod
    def fit(cls, score: Callable[[Context], np.ndarray], contexts: Iterable[Context]) -> "CandidateGenerator":
        """Imitates `score` on some histories, each with every unrated movie as its candidates."""
        samples = [
            (_signals(each), score(each))
            for each in contexts
            if len(each.catalogue) > SCORED_WHOLE and each.candidates.size > SHORTEST
        ]
        if not samples:
            return cls(np.zeros(0, np.float32), np.iinfo(np.int32).max)
        weights, places = _imitate(samples), []
        for signals, scores in samples:
            guesses = weights @ signals
            places.append((guesses >= guesses[best_first(scores, TOP), None]).sum(axis=1))
        return cls(weights, int(np.clip(np.quantile(np.concatenate(places), RECALL), SHORTEST, LONGEST)))


def _signals(context: Context) -> np.ndarray:
    """[signals, C]"""
    movies = context.candidates[0]
    return np.vstack(
        [
            each[:, 0].take(movies if codes is None else codes[movies], axis=1)
            for each, codes in retrieval_features(context)
        ]
    )


def _imitate(samples: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The weights whose softmax over the catalogue is likeliest to pick each history's best movies.

    Least squares on the scores would spend itself on the thousands of movies that are never listed.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    size = min(len(scores) for _, scores in samples)
    head, stride = min(size, HEAD), max(1, size // TAIL)
    places = np.r_[:head, head:size:stride]
    stands_for = np.log(np.where(places < head, 1, stride))
    signals = np.array(
        [each[:, np.argsort(-scores, kind="stable")[places]] for each, scores in samples], float
    )
    deviations = signals.std(axis=(0, 2)) + 1e-6
    signals /= deviations[:, None]
    wanted = signals[:, :, :LONGEST_LIST].mean(axis=2).sum(axis=0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = weights @ signals + stands_for
        totals = logsumexp(logits, axis=1, keepdims=True)
        expected = (signals @ np.exp(logits - totals)[..., None]).sum(axis=(0, 2))
        return (
            totals.sum() - wanted @ weights + RIDGE * weights @ weights,
            expected - wanted + 2 * RIDGE * weights,
        )

    fitted = minimize(
        loss, np.zeros(len(deviations)), jac=True, method="L-BFGS-B", options={"maxiter": MAX_STEPS}
    )
    return (fitted.x / deviations).astype(np.float32)
