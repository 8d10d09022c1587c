"""The latest ratings in their order, for the attention block."""

import numpy as np

from features.catalogue import SUPPORTED
from features.log import LIKED
from features.profiles import heaviest_movies
from features.sets import Bag, Context, Cross, FeatureSet

LATEST = 32  # movies that it attends to
# Places back at which a weight falls to 1/e, in each view. The one before the last holds only the likes.
MEMORIES = np.array([0.3, 1, 2.5, 8, 30, 30], np.float32)[:, None]
OF_LIKES = -2
WIDTH = 64


def views_of_latest(context: Context) -> Bag:
    """The latest movies that have an embedding and were not disliked, under six views of unit length."""
    histories = context.histories
    views = histories.fading(MEMORIES) * histories.kept[:, None]
    views[:, OF_LIKES] *= histories.stars >= LIKED
    return heaviest_movies(context, SUPPORTED, views, LATEST)


SET = FeatureSet(
    name="attention",
    side="deep",
    label="Attention over your latest ratings",
    description="Learns a vector for each movie from every rating, "
    "and reads your latest ones in their order. It is on by default for a large dataset.",
    reason="It follows on from your latest films",
    crosses=(
        Cross(
            "attention",
            SUPPORTED,
            SUPPORTED,
            views_of_latest,
            block="attention",
            width=WIDTH,
            pretrained=True,
        ),
    ),
    default=False,
    default_if_large=True,
)
