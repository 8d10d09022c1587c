"""Starts a new run from an earlier one's weights, matching tokens and inputs by name.

A movie, genre or tag that the earlier run did not know keeps its fresh weights, as does a new feature set.
"""

import numpy as np
import pandas as pd

from features.catalogue import Catalogue
from features.layout import SIDES, Layout
from features.sets import Arrays, Side
from recsys.errors import RecsysError
from recsys.model.network import Weights
from recsys.movies.config import MovieConfig
from recsys.movies.run import MovieRun


def check_shape(base: MovieRun, config: MovieConfig) -> None:
    for field in ("layers", "embedding_width"):
        if getattr(config, field) != (theirs := getattr(base.config, field)):
            raise RecsysError(f"Run {base.name!r} has {field} = {theirs}. Keep that to start from it.", field)


def carry_over(
    base: MovieRun, layout: Layout, catalogue: Catalogue, weights: Weights, scaling: Arrays
) -> None:
    """Overwrite `weights` and `scaling` wherever the base run has a counterpart."""
    old, old_fields = base.ranker.model, base.ranker.catalogue.fields
    for side in SIDES:
        ours, theirs = _matches(layout.columns(side), old.layout.columns(side))
        for name in (f"{side}/mean", f"{side}/scale"):
            scaling[name][ours] = old.scaling[name][theirs]
    for kernel, side in (("wide/kernel", "wide"), ("deep/0/kernel", "deep")):
        if kernel in weights and kernel in old.weights:
            ours, theirs = _matches(_inputs(layout, side), _inputs(old.layout, side))
            weights[kernel][ours] = old.weights[kernel][theirs]
    for name in weights.keys() & old.weights.keys():
        if name.startswith("deep/") and name != "deep/0/kernel":
            weights[name] = old.weights[name].copy()
    for each, cross in layout.crosses:
        if cross.name not in old.weights:
            continue
        (rows, old_rows), (tokens, old_tokens) = (
            _matches(catalogue.fields[field].labels.tolist(), old_fields[field].labels.tolist())
            for field in (cross.history_field, cross.candidate_field)
        )
        if each.side == "wide":
            weights[cross.name][np.ix_(rows, tokens)] = old.weights[cross.name][np.ix_(old_rows, old_tokens)]
        else:
            weights[cross.name][rows] = old.weights[cross.name][old_rows]
            weights[f"{cross.name}/tokens"][:, tokens] = old.weights[f"{cross.name}/tokens"][:, old_tokens]


def _inputs(layout: Layout, side: Side) -> list[str]:
    """The names of the rows of a side's first kernel."""
    return layout.columns(side) + [
        cross.name for each, cross in layout.crosses if each.side == side == "deep"
    ]


def _matches(ours: list[str], theirs: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The places, in each list, of the names that both hold."""
    places = pd.Index(theirs).get_indexer(ours)
    return np.flatnonzero(places >= 0), places[places >= 0]
