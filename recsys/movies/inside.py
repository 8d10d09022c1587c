"""What a movie run has learned, as tables: its rules, its genre table, its sparsity and its shape.

Weights and boosts are in units of the score. The map of the embeddings is in `movie_map`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from features.columns import GENRES, MOVIE, TITLE, YEAR
from features.histories import Histories
from features.registry import movie_sets
from features.sets import Cross, FeatureSet, Side
from recsys.datasets.ids import Ids
from recsys.movies.options import Options, best_first
from recsys.movies.people import MAX_STARS
from recsys.movies.run import MovieRun

LIKED_ID, LIKED_TITLE, WEIGHT, BOOST = "liked_movieId", "liked_title", "weight", "boost"


def learned_rules(run: MovieRun, movie: object = None) -> pd.DataFrame:
    """The pairs of movies that FTRL left a weight on, strongest first: all, or those that name `movie`.

    Columns: liked_movieId, liked_title, movieId, title, weight. A history that holds k well-known likes
    applies each of their rules at 1 / sqrt(k) of its weight. Empty if the run has no such cross.
    """
    cross = _wide_cross(run, "movie", "movie")
    weights = run.ranker.model.weights[cross.name] if cross else np.zeros((0, 0))
    tokens = run.ranker.catalogue.fields["movie"].token
    rows = np.argsort(tokens)[np.count_nonzero(tokens < 0) :]
    first, second = np.nonzero(weights)
    liked, candidate = (run.movies.iloc[rows[each]] for each in (first, second))
    rules = pd.DataFrame(
        {
            LIKED_ID: liked[MOVIE].array,
            LIKED_TITLE: liked[TITLE].array,
            MOVIE: candidate[MOVIE].array,
            TITLE: candidate[TITLE].array,
            WEIGHT: weights[first, second].astype(float),
        }
    )
    if movie is not None:
        [row] = movie_rows(run, [movie])
        rules = rules[(rows[first] == row) | (rows[second] == row)]
    return rules.sort_values(WEIGHT, key=abs, ascending=False, kind="stable", ignore_index=True)


def counted_rules(run: MovieRun, movie: object, n: int = 10) -> pd.DataFrame:
    """The n movies that the counted crosses raise most for someone whose one rating is a like of `movie`.

    Columns: movieId, title, year, genres, each counting set's part under its name, and their sum as boost.
    A boost is over a movie that no one rated near this one. Empty if the run counts nothing for it.
    """
    [row], model = movie_rows(run, [movie]), run.ranker.model
    history = Histories.of(np.array([row]), np.array([MAX_STARS]), np.array([np.nan]))
    context = run.ranker.context(history).on(np.arange(len(run.movies))[None])
    per_raw_unit = model.weights["wide/kernel"][:, 0] * model.scaling["wide/scale"]
    parts = {
        each.name: per_raw_unit[model.layout.spans[each.name]]
        @ np.concatenate(list(each.values(context).values()))
        for each in counting_sets(run)
    }
    boosts = sum(parts.values(), np.zeros(len(run.movies)))
    boosts[row] = 0
    best = best_first(boosts, Options(n).n)
    best = best[boosts[best] > 0]
    found = run.movies.iloc[best][[MOVIE, TITLE, YEAR, GENRES]].reset_index(drop=True)
    return found.assign(
        **{name: part[best].astype(float) for name, part in (parts | {BOOST: boosts}).items()}
    )


def counting_sets(run: MovieRun) -> list[FeatureSet]:
    """The run's wide sets that count which movies go with a history's movies."""
    return [each for each in run.sets if each.credit]


def genre_table(run: MovieRun, liked: Literal["genre", "era"] = "genre") -> pd.DataFrame:
    """The learned weight of each liked genre or decade (rows) with each genre of the candidate (columns).

    Empty if the run has no such cross, or its movies have no genres.
    """
    fields, cross = run.ranker.catalogue.fields, _wide_cross(run, liked, "genre")
    if cross is None or not run.genres:
        return pd.DataFrame()
    table = pd.DataFrame(
        run.ranker.model.weights[cross.name].astype(float), fields[liked].labels, fields["genre"].labels
    )
    return table[fields[liked].matrix.any(axis=0)]


def sparsity(run: MovieRun) -> pd.DataFrame:
    """For each learned table of the wide side: set, label, weights, nonzero, and the share that is zero."""
    model, fields, rows = run.ranker.model, run.ranker.catalogue.fields, []
    for each, cross in model.layout.crosses:
        # A token that no movie holds is no weight that L1 could have removed.
        held = (fields[name].matrix.any(axis=0) for name in (cross.history_field, cross.candidate_field))
        if each.side == "wide" and (table := model.weights[cross.name][np.ix_(*held)]).size:
            nonzero = np.count_nonzero(table)
            rows.append((each.name, each.label, table.size, nonzero, 1 - nonzero / table.size))
    return pd.DataFrame(rows, columns=["set", "label", "weights", "nonzero", "zero_share"])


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
    """`layers` are the deep side's ReLU widths, and `weights` each side's number of learned values."""

    blocks: tuple[Block, ...]
    layers: tuple[int, ...]
    weights: dict[Side, int]

    def inputs(self, side: Side) -> int:
        """How many values reach a side from the sets that are on."""
        return sum(block.inputs for block in self.blocks if block.side == side and block.state == "on")


def diagram(run: MovieRun, off: Collection[str] = ()) -> Diagram:
    """The run's network with the sets `off` switched off, and every declared set in its place."""
    model, blocks = run.ranker.model, []
    for each in movie_sets():
        if each.name not in model.layout.spans:
            blocks.append(Block(each.name, each.label, each.side, "absent", 0, 0))
            continue
        tables = [name for cross in each.crosses for name in (cross.name, f"{cross.name}/tokens")]
        size = sum(model.weights[name].size for name in tables if name in model.weights)
        inputs = len(each.names) + len(each.crosses)
        blocks.append(
            Block(each.name, each.label, each.side, "off" if each.name in off else "on", inputs, size)
        )
    sides: tuple[Side, ...] = ("wide", "deep")
    weights = {
        side: sum(block.weights for block in blocks if block.side == side)
        + sum(values.size for name, values in model.weights.items() if name.startswith(f"{side}/"))
        for side in sides
    }
    return Diagram(tuple(blocks), model.network.layers if model.network.deep_inputs else (), weights)


def _wide_cross(run: MovieRun, history: str, candidate: str) -> Cross | None:
    for each, cross in run.ranker.model.layout.crosses:
        if (each.side, cross.history_field, cross.candidate_field) == ("wide", history, candidate):
            return cross
    return None


def movie_rows(run: MovieRun, movies: Iterable[object]) -> np.ndarray:
    """The movies' rows in `run.movies`, or an error if one of them is not there."""
    ids = Ids(run.arrays["movies"][MOVIE], "movie")
    return np.array([ids.row(movie, "movie") for movie in movies], int)
