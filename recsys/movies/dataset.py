"""A run's copy of its data, so that it can be retrained when the original files have moved or changed."""

import numpy as np
import pandas as pd

from features.columns import GENRES, IMDB, MOVIE, RATING, TAG, TIME, TITLE, TMDB, USER, YEAR
from features.sets import Arrays
from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.reading import Reading
from recsys.movies.run import MovieRun
from recsys.movies.table import pack_texts, unpack_texts


def pack_tags(tags: pd.DataFrame) -> Arrays:
    return {name: pack_texts(tags[name]) for name in (USER, MOVIE, TAG)}


def dataset_of(run: MovieRun) -> MovieData:
    """The dataset that a run was trained on."""
    log, facts = run.log, run.record.data
    movies = run.movies[[MOVIE, TITLE, YEAR, GENRES, IMDB, TMDB]].astype({MOVIE: "str"})
    order = np.lexsort((log.movies, log.users))
    ratings = {
        USER: pd.Categorical.from_codes(log.users, pd.Index(run.users).astype("str")),
        MOVIE: pd.Categorical.from_codes(log.movies[order], pd.Index(movies[MOVIE].array)),
        RATING: log.stars[order],
    }
    if log.dated:
        ratings[TIME] = log.times[order]
    tags = pd.DataFrame(
        {name: unpack_texts(buffer) for name, buffer in run.arrays["tags"].items()}, dtype="str"
    )
    kept = {name: getattr(facts, name) for name in ("name", "fingerprint", "scale", "fallback", "generated")}
    kept |= {"implicit": facts.implicit, "reading": Reading.of(**facts.options)}
    return MovieData(
        ratings=pd.DataFrame(ratings), movies=movies, tags=tags, notices=tuple(facts.notices), **kept
    )
