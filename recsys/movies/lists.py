"""One finished list, for one person or for several who watch together, with its parts and its reasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from features.columns import COUNT, MEAN
from features.log import DISLIKED
from features.sets import Context
from recsys.movies.explain import BASELINE, score_parts
from recsys.movies.options import Options
from recsys.movies.people import Person
from recsys.movies.ranker import OBJECTIONS, Ranked, Ranker, is_empty
from recsys.movies.reasons import Fans, cited
from recsys.movies.table import MovieTable

MODEL, POPULAR, LEAST_DISLIKED = "model", "popular", "least disliked"  # where a pick comes from
NO_HISTORY = "Popular: many people liked it, and there are no ratings of yours to go on yet"
NO_AGREEMENT = "Nothing left suits everyone, and this is among the least disliked"
NOTHING_STANDS_OUT = "No one thing stands out: its score is the sum of small parts"
CHUNK = 25  # picks that are explained at a time
MIN_PART = 0.1  # of a logit, for a feature set's phrase
MAX_REASONS = 3
LOVED_STARS, LOVED_RATINGS, LOVED_AUDIENCE = 3.9, 20, 0.02  # a mean, and raters: a number and a share of all


@dataclass(frozen=True)
class Listed:
    """A ranking, with each pick's source and, if they were asked for, its reasons and its score's parts."""

    ranked: Ranked
    sources: list[str]
    reasons: list[list[str]]
    parts: list[dict[str, float]]


@dataclass(frozen=True)
class Lister:
    """Makes lists from a ranker, and words their reasons."""

    ranker: Ranker
    table: MovieTable
    fans: Fans

    def list_for(self, people: Sequence[Person], allowed: np.ndarray, options: Options) -> Listed:
        """The best movies in the mask `allowed` that none of the people has seen."""
        allowed = allowed.copy()
        for person in people:
            allowed[person.seen] = False
        raters = [person for person in people if person.history.length[0]] or people[:1]
        contexts = [self.ranker.context(person.history) for person in raters]
        ranked = self.ranker.rank(contexts, allowed, options, together=len(people) > 1)
        objected = ranked.adjustments.get(OBJECTIONS, np.zeros(len(ranked.movies))) < 0
        sources = [
            POPULAR if is_empty(contexts[0]) else LEAST_DISLIKED if each else MODEL for each in objected
        ]
        listed = Listed(ranked, sources, [], [])
        names = [person.name if len(people) > 1 else "" for person in raters]
        for first in range(0, len(ranked.movies) if options.explain else 0, CHUNK):
            self._explain(listed, range(first, min(first + CHUNK, len(sources))), contexts, names, options)
        return listed

    def _explain(
        self, listed: Listed, places: range, contexts: list[Context], names: list[str], options: Options
    ) -> None:
        """Add the parts and the reasons of some places. A group's parts are the mean of its members'."""
        ranked, model = listed.ranked, self.ranker.model
        adjustments = [
            {name: float(part[place]) for name, part in ranked.adjustments.items()} for place in places
        ]
        if is_empty(contexts[0]):
            for place, moved in zip(places, adjustments, strict=True):
                listed.parts.append({BASELINE: float(ranked.scores[place]) - sum(moved.values())} | moved)
                listed.reasons.append([NO_HISTORY])
            return
        contexts = [each.on(ranked.movies[None, places]) for each in contexts]
        lifetimes = [each.histories.lifetimes for each in contexts]
        disliked = np.concatenate([movies[stars < DISLIKED] for _, movies, stars in lifetimes])
        parts = [score_parts(model, each, model.head(options.horizon), options.off) for each in contexts]
        films = [cited(self.ranker, self.fans, each, disliked, options) for each in contexts]
        for row, (place, moved) in enumerate(zip(places, adjustments, strict=True)):
            mean = {name: float(np.mean([each[name][row] for each in parts])) for name in parts[0]}
            listed.parts.append(mean | moved)
            personal = [NO_AGREEMENT] if listed.sources[place] == LEAST_DISLIKED else []
            personal += [
                self._because(name, own[row]) for name, own in zip(names, films, strict=True) if own[row]
            ]
            general = (
                [f"For the {ranked.strands[place]} side of your taste"] if place in ranked.strands else []
            )
            general += self._acclaim(ranked.movies[place])
            raising = [
                s for s in model.layout.sets if s.reason and all(p[s.name][row] >= MIN_PART for p in parts)
            ]
            general += dict.fromkeys(s.reason for s in sorted(raising, key=lambda s: -mean[s.name]))
            reasons = personal + general[: max(MAX_REASONS - max(len(personal), 1), 0)]
            listed.reasons.append(reasons or [NOTHING_STANDS_OUT])

    def _because(self, name: str, films: list[int]) -> str:
        return f"Because {name or 'you'} liked {' and '.join(map(self.table.title, films))}"

    def _acclaim(self, movie: int) -> list[str]:
        """That a movie is widely loved, if it is."""
        count, mean = (self.table.arrays[name][movie] for name in (COUNT, MEAN))
        if mean >= LOVED_STARS and count >= max(LOVED_RATINGS, LOVED_AUDIENCE * self.fans.log.user_count):
            return [f"Widely loved: {mean:.1f} stars from {count:,} people"]
        return []
