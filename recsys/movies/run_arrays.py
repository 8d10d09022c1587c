"""The names of a movie run's stored parts, and the arrays that its exported model takes."""

import numpy as np

from features.sets import Arrays
from features.statistics.stars import EXPECTED_STARS
from recsys.movies.options import Options
from recsys.movies.people import Person
from recsys.movies.ranker import Ranker
from recsys.movies.task import SITTING, VISIT
from recsys.runs.run import Parts

STATISTIC, RETRIEVAL, EVALUATION = "statistic-", "retrieval-", "evaluation-"  # how a run's parts are named
RERANKING = "reranking"  # an input of the exported model


def current_parts(arrays: Parts) -> Parts:
    """A run's parts under today's names. Format 1 knew only the sitting, and cut each user once."""
    if "evaluation" not in arrays:
        return arrays
    parts = dict(arrays)
    lists = parts.pop("evaluation")
    cuts = {f"{kind}cuts": np.zeros(len(lists[f"{kind}users"]), int) for kind in ("", "held/")}
    renamed = {
        RETRIEVAL + SITTING: parts.pop("shortlist"),
        STATISTIC + EXPECTED_STARS.name: parts.pop("stars"),
    }
    return parts | renamed | {EVALUATION + SITTING: lists | cuts}


def exported_inputs(ranker: Ranker, person: Person, movies: np.ndarray) -> Arrays:
    """`MovieRun.feature_arrays`, for some movie indices."""
    context, size = ranker.context(person.history).on(movies[None]), len(ranker.catalogue)
    inputs = {
        name.replace("/", "_"): values[0] for name, values in ranker.model.layout.arrays(context).items()
    }
    if VISIT in ranker.model.horizons:
        ranked = ranker.rank([context], ~np.isin(np.arange(size), person.seen), Options(size))
        scores = np.full(size, np.nan)
        scores[ranked.movies] = ranked.scores
        added = scores[movies] - ranker.model.predict(context, VISIT).scores[0]
        inputs[RERANKING] = np.nan_to_num(added).astype(np.float32)
    return inputs
