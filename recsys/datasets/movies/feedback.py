"""What a table's rows say about taste: ratings on some scale, or implicit feedback, where each is a like."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from features.columns import RATING
from features.log import LIKED
from recsys.datasets.movies.reading import Reading
from recsys.datasets.scales import FEW, STARS, USUAL_TOPS, Scale, check_zeros, infer_scale
from recsys.datasets.tables.reader import Table
from recsys.errors import RecsysError

PLAYS = "play count"  # the table's column of counts
# Ratings are counts if they pass the largest scale in this many different ways, or in this share of the rows.
MANY_COUNTS, COUNTS_SHARE = 20, 0.25
IMPLICIT = "so this is implicit feedback: every row is a like, and no stars are shown."


@dataclass(frozen=True)
class Feedback:
    """`stars` has the rows that count, by line. `reading` is what would read more such rows alike."""

    stars: pd.Series
    reading: Reading

    @property
    def implicit(self) -> bool:
        return self.reading.scale is None


def read_feedback(table: Table, reading: Reading, earlier: Reading, notices: list[str]) -> Feedback:
    """The table's ratings out of five stars, or a like for each row that tells of one.

    The scale and the like of an `earlier` reading hold if the table has the same kind of feedback.
    """
    frame = table.frame
    if RATING in frame and not reading.scale and _is_another_scale(frame[RATING], earlier):
        notices.append(f"{table.name} has another rating scale than the run's data, and is read by its own.")
    elif (RATING in frame and earlier.scale) or (PLAYS in frame and earlier.count_column):
        reading = reading.over(replace(reading, scale=earlier.scale, liked=earlier.liked))
    if PLAYS in frame:
        return _counted(table, PLAYS, reading, notices)
    if RATING not in frame:
        if reading.scale or reading.liked is not None:
            raise RecsysError(
                f"{table.name} has no column of ratings, so a scale or a liked rating does not apply. "
                "Leave those out, or name the column with --rating-column."
            )
        notices.append(f"{table.name} has no ratings, {IMPLICIT}")
        return _likes(frame.index, reading)
    values = frame[RATING]
    if not reading.scale and _are_counts(values):
        return _counted(table, RATING, reading, notices)
    if not reading.scale and reading.liked is None and (values == 1).all():
        notices.append(f"{table.name} has the rating 1 on every row, {IMPLICIT}")
        return _likes(frame.index, reading)
    return _rated(table, reading, notices)


def _is_another_scale(values: pd.Series, earlier: Reading) -> bool:
    """Whether ratings pass the top of an earlier scale from 0, or many of them all stay in its lower half."""
    if not earlier.scale or earlier.scale[0] != 0 or earlier.liked is not None:
        return False
    top = earlier.scale[1]
    return bool(values.max() > top or (len(values) >= FEW and values.max() <= top / 2))


def _likes(lines: pd.Index, reading: Reading) -> Feedback:
    return Feedback(pd.Series(LIKED, lines), reading)


def _are_counts(values: pd.Series) -> bool:
    """Whether these are whole numbers that pass every scale too often to be slips."""
    beyond = values[values > USUAL_TOPS[-1]]
    enough = 2 if len(beyond) >= COUNTS_SHARE * len(values) else MANY_COUNTS
    return bool(beyond.nunique() >= enough and values.min() >= 0 and (values % 1 == 0).all())


def _counted(table: Table, column: str, reading: Reading, notices: list[str]) -> Feedback:
    counts, header = table.frame[column], table.headers[column]
    if reading.scale:
        raise RecsysError(
            f"{table.name}: column {header} holds counts, which have no scale. "
            "If they are ratings, name it with --rating-column."
        )
    kept = counts > 0 if reading.liked is None else counts >= reading.liked
    too_few = "of 0 or less" if reading.liked is None else f"under {reading.liked:g}"
    if not kept.any():
        raise RecsysError(
            f"{table.name}: every row has a count {too_few} in column {header}, so none is a like."
        )
    notices.append(f"{table.name}: column {header} holds counts up to {counts.max():,.0f}, {IMPLICIT}")
    if not kept.all():
        notices.append(f"{table.name}: {(~kept).sum():,} row(s) with a count {too_few} were left out.")
    return _likes(counts.index[kept], replace(reading, rating_column=None, count_column=header))


def _rated(table: Table, reading: Reading, notices: list[str]) -> Feedback:
    values = table.frame[RATING]
    if reading.scale:
        scale = Scale(top=reading.scale[1], bottom=reading.scale[0])
        if scale.bottom > 0 and 0 < (zeros := (values == 0).sum()) < len(values):
            values = values[values != 0]
            notices.append(f"{table.name}: {zeros:,} rating(s) of 0 mean not rated, and were left out.")
        scale.check(table, values, ", or give the lowest and highest rating with --scale")
        taken = f"The scale is {scale.bottom:g} to {scale.top:g}"
    else:
        scale = _infer(table, values, reading)
        taken = f"Ratings run from {values.min():g} to {values.max():g}"
        taken += f", so they were taken as out of {scale.top:g}" * (scale.bottom == 0)

    # Stars are in proportion to the top, unless the lowest rating would then be over one star or under none.
    proportional = 0 <= scale.bottom <= scale.top / STARS
    ends, end_stars = (0 if proportional else scale.bottom, scale.top), (0 if proportional else 1, STARS)
    liked = float(np.interp(LIKED, end_stars, ends)) if reading.liked is None else reading.liked
    if not scale.bottom <= liked <= scale.top:
        raise RecsysError(
            f"A like cannot start at {liked:g} on a scale of {scale.bottom:g} to {scale.top:g}. "
            "Change --liked, or give the lowest and highest rating with --scale.",
            "liked",
        )
    if reading.liked is None:
        stars = scale.stars(values) if proportional else np.interp(values, ends, end_stars)
    else:
        below = np.interp(values, (ends[0], liked), (end_stars[0], LIKED))
        stars = np.where(values < liked, below, np.interp(values, (liked, scale.top), (LIKED, STARS)))

    if values.max() < liked:
        notices.append(
            f"No rating reaches {liked:g} out of {scale.top:g}, so none counts as liked. Give the lowest and "
            f"highest rating with --scale, such as {values.min():g},{values.max():g}, or set --liked."
        )
    if scale.top != STARS or liked != LIKED:
        notices.append(
            f"{taken}: {liked:g} or more counts as liked, and they are shown out of five stars, "
            f"with a like at {LIKED:g} or more."
        )
    return Feedback(pd.Series(stars, values.index), replace(reading, scale=(scale.bottom, scale.top)))


def _infer(table: Table, values: pd.Series, reading: Reading) -> Scale:
    low, high = values.min(), values.max()
    give_scale = "give the lowest and highest rating with --scale"
    if low < 0 and reading.liked is not None and low < high:
        return Scale(float(high), float(low))
    if low < 0:
        raise table.error(
            values.idxmin(),
            f"the rating {low:g} is below 0. Correct it, or {give_scale}, such as {low:g},{high:g}.",
        )
    if high > USUAL_TOPS[-1]:
        raise table.error(
            values.idxmax(),
            f"the rating {high:g} is not within 0 to {USUAL_TOPS[-1]:g}. Correct it, or {give_scale}. "
            "If these are counts, name their column with --count-column.",
        )
    scale = infer_scale(
        table, values, f"{give_scale}. If these are counts, name their column with --count-column"
    )
    check_zeros(
        table,
        values,
        scale,
        f"set --scale to 1,{scale.top:g}, which leaves those rows out",
        f"set --scale to 0,{scale.top:g}",
    )
    return scale
