"""What a movie run has learned, as tables: its rules, its crosses' weights, its sparsity and its shape.

These functions are behind the run's methods of the same names. They read a feature set only through its
declaration, so they work for any set. Weights and boosts are in units of the score.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from features.catalogue import ALWAYS
from features.columns import GENRES, MOVIE, TITLE, YEAR
from features.field_sets import CROSSED
from features.fields import USER_PREFIX
from features.histories import Histories
from features.layout import SIDES
from features.sets import Cross, FeatureSet, Side
from recsys.config import known_names
from recsys.errors import RecsysError
from recsys.model.blocks.cross_embedding import CrossEmbedding
from recsys.model.blocks.cross_table import CrossTable
from recsys.movies.lookup import movie_row
from recsys.movies.options import Options, best_first
from recsys.movies.people import MAX_STARS
from recsys.movies.ranker import Ranker
from recsys.movies.table import MovieTable
from recsys.movies.task import VISIT

LIKED_ID, LIKED_TITLE, WEIGHT, BOOST = "liked_movieId", "liked_title", "weight", "boost"
SET, CROSS = "set", "cross"


def learned_rules(ranker: Ranker, table: MovieTable, movie: object, feature_set: str | None) -> pd.DataFrame:
    """The non-zero cells of wide crosses: one set's, or those of movies and, with no `movie`, named ones."""
    row = None if movie is None else movie_row(table, movie, "movie")
    rules = []
    for each in _wide_sets(ranker, feature_set):
        for cross in (cross for owner, cross in ranker.model.crosses_in(CrossTable) if owner is each):
            names = (cross.history_field, cross.candidate_field)
            shown = "movie" in names or (row is None and CROSSED in each.name)
            if feature_set is None and (not shown or ALWAYS in names):
                continue
            weights = ranker.model.weights[cross.name]
            first, second = np.nonzero(weights)
            if names == ("movie", "movie"):  # A rated movie is never a candidate, so its own pair is no rule.
                first, second = first[first != second], second[first != second]
            if row is not None:
                liked, candidate = (_tokens_of_movie(ranker, name, row) for name in names)
                applies = np.isin(first, liked) | np.isin(second, candidate)
                first, second = first[applies], second[applies]
            columns: dict[str, Any] = {}
            columns[LIKED_ID], columns[LIKED_TITLE] = _tokens(ranker, table, cross.history_field, first)
            columns[MOVIE], columns[TITLE] = _tokens(ranker, table, cross.candidate_field, second)
            columns |= {WEIGHT: weights[first, second].astype(float), SET: each.name, CROSS: cross.name}
            rules.append(pd.DataFrame(columns))
    if not rules:
        return pd.DataFrame(columns=[LIKED_ID, LIKED_TITLE, MOVIE, TITLE, WEIGHT, SET, CROSS])
    return pd.concat(rules).sort_values(WEIGHT, key=abs, ascending=False, kind="stable", ignore_index=True)


def counted_rules(
    ranker: Ranker, table: MovieTable, movie: object, n: int, feature_set: str | None
) -> pd.DataFrame:
    """A set's part is the sum over its columns of weight * (value given the like - value given no rating)."""
    row, model, movies = movie_row(table, movie, "movie"), ranker.model, table.frame
    like = Histories.of(np.array([row]), np.array([MAX_STARS]), np.array([np.nan]))
    liked, blank = (
        ranker.context(each).on(np.arange(len(movies))[None]) for each in (like, Histories.blank())
    )
    parts = {}
    for each in _wide_sets(ranker, feature_set):
        if not (feature_set or each.needs):
            continue
        span, after, before = model.layout.spans[each.name], each.values(liked), each.values(blank)
        per_raw_unit = (
            model.weights["wide/kernel"][span, model.head(VISIT)] * model.scaling["wide/scale"][span]
        )
        part = np.zeros((1, len(movies)))
        for name, weight in zip(each.names, per_raw_unit, strict=True):
            part += weight * (after[name] - before[name])
        if feature_set or part.any():  # A set that a like does not move gets no column.
            parts[each.name] = part[0]
    boosts = sum(parts.values(), np.zeros(len(movies)))
    boosts[row] = 0
    best = best_first(boosts, Options(n).n)
    best = best[boosts[best] > 0]
    found = movies.iloc[best][[MOVIE, TITLE, YEAR, GENRES]].reset_index(drop=True)
    return found.assign(**{name: part[best] for name, part in (parts | {BOOST: boosts}).items()})


def crosses(ranker: Ranker) -> pd.DataFrame:
    rows = [
        (cross.name, each.name, each.label, each.side, cross.history_field, cross.candidate_field)
        for each, cross in ranker.model.crosses_in(CrossTable, CrossEmbedding)
    ]
    return pd.DataFrame(rows, columns=[CROSS, SET, "label", "side", "history_field", "candidate_field"])


def cross_table(ranker: Ranker, table: MovieTable, name: str) -> pd.DataFrame:
    wide = {cross.name: cross for each, cross in ranker.model.crosses_in(CrossTable) if each.side == "wide"}
    [name] = known_names([name], wide, "wide cross in this run called", CROSS)
    cross = wide[name]
    rows, columns = _held_tokens(ranker, cross)
    return pd.DataFrame(
        ranker.model.weights[name][np.ix_(rows, columns)].astype(float),
        _tokens(ranker, table, cross.history_field, rows)[1],
        _tokens(ranker, table, cross.candidate_field, columns)[1],
    )


def genre_table(ranker: Ranker, table: MovieTable, liked: str) -> pd.DataFrame:
    names = [
        cross.name
        for each, cross in ranker.model.crosses_in(CrossTable)
        if (each.side, cross.history_field, cross.candidate_field) == ("wide", liked, "genre")
    ]
    # Another set may cross the same fields for something else, such as dislikes.
    usual = f"liked_{liked}_x_genre"
    return cross_table(ranker, table, usual if usual in names else names[0]) if names else pd.DataFrame()


def sparsity(ranker: Ranker) -> pd.DataFrame:
    rows = []
    for each, cross in ranker.model.crosses_in(CrossTable):
        if each.side != "wide":
            continue
        if (weights := ranker.model.weights[cross.name][np.ix_(*_held_tokens(ranker, cross))]).size:
            nonzero = np.count_nonzero(weights)
            rows.append(
                (each.name, each.label, weights.size, nonzero, 1 - nonzero / weights.size, cross.name)
            )
    return pd.DataFrame(rows, columns=[SET, "label", "weights", "nonzero", "zero_share", CROSS])


@dataclass(frozen=True)
class Block:
    """A feature set in the network. It is "off" in a preview, and "absent" if the run was trained without."""

    name: str
    label: str
    side: Side
    state: Literal["on", "off", "absent"]
    inputs: int  # values that it hands to its side for each candidate
    weights: int  # in its own learned tables


@dataclass(frozen=True)
class Diagram:
    """A network's shape. `layers` are the deep side's ReLU widths, and `weights` counts each side's."""

    blocks: tuple[Block, ...]
    layers: tuple[int, ...]
    weights: dict[Side, int]

    def inputs(self, side: Side) -> int:
        """How many values reach a side from the sets that are on."""
        return sum(block.inputs for block in self.blocks if block.side == side and block.state == "on")


def diagram(ranker: Ranker, offered: Iterable[FeatureSet], off: Iterable[str]) -> Diagram:
    model, blocks = ranker.model, []
    trained = [each.name for each in model.layout.sets]
    off = known_names(off, trained, "feature set in this run called", "off")
    for each in offered:
        if each.name not in trained:
            blocks.append(Block(each.name, each.label, each.side, "absent", 0, 0))
            continue
        tables = [model.network.table(cross.name) for cross in each.crosses]
        size = sum(table.size for table in tables)
        inputs = len(each.names) + sum(table.outputs for table in tables)
        blocks.append(
            Block(each.name, each.label, each.side, "off" if each.name in off else "on", inputs, size)
        )
    weights = {
        side: sum(block.weights for block in blocks if block.side == side)
        + sum(values.size for name, values in model.weights.items() if name.startswith(f"{side}/"))
        for side in SIDES
    }
    has_deep_side = any(each.side == "deep" for each in model.layout.sets)
    return Diagram(tuple(blocks), model.network.layers if has_deep_side else (), weights)


def _wide_sets(ranker: Ranker, name: str | None) -> list[FeatureSet]:
    """The wide set of this name, or with None, all of them."""
    sets = {each.name: each for each in ranker.model.layout.sets}
    if name is None:
        return [each for each in sets.values() if each.side == "wide"]
    [name] = known_names([name], sets, "feature set in this run called", "feature_set")
    if sets[name].side != "wide":
        raise RecsysError(
            f"{name} is a deep set, and only wide sets have rules. A list made with explain=True gives its "
            "part of each score.",
            "feature_set",
        )
    return [sets[name]]


def _held_tokens(ranker: Ranker, cross: Cross) -> list[np.ndarray]:
    """The ids of each field's tokens that something holds. The others' weights are never trained."""
    fields = (ranker.catalogue.fields[name] for name in (cross.history_field, cross.candidate_field))
    return [np.unique(field.held[field.held >= 0]) for field in fields]


def _tokens_of_movie(ranker: Ranker, name: str, row: int) -> np.ndarray:
    """Its tokens in a field, perhaps padded with -1. It has none in a field of the users."""
    field = ranker.catalogue.fields[name]
    return np.zeros(0, int) if name.startswith(USER_PREFIX) else field.held[field.codes[row]]


def _tokens(ranker: Ranker, table: MovieTable, field: str, tokens: np.ndarray) -> tuple[Any, Any]:
    """The movie ids and titles of some tokens. Those of another field have None and their labels."""
    labels = ranker.catalogue.fields[field].labels[tokens]
    if field != "movie":
        return np.full(len(tokens), None), labels
    distinct, places = np.unique(labels, return_inverse=True)
    rows = np.array([table.ids.row(label, "movie") for label in distinct], int)
    movies = table.frame.iloc[rows[places]]
    return movies[MOVIE].array, movies[TITLE].array
