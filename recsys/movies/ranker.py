"""From a history to a list: choose candidates, score them, adjust, and cut to N. Everything is an index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from features.catalogue import Catalogue
from features.histories import Histories
from features.sets import Arrays, Context
from features.statistics.popularity import LOG_COUNT, LOG_LIKES, POPULARITY
from features.statistics.taste import LIKED_TOGETHER, RATED_TOGETHER
from recsys.movies.candidates import LONGEST_LIST, CandidateGenerator
from recsys.movies.model import MovieModel
from recsys.movies.options import Options, best_first

LESS_KNOWN, VARIETY, RETRIEVAL = "less-known", "variety", "retrieval"
NICHE_STRENGTH = 1.5  # score lost for each factor e in a movie's number of ratings, with the slider at 1
VARIETY_STRENGTH = 5.0  # score lost by a twin of a movie further up the list, with the slider at 1
VARIED_PLACES = 100  # a movie is compared with at most this many at the top of the list
VARIETY_POOL = 1000


@dataclass(frozen=True)
class Ranked:
    """A list, best first. `adjustments` are what the steps after the model added to `scores`."""

    movies: np.ndarray
    scores: np.ndarray
    adjustments: dict[str, np.ndarray]


@dataclass(frozen=True)
class Ranker:
    """A model with the statistics that it reads: those of the training rows, or of all ratings."""

    model: MovieModel
    catalogue: Catalogue
    statistics: dict[str, Arrays]
    generator: CandidateGenerator

    def context(self, history: Histories) -> Context:
        return Context(self.catalogue, self.statistics, history)

    def rank(self, contexts: Sequence[Context], allowed: np.ndarray, options: Options) -> Ranked:
        """The best of the mask `allowed`, for one history or by the mean score over several.

        A list is the start of one ranking, whatever its length.
        """
        movies = np.flatnonzero(allowed)
        if not len(movies):
            return Ranked(movies, np.zeros(0), {})
        if not (
            len(contexts) > 1 or options.off or options.niche or options.variety or is_empty(contexts[0])
        ):
            retrieved = self.generator.candidates(contexts[0], movies)
            if len(retrieved) < len(movies):
                return self._retrieved_first(contexts, retrieved, movies, options)
        return self._best(contexts, movies, options)

    def _retrieved_first(
        self, contexts: Sequence[Context], retrieved: np.ndarray, movies: np.ndarray, options: Options
    ) -> Ranked:
        """The best retrieved movies, then all others. One that retrieval missed is lowered to stay behind."""
        head = self._best(contexts, retrieved, replace(options, n=min(options.n, LONGEST_LIST)))
        if options.n <= LONGEST_LIST:
            return head
        rest = np.setdiff1d(movies, head.movies, assume_unique=True)
        tail = self._best(contexts, rest, replace(options, n=options.n - LONGEST_LIST))
        scores = np.r_[head.scores, np.minimum(tail.scores, head.scores[-1])]
        lowered = scores - np.r_[head.scores, tail.scores]
        return Ranked(np.r_[head.movies, tail.movies], scores, {RETRIEVAL: lowered} if lowered.any() else {})

    def _best(self, contexts: Sequence[Context], movies: np.ndarray, options: Options) -> Ranked:
        each = [self.scores(context.on(movies[None]), options) for context in contexts]
        scores, adjustments = np.mean(each, axis=0, dtype=float), {}
        if options.niche:
            fame = self.statistics[POPULARITY.name]["traits"][:, LOG_COUNT]
            adjustments[LESS_KNOWN] = options.niche * NICHE_STRENGTH * (fame.max() / 2 - fame[movies])
            scores += adjustments[LESS_KNOWN]
        if options.variety:
            adjustments[VARIETY] = -self._sameness(movies, scores, options)
            scores += adjustments[VARIETY]
        best = best_first(scores, options.n)
        return Ranked(movies[best], scores[best], {name: part[best] for name, part in adjustments.items()})

    def scores(self, context: Context, options: Options) -> np.ndarray:
        """The model's scores. With no history to go on, how widely liked each movie is."""
        if is_empty(context):
            return self.statistics[POPULARITY.name]["traits"][context.candidates[0], LOG_LIKES]
        return self.model.scores(context, options.off)

    @cached_property
    def likeness(self) -> np.ndarray:
        """[movies, D], at most unit length: mostly who watches and likes a movie, partly its genres."""
        tastes = [self.statistics[s.name] for s in (RATED_TOGETHER, LIKED_TOGETHER)]
        parts = [taste["vectors"] / taste["norms"][:, None] * 0.4**0.5 for taste in tastes]
        return np.concatenate([*parts, self.catalogue.fields["genre"].vectors * 0.2**0.5], axis=1)

    def _sameness(self, movies: np.ndarray, scores: np.ndarray, options: Options) -> np.ndarray:
        """Each movie's penalty for resembling one above it, picking greedily (maximal marginal relevance)."""
        strength = options.variety * VARIETY_STRENGTH
        pool = best_first(scores, VARIETY_POOL)
        vectors = np.hstack(
            [self.likeness[movies[pool]], self.catalogue.fields["genre"].vectors[movies[pool]]]
        )
        penalties, waiting = np.zeros(len(pool)), np.ones(len(pool), bool)
        for _ in range(min(options.n, VARIED_PLACES, len(pool))):
            pick = np.argmax(np.where(waiting, scores[pool] - penalties, -np.inf))
            waiting[pick] = False
            penalties = np.maximum(penalties, waiting * strength * (vectors @ vectors[pick]) / 2)
        result = np.full(len(movies), strength, float)
        result[pool] = penalties
        return result


def is_empty(context: Context) -> bool:
    return not context.histories.length[0]
