"""One finished list, for one person or for several who watch together, with its parts and its reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from features.columns import COUNT, MEAN, MOVIE, PARTS, RANK, REASONS, SCORE, SOURCE, STARS, USER
from features.histories import Histories
from features.log import DISLIKED
from features.sets import Context
from recsys.movies.explain import BASELINE, score_parts
from recsys.movies.options import Options
from recsys.movies.people import Person
from recsys.movies.ranker import OBJECTIONS, Ranked, Ranker
from recsys.movies.reasons import Fans, GenreTastes, cited
from recsys.movies.table import MovieTable

MODEL, POPULAR, LEAST_DISLIKED = "model", "popular", "least disliked"  # where a pick comes from
NO_HISTORY = "Popular: many people liked it, and there are no ratings of yours to go on yet"
NO_AGREEMENT = "Nothing left suits everyone, and this is among the least disliked"
NOTHING_STANDS_OUT = "No one thing stands out: its score is the sum of small parts"
CHUNK = 25  # picks that are explained at a time
MIN_PART = 0.1  # of a logit, for a feature set's phrase
MAX_REASONS = 3
SUITS = 3.5  # predicted stars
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
    has_stars: bool = True

    def list_for(self, people: Sequence[Person], allowed: np.ndarray, options: Options) -> Listed:
        """The best movies in the mask `allowed` that none of the people has seen.

        A group's parts are the mean of its members'. A member of whom nothing is known has no say.
        """
        allowed = allowed.copy()
        for person in people:
            allowed[person.seen] = False
        known = [person for person in people if self.ranker.knows(person.history, options)]
        raters = known or people[:1]
        contexts = [self.ranker.context(person.history) for person in raters]
        ranked = self.ranker.rank(contexts, allowed, options, together=len(people) > 1)
        return self._listed(
            ranked, contexts, [person.name if len(people) > 1 else "you" for person in raters], options
        )

    def lists_for(self, histories: Histories, allowed: np.ndarray, options: Options) -> list[Listed]:
        """What `list_for` gives each of some of the dataset's users, in less time."""
        context = self.ranker.context(histories)
        lists = self.ranker.rank_unrated(context, options, allowed)
        return [
            self._listed(each, [context.of_history(row)], ["you"], options) for row, each in enumerate(lists)
        ]

    def _listed(self, ranked: Ranked, contexts: list[Context], names: list[str], options: Options) -> Listed:
        known = self.ranker.knows(contexts[0].histories, options)
        objected = ranked.adjustments.get(OBJECTIONS, np.zeros(len(ranked.movies))) < 0
        sources = [POPULAR if not known else LEAST_DISLIKED if each else MODEL for each in objected]
        if not options.explain:
            return Listed(ranked, sources, [], [])
        if not known:
            return _popular(ranked, sources)
        reasons, parts, tastes = [], [], GenreTastes(contexts)
        rated = all(each.histories.length[0] for each in contexts)
        suits = self._suits_everyone(ranked, names)
        for place, (own_parts, films) in enumerate(self._evidence(ranked.movies, contexts, options)):
            mean = {name: float(np.mean([each[name] for each in own_parts])) for name in own_parts[0]}
            parts.append(mean | _adjustments(ranked, place))
            personal = [NO_AGREEMENT] if sources[place] == LEAST_DISLIKED else []
            personal += [self._because(name, own) for name, own in zip(names, films, strict=True) if own]
            # Someone for whom no film can be named still gets a reason that is about them.
            genre = ranked.strands.get(place) or (
                "" if all(films) else tastes.favourite(ranked.movies[place])
            )
            general = [tastes.reason(genre, names[0])] if genre else []
            general += [suits[place]] if place in suits else []
            general += self._general_reasons(ranked.movies[place], own_parts, rated)
            room = max(MAX_REASONS - max(len(personal), 1), 0)
            reasons.append(personal + general[:room] or [NOTHING_STANDS_OUT])
        return Listed(ranked, sources, reasons, parts)

    def frame(self, lists: Sequence[Listed], users: Sequence[object], explain: bool) -> pd.DataFrame:
        """Some lists as one table. `users` has the id of each list's user, or None."""
        sizes = [len(each.sources) for each in lists]
        shown = self.table.describe(np.concatenate([each.ranked.movies for each in lists]))
        columns = {USER: np.array(users).repeat(sizes), MOVIE: shown.pop(MOVIE)}
        columns |= {RANK: np.concatenate([np.arange(1, size + 1) for size in sizes])} | shown
        columns[SCORE] = np.concatenate([each.ranked.scores for each in lists])
        if self.has_stars:
            columns[STARS] = np.concatenate([each.ranked.stars for each in lists])
        columns[SOURCE] = np.fromiter((source for each in lists for source in each.sources), object)
        if explain:
            columns[REASONS] = np.fromiter((reasons for each in lists for reasons in each.reasons), object)
            columns[PARTS] = np.fromiter((parts for each in lists for parts in each.parts), object)
        return pd.DataFrame(columns, copy=False)

    def _evidence(
        self, movies: np.ndarray, contexts: list[Context], options: Options
    ) -> Iterator[tuple[list[dict[str, float]], list[list[int]]]]:
        """For each movie in turn: every person's parts of its score, and the films of theirs to name."""
        model, lifetimes = self.ranker.model, [each.histories.lifetimes for each in contexts]
        disliked = np.concatenate([rated[stars < DISLIKED] for _, rated, stars in lifetimes])
        for first in range(0, len(movies), CHUNK):
            picks = movies[first : first + CHUNK]
            chunk = [each.on(picks[None]) for each in contexts]
            parts = [score_parts(model, each, model.head(options.horizon), options.off) for each in chunk]
            films = [cited(self.ranker, self.fans, each, disliked, options) for each in chunk]
            for row in range(len(picks)):
                yield [{name: own[name][row] for name in own} for own in parts], [own[row] for own in films]

    def _because(self, name: str, films: list[int]) -> str:
        return f"Because {name} liked {' and '.join(map(self.table.title, films))}"

    def _suits_everyone(self, ranked: Ranked, names: list[str]) -> dict[int, str]:
        """By place in a group's list: each member's predicted stars, where all of them are good."""
        if len(names) < 2 or not self.has_stars:
            return {}
        return {
            place: "Predicted stars: " + ", ".join(map("{:.1f} for {}".format, own, names))
            for place, own in enumerate(ranked.own_stars)
            if own.min() >= SUITS
        }

    def _general_reasons(self, movie: int, parts: list[dict[str, float]], rated: bool) -> list[str]:
        """Wide love, and the sets that raised it for everyone. Most speak of ratings, so need some."""
        reasons = []
        count, mean = (self.table.arrays[name][movie] for name in (COUNT, MEAN))
        if mean >= LOVED_STARS and count >= max(LOVED_RATINGS, LOVED_AUDIENCE * self.fans.log.user_count):
            reasons.append(f"Widely loved: {mean:.1f} stars from {count:,} people")
        sets = [each for each in self.ranker.model.layout.sets if rated or each.user_fields]
        raising = [s for s in sets if s.reason and all(own[s.name] >= MIN_PART for own in parts)]
        raising.sort(key=lambda s: -sum(own[s.name] for own in parts))
        return [*reasons, *dict.fromkeys(s.reason for s in raising)]


def _popular(ranked: Ranked, sources: list[str]) -> Listed:
    """An explained list for no history, whose scores come from no feature set."""
    adjustments = [_adjustments(ranked, place) for place in range(len(sources))]
    parts = [
        {BASELINE: float(score) - sum(own.values())} | own
        for score, own in zip(ranked.scores, adjustments, strict=True)
    ]
    return Listed(ranked, sources, [[NO_HISTORY] for _ in sources], parts)


def _adjustments(ranked: Ranked, place: int) -> dict[str, float]:
    return {name: float(part[place]) for name, part in ranked.adjustments.items()}
