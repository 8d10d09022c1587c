"""The lists that a run made without its held-out ratings. Whatever shows hits or metrics reads these.

A run serves from all its ratings, so its live lists have seen the answers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from features.columns import MOVIE, RANK, RATING, USER
from features.sets import Arrays
from recsys.movies import metrics

MODEL = "model"
LISTS = "lists/"


@dataclass(frozen=True)
class Evaluation:
    """`arrays` holds indices: "users" [U], "lengths" [U], "lists/NAME" [U, 10] with -1 for no movie,
    "held/users", "held/movies", "held/stars", and "counts" [movies] over "population" training users.
    """

    arrays: Arrays
    user_ids: np.ndarray
    movie_ids: np.ndarray

    @property
    def recommenders(self) -> list[str]:
        """ "model", then the baselines."""
        return [key.removeprefix(LISTS) for key in self.arrays if key.startswith(LISTS)]

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """userId, movieId and rating, each user's oldest first."""
        users, movies = self.user_ids[self.arrays["held/users"]], self.movie_ids[self.arrays["held/movies"]]
        return pd.DataFrame({USER: users, MOVIE: movies, RATING: self.arrays["held/stars"].astype(float)})

    @property
    def history_lengths(self) -> pd.Series:
        """How many of each measured user's ratings were known, by userId."""
        return pd.Series(self.arrays["lengths"], pd.Index(self.user_ids[self.arrays["users"]], name=USER))

    @property
    def movie_counts(self) -> pd.Series:
        """Each movie's number of training ratings, by movieId."""
        return pd.Series(self.arrays["counts"], pd.Index(self.movie_ids, name=MOVIE))

    def lists(self, recommender: str = MODEL) -> pd.DataFrame:
        """userId, movieId and rank."""
        movies = self.arrays[LISTS + recommender]
        row, place = np.nonzero(movies >= 0)
        users = self.user_ids[self.arrays["users"][row]]
        return pd.DataFrame({USER: users, MOVIE: self.movie_ids[movies[row, place]], RANK: place + 1})

    def per_user(self, recommender: str = MODEL) -> pd.DataFrame:
        return metrics.per_user(self.lists(recommender), self.held_out)

    def summary(self, recommender: str = MODEL) -> dict[str, metrics.Estimate]:
        audience = (self.movie_counts + 1) / (self.arrays["population"] + 1)
        return metrics.summarise(self.lists(recommender), self.held_out, audience)
