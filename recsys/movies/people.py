"""Whoever a list is for: a user of the dataset, or someone new who brings their ratings."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from features.columns import MOVIE, RATING, TIME
from features.histories import Histories
from features.log import RatingLog
from recsys.datasets.ids import Ids
from recsys.errors import RecsysError

Ratings: TypeAlias = Mapping[Any, float | None] | pd.DataFrame
MAX_STARS = 5


@dataclass(frozen=True)
class Person:
    history: Histories
    seen: np.ndarray  # movie indices, rated or not
    user: int | None = None
    name: str = ""  # in a group's reasons


def dataset_user(log: RatingLog, user: int, today: bool = False) -> Person:
    history = Histories.before(log, np.array([user]), log.starts[user + 1 : user + 2])
    return Person(history.today() if today else history, log.movies[log.rows(user)], user)


def newcomer(ratings: Ratings, movie_ids: Ids) -> Person:
    """From {movie: stars}, or a table of movieId, rating and perhaps timestamp. No stars means only seen."""
    if isinstance(ratings, Mapping):
        ids, given, dates = list(ratings), list(ratings.values()), None
    elif isinstance(ratings, pd.DataFrame) and {MOVIE, RATING} <= set(ratings):
        ids, given, dates = ratings[MOVIE].tolist(), ratings[RATING].tolist(), ratings.get(TIME)
    else:
        raise RecsysError(
            f"Give ratings as {{movie id: stars}}, or a table with {MOVIE} and {RATING}.", "ratings"
        )
    movies = np.array([movie_ids.row(each, "ratings") for each in ids], np.int32)
    stars = np.array([_stars(value, each) for each, value in zip(ids, given, strict=True)], np.float32)
    times = np.full(len(ids), np.nan) if dates is None else _seconds(dates)
    # Of a repeated movie the latest rating stands, and of two at one time the higher, whatever the order.
    rated = np.flatnonzero(~np.isnan(stars))
    rated = rated[np.lexsort((stars[rated], times[rated]))][::-1]
    rated = rated[np.unique(movies[rated], return_index=True)[1]]
    return Person(Histories.of(movies[rated], stars[rated], times[rated]), movies)


def _seconds(dates: pd.Series) -> np.ndarray:
    """Only their order is used, so a date in the future is merely the latest."""
    if not pd.api.types.is_datetime64_any_dtype(dates):
        with suppress(TypeError, ValueError):
            return dates.to_numpy(float, na_value=np.nan)
    try:
        moments = pd.to_datetime(dates, utc=True, format="ISO8601")
    except (TypeError, ValueError):
        raise RecsysError(
            f"Give each {TIME} as seconds since 1970, or as a date such as 2024-01-31.", "ratings"
        ) from None
    return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float, na_value=np.nan)


def _stars(value: Any, movie: object) -> float:
    if value is None or pd.isna(value):
        return np.nan
    if not pd.api.types.is_number(value) or not 0 <= value <= MAX_STARS:
        raise RecsysError(
            f"Movie {movie} has the rating {value!r}. Give stars from 0 to {MAX_STARS}.", "ratings"
        )
    return value
