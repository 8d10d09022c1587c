"""From histories to a ranking of movie indices: choose candidates, score them, re-rank, and cut to N."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from features.catalogue import NO_TASTE, Catalogue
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
MOST_AT_ONCE, BLOCK_CELLS = 32, 750_000  # lists that are made together, and those lists x movies
MOST = 0.5  # of the catalogue; past this, scoring all of it in order is quicker than picking the candidates
UNFILTERED = 0.95  # of the catalogue; filters that leave this much change little for retrieval
NICHE_STRENGTH = 1.5  # score lost for each factor e in a movie's number of ratings, with the slider at 1
VARIETY_STRENGTH = 5.0  # score lost by a twin of a movie further up the list, with the slider at 1
GREEDY_PLACES, GREEDY_POOL = 100, 1000  # these places are filled one by one, from this many best movies
AUDIENCE_SHARE, GENRE_SHARE = 0.4, 0.2  # of likeness: for each of the two taste vectors, and for the genres
SHORTFALL_STRENGTH = 10.0  # score that retrieval takes off for each star under `min_stars`
BEARABLE = 3.0  # together, someone objects to a movie whose predicted stars are lower
OBJECTION_STRENGTH = 10.0  # score lost for each star short of that, and for a genre that someone rules out


@dataclass(frozen=True)
class Ranked:
    """A list, best first. `adjustments` are what the steps after the model added to `scores`.

    `own_stars` [movies, people] are each one's predicted stars.
    `strands` names, by place, any strand that won it.
    """

    movies: np.ndarray
    scores: np.ndarray
    own_stars: np.ndarray
    adjustments: Arrays
    strands: Mapping[int, str] = field(default_factory=dict)

    @property
    def stars(self) -> np.ndarray:
        """The lowest predicted among the people."""
        return self.own_stars.min(axis=1)

    def at(self, places: np.ndarray) -> "Ranked":
        """The movies at these places, in that order."""
        adjustments = {name: part[places] for name, part in self.adjustments.items()}
        return Ranked(self.movies[places], self.scores[places], self.own_stars[places], adjustments)

    def adjusted(self, name: str, change: np.ndarray) -> "Ranked":
        """With `change` added to the scores, and to the adjustment of that name."""
        adjustments = self.adjustments | {name: self.adjustments.get(name, 0) + change}
        return replace(self, scores=self.scores + change, adjustments=adjustments)


@dataclass(frozen=True)
class Ranker:
    """A model with the statistics that it reads: those of the training rows, or of all ratings.

    The `textbook` model's lists are its own scores, with no taste fit.
    """

    model: MovieModel
    catalogue: Catalogue
    statistics: dict[str, Arrays]
    textbook: bool = False
    generators: Mapping[Horizon, CandidateGenerator] = field(default_factory=dict)

    @property
    def at_once(self) -> int:
        """How many lists are best made together."""
        return max(1, min(MOST_AT_ONCE, BLOCK_CELLS // len(self.catalogue)))

    def context(self, history: Histories) -> Context:
        return Context(self.catalogue, self.statistics, history)

    def knows(self, history: Histories, options: Options) -> bool:
        """Whether the model has anything to go on: a rating, or a field of the user that it reads."""
        sets = (each for each in self.model.layout.sets if each.name not in options.off)
        fields = (self.catalogue.fields[name] for each in sets for name in each.user_fields)
        return bool(history.length[0]) or any(each.token[history.users[0]] >= 0 for each in fields)

    def rank(
        self, contexts: Sequence[Context], allowed: np.ndarray, options: Options, together: bool = False
    ) -> Ranked:
        """The best of the mask `allowed`, for one history or by the mean score over several.

        A list is the start of one ranking, whatever its length. `together` heeds everyone's objections.
        """
        return self.rank_each(contexts, allowed[None], options, together)[0]

    def rank_each(
        self, contexts: Sequence[Context], allowed: np.ndarray, options: Options, together: bool = False
    ) -> list[Ranked]:
        """`rank` for Q lists at once. Each context has Q histories, and `allowed` is [Q, movies]."""
        retrieved = self._retrieved(contexts, allowed, options, together)
        lists = []
        for row, (own, scored) in enumerate(self._scored(contexts, retrieved, options, together)):
            if len(scored.movies) == np.count_nonzero(allowed[row]):
                lists.append(self._best(own[0], scored, options, together))
                continue
            listed = self._best(own[0], scored, replace(options, n=min(options.n, LONGEST_LIST)), together)
            if len(listed.movies) < options.n:
                whole = next(self._scored(own, allowed[row, None], options, together))[1]
                listed = _continued(listed, self._best(own[0], whole, options, together), options.n)
            lists.append(listed)
        return lists

    def rank_unrated(
        self, context: Context, options: Options, allowed: np.ndarray | bool = True
    ) -> list[Ranked]:
        """A list for each history, of the `allowed` movies that it has not rated."""
        rated = context.histories.lifetimes
        masks = np.empty((len(context.histories.users), len(self.catalogue)), bool)
        masks[:] = allowed
        masks[rated.history, rated.movies] = False
        return self.rank_each([context], masks, options)

    def _retrieved(
        self, contexts: Sequence[Context], allowed: np.ndarray, options: Options, together: bool
    ) -> np.ndarray:
        """The part of `allowed` that is worth scoring for the top of each list."""
        generator = self.generators.get(self.model.served(options.horizon))
        if not generator or not generator.serves(len(self.catalogue)):
            return allowed

        def score(own: list[Context], movies: np.ndarray) -> np.ndarray:
            scored = next(self._scored(own, movies, options, together))[1]
            return scored.scores - SHORTFALL_STRENGTH * np.maximum((options.min_stars or 0) - scored.stars, 0)

        plain = not (together or options.off or options.niche or options.variety or options.min_stars)
        histories = contexts[0].histories
        passed = histories.length + [np.count_nonzero(row) for row in allowed]
        users = (histories.users >= 0) & (histories.length > 0)
        # The run's own imitation was fitted on these lists.
        usual = plain & users & (passed >= UNFILTERED * len(self.catalogue))
        retrieved = generator.candidates(self.model, contexts[0], allowed) if usual.any() else allowed.copy()
        for row in np.flatnonzero(~usual).tolist():
            own = [each.of_history(row) for each in contexts]
            retrieved[row] = generator.own_candidates(
                self.model,
                own,
                allowed[row, None],
                partial(score, own),
                options.variety,
                self._less_known(options),
            )
        return retrieved

    def score(self, context: Context, options: Options) -> tuple[Predictions, Arrays]:
        """One history's predictions, and its taste fit if it has one, apart from the strands."""
        return self._with_fit(context, self._predict(context, options), options)

    def _predict(self, context: Context, options: Options) -> Predictions:
        predicted = self.model.predict(context, options.horizon, options.off)
        if not (then := context.once(_as_rated)):
            return predicted
        # What is new today has no bearing on what someone would think of a movie.
        then = then.on(context.span or context.candidates)
        return predicted._replace(stars=self.model.predict(then, options.horizon, options.off).stars)

    def _with_fit(
        self, context: Context, predicted: Predictions, options: Options
    ) -> tuple[Predictions, Arrays]:
        """With nothing to go on, the score is how widely liked each movie is."""
        if not self.knows(context.histories, options):
            liked = context.of_candidates(self.statistics[POPULARITY.name]["traits"][:, LOG_LIKES])
            return predicted._replace(scores=liked.astype(float)), {}
        if self.textbook or VISIT not in self.model.horizons:
            return predicted, {}
        uses_ease = any(EASE in each.needs for each in self.model.layout.sets if each.name not in options.off)
        return predicted, {TASTE_FIT: taste_fit(context, predicted, options.horizon, uses_ease)}

    @cached_property
    def likeness(self) -> np.ndarray:
        """[movies, D], at most unit length: mostly who watches and likes a movie, partly its genres."""
        tastes = [self.statistics[s.name] for s in (RATED_TOGETHER, LIKED_TOGETHER)]
        parts = [taste["vectors"] / taste["norms"][:, None] * AUDIENCE_SHARE**0.5 for taste in tastes]
        return np.concatenate([*parts, self.catalogue.fields["genre"].vectors * GENRE_SHARE**0.5], axis=1)

    def _best(self, context: Context, scored: Ranked, options: Options, together: bool) -> Ranked:
        """The top of a list among some scored movies. One person's list for the next visit is calibrated."""
        if options.min_stars:
            scored = scored.at(np.flatnonzero(scored.stars >= options.min_stars))
        if not len(scored.movies):
            return scored
        if TASTE_FIT in scored.adjustments and options.horizon == VISIT and not together:
            return self._reranked(scored, options, calibrated_to=context)
        if options.variety:
            return self._reranked(scored, options)
        return scored.at(best_first(scored.scores, options.n))

    def _scored(
        self, contexts: Sequence[Context], wanted: np.ndarray, options: Options, together: bool
    ) -> Iterator[tuple[list[Context], Ranked]]:
        """For each row of the mask `wanted` [Q, movies]: its own contexts, and its movies in their order."""
        movies = [np.flatnonzero(row) for row in wanted]
        longest = max(map(len, movies))
        whole = longest > MOST * len(self.catalogue)
        candidates = slice(None) if whole else np.array([np.resize(each, longest) for each in movies])
        predicted = [self._predict(each.on(candidates), options) for each in contexts]
        for row, own in enumerate(movies):
            places = own if whole else slice(len(own))
            alone = [each.of_history(row).on(own[None]) for each in contexts]
            theirs = [Predictions(*(part[row][places][None] for part in each)) for each in predicted]
            yield alone, self._adjusted(alone, theirs, options, together)

    def _adjusted(
        self,
        contexts: Sequence[Context],
        predictions: Sequence[Predictions],
        options: Options,
        together: bool,
    ) -> Ranked:
        """One list's candidates, with every adjustment that does not depend on the list so far."""
        movies = contexts[0].candidates[0]
        predicted, fits = zip(
            *map(partial(self._with_fit, options=options), contexts, predictions), strict=True
        )
        logits = np.mean([each.scores[0] for each in predicted], axis=0)
        stars = np.array([each.stars[0] for each in predicted])
        adjustments = {name: np.mean([each[name] for each in fits], axis=0) for name in fits[0]}
        if options.niche:
            adjustments[LESS_KNOWN] = self._less_known(options)[movies]
        scores = sum(adjustments.values(), logits)
        if together and len(movies) and self.knows(contexts[0].histories, options):
            objections = sum(
                _objections(each, movies, own) for each, own in zip(contexts, stars, strict=True)
            )
            # Whatever anyone objects to comes after all the rest, even once variety has lowered those.
            behind = np.ptp(scores) + VARIETY_STRENGTH
            adjustments[OBJECTIONS] = np.where(objections, -behind - OBJECTION_STRENGTH * objections, 0)
            scores = scores + adjustments[OBJECTIONS]
        return Ranked(movies, scores, stars.T, adjustments)

    def _less_known(self, options: Options) -> np.ndarray:
        """[movies]: what that slider adds to each score."""
        log_counts = self.statistics[POPULARITY.name]["traits"][:, LOG_COUNT]
        return options.niche * NICHE_STRENGTH * (log_counts.max() / 2 - log_counts)

    def _reranked(self, scored: Ranked, options: Options, calibrated_to: Context | None = None) -> Ranked:
        """The top places filled one by one, for variety and for a taste's strands. Later ones go by score."""
        pool, strength = best_first(scored.scores, GREEDY_POOL), options.variety * VARIETY_STRENGTH
        movies, genres = scored.movies[pool], self.catalogue.fields["genre"].vectors
        filled = _fill_greedily(
            scored.scores[pool],
            min(options.n, GREEDY_PLACES, len(pool)),
            Strands.of(calibrated_to, self.likeness, movies) if calibrated_to else None,
            np.hstack([self.likeness[movies], genres[movies]]) if strength else None,
            strength,
        )
        if strength:
            penalties = np.full(len(scored.movies), strength, float)
            penalties[pool] = filled.penalties
            scored = scored.adjusted(VARIETY, -penalties)
        order = pool[filled.picks]
        if len(order) < options.n:
            rest = np.delete(np.arange(len(scored.movies)), order)
            order = np.r_[order, rest[best_first(scored.scores[rest], options.n - len(order))]]
        listed = replace(scored.at(order), strands=filled.strands)
        if not calibrated_to:
            return listed
        # A strand may win a place by more than it needs, so its bonus is cut: scores never rise down a list.
        raised = listed.scores + np.pad(filled.bonuses, (0, len(order) - len(filled.picks)))
        scores = np.minimum.accumulate(raised)
        return replace(listed.adjusted(TASTE_FIT, scores - listed.scores), scores=scores)


def _as_rated(context: Context) -> Context | None:
    """The context as of its users' last ratings, or None if it is so already."""
    histories = context.histories.as_rated()
    return None if histories is context.histories else context.as_of(histories.now)


def _continued(head: Ranked, whole: Ranked, n: int) -> Ranked:
    """The best retrieved movies, then the others of a list from all movies, up to n.

    One that retrieval missed is lowered to stay behind.
    """
    tail = whole.at(np.flatnonzero(~np.isin(whole.movies, head.movies))[: n - len(head.movies)])
    scores = np.r_[head.scores, np.minimum(tail.scores, head.scores.min(initial=np.inf))]
    adjustments = {
        name: np.r_[head.adjustments.get(name, 0 * head.scores), part]
        for name, part in tail.adjustments.items()
    }
    if (lowered := scores - np.r_[head.scores, tail.scores]).any():
        adjustments[RETRIEVAL] = lowered
    stars = np.r_[head.own_stars, tail.own_stars]
    return Ranked(np.r_[head.movies, tail.movies], scores, stars, adjustments, head.strands)


class Filled(NamedTuple):
    """The places that were filled from a pool of C movies."""

    picks: list[int]  # [places] indices into the pool
    bonuses: np.ndarray  # [places] what the strands added to each pick
    strands: dict[int, str]  # by place, the strand that won it
    penalties: np.ndarray  # [C] what variety took from each movie


def _fill_greedily(
    scores: np.ndarray, places: int, strands: Strands | None, vectors: np.ndarray | None, strength: float
) -> Filled:
    """Each place goes to the best of score + the strands' bonus - strength * likeness to an earlier pick.

    The last term is maximal marginal relevance (Carbonell and Goldstein, 1998). `vectors` [C, D] are two
    halves of at most unit length each, so half of their dot product is a likeness of at most 1.
    """
    picks, bonuses, won = [], np.zeros(places), {}
    penalties, waiting = np.zeros(len(scores)), np.ones(len(scores), bool)
    for place in range(places):
        merit = np.where(waiting, scores - penalties, -np.inf)
        pick, bonuses[place], strand = strands.pick(merit) if strands else (int(merit.argmax()), 0.0, "")
        if strand not in NO_TASTE:
            won[place] = strand
        picks.append(pick)
        waiting[pick] = False
        if vectors is not None:
            penalties = np.maximum(penalties, waiting * strength * (vectors @ vectors[pick]) / 2)
    return Filled(picks, bonuses, won, penalties)


def _objections(context: Context, movies: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """[C]: how many stars short of bearable someone would find a movie, plus its genres that they rule out.

    They rule out a genre of which they have disliked a movie and liked none.
    """
    _, rated, given = context.histories.lifetimes
    genre = context.catalogue.fields["genre"]
    disliked, liked = (genre.holds[rated[each]].any(axis=0) for each in (given < DISLIKED, given >= LIKED))
    ruled_out = disliked & ~liked & ~np.isin(genre.labels, NO_TASTE)
    return np.maximum(BEARABLE - stars, 0) + genre.holds[movies] @ ruled_out
