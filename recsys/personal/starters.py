"""Well-known films of many kinds, for someone who has rated nothing yet."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from features.columns import GENRE_SEPARATOR, GENRES, YEAR
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.titles import display_title, loose_words, sections

# The most-rated films are put in a varied order this many at a time.
POOL = 300
# A pick costs this much fame (0 to 1) for its likeness to the nearest earlier pick, in genres and in
# decade, and for belonging to the same series as one.
GENRE_COST, DECADE_COST, SERIES_COST = 0.5, 0.3, 1.0
_SERIES_WORDS = 2


def starter_movies(
    movies: pd.DataFrame | TitleIndex, n: int = 24, exclude: Iterable[MovieId] = ()
) -> pd.DataFrame:
    """Up to `n` rows of `movies`. The order is fixed, so excluding some films only brings the next ones."""
    index = TitleIndex.of(movies)
    excluded = {index.find(movie_id) for movie_id in exclude}
    by_fame = np.argsort(-index.counts, kind="stable")
    chosen: list[int] = []
    for start in range(0, len(by_fame), POOL):
        if len(chosen) >= n:
            break
        chosen += [row for row in _varied(by_fame[start : start + POOL], index) if row not in excluded]
    return index.movies.iloc[chosen[: max(n, 0)]]


def _varied(rows: np.ndarray, index: TitleIndex) -> list[int]:
    """The rows, each next one being the best known of those least like the earlier ones."""
    pool = index.movies.iloc[rows]
    genres = pool[GENRES].str.get_dummies(GENRE_SEPARATOR).to_numpy(float)
    genres = genres / np.maximum(np.linalg.norm(genres, axis=1, keepdims=True), 1)
    decade = pool[YEAR].to_numpy(float, na_value=np.nan) // 10
    series = np.array([_series(index.titles[row]) for row in rows])
    fame = np.log1p(index.counts[rows])
    fame /= max(fame.max(), 1)

    order: list[int] = []
    likeness, same_decade, same_series = np.zeros((3, len(rows)))
    for _ in rows:
        share_of_decade = same_decade / max(len(order), 1)
        worth = fame - GENRE_COST * likeness - DECADE_COST * share_of_decade - SERIES_COST * same_series
        worth[order] = -np.inf
        pick = int(worth.argmax())
        order.append(pick)
        likeness = np.maximum(likeness, genres @ genres[pick])
        same_decade += decade == decade[pick]
        same_series[series == series[pick]] = 1
    return rows[order].tolist()


def _series(title: str) -> str:
    """The opening words, which the parts of a series share: "toy story", "harry potter", "godfather"."""
    opening = loose_words((sections(display_title(title)) or [""])[0])
    return " ".join([word for word in opening if not word.isdigit()][:_SERIES_WORDS] or opening)
