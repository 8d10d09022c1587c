"""The retrieval stage: a linear imitation of the scores picks the movies that the model then ranks.

It serves only a catalogue that is too large to score whole. A run's imitation is fitted to its scores for the
dataset's users, and lengthened until it keeps their top tens. Any other list, such as a newcomer's, a group's
or one with a filter or a slider, first scores a sample of movies, and fits an imitation of its own to those.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from features.retrieval import Signals, retrieval_features
from features.sets import Arrays, Context
from features.statistics.popularity import POPULARITY
from recsys.movies.model import MovieModel
from recsys.movies.options import best_first
from recsys.movies.task import TOP
from recsys.movies.taste_fit import thin_evidence

SCORED_WHOLE = 20_000  # a catalogue of up to this many movies needs no retrieval
SHORTEST, LONGEST = 1024, 4096  # candidates that a run's imitation retrieves
RECALL = 0.99  # of the top tens that it was fitted on
MARGIN = 2  # it retrieves this many times as many as that takes
OWN_SIZE, KEPT_PROBES = 800, 900  # candidates that a list's own imitation adds to the best of its sample
VARIED_SIZE = 3000  # and this many more with variety at 1, which picks from far down the scores
LONGEST_LIST = 24  # the places of a ranking that retrieval fills; the later ones come from every movie
BEST, OTHERS = 600, 500  # an imitation is fitted on so many of the best movies, and an even sample of all
EMPHASISED = 256  # the place by score at which a movie counts half as much in that fit
RIDGE = 0.001  # as a share of each signal's variance
FEW_OUTPUTS = 8  # a learned table with no more gives signals too


@dataclass(frozen=True)
class CandidateGenerator:
    """Keeps the `size` movies whose `signals` have the highest sum under `weights`."""

    weights: np.ndarray
    size: int

    def serves(self, movie_count: int) -> bool:
        return max(SCORED_WHOLE, self.size) < movie_count

    def candidates(self, model: MovieModel, context: Context, allowed: np.ndarray) -> np.ndarray:
        """The part of a mask [Q, movies] that is worth scoring for the top of each dataset user's list."""
        return _highest(_summed(self.weights, signals(model, context), allowed.shape), allowed, self.size)

    def own_candidates(
        self,
        model: MovieModel,
        contexts: Sequence[Context],
        allowed: np.ndarray,
        score: Callable[[np.ndarray], np.ndarray],
        variety: float,
        adjustment: np.ndarray,
    ) -> np.ndarray:
        """The part of a mask [1, movies] that is worth scoring for any one list, of one history or several.

        `score` gives that list's scores of the movies in a mask, which include a known `adjustment` [movies].
        """
        size = OWN_SIZE + round(variety * VARIED_SIZE)
        if np.count_nonzero(allowed) <= 2 * BEST + OTHERS + KEPT_PROBES + size:
            return allowed
        own = [signals(model, each) for each in contexts]  # A group's are added up.
        groups = [
            Signals(sum((each.values for each in same[1:]), same[0].values), same[0].codes)
            for same in zip(*own, strict=True)
        ]
        guesses = _summed(self.weights, groups, allowed.shape) / len(contexts) + adjustment
        probe = _sample(guesses, allowed)
        probed, scores = np.zeros(0, int), np.zeros(0)
        # The run's imitation may be far off, so the first fit only finds the movies that the second needs.
        for count in (BEST, size):
            probed, scores = np.r_[probed, np.flatnonzero(probe)], np.r_[scores, score(probe)]
            guesses = _summed(_regression([(_at(groups, probed), scores)]), groups, allowed.shape)
            guesses[0, probed] = -np.inf
            probe = _highest(guesses, allowed, count)
        probe[0, probed[best_first(scores, KEPT_PROBES)]] = True
        return probe

    def arrays(self) -> Arrays:
        return {"weights": self.weights, "size": np.array(self.size)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "CandidateGenerator":
        return cls(arrays["weights"], int(arrays["size"]))

    @classmethod
    def fit(
        cls, model: MovieModel, score: Callable[[Context], np.ndarray], contexts: Iterable[Context]
    ) -> "CandidateGenerator":
        """Imitates `score` on some histories, each with every unrated movie as its candidates."""
        samples = [
            (_at(signals(model, each), each.candidates[0]), score(each))
            for each in contexts
            if len(each.catalogue) > SCORED_WHOLE and each.candidates.size > SHORTEST
        ]
        if not samples:
            return cls(np.zeros(0, np.float32), np.iinfo(np.int32).max)
        chosen = [_sample(scores[None], np.ones((1, len(scores)), bool))[0] for _, scores in samples]
        weights = _regression(
            (values[:, own], scores[own]) for (values, scores), own in zip(samples, chosen, strict=True)
        )
        places = []
        for values, scores in samples:
            guesses = weights @ values
            places.append((guesses >= guesses[best_first(scores, TOP), None]).sum(axis=1))
        return cls(weights, int(np.clip(MARGIN * np.quantile(places, RECALL), SHORTEST, LONGEST)))


def signals(model: MovieModel, context: Context) -> list[Signals]:
    """The retrieval features, the penalty for thin evidence, the genres, and the learned tables' outputs."""
    fields, count = context.catalogue.fields, len(context.histories.users)
    by_field = {"genre": [np.sign(fields["genre"].matrix).T[:, None].repeat(count, axis=1)]}
    for _, cross in model.layout.crosses:
        if fields[cross.candidate_field].varies and model.network.table(cross.name).outputs <= FEW_OUTPUTS:
            by_field.setdefault(cross.candidate_field, []).append(context.once(model.table_scores, cross))
    return [
        *retrieval_features(context),
        Signals(thin_evidence(context[POPULARITY]["counts"])[None, None], None),
        *(Signals(np.concatenate(each), fields[name].codes) for name, each in by_field.items()),
    ]


def _summed(weights: np.ndarray, groups: list[Signals], shape: tuple[int, ...]) -> np.ndarray:
    """[Q, movies]: the signals' weighted sum. A run of format 1 has weights for only the first groups."""
    total, looked_up, used = np.zeros(shape, np.float32), np.zeros(shape[::-1], np.float32), 0
    for values, codes in groups:
        if len(own := weights[used : (used := used + len(values))]):
            summed = np.dot(own, values.reshape(len(own), -1)).reshape(values.shape[1:])
            if codes is None:
                total += summed
            else:  # A movie's code is looked up once for all the histories.
                looked_up += summed.T.take(codes, axis=0)
    total += looked_up.T
    return total


def _at(groups: list[Signals], movies: np.ndarray) -> np.ndarray:
    """[signals, C]: one history's, for some movies."""
    return np.vstack([values[:, 0, movies if codes is None else codes[movies]] for values, codes in groups])


def _highest(guesses: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """A mask of each row's `count` highest guesses among those `allowed`."""
    kept = np.zeros_like(allowed)
    for row, own in zip(kept, np.where(allowed, guesses, -np.inf), strict=True):
        row[best_first(own, count)] = True
    return kept & allowed


def _sample(guesses: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """A mask [1, movies] of those to fit an imitation on."""
    sample, movies = _highest(guesses, allowed, BEST), np.flatnonzero(allowed)
    sample[0, movies[:: max(len(movies) // OTHERS, 1)]] = True
    return sample


def _regression(samples: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Ridge regression of lists' scores [C] on their signals [signals, C], with an intercept for each list.

    The best movies count most. Plain least squares would spend itself on those that are never listed.
    """
    grams, moments = [], []
    for values, scores in samples:
        emphasis = 1 / (EMPHASISED + np.argsort(np.argsort(-scores)))
        centred = values - (values @ emphasis)[:, None] / emphasis.sum()
        weighted = centred * emphasis
        grams.append(weighted @ centred.T)
        moments.append(weighted @ scores)
    gram = np.sum(grams, axis=0)
    return np.linalg.solve(gram + np.diag(RIDGE * np.diag(gram) + 1e-6), np.sum(moments, axis=0)).astype(
        np.float32
    )
