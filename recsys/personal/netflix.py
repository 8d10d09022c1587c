"""What is particular to Netflix's files: thumbs in place of stars, and plays that were no viewing."""

import pandas as pd

from recsys.datasets.tables.reader import Column, Table

THUMBS, EXTRA, DURATION = "thumbs value", "supplemental video type", "duration"
COLUMNS = [Column(name, required=False) for name in (THUMBS, EXTRA, DURATION)]
# A thumb down, a thumb up and two thumbs up. A 0 is a thumb that was taken back.
THUMB_STARS = {1: 1.0, 2: 4.0, 3: 5.0}
SHORTEST_VIEWING = pd.Timedelta(minutes=10)
_CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}"


def with_thumbs(table: Table, stars_column: str) -> None:
    """Write each thumb into the column of stars, where Netflix has 0 or less for none."""
    thumbs = table.convert(THUMBS, "number")
    if (unknown := ~thumbs.fillna(0).isin([0, *THUMB_STARS])).any():
        line = unknown.idxmax()
        raise table.error(line, f"{thumbs[line]:g} is not one of Netflix's thumbs, 1, 2 and 3. Correct it.")
    stars = table.convert(stars_column, "number")
    table.frame[stars_column] = thumbs.map(THUMB_STARS).fillna(stars[stars > 0]).astype("str").fillna("")


def not_viewings(table: Table) -> dict[int, str]:
    """The lines of ViewingActivity.csv that do not mean that a film was seen, each with the reason."""
    frame = table.frame
    if EXTRA not in frame or DURATION not in frame:
        return {}
    played = pd.to_timedelta(frame[DURATION].where(frame[DURATION].str.fullmatch(_CLOCK)), errors="coerce")
    brief = dict.fromkeys(frame.index[played < SHORTEST_VIEWING], "Played for a few minutes only.")
    return brief | dict.fromkeys(frame.index[frame[EXTRA] != ""], "A trailer or a preview.")
