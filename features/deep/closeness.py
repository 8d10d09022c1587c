"""How far the candidate lies from the history, in fame, acclaim, year, genre and title."""

from collections.abc import Iterable

import numpy as np

from features.histories import ALL, LATEST, LIKES, RECENT, VIEW_NAMES
from features.profiles import genre_affinities, shelf_rows, year_profiles
from features.sets import Context, FeatureSet
from features.statistics.popularity import POPULARITY, TRAIT_NAMES, candidate_traits, history_traits


def compute(context: Context) -> Iterable[np.ndarray]:
    means = context.once(history_traits)[0][:, : ALL + 1, :3].transpose(1, 2, 0)[..., None]
    gaps = context.shared(candidate_traits)[:3] - means
    yield from gaps[LATEST]
    yield from np.abs(gaps).reshape(9, *gaps.shape[2:])
    yield from context.pick(context.once(year_profiles), context.catalogue.year_codes).transpose(2, 0, 1)
    yield from context.shared(genre_affinities)[[LATEST, RECENT, LIKES]]
    yield np.log(1 + context.pick(context.once(shelf_rows), context.catalogue.shelf))


SET = FeatureSet(
    name="closeness",
    side="deep",
    label="Closeness to your history",
    description="How near the movie is to what you rate in fame, acclaim, year and genre, "
    "and whether it continues a series.",
    reason="It is in the vein of what you have been rating",
    columns=(
        *(f"{trait} above latest" for trait in TRAIT_NAMES[:3]),
        *(f"{trait} from {view}" for view in VIEW_NAMES[: ALL + 1] for trait in TRAIT_NAMES[:3]),
        *(f"years of {view}" for view in VIEW_NAMES[: ALL + 1]),
        *(f"genres of {VIEW_NAMES[view]}" for view in (LATEST, RECENT, LIKES)),
        "series",
    ),
    compute=compute,
    needs=(POPULARITY,),
)
