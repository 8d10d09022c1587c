"""How much of a large dataset the statistics count. Importing this loads no NumPy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """The most that statistics count. Past a number of ratings, they count a fixed sample of the users."""

    knn_ratings: int = 40_000_000
    counted_ratings: int = 8_000_000  # by EASE and the taste embeddings
    ease_movies: int = 3000  # where there are too many users for its exact form
