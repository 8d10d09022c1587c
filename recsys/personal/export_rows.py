"""Turning the cells of an export into entries: stars out of five, years, dates and ids."""

import math
import re

import numpy as np
import pandas as pd

from features.columns import IMDB, MOVIE, TITLE, TMDB, YEAR
from recsys.datasets import ids
from recsys.datasets.dates import check_not_future
from recsys.datasets.scales import Scale, check_zeros, infer_scale
from recsys.datasets.tables.reader import Table
from recsys.personal.entries import (
    FEWEST_STARS,
    MOST_STARS,
    NOT_FOR_ME,
    NOT_FOR_ME_STARS,
    OPINION,
    RATED,
    SEEN,
    WANTED,
    Entry,
)
from recsys.personal.export_files import DATE, KIND, LINK, OTHER_TITLE, OWN_RATING, RELEASED, SEASON, WATCHED
from recsys.personal.matching import Film
from recsys.personal.titles import LONGEST_TITLE, split_year

FIRST_YEAR, LAST_YEAR = 1870, 2200

# IMDb writes a title's type in the account's language: tvSeries, Serie TV, Fernsehepisode, Jeu vidéo.
_NOT_A_FILM = re.compile(
    r"s[eé]ri|[eé]pis[oó]d|folge|podcast|game|videospiel|jeu|juego|gioco|jogo|सीरीज|एपिसोड|^(tv|(tv.?)?(show|season))$",
    re.IGNORECASE,
)
_SERIES_IN_TITLE = re.compile(
    r"\((tv )?(mini.?)?(series|show)\b|\b(season \d+\)?|\(episode \d+\))$"
    # Netflix writes "Show: Season 1: Pilot", in the account's language.
    r"|: ((season|series|staffel|saison|temporada|stagione|seizoen|parte?|volume|book) \d+"
    r"|limited series|mini.?s[eé]ries?):",
    re.IGNORECASE,
)
_SERIES_PAGE = "criticker.com/tv/"
_DRAWN_STARS = re.compile(r"([★⭐*]*)(½?)☆*")
_OUT_OF = r"\s*(?:/|out of)\s*([0-9]+)$"
# The apostrophe with which our own CSV files keep spreadsheets from taking a cell for a formula.
_FORMULA_GUARD = r"^'([=+@-])"
_CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]+"
_GIVE_SCALE = "give the top of your scale (--scale)"
_NOTHING = ("-", "–", "—", "?")


def read_entries(table: Table, scale: float | None, notices: list[str]) -> list[Entry]:
    """An entry for each row. `scale` is the top rating, or None to work it out and say so in `notices`."""
    entries = []
    opinions = _text(table, OPINION).str.lower().tolist()
    for film, opinion, stars, time in zip(
        read_films(table),
        opinions,
        _stars(table, scale, notices).tolist(),
        _times(table).tolist(),
        strict=True,
    ):
        timestamp = time if time > 0 else None
        if opinion == NOT_FOR_ME and (math.isnan(stars) or stars == NOT_FOR_ME_STARS):
            entries.append(Entry(film, NOT_FOR_ME, NOT_FOR_ME_STARS, timestamp))
        elif opinion == WANTED and math.isnan(stars):
            entries.append(Entry(film, WANTED))
        elif math.isnan(stars):
            entries.append(Entry(film, SEEN, None, timestamp))
        else:
            entries.append(Entry(film, RATED, stars, timestamp))
    return entries


def _text(table: Table, column: str) -> pd.Series:
    if column not in table.frame:
        return pd.Series("", table.frame.index, dtype="str")
    cells = table.frame[column].str.replace(_CONTROL_CHARACTERS, " ", regex=True)
    return cells.str.replace(_FORMULA_GUARD, r"\1", regex=True)


def _numbers(table: Table, column: str, cells: pd.Series) -> pd.Series:
    """Tidied cells as numbers, with the table's own errors."""
    if column not in table.frame or cells.empty:
        return pd.Series(np.nan, table.frame.index)
    table.frame[column] = cells.mask(cells.isin(_NOTHING), "").astype("str")
    return table.convert(column, "number")


def read_films(table: Table) -> list[Film]:
    """The film that each row is about."""
    linked = _text(table, LINK).str.extract(r"\btt0*([0-9]+)")[0]
    imdb_ids = ids.link_digits(_text(table, IMDB))
    imdb_ids = imdb_ids.mask(imdb_ids == "", linked.fillna(""))
    columns = {
        "title": _text(table, TITLE).str[:LONGEST_TITLE],
        "other_title": _text(table, OTHER_TITLE).str[:LONGEST_TITLE],
        "year": _years(table),
        "imdb_id": imdb_ids,
        "tmdb_id": ids.link_digits(_text(table, TMDB)),
        "movie_id": ids.without_point(pd.Index(_text(table, MOVIE))),
        "kind": _text(table, KIND).mask(_text(table, LINK).str.contains(_SERIES_PAGE, regex=False), "series"),
        "season": _text(table, SEASON),
    }
    films = []
    for row in pd.DataFrame(columns).itertuples():
        is_series = bool(_NOT_A_FILM.search(row.kind) or _SERIES_IN_TITLE.search(row.title))
        film = Film(
            title=row.title,
            other_title="" if row.other_title == row.title else row.other_title,
            year=split_year(row.title)[1] if math.isnan(row.year) else int(row.year),
            # Trakt gives an episode the id of its whole series, which the catalogue may have.
            imdb_id="" if is_series and row.season else row.imdb_id,
            # TMDB numbers series apart from films, so a series' id there is also some film's.
            tmdb_id="" if is_series else row.tmdb_id,
            movie_id=row.movie_id,
            is_series=is_series,
        )
        films.append(film)
    return films


def _years(table: Table) -> pd.Series:
    # A series runs over a span of years, and a sheet may hold the whole release date.
    first = _text(table, YEAR).str.replace(r"^\(?([0-9]{4})(?:[-–)].*)?$", r"\1", regex=True)
    years = _numbers(table, YEAR, first).replace(0, np.nan)
    if (wrong := (years < FIRST_YEAR) | (years > LAST_YEAR)).any():
        line = wrong.idxmax()
        raise table.error(line, f"{years[line]:g} is not a film's year. Write all four digits, or none.")
    released = _text(table, RELEASED).str.extract(r"\b((?:18|19|20)[0-9]{2})\b")[0]
    return years if YEAR in table.frame else released.astype(float)


def _times(table: Table) -> pd.Series:
    """When a film was watched, else when it was logged; NaN or 0 if neither is given."""
    times = pd.Series(np.nan, table.frame.index)
    for column in (WATCHED, DATE):
        if column in table.frame and times.isna().any():
            times = times.fillna(table.convert(column, "time"))
    check_not_future(table, times)
    return times


def _stars(table: Table, scale: float | None, notices: list[str]) -> pd.Series:
    """Ratings out of five, NaN for none. A cell may be 4.5, "4.5 stars", "9/10" or "★★★★½"."""
    cells = _text(table, OWN_RATING).str.replace(r"(?i)\s*stars?$|\x{fe0f}", "", regex=True)
    tops = cells.str.extract(_OUT_OF)[0].astype(float).replace(0, np.nan)
    cells = cells.str.replace(_OUT_OF, "", regex=True).str.replace(
        r"([0-9]) ?(?:½|[★⭐]$)", _half, regex=True
    )
    drawn = {cell: _count_stars(cell) for cell in cells.unique()}
    tops = tops.mask(cells.map(drawn) != cells, MOST_STARS)
    values = _numbers(table, OWN_RATING, cells.map(drawn))

    bare = values[tops.isna()].dropna()
    usual = Scale(scale) if scale else _sheet_scale(table, bare, notices)
    stars = values.copy()
    for top, ratings in values.groupby(tops.fillna(usual.top)):
        Scale(top).check(table, ratings)
        stars[ratings.index] = Scale(top).stars(ratings)
    check_zeros(table, bare, usual, if_unrated="empty those cells")
    if zeros := int((values == 0).sum()):
        notices.append(
            f"{table.name}: {zeros:,} rating(s) of 0 were taken as the lowest, {FEWEST_STARS:g} stars. "
            "Leave the cell empty for a film that you saw but did not rate."
        )
    return stars.clip(lower=FEWEST_STARS)


def _half(found: re.Match[str]) -> str:
    return f"{found[1]}.5" if found[0].endswith("½") else found[1]


def _count_stars(cell: str) -> str:
    found = _DRAWN_STARS.fullmatch(cell)
    return str(len(found[1]) + len(found[2]) / 2) if cell and found else cell


def _sheet_scale(table: Table, ratings: pd.Series, notices: list[str]) -> Scale:
    """The scale that a sheet's ratings show. Unlike a dataset, it may list nothing but dislikes."""
    given = set(ratings)
    if given == {0, 1}:
        raise table.error(
            ratings.index[0],
            "every rating is 0 or 1, which may be dislike and like, or the lowest stars. "
            f"To say which, {_GIVE_SCALE}: 1 or 5.",
        )
    if given <= {0, FEWEST_STARS, 1}:
        return Scale(MOST_STARS)
    scale = infer_scale(table, ratings, otherwise=_GIVE_SCALE)
    if scale.top != MOST_STARS:
        notices.append(
            f"{table.name}: the ratings go up to {ratings.max():g}, "
            f"so they were taken as out of {scale.top:g}."
        )
    return scale
