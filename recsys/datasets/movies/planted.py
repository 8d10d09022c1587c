"""Generated tables with one known pattern: each segment of users favours one brand of movies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from features.columns import GENRES, MOVIE, RATING, TIME, TITLE, USER
from features.log import DAY

RULES = {"students": "Aster", "parents": "Birch", "retired": "Cedar", "commuters": "Dahlia"}
BRANDS = (*RULES.values(), "Elm", "Fern", "Gorse", "Hazel")
ODDS = 12  # of rating a movie of one's segment's brand, against any other movie
LENGTHS = (4, 14)  # of the histories, which are too short to show a taste by themselves
NEWCOMERS = 0.1  # the share of the users who have rated nothing
START = 1_600_000_000


@dataclass(frozen=True)
class Planted:
    """Tables as `train_movielens` takes them. Genres, years and prices are noise."""

    ratings: pd.DataFrame
    movies: pd.DataFrame
    users: pd.DataFrame
    rules: dict[str, str]  # each segment's brand

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"data": self.ratings, "movies": self.movies, "users": self.users}

    @property
    def newcomers(self) -> list[int]:
        return self.users.loc[~self.users[USER].isin(self.ratings[USER]), USER].tolist()

    def follows(self, lists: pd.DataFrame) -> pd.Series:
        """For each row of some lists, whether the movie has the brand of the user's segment."""
        rows = lists[[USER, MOVIE]].merge(self.users).merge(self.movies)
        return rows["segment"].map(self.rules) == rows["brand"]


def planted_cross(users: int = 2000, movies: int = 400, seed: int = 0) -> Planted:
    rng = np.random.default_rng(seed)
    segments, brands = rng.choice(list(RULES), users), rng.permutation(np.resize(BRANDS, movies))
    favoured = np.array([RULES[each] for each in segments])[:, None] == brands
    # Sorting by log odds plus Gumbel noise draws without replacement.
    order = np.argsort(-np.log(ODDS) * favoured - rng.gumbel(size=favoured.shape), axis=1)
    lengths = rng.integers(*LENGTHS, users) * (rng.random(users) >= NEWCOMERS)
    user, place = np.nonzero(np.arange(movies) < lengths[:, None])
    ratings = {USER: user + 1, MOVIE: order[user, place] + 1, RATING: rng.choice([4.0, 5.0], len(user))}
    ratings[TIME] = START + rng.integers(365 * DAY, size=len(user))
    catalogue = {
        MOVIE: np.arange(movies) + 1,
        TITLE: [f"Film {row + 1} ({year})" for row, year in enumerate(rng.integers(1970, 2020, movies))],
        GENRES: rng.choice(["Comedy", "Drama", "Horror"], movies),
        "brand": brands,
        "price": rng.uniform(2, 20, movies).round(2),
    }
    people = {USER: np.arange(users) + 1, "segment": segments}
    return Planted(pd.DataFrame(ratings), pd.DataFrame(catalogue), pd.DataFrame(people), RULES)
