"""What a person said about a film, and the tables that imports and profiles make of it."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from features.columns import MOVIE, RATING, TIME, TITLE, YEAR
from recsys.personal.index import TitleIndex
from recsys.personal.matching import Film
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, Match
from recsys.personal.titles import display_title, exact_key

RATED, SEEN, NOT_FOR_ME = "rated", "seen", "not for me"
# On the watchlist. It says nothing of taste, and gives way to any other opinion of the film.
WANTED = "to watch"
# What is left of an imported entry that was removed, so that the next import does not bring it back.
REMOVED = "removed"
FEWEST_STARS, MOST_STARS = 0.5, 5.0
NOT_FOR_ME_STARS = 1.0

OPINION, STATUS = "opinion", "status"


class Entry(NamedTuple):
    """`stars` are out of five, None for a film that is only seen. `timestamp` is in seconds, or None."""

    film: Film
    opinion: str
    stars: float | None = None
    timestamp: float | None = None


def identity(entry: Entry, match: Match) -> Hashable:
    """A key that two entries about the same film share, whether or not the catalogue has it."""
    return match.rows[0] if match.status == MATCHED else description(entry.film)


def description(film: Film) -> Hashable:
    """A key that two rows share if they name a film in the same way."""
    return film.imdb_id or (exact_key(film.title), film.year, film.tmdb_id, film.movie_id, film.is_series)


def replaces(new: Entry, old: Entry) -> bool:
    """Whether `new` replaces `old`: a rating beats "seen", that beats "to watch", then the later date."""
    new_rank, old_rank = ((entry.stars is not None, entry.opinion != WANTED) for entry in (new, old))
    if new_rank != old_rank:
        return new_rank > old_rank
    return new.timestamp is None or old.timestamp is None or new.timestamp >= old.timestamp


def winning_entries(entries: Sequence[Entry], matches: Sequence[Match]) -> dict[Hashable, int]:
    """Deduplicate entries: for each film's identity, the position of the entry that is kept."""
    winners: dict[Hashable, int] = {}
    for position, (entry, match) in enumerate(zip(entries, matches, strict=True)):
        film = identity(entry, match)
        if film not in winners or replaces(entry, entries[winners[film]]):
            winners[film] = position
    return winners


def ratings_table(entries: Sequence[Entry], matches: Sequence[Match], index: TitleIndex) -> pd.DataFrame:
    """movieId, rating and timestamp of each matched movie, in the catalogue's order; NaN where unknown.

    The candidates of an ambiguous entry are there without a rating: any may be the one that was seen.
    """
    said = {row: Entry(Film(), SEEN) for match in matches if match.status == AMBIGUOUS for row in match.rows}
    for position in winning_entries(entries, matches).values():
        if matches[position].status == MATCHED:
            said[matches[position].rows[0]] = entries[position]
    rows = sorted(said)
    return pd.DataFrame(
        {
            MOVIE: pd.Series([index.ids[row] for row in rows]),
            RATING: _floats([said[row].stars for row in rows]),
            TIME: _floats([said[row].timestamp for row in rows]),
        }
    )


def entry_table(entries: Sequence[Entry], matches: Sequence[Match], index: TitleIndex) -> pd.DataFrame:
    """One row for each entry, beside what the catalogue makes of it."""
    ids = [index.ids[match.rows[0]] if match.status == MATCHED else None for match in matches]
    candidates = [
        [index.ids[row] for row in match.rows] if match.status == AMBIGUOUS else [] for match in matches
    ]
    return pd.DataFrame(
        {
            TITLE: _texts([_shown(entry.film) for entry in entries]),
            YEAR: pd.Series([entry.film.year for entry in entries], dtype="Int64"),
            OPINION: _texts([entry.opinion for entry in entries]),
            RATING: _floats([entry.stars for entry in entries]),
            TIME: _floats([entry.timestamp for entry in entries]),
            STATUS: _texts([match.status for match in matches]),
            MOVIE: pd.Series(ids, dtype=object),
            "matched_title": _texts(["" if movie is None else index.label(movie) for movie in ids]),
            "candidates": pd.Series(candidates, dtype=object),
            "note": _texts([match.note for match in matches]),
        }
    )


def _shown(film: Film) -> str:
    """A film's title for people, or its id if that is all that is known."""
    if film.titles:
        return display_title(film.titles[0])
    return film.imdb_text or film.movie_id or film.tmdb_id


def _floats(values: list[float | None]) -> pd.Series:
    return pd.Series([math.nan if value is None else value for value in values], dtype="float64")


def _texts(values: list[str]) -> pd.Series:
    return pd.Series(values, dtype="str")
