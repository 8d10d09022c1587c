"""Whoever a list is for: a user of the dataset, someone new who brings their ratings, or both at once."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from features.columns import MOVIE, RATING, TIME
from features.histories import Histories
from features.log import DISLIKED, LIKED, RatingLog
from recsys.errors import RecsysError
from recsys.movies.lookup import Lookup
from recsys.movies.options import MAX_STARS

Ratings: TypeAlias = Mapping[Any, float | None] | pd.DataFrame


@dataclass(frozen=True)
class Person:
    history: Histories
    seen: np.ndarray  # movie indices, rated or not
    user: int | None = None
    name: str = ""  # in a group's reasons


def dataset_user(log: RatingLog, user: int, today: bool = False) -> Person:
    return Person(whole_histories(log, np.array([user]), today), log.movies[log.rows(user)], user)


def whole_histories(log: RatingLog, users: np.ndarray, today: bool = False) -> Histories:
    histories = Histories.before(log, users, log.starts[users + 1])
    return histories.today() if today else histories


def as_likes(stars: np.ndarray) -> np.ndarray:
    """Stars for a model that has seen nothing but likes: a dislike is NaN, and any other rating a like."""
    return np.where(stars >= DISLIKED, LIKED, np.nan).astype(np.float32)


def newcomer(ratings: Ratings, lookup: Lookup, implicit: bool = False) -> Person:
    """From {movie: stars}, or a table of movieId, rating and perhaps timestamp. No stars means only seen.

    Movies that `lookup` cannot find are left out. Each that an ambiguous title may mean counts as seen.
    For a run on `implicit` feedback, a table needs no ratings.
    """
    if implicit and isinstance(ratings, pd.DataFrame) and RATING not in ratings:
        ratings = ratings.assign(**{RATING: LIKED})
    if isinstance(ratings, Mapping):
        ids, given, dates = list(ratings), list(ratings.values()), None
    elif isinstance(ratings, pd.DataFrame) and {MOVIE, RATING} <= set(ratings):
        ids, given, dates = ratings[MOVIE].tolist(), ratings[RATING].tolist(), ratings.get(TIME)
    else:
        raise RecsysError(
            f"Give ratings as {{movie id or title: stars}}, or a table with {MOVIE} and {RATING}.", "ratings"
        )
    stars = np.array([_stars(value, each) for each, value in zip(ids, given, strict=True)], np.float32)
    stars = as_likes(stars) if implicit else stars
    times = np.full(len(ids), np.nan) if dates is None else _seconds(dates)
    movies, seen = lookup.rows(ids, "ratings")
    # Of a repeated movie the latest rating stands, and of two at one time the higher, whatever the order.
    rated = np.flatnonzero(~np.isnan(stars) & (movies >= 0))
    rated = rated[np.lexsort((stars[rated], times[rated]))][::-1]
    rated = rated[np.unique(movies[rated], return_index=True)[1]]
    return Person(Histories.of(movies[rated], stars[rated], times[rated]), seen)


def with_fresh_ratings(log: RatingLog, user: Person, fresh: Person) -> Person:
    """A user who has since given the ratings of `fresh`, which replace any earlier ones of those movies.

    They are the latest of the history, so it is as of the catalogue's last day.
    """
    seen = np.r_[user.seen, fresh.seen]
    if not fresh.history.length[0]:
        return replace(user, seen=seen)
    assert user.user is not None
    rows, new = log.rows(user.user), fresh.history.log
    kept = ~np.isin(log.movies[rows], new.movies)
    after = log.times[rows].max(initial=log.period[1]) + 1
    history = Histories.of(
        np.r_[log.movies[rows][kept], new.movies],
        np.r_[log.stars[rows][kept], new.stars],
        np.r_[log.times[rows][kept], after + np.unique(new.times, return_inverse=True)[1]],
    )
    return Person(replace(history, users=user.history.users, dated=user.history.dated), seen, user.user)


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
