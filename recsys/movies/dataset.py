"""A run's copy of its data, so that it can be retrained when the original files have moved or changed."""

from typing import Any

import numpy as np
import pandas as pd

from features.columns import GENRES, IMDB, MOVIE, RATING, TAG, TIME, TITLE, TMDB, USER, YEAR
from features.sets import Arrays
from recsys.datasets.movies.data import MovieData
from recsys.datasets.movies.load import Location, as_dataset
from recsys.datasets.movies.reading import AS_IT_COMES, Reading
from recsys.movies.run import MovieRun
from recsys.movies.table import pack_texts, unpack_texts
from recsys.progress import Reporter


def pack_tags(tags: pd.DataFrame) -> Arrays:
    return {name: pack_texts(tags[name]) for name in (USER, MOVIE, TAG)}


def pack_fields(table: pd.DataFrame) -> Arrays:
    """The columns under their positions, as a name may be any text."""
    columns = [table[name] for name in table]
    return {"names": pack_texts(table.columns.to_series())} | {
        str(place): each.to_numpy() if pd.api.types.is_float_dtype(each) else pack_texts(each)
        for place, each in enumerate(columns)
    }


def _fields(packed: Arrays | None) -> pd.DataFrame:
    """The inverse of `pack_fields`. Format 1 stored none."""
    if not packed:
        return pd.DataFrame()
    columns = {name: packed[str(place)] for place, name in enumerate(unpack_texts(packed["names"]))}
    return pd.DataFrame(
        {name: unpack_texts(each) if each.dtype == np.uint8 else each for name, each in columns.items()}
    )


def dataset_for(
    data: Location | MovieData | None,
    base: MovieRun | None,
    report: Reporter,
    data_of: str | None = None,
    **options: Any,
) -> MovieData:
    """The data of the run `data_of`, or else `data` read as `base`'s was, or else the data of `base`."""
    if holder := MovieRun.load(data_of) if data_of else base if data is None else None:
        data = dataset_of(holder)
    return as_dataset(data, report, base.record.data.reading if base else AS_IT_COMES, **options)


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
    kept |= {"implicit": facts.implicit, "version": facts.version, "reading": Reading.of(**facts.options)}
    kept |= {name: _fields(run.arrays.get(name)) for name in ("movie_fields", "user_fields")}
    return MovieData(
        ratings=pd.DataFrame(ratings), movies=movies, tags=tags, notices=tuple(facts.notices), **kept
    )
