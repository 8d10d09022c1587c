"""Latest movie x candidate, learned. Only a large dataset shows a pair of movies often enough."""

import numpy as np

from features.profiles import heaviest_movies
from features.sets import Bag, Context, Cross, FeatureSet

LATEST = 2  # movies in the bag
MEMORY = np.ones((1, 1), np.float32)  # places back at which a weight falls to 1/e


def latest_movie_bag(context: Context) -> Bag:
    histories = context.histories
    bag = heaviest_movies(context, "movie", histories.fading(MEMORY) * histories.kept[:, None], LATEST)
    return Bag(bag.weights[:, 0], bag.ids)


SET = FeatureSet(
    name="latest_movies",
    side="wide",
    label="Latest movie × candidate",
    description="Learns from every rating which movie follows which, for lists in the same sitting. "
    "It is on by default for a large dataset.",
    reason="People often go straight on to it from your latest films",
    crosses=(
        Cross("latest_movie_x_movie", "movie", "movie", latest_movie_bag, sparse=True, pretrained=True),
    ),
    needs_dates=True,
    default=False,
    default_if_large=True,
)
