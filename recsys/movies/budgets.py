"""What a run's budgets kept it from using, in words."""

import numpy as np

from features.catalogue import Catalogue
from features.log import RatingLog
from features.sets import Arrays
from features.statistics.ease import EASE
from recsys.movies.config import MovieConfig
from recsys.movies.examples import wanted_examples


def budget_notices(
    log: RatingLog, catalogue: Catalogue, statistics: dict[str, Arrays], config: MovieConfig
) -> list[str]:
    """A sentence for each budget that the training ratings `log` and their `statistics` have reached."""
    counts, ratings = np.bincount(log.movies, minlength=len(catalogue)), len(log.movies)
    notices = []

    def cover(what: str, movies: np.ndarray, flag: str) -> None:
        share = counts[movies].sum() / ratings
        notices.append(
            f"{what} the {len(movies):,} most-rated movies, with {share:.0%} of the ratings{flag}."
        )

    if (wanted := wanted_examples(log, config.points, catalogue.describes_users).sum()) > config.examples:
        notices.append(
            f"The weights learn from at most {config.examples:,} examples, {config.examples / wanted:.1%} of "
            "those that the histories would give (--examples)."
        )
    if np.count_nonzero(counts >= config.min_count) > config.known_movies:
        known = np.flatnonzero(catalogue.fields["movie"].token >= 0)
        cover("Movies' embeddings and learned crosses cover", known, " (--known-movies)")
    if 0 < len(head := statistics.get(EASE.name, {}).get("head", ())) < np.count_nonzero(counts):
        cover("EASE covers", np.asarray(head), " (--ease-movies)")
    for who, most, flag in (
        ("Session kNN counts", config.knn_ratings, " (--knn-ratings)"),
        ("EASE and the taste embeddings count", config.counted_ratings, " (--counted-ratings)"),
    ):
        if ratings > most:
            notices.append(f"{who} a sample of the users, with {most / ratings:.0%} of the ratings{flag}.")
    return notices
