"""How far the candidate lies from the history, in popularity, mean rating, year, genre and title."""

import numpy as np

from features.histories import ALL, LATEST, LIKES, RECENT, VIEW_NAMES
from features.profiles import genre_affinities, shelf_rows, year_profiles
from features.sets import Columns, Context, FeatureSet
from features.statistics.popularity import (
    LOG_LIKES,
    POPULARITY,
    TRAIT_NAMES,
    candidate_traits,
    history_traits,
)


def compute(context: Context) -> Columns:
    views, traits = VIEW_NAMES[: ALL + 1], TRAIT_NAMES[:LOG_LIKES]
    means = context.once(history_traits)[0][:, : len(views), : len(traits)].transpose(1, 2, 0)[..., None]
    gaps = context.shared(candidate_traits)[: len(traits)] - means
    for trait, gap in zip(traits, gaps[LATEST], strict=True):
        yield f"{trait} above latest", gap
    for view, distances in zip(views, np.abs(gaps), strict=True):
        for trait, distance in zip(traits, distances, strict=True):
            yield f"{trait} from {view}", distance
    years = context.pick_each(context.once(year_profiles), context.catalogue.year_codes)
    for place, view in enumerate(views):
        yield f"years of {view}", years[place]
    for place in (LATEST, RECENT, LIKES):
        yield f"genres of {VIEW_NAMES[place]}", context.shared(genre_affinities)[place]
    yield "series", np.log(1 + context.pick(context.once(shelf_rows), context.catalogue.shelf))


SET = FeatureSet(
    name="closeness",
    side="deep",
    label="Closeness to your history",
    description="How near the movie is to what you rate in popularity, mean rating, year and genre, "
    "and whether it continues a series.",
    reason="It is in the vein of what you have been watching",
    compute=compute,
    needs=(POPULARITY,),
)
