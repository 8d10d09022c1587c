"""What a run's budgets kept it from using, in words."""

import numpy as np

from features.catalogue import SUPPORTED, Catalogue
from features.sets import Arrays
from features.statistics.ease import EASE
from recsys.movies.config import MovieConfig
from recsys.movies.model import MovieModel
from recsys.movies.pretraining import passes_of, stages_of
from recsys.movies.training_set import TrainingSet


def budget_notices(
    training_set: TrainingSet,
    catalogue: Catalogue,
    model: MovieModel,
    statistics: dict[str, Arrays],
    config: MovieConfig,
) -> list[str]:
    """A sentence for each budget that the training ratings and their `statistics` have reached."""
    log = training_set.log
    counts, ratings = np.bincount(log.movies, minlength=len(catalogue)), len(log.movies)
    notices = []

    def cover(what: str, movies: np.ndarray, flag: str) -> None:
        share = counts[movies].sum() / ratings
        notices.append(
            f"{what} the {len(movies):,} most-rated movies, with {share:.1%} of the ratings{flag}."
        )

    for _, table in stages_of(model.layout, model.network):
        if (passes := passes_of(table, ratings, config)) < 1:
            notices.append(f"The table {table.name} learns from {passes:.0%} of the ratings (--passes).")
    if training_set.share < 1:
        notices.append(
            f"The network and the counted crosses are weighed on at most {config.examples:,} examples, "
            f"{training_set.share:.1%} of those that the histories would give (--examples)."
        )
    fields = {cross.candidate_field for _, cross in model.layout.crosses}
    for field, what, most, flag in (
        ("movie", "Movies' learned crosses and embeddings cover", config.known_movies, " (--known-movies)"),
        (SUPPORTED, "Attention covers", config.attention_movies, " (--attention-movies)"),
    ):
        if field in fields and np.count_nonzero(counts >= config.min_count) > most:
            cover(what, np.flatnonzero(catalogue.fields[field].token >= 0), flag)
    if 0 < len(head := statistics.get(EASE.name, {}).get("head", ())) < np.count_nonzero(counts):
        cover("EASE covers", np.asarray(head), " (--ease-movies)")
    if ratings > config.counted_ratings:
        notices.append(
            "Session kNN, EASE and the taste embeddings count a sample of the users, "
            f"with {config.counted_ratings / ratings:.0%} of the ratings (--counted-ratings)."
        )
    return notices
