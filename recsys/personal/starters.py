"""Well-known films of many kinds, for someone who has rated nothing yet."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from features.columns import GENRE_SEPARATOR, GENRES, YEAR
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.titles import display_title, loose_words, sections

# The most-rated films are put in a varied order this many at a time.
POOL = 300
# Penalties on a score of log popularity, scaled to [0, 1].
GENRE_COST, DECADE_COST, SERIES_COST = 0.5, 0.3, 1.0
_SERIES_WORDS = 2


def starter_movies(
    movies: pd.DataFrame | TitleIndex, n: int = 24, exclude: Iterable[MovieId] = ()
) -> pd.DataFrame:
    """Up to `n` rows of `movies`. The order is fixed, so excluding some films only brings the next ones."""
    index = TitleIndex.of(movies)
    excluded = {index.find(movie_id) for movie_id in exclude}
    by_popularity = np.argsort(-index.counts, kind="stable")
    chosen: list[int] = []
    for start in range(0, len(by_popularity), POOL):
        if len(chosen) >= n:
            break
        chosen += [row for row in _varied(by_popularity[start : start + POOL], index) if row not in excluded]
    return index.movies.iloc[chosen[: max(n, 0)]]


def _varied(rows: np.ndarray, index: TitleIndex) -> list[int]:
    """The rows in order of maximal marginal relevance (Carbonell and Goldstein, SIGIR 1998).

    Each pick maximises log popularity, less GENRE_COST * its highest genre cosine with an earlier pick,
    less DECADE_COST * the share of earlier picks from its decade, less SERIES_COST if its series has one.
    """
    pool = index.movies.iloc[rows]
    genres = pool[GENRES].str.get_dummies(GENRE_SEPARATOR).to_numpy(float)
    genres = genres / np.maximum(np.linalg.norm(genres, axis=1, keepdims=True), 1)
    decade = pool[YEAR].to_numpy(float, na_value=np.nan) // 10
    series = np.array([_series(index.titles[row]) for row in rows])
    popularity = np.log1p(index.counts[rows])
    popularity /= max(popularity.max(), 1)

    order: list[int] = []
    similarity, same_decade, same_series = np.zeros((3, len(rows)))
    for _ in rows:
        share_of_decade = same_decade / max(len(order), 1)
        score = (
            popularity - GENRE_COST * similarity - DECADE_COST * share_of_decade - SERIES_COST * same_series
        )
        score[order] = -np.inf
        pick = int(score.argmax())
        order.append(pick)
        similarity = np.maximum(similarity, genres @ genres[pick])
        same_decade += decade == decade[pick]
        same_series[series == series[pick]] = 1
    return rows[order].tolist()


def _series(title: str) -> str:
    """The opening words, which the parts of a series share: "toy story", "harry potter", "godfather"."""
    opening = loose_words((sections(display_title(title)) or [""])[0])
    return " ".join([word for word in opening if not word.isdigit()][:_SERIES_WORDS] or opening)
