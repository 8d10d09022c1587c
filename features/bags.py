"""Descriptions of a history in a field's tokens: the history's half of a learned cross."""

from collections.abc import Callable

import numpy as np

from features.histories import LIKES
from features.profiles import profiles
from features.sets import Bag, Context

MOVIES_IN_A_BAG = 8


def profile_bag(field: str, view: int) -> Callable[[Context], Bag]:
    """Every token of a small field, weighted by its share of one view."""

    def bag(context: Context) -> Bag:
        return Bag(context.once(profiles, field)[:, view])

    return bag


def liked_movie_bag(context: Context) -> Bag:
    """The latest liked movies that are rated often enough to have a token. The bag has unit length.

    Among ratings with no order the most-rated movies come first.
    """
    tokens = context.catalogue.fields["movie"].token[context.histories.movies]
    weights = context.histories.weights[:, LIKES] * (tokens >= 0)
    order = np.lexsort((tokens, -weights), axis=1)[:, :MOVIES_IN_A_BAG]
    rows = np.arange(len(order))[:, None]
    places, used = (
        np.zeros((len(order), MOVIES_IN_A_BAG), np.intp),
        np.zeros((len(order), MOVIES_IN_A_BAG), bool),
    )
    places[:, : order.shape[1]], used[:, : order.shape[1]] = order, weights[rows, order] > 0
    shares = used / np.sqrt(np.maximum(used.sum(axis=1, keepdims=True), 1))
    return Bag(shares.astype(np.float32), (tokens[rows, places] * used).astype(np.int32), places)


def constant_bag(context: Context) -> Bag:
    """The one token that every history holds, which makes a cross a plain bias."""
    return Bag(np.ones((len(context.histories.movies), 1), np.float32))
