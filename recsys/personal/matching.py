"""Which movie of a catalogue a description means: by an id that both sides have, else by title and year."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from recsys.personal.index import TitleIndex
from recsys.personal.title_matching import AMBIGUOUS, MATCHED, UNMATCHED, YEAR_SLACK, Match, one_of
from recsys.personal.titles import loose_key, names, split_year


class Film(NamedTuple):
    """What a file or a profile says of a film, apart from any catalogue. Unknown text is "".

    IMDb and TMDB ids are digits without leading zeros. `movie_id` belongs to some dataset, maybe another.
    """

    title: str = ""
    other_title: str = ""
    year: int | None = None
    imdb_id: str = ""
    tmdb_id: str = ""
    movie_id: str = ""
    is_series: bool = False

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(title for title in (self.title, self.other_title) if title)

    @property
    def is_named(self) -> bool:
        """Whether there is a title or an id."""
        return bool(self.titles or self.imdb_id or self.tmdb_id or self.movie_id)

    @property
    def imdb_text(self) -> str:
        """The id as IMDb writes it, which a spreadsheet leaves alone: "tt0133093"."""
        return f"tt{self.imdb_id:0>7}" if self.imdb_id else ""


def film_at(row: int, index: TitleIndex) -> Film:
    """A catalogue's movie, described so that another catalogue can find it."""
    return Film(
        title=index.titles[row],
        year=index.years[row],
        imdb_id=index.imdb_ids[row],
        tmdb_id=index.tmdb_ids[row],
        movie_id=str(index.ids[row]),
    )


def match_films(films: Sequence[Film], index: TitleIndex) -> list[Match]:
    """Match one person's films together, so that two different films are not both taken for one movie.

    For example, a short of 1991 alone would match the feature of 1992 with its title, as years may be one
    off. If the person lists the feature too, the short stays unmatched.
    """
    matches = [match_film(film, index) for film in films]
    exact = set()
    loose = defaultdict(set)
    for film, match in zip(films, matches, strict=True):
        if match.is_loose:
            loose[match.rows].add((loose_key(split_year(film.titles[0])[0]), film.year))
        elif match.status == MATCHED and (film.year or film.imdb_id or film.tmdb_id):
            exact.add(match.rows)

    def among_others(match: Match) -> Match:
        if match.is_loose and match.rows in exact:
            label = index.label(index.ids[match.rows[0]])
            return Match(UNMATCHED, note=f"Taken for another film than {label}, which is listed too.")
        if match.is_loose and len(loose[match.rows]) > 1:
            return Match(AMBIGUOUS, match.rows, "Another of your films fits this movie as well.")
        return match

    return [among_others(match) for match in matches]


def match_film(film: Film, index: TitleIndex) -> Match:
    """Find a film. A series is found by its id only, where the catalogue holds that very series."""
    own_row = index.find(film.movie_id)
    if linked := _linked_rows(film, index):
        return one_of([own_row] if own_row in linked else linked)
    if own_row is not None and _is_described_by(film, own_row, index):
        return one_of([own_row])
    if film.is_series:
        return Match(UNMATCHED, note="A series, an episode or a game, not a film.")
    if film == Film(year=film.year):
        return Match(UNMATCHED, note="The row has no title and no id.")
    if not film.titles:
        return Match(UNMATCHED, note="The catalogue has no movie with this id.")
    found = index.title_matcher.match(film.titles, film.year)
    possible = tuple(row for row in found.rows if not (film.imdb_id and index.imdb_ids[row]))
    if possible == found.rows:
        return found
    if possible:
        return Match(AMBIGUOUS, possible, found.note)
    # IMDb sometimes merges two ids, so the same title in the same year is worth a question.
    if found.status == MATCHED and index.years[found.rows[0]] == film.year:
        return Match(AMBIGUOUS, found.rows, "The title and the year fit, but the IMDb id is another.")
    return Match(UNMATCHED, note="Not in the catalogue.")


def _linked_rows(film: Film, index: TitleIndex) -> list[int]:
    if film.imdb_id and (rows := index.rows_by_imdb.get(film.imdb_id)):
        return rows
    # TMDB numbers its series and its films separately, so a series' id is also some film's.
    if film.tmdb_id and not film.is_series:
        return index.rows_by_tmdb.get(film.tmdb_id, [])
    return []


def _is_described_by(film: Film, row: int, index: TitleIndex) -> bool:
    """Whether the film's title and year agree with a row. Datasets give one id to different films."""
    if not film.titles:
        return not (film.imdb_id and index.imdb_ids[row])
    year = index.years[row]
    if film.year is not None and year is not None and abs(film.year - year) > YEAR_SLACK:
        return False
    if film.title == index.titles[row]:
        return True
    wanted = {loose_key(name) for title in film.titles for name in names(title)}
    return not wanted.isdisjoint(map(loose_key, names(index.titles[row])))
