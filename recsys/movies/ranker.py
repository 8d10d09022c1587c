"""From histories to a ranking of movie indices: choose candidates, score them, re-rank, and cut to N."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from features.catalogue import Catalogue
from features.histories import Histories
from features.log import DISLIKED, LIKED
from features.sets import Arrays, Context
from features.statistics.ease import EASE
from features.statistics.popularity import LOG_COUNT, LOG_LIKES, POPULARITY
from features.statistics.taste import LIKED_TOGETHER, RATED_TOGETHER
from recsys.movies.candidates import LONGEST_LIST, CandidateGenerator
from recsys.movies.model import MovieModel, Predictions
from recsys.movies.options import Options, best_first
from recsys.movies.task import VISIT, Horizon
from recsys.movies.taste_fit import TASTE_FIT, Strands, taste_fit

LESS_KNOWN, VARIETY, RETRIEVAL, OBJECTIONS = "less-known", "variety", "retrieval", "objections"
NICHE_STRENGTH = 1.5  # score lost for each factor e in a movie's number of ratings, with the slider at 1
VARIETY_STRENGTH = 5.0  # score lost by a twin of a movie further up the list, with the slider at 1
GREEDY_PLACES, GREEDY_POOL = 100, 1000  # these places are filled one by one, from this many best movies
NOTABLE_OFFER = 0.3  # a strand that adds this much to a pick is named as a reason
AUDIENCE_SHARE, GENRE_SHARE = 0.4, 0.2  # of likeness: for each of the two taste vectors, and for the genres
BEARABLE = 3.0  # together, someone objects to a movie whose predicted stars are lower
OBJECTION_STRENGTH = 10.0  # score lost for each star short of that, and for a genre that someone rules out


@dataclass(frozen=True)
class Ranked:
    """A list, best first. `adjustments` are what the steps after the model added to `scores`.

    `stars` are the lowest predicted among the people. `strands` names, by place, any strand that won it.
    """

    movies: np.ndarray
    scores: np.ndarray
    stars: np.ndarray
    adjustments: Arrays
    strands: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranker:
    """A model with the statistics that it reads: those of the training rows, or of all ratings."""

    model: MovieModel
    catalogue: Catalogue
    statistics: dict[str, Arrays]
    generators: Mapping[Horizon, CandidateGenerator] = field(default_factory=dict)

    def context(self, history: Histories) -> Context:
        return Context(self.catalogue, self.statistics, history)

    def rank(
        self, contexts: Sequence[Context], allowed: np.ndarray, options: Options, together: bool = False
    ) -> Ranked:
        """The best of the mask `allowed`, for one history or by the mean score over several.

        A list is the start of one ranking, whatever its length. `together` heeds everyone's objections.
        """
        movies, generator = np.flatnonzero(allowed), self.generators.get(self.model.served(options.horizon))
        if not len(movies):
            return Ranked(movies, np.zeros(0), np.zeros(0), {})
        if generator and not (together or options.off or options.niche or options.variety):
            retrieved = generator.candidates(contexts[0], movies)
            if len(retrieved) < len(movies):
                return self._retrieved_first(contexts, retrieved, movies, options)
        return self._best(contexts, movies, options, together and not is_empty(contexts[0]))

    def score(self, context: Context, options: Options) -> tuple[Predictions, Arrays]:
        """One history's predictions, and its taste fit if it has one, apart from the strands.

        With no history to go on, the score is how widely liked each movie is.
        """
        predicted = self.model.predict(context, options.horizon, options.off)
        if (own_time := context.histories.as_rated()) is not context.histories:
            # What is new today has no bearing on what someone would think of a movie.
            then = self.model.predict(
                self.context(own_time).on(context.candidates), options.horizon, options.off
            )
            predicted = predicted._replace(stars=then.stars)
        if is_empty(context):
            liked = context.of_candidates(self.statistics[POPULARITY.name]["traits"][:, LOG_LIKES])
            return predicted._replace(scores=liked.astype(float)), {}
        if VISIT not in self.model.horizons:
            return predicted, {}
        uses_ease = any(EASE in each.needs for each in self.model.layout.sets if each.name not in options.off)
        return predicted, {TASTE_FIT: taste_fit(context, predicted, options.horizon, uses_ease)}

    @cached_property
    def likeness(self) -> np.ndarray:
        """[movies, D], at most unit length: mostly who watches and likes a movie, partly its genres."""
        tastes = [self.statistics[s.name] for s in (RATED_TOGETHER, LIKED_TOGETHER)]
        parts = [taste["vectors"] / taste["norms"][:, None] * AUDIENCE_SHARE**0.5 for taste in tastes]
        return np.concatenate([*parts, self.catalogue.fields["genre"].vectors * GENRE_SHARE**0.5], axis=1)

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
        adjustments = {name: np.r_[part, tail.adjustments[name]] for name, part in head.adjustments.items()}
        if (lowered := scores - np.r_[head.scores, tail.scores]).any():
            adjustments[RETRIEVAL] = lowered
        return Ranked(
            np.r_[head.movies, tail.movies], scores, np.r_[head.stars, tail.stars], adjustments, head.strands
        )

    def _best(
        self, contexts: Sequence[Context], movies: np.ndarray, options: Options, together: bool = False
    ) -> Ranked:
        predicted, fits = zip(*(self.score(each.on(movies[None]), options) for each in contexts), strict=True)
        logits = np.mean([each.scores[0] for each in predicted], axis=0)
        adjustments = {name: np.mean([each[name] for each in fits], axis=0) for name in fits[0]}
        if options.niche:
            fame = self.statistics[POPULARITY.name]["traits"][:, LOG_COUNT]
            adjustments[LESS_KNOWN] = options.niche * NICHE_STRENGTH * (fame.max() / 2 - fame[movies])
        scores = sum(adjustments.values(), logits)
        if together:
            objections = sum(
                _objections(c, movies, p.stars[0]) for c, p in zip(contexts, predicted, strict=True)
            )
            # Whatever anyone objects to comes after all the rest, even once variety has lowered those.
            behind = np.ptp(scores) + VARIETY_STRENGTH
            adjustments[OBJECTIONS] = np.where(objections, -behind - OBJECTION_STRENGTH * objections, 0)
            scores = scores + adjustments[OBJECTIONS]

        calibrated = TASTE_FIT in adjustments and options.horizon == VISIT and not together
        won: dict[int, str] = {}
        if calibrated or options.variety:
            order, bonus, penalty, won = self._greedy(
                contexts[0] if calibrated else None, movies, scores, options
            )
            if options.variety:
                adjustments[VARIETY] = -penalty
            scores = scores - penalty
            if calibrated:
                # A strand may win a place by more than it needs. Scores never rise down a list.
                bonus[order] = np.minimum.accumulate((scores + bonus)[order]) - scores[order]
                adjustments[TASTE_FIT] += bonus
                scores[order] = np.minimum.accumulate((scores + bonus)[order])
        else:
            order = best_first(scores, options.n)
        stars = np.min([each.stars[0, order] for each in predicted], axis=0)
        return Ranked(
            movies[order],
            scores[order],
            stars,
            {name: part[order] for name, part in adjustments.items()},
            won,
        )

    def _greedy(
        self, context: Context | None, movies: np.ndarray, scores: np.ndarray, options: Options
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[int, str]]:
        """Fill the top places one by one, for the strands of `context`'s taste and for variety.

        Variety is maximal marginal relevance (Carbonell and Goldstein, 1998). Returns the order of the list,
        every movie's bonus and penalty, and the strand that won each place, if one did.
        """
        pool, strength = best_first(scores, GREEDY_POOL), options.variety * VARIETY_STRENGTH
        strands = context and Strands.of(context, self.likeness, movies[pool])
        if strength:
            vectors = np.hstack(
                [self.likeness[movies[pool]], self.catalogue.fields["genre"].vectors[movies[pool]]]
            )
        bonus, penalty = np.zeros(len(movies)), np.full(len(movies), strength, float)
        sameness, waiting, picks, won = np.zeros(len(pool)), np.ones(len(pool), bool), [], {}
        for place in range(min(options.n, GREEDY_PLACES, len(pool))):
            merit = np.where(waiting, scores[pool] - sameness, -np.inf)
            if strands:
                merit += strands.affinity
            pick = int(merit.argmax())
            if strands:
                offers = strands.bonuses()
                best_offers, unaided = offers.max(axis=0, initial=0), pick
                pick = int((merit + best_offers).argmax())
                bonus[pool[pick]] = best_offers[pick] + strands.affinity[pick]
                if pick != unaided and best_offers[pick] >= NOTABLE_OFFER:
                    won[place] = str(strands.genres[offers[:, pick].argmax()])
                strands.place(pick)
            waiting[pick] = False
            picks.append(pool[pick])
            if strength:
                sameness = np.maximum(sameness, waiting * strength * (vectors @ vectors[pick]) / 2)
        penalty[pool] = sameness
        if len(picks) < options.n:
            rest = np.delete(np.arange(len(movies)), picks)
            picks.extend(rest[best_first((scores - penalty)[rest], options.n - len(picks))])
        return np.array(picks), bonus, penalty, won


def _objections(context: Context, movies: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """[C]: how many stars short of bearable someone would find a movie, plus its genres that they rule out.

    They rule out a genre of which they have disliked a movie and liked none.
    """
    _, rated, given = context.histories.lifetimes
    holds = context.catalogue.fields["genre"].holds
    ruled_out = holds[rated[given < DISLIKED]].any(axis=0) & ~holds[rated[given >= LIKED]].any(axis=0)
    return np.maximum(BEARABLE - stars, 0) + holds[movies] @ ruled_out


def is_empty(context: Context) -> bool:
    return not context.histories.length[0]
