"""One finished list, for one person or for several who watch together: scores, stars and explanations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from features.histories import DISLIKES, Histories
from features.sets import Arrays, Context
from recsys.movies import stars
from recsys.movies.explain import BASELINE, MAX_CITED, Explanation, explain
from recsys.movies.options import Options
from recsys.movies.ranker import Ranked, Ranker, is_empty

BEARABLE = 3.0  # together, nobody's predicted stars may be lower
SORE_GENRE = 0.5  # nor may a movie have a genre of which someone dislikes this share
POPULAR = "Popular: many people liked it, and there are no ratings of yours to go on yet"


@dataclass(frozen=True)
class Person:
    history: Histories
    seen: np.ndarray  # movie indices, rated or not
    user: int | None = None


@dataclass(frozen=True)
class Listed:
    """`popular` says that nobody had a rating to go on."""

    movies: np.ndarray
    scores: np.ndarray
    stars: np.ndarray
    popular: bool
    explanations: list[Explanation]


def list_for(
    ranker: Ranker, rater: Arrays, people: Sequence[Person], allowed: np.ndarray, options: Options
) -> Listed:
    """The best movies in the mask `allowed` that none of the people has seen. `rater` is from `stars.fit`."""
    allowed = allowed.copy()
    contexts = [ranker.context(person.history) for person in people]
    for person, context in zip(people, contexts, strict=True):
        allowed[person.seen] = False
        if len(people) > 1 and not is_empty(context):
            allowed &= ~_would_dislike(rater, context)
    contexts = [context for context in contexts if not is_empty(context)] or contexts[:1]
    ranked = ranker.rank(contexts, allowed, options)
    predicted = np.min(
        [stars.predict(rater, context.histories, ranked.movies) for context in contexts], axis=0
    )
    explanations = _explanations(ranker, contexts, ranked, options) if options.explain else []
    return Listed(ranked.movies, ranked.scores, predicted, is_empty(contexts[0]), explanations)


def _would_dislike(rater: Arrays, context: Context) -> np.ndarray:
    """A mask of the movies with low predicted stars, or of a genre that the person mostly dislikes."""
    history, genres = context.histories, context.catalogue.fields["genre"].holds
    low = stars.predict(rater, history, np.arange(len(genres))) < BEARABLE
    held = genres[history.movies[0]]
    disliked = history.weights[0, DISLIKES] > 0
    sore = (disliked @ held) / (history.present[0] @ held + 2) >= SORE_GENRE
    return low | genres[:, sore].any(axis=1)


def _explanations(
    ranker: Ranker, contexts: list[Context], ranked: Ranked, options: Options
) -> list[Explanation]:
    """Each person's explanation, averaged, with the sliders' adjustments as parts of their own."""
    sliders = [
        {name: float(part[i]) for name, part in ranked.adjustments.items()} for i in range(len(ranked.movies))
    ]
    if is_empty(contexts[0]):
        return [
            Explanation({BASELINE: float(score) - sum(moved.values())} | moved, [], [POPULAR])
            for score, moved in zip(ranked.scores, sliders, strict=True)
        ]
    theirs = [
        explain(ranker.model, context.on(ranked.movies[None]), options.off, ranker.likeness)
        for context in contexts
    ]
    merged = []
    for moved, *each in zip(sliders, *theirs, strict=True):
        parts = {name: sum(one.parts[name] for one in each) / len(each) for name in each[0].parts}
        cited = dict.fromkeys(movie for one in each for movie in one.cited[: max(1, MAX_CITED // len(each))])
        phrases = [phrase for phrase in each[0].phrases if all(phrase in one.phrases for one in each)]
        merged.append(Explanation(parts | moved, list(cited), phrases))
    return merged
