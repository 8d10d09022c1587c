"""The lists that a run made without its held-out ratings. Whatever shows hits or metrics reads these.

A run serves from all its ratings, so its live lists have seen the answers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from features.columns import CUT, MOVIE, RANK, RATING, USER
from features.sets import Arrays
from recsys.movies import metrics
from recsys.runs.record import Estimate

MODEL = "model"
LISTS = "lists/"


@dataclass(frozen=True)
class Evaluation:
    """The saved lists on one horizon. A user may be cut at several moments, numbered from 0 for the latest.

    `arrays` holds indices. For each of K cuts: "users", "cuts", "lengths", and "lists/NAME" [K, 10] with -1
    for no movie. For each held-out rating: "held/users", "held/cuts", "held/movies" and "held/stars". And
    "counts" [movies] over "population" training users.
    """

    arrays: Arrays
    user_ids: np.ndarray
    movie_ids: np.ndarray

    @property
    def recommenders(self) -> list[str]:
        """The names of the saved lists: "model", then the baselines."""
        return [key.removeprefix(LISTS) for key in self.arrays if key.startswith(LISTS)]

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """userId, movieId, rating and cut, each user's oldest first."""
        users, movies = self.user_ids[self.arrays["held/users"]], self.movie_ids[self.arrays["held/movies"]]
        stars, cuts = self.arrays["held/stars"].astype(float), self.arrays["held/cuts"]
        return pd.DataFrame({USER: users, MOVIE: movies, RATING: stars, CUT: cuts})

    @property
    def history_lengths(self) -> pd.Series:
        """How many of each measured user's ratings were known at their latest cut, by userId."""
        latest = self.arrays["cuts"] == 0
        users = pd.Index(self.user_ids[self.arrays["users"][latest]], name=USER)
        return pd.Series(self.arrays["lengths"][latest], users)

    @property
    def movie_counts(self) -> pd.Series:
        """Each movie's number of training ratings, by movieId."""
        return pd.Series(self.arrays["counts"], pd.Index(self.movie_ids, name=MOVIE))

    def lists(self, recommender: str = MODEL) -> pd.DataFrame:
        """userId, movieId, rank and cut."""
        movies = self.arrays[LISTS + recommender]
        row, place = np.nonzero(movies >= 0)
        users = self.user_ids[self.arrays["users"][row]]
        listed, cuts = self.movie_ids[movies[row, place]], self.arrays["cuts"][row]
        return pd.DataFrame({USER: users, MOVIE: listed, RANK: place + 1, CUT: cuts})

    def of_user(self, user: object, recommender: str = MODEL) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One user's list and held-out ratings at their latest cut."""
        listed, held = (
            t[(t[USER] == user) & (t[CUT] == 0)] for t in (self.lists(recommender), self.held_out)
        )
        return listed, held

    def per_user(self, recommender: str = MODEL) -> pd.DataFrame:
        return metrics.per_user(self.lists(recommender), self.held_out)

    def summary(self, recommender: str = MODEL) -> dict[str, Estimate]:
        audience = (self.movie_counts + 1) / (self.arrays["population"] + 1)
        return metrics.summarise(self.lists(recommender), self.held_out, audience)
