"""How many of a person's films a catalogue has, and which edition of MovieLens may have more."""

from collections.abc import Sequence
from dataclasses import dataclass

from recsys.datasets.movies.editions import EDITIONS, Edition
from recsys.personal.entries import Entry, winning_entries
from recsys.personal.index import TitleIndex
from recsys.personal.title_matching import MATCHED, UNMATCHED, Match
from recsys.text import counted

# The newest edition is the largest too, so no other has more of anyone's films.
LARGEST, LAST_YEAR = "ml-32m", 2023
ENOUGH_MOVIES = 80_000  # A catalogue of this size gains little from that edition's 87,000.


@dataclass(frozen=True)
class Coverage:
    """Of `films` different films, `matched` count and `missing` are not in the catalogue.

    The rest are ambiguous. Series are not counted. `in_reach` of the missing films came out before `edition`
    ends. That is the most that it can add: which films it has is not known until it is downloaded.
    """

    films: int
    matched: int
    missing: int
    in_reach: int

    @property
    def edition(self) -> Edition | None:
        """The edition to switch to, if there is one that may have more of the films."""
        return EDITIONS[LARGEST] if self.in_reach else None

    @property
    def summary(self) -> str:
        if not self.films:
            return ""
        share, verb = 100 * self.matched // self.films, "counts" if self.matched == 1 else "count"
        return f"{self.matched:,} of your {counted(self.films, 'film')} {verb} in this catalogue ({share}%)."

    @property
    def advice(self) -> str:
        if self.edition is None:
            return ""
        newer = self.missing - self.in_reach
        beyond = f" No edition has the {counted(newer, 'film')} from after {LAST_YEAR}." * bool(newer)
        edition = f"{self.edition.name} ({self.edition.description})"
        return f"The MovieLens edition {edition} may have up to {self.in_reach:,} more.{beyond}"


def coverage(entries: Sequence[Entry], matches: Sequence[Match], index: TitleIndex) -> Coverage:
    """Judge a catalogue by some entries and their matches."""
    films = [
        (entries[place].film, matches[place].status)
        for place in winning_entries(entries, matches).values()
        if not entries[place].film.is_series or matches[place].status == MATCHED
    ]
    years = [film.year or 0 for film, status in films if status == UNMATCHED]
    in_reach = sum(year <= LAST_YEAR for year in years) if len(index.ids) < ENOUGH_MOVIES else 0
    return Coverage(len(films), sum(status == MATCHED for _, status in films), len(years), in_reach)
