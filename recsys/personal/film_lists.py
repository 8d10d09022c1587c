"""Lists of films without ratings: a watchlist, or any table or text of titles or ids."""

import re
from dataclasses import dataclass

import pandas as pd

from features.columns import TITLE, YEAR
from recsys.datasets.sources import File, TableSource, open_text
from recsys.datasets.tables.headers import is_filler, locate
from recsys.datasets.tables.reader import read_header
from recsys.personal.entries import STATUS, WANTED, Entry, entry_table
from recsys.personal.export_files import (
    FILM_COLUMNS,
    MAX_ROWS,
    NAMING,
    check_size,
    find_list,
    read_limited,
    too_many_rows,
)
from recsys.personal.export_rows import FIRST_YEAR, LAST_YEAR, read_films
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.matching import Film, match_film, match_films
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED
from recsys.personal.titles import LONGEST_TITLE, split_year

_BULLET = re.compile(r"^(?:[-*•]|[0-9]{1,3}[.)])\s+(?:\[[ xX]?\]\s+)?")
_IMDB_ID = re.compile(r"(?:^|imdb\.com/.*)tt0*([0-9]+)(?:$|[/?])")
_YEAR_CELL = re.compile(r"(.+?)\s*[,;]\s*((?:18|19|20)[0-9]{2})")


@dataclass(frozen=True, eq=False)
class MatchedList:
    """What a catalogue has of a list of films.

    `movie_ids` are the matched movies, once each and in the list's order. `left_out` has the line, title,
    year, status, candidates and note of every other row. `candidates` are the movies that its ambiguous
    rows may mean.
    """

    movie_ids: list[MovieId]
    candidates: list[MovieId]
    left_out: pd.DataFrame


def match_list(source: TableSource, movies: pd.DataFrame | TitleIndex) -> MatchedList:
    """Match a watchlist, alone or in an export's zip or folder, or any list of titles or ids."""
    index = TitleIndex.of(movies)
    listed = read_list(find_list(source), index)
    matches = match_films(list(listed.values()), index)
    found = {
        status: list(dict.fromkeys(index.ids[row] for m in matches if m.status == status for row in m.rows))
        for status in (MATCHED, AMBIGUOUS)
    }
    table = entry_table([Entry(film, WANTED) for film in listed.values()], matches, index)
    table.insert(0, "line", list(listed))
    left_out = table.loc[table[STATUS] != MATCHED, ["line", TITLE, YEAR, STATUS, "candidates", "note"]]
    return MatchedList(found[MATCHED], found[AMBIGUOUS], left_out.reset_index(drop=True))


def read_list(file: File, index: TitleIndex) -> dict[int, Film]:
    """The films of a table, or of a text with a title or an id on each line, by their lines."""
    check_size(file)
    shape = read_header(file, FILM_COLUMNS)
    found = locate(shape.header, FILM_COLUMNS)
    # A lone "Film" further down is a title. Under a lone "Title", a comma is a part of the title.
    has_header = not NAMING.isdisjoint(found) and (len(shape.header) > 1 or shape.skip == 1)
    if has_header and (len(shape.header) > 1 or TITLE not in found):
        table = read_limited(file, FILM_COLUMNS)
        return dict(zip(table.frame.index.tolist(), read_films(table), strict=True))

    texts = {}
    with open_text(file) as lines:
        for number, line in enumerate(lines, 1):
            if number > MAX_ROWS:
                raise too_many_rows(file.name)
            text = " ".join(line[:LONGEST_TITLE].lstrip("\ufeff").replace("\t", ",").split())
            if number > has_header and not is_filler([text := text.strip(",; ")]):
                texts[number] = _unquoted(_BULLET.sub("", text))
    if has_header:
        return {number: _titled(text) for number, text in texts.items()}
    only_ids = all(
        text.isdigit() or index.find(text) is not None or _IMDB_ID.search(text) for text in texts.values()
    )
    return {number: _film(text, index, only_ids) for number, text in texts.items()}


def _film(text: str, index: TitleIndex, only_ids: bool) -> Film:
    """What a line means. Among titles, "300" is a title if the catalogue has it, and "1917" always is."""
    if linked := _IMDB_ID.search(text):
        return Film(imdb_id=linked[1])
    titled = _titled(text)
    is_id = index.find(text) is not None
    if is_id and text.isdecimal() and not only_ids:
        is_id = not FIRST_YEAR <= int(text) <= LAST_YEAR and match_film(titled, index).status == UNMATCHED
    return Film(movie_id=text) if is_id or only_ids else titled


def _titled(text: str) -> Film:
    """A film from "Heat", "Heat (1995)" or "Heat, 1995"."""
    if cells := _YEAR_CELL.fullmatch(text):
        return Film(_unquoted(cells[1]), year=int(cells[2]))
    return Film(text, year=split_year(text)[1])


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"') if text.startswith('"') and text.endswith('"') else text
