"""Where two runs' saved lists differ: by length of history, by a movie's popularity, and for one user.

Both evaluations must hold out the same ratings. Their catalogues may differ in the movies that no one rated.
"""

import dataclasses

import numpy as np
import pandas as pd

from features.columns import MOVIE, RANK, RATING, USER
from features.log import LIKED
from recsys.experiments.paired import over_users
from recsys.movies import metrics
from recsys.movies.saved import Evaluation

GROUP, USERS, HIT = "group", "users", "hit"
HISTORY_GROUPS = 4
POPULARITY_GROUPS = ("Little known", "Known", "Widely seen")


def with_text_ids(evaluation: Evaluation) -> Evaluation:
    """One unrated movie called "x1" makes all of a catalogue's ids text, so two runs meet on text."""
    return dataclasses.replace(evaluation, movie_ids=evaluation.movie_ids.astype(str).astype(object))


def by_history_length(a: pd.Series, b: pd.Series, lengths: pd.Series) -> pd.DataFrame:
    """A figure for each user under both runs, in up to four groups of about equal size, shortest first."""
    lengths = lengths[a.index]
    groups = np.ceil(lengths.rank(method="max", pct=True) * HISTORY_GROUPS)
    return pd.DataFrame(
        {GROUP: _ratings(members), USERS: len(members)}
        | over_users(a[members.index], b[members.index]).as_row()
        for _, members in lengths.groupby(groups)
    )


def by_popularity(a: Evaluation, b: Evaluation) -> pd.DataFrame:
    """Recall among the held-out likes of each band of popularity, and the bands' shares of the lists.

    Each band of movies holds about a third of the training ratings. Equally popular movies share a band.
    """
    counts = a.movie_counts.combine_first(b.movie_counts).astype(int)
    ratings_by_count = counts.groupby(counts).sum()
    middles = (ratings_by_count.cumsum() - ratings_by_count / 2) / counts.sum()
    bands = counts.map((middles * len(POPULARITY_GROUPS)).astype(int))
    lists, held, rows = (a.lists(), b.lists()), a.held_out, []
    for band, members in counts.groupby(bands):
        wanted = held[held[MOVIE].map(bands) == band]
        first, second = (metrics.per_user(each, wanted)[metrics.RECALL] for each in lists)
        shares = [(each[MOVIE].map(bands) == band).mean() for each in lists]
        rows.append(
            {GROUP: f"{POPULARITY_GROUPS[band]} ({_ratings(members)})", USERS: len(first)}
            | over_users(first, second).as_row()
            | {"share_of_lists_a": shares[0], "share_of_lists_b": shares[1]}
        )
    return pd.DataFrame(rows)


def marked_list(evaluation: Evaluation, user: object) -> pd.DataFrame:
    """One user's saved list: rank, movieId, their held-out rating of it (or NaN), and hit."""
    listed, held = (table[table[USER] == user] for table in (evaluation.lists(), evaluation.held_out))
    marked = listed.merge(held, how="left")[[RANK, MOVIE, RATING]]
    return marked.assign(**{HIT: marked[RATING] >= LIKED})


def _ratings(counts: pd.Series) -> str:
    fewest, most = counts.min(), counts.max()
    return f"{fewest:,} ratings" if fewest == most else f"{fewest:,} to {most:,} ratings"
