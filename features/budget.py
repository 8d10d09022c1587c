"""What makes a dataset large, and how much of one the statistics count. Importing this loads no NumPy."""

from dataclasses import dataclass

LARGE = 500_000  # ratings, from which the defaults are those of a large dataset


@dataclass(frozen=True)
class Budget:
    """The most that statistics count."""

    counted_ratings: int = 40_000_000  # past this, kNN, EASE and the SVDs count a fixed sample of the users
    ease_movies: int = 3000  # where there are too many users for its exact form
