"""Rating scales: the one inference behind datasets and personal sheets, and the conversion to stars."""

from dataclasses import dataclass

import pandas as pd

from recsys.datasets.tables.reader import Table

STARS = 5.0
USUAL_TOPS = (1.0, STARS, 10.0, 20.0, 100.0)
# The ratings above a smaller scale's top are slips if they are rare, or both a minority and few in number.
RARE_SHARE, MINORITY_SHARE, FEW = 0.05, 0.25, 50
# Zeros are in doubt from this share and number on, if they also outnumber the other low ratings.
ZEROS_SHARE, FEWEST_ZEROS = 0.1, 3


@dataclass(frozen=True)
class Scale:
    """The range within which ratings lie. Stars are in proportion to `top`."""

    top: float
    bottom: float = 0.0

    def stars(self, ratings: pd.Series) -> pd.Series:
        """The ratings out of five."""
        return ratings * STARS / self.top

    def check(self, table: Table, ratings: pd.Series, otherwise: str = "") -> None:
        """Fail on the first rating outside the range. `ratings` are indexed by line."""
        if (outside := (ratings < self.bottom) | (ratings > self.top)).any():
            line = outside.idxmax()
            raise table.error(
                line,
                f"the rating {ratings[line]:g} is not within {self.bottom:g} to {self.top:g}. "
                f"Correct it{otherwise}.",
            )


def infer_scale(table: Table, ratings: pd.Series, otherwise: str) -> Scale:
    """The smallest usual scale that holds every rating.

    Fails if only a few ratings need it: they are likely typos, and would shrink everyone's stars.

    `otherwise` tells the user what to do if the ratings that look like slips are meant.
    """
    Scale(USUAL_TOPS[-1]).check(table, ratings)
    highest = ratings.max()
    place = next(place for place, top in enumerate(USUAL_TOPS) if highest <= top)
    for smaller in range(USUAL_TOPS.index(STARS), place):
        above = ratings > USUAL_TOPS[smaller]
        # Zeros may stand for "not rated", so they are no evidence for a smaller scale.
        count, given = above.sum(), (ratings > 0).sum()
        is_alone_and_far = count == 1 and given > 2 and smaller < place - 1
        if count <= RARE_SHARE * given or count < min(MINORITY_SHARE * given, FEW) or is_alone_and_far:
            line = above.idxmax()
            raise table.error(
                line,
                f"the rating {ratings[line]:g} is above {USUAL_TOPS[smaller]:g}, unlike most others. "
                f"Correct it, or {otherwise}.",
            )
    return Scale(USUAL_TOPS[place])


def check_zeros(table: Table, ratings: pd.Series, scale: Scale, if_unrated: str, if_lowest: str = "") -> None:
    """Fail if there are too many zeros to be sure that they are the lowest rating and not "not rated".

    On a scale up to 1 they are dislikes. `if_unrated` and `if_lowest` tell the user how to say which.
    """
    zeros = ratings == 0
    count = int(zeros.sum())
    if scale.top == 1 or not count:
        return
    other_low = (ratings <= scale.top / 2).sum() - count
    stand_out = count >= max(FEWEST_ZEROS, ZEROS_SHARE * len(ratings)) and count > other_low
    if stand_out or count > max(1, len(ratings) / 2):
        raise table.error(
            zeros.idxmax(),
            f'{count:,} of the {len(ratings):,} ratings are 0, which may mean "not rated" or the lowest '
            f"rating, a dislike. If it means not rated, {if_unrated}. "
            f"If it is the lowest rating, {if_lowest or f'replace it with {scale.top / 10:g}'}.",
        )
