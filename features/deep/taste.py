"""Taste embeddings of the history and the candidate."""

import numpy as np

from features.histories import DISLIKES, LIKES, VIEW_NAMES
from features.log import NEUTRAL
from features.profiles import usual_stars
from features.sets import Columns, Context, FeatureSet
from features.statistics.popularity import MEAN, POPULARITY
from features.statistics.taste import LIKED_TOGETHER, RATED_TOGETHER, affinities, directions, history_vectors

PRIOR_RATINGS = 10  # shrinks the opinions of a short history


def compute(context: Context) -> Columns:
    yield from zip(VIEW_NAMES[:DISLIKES], context.shared(affinities, RATED_TOGETHER), strict=False)
    histories, liked = context.histories, context[LIKED_TOGETHER]
    # Where this person's stars differ from everyone else's, beyond how generous they are in general.
    surprise = histories.stars - NEUTRAL - context[POPULARITY]["traits"][histories.movies, MEAN]
    surprise = (surprise - context.once(usual_stars) / 2) * histories.kept / liked["norms"][histories.movies]
    surprise /= np.sqrt(histories.kept.sum(axis=1, keepdims=True) + PRIOR_RATINGS)
    opinion = surprise[:, None] @ context.once(history_vectors, LIKED_TOGETHER)
    likes = context.once(directions, LIKED_TOGETHER)[:, LIKES, None]
    by_likes, by_opinion = context.dot(np.concatenate([likes, opinion], axis=1), liked["vectors"])
    yield "liked together", by_likes
    yield "opinion", by_opinion / context.of_candidates(liked["norms"])


SET = FeatureSet(
    name="taste",
    side="deep",
    label="Taste embeddings",
    description="Places you and each movie on a map of who watches and likes what, "
    "and measures how close you are.",
    reason="People with your taste watch it",
    compute=compute,
    needs=(RATED_TOGETHER, LIKED_TOGETHER, POPULARITY),
)
