"""Finding a person's tables in a file, zip or folder, and telling which site wrote each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from features.columns import IMDB, MOVIE, TITLE, TMDB, USER, YEAR
from recsys.datasets import limits
from recsys.datasets.scales import USUAL_TOPS
from recsys.datasets.sources import File, TableSource, as_file, files_in, holds_files, shown_name
from recsys.datasets.tables.headers import header_key
from recsys.datasets.tables.reader import Column, Table, iter_table, read_table
from recsys.errors import RecsysError
from recsys.personal import netflix
from recsys.personal.entries import OPINION

MAX_ROWS = 100_000
MAX_BYTES = 64 * limits.MB
MAX_PEOPLE = 8  # that a message names
AS_WATCHLIST = "Import it as a watchlist (`recsys import-ratings FILE --watchlist`)."

OWN_RATING, WATCHED, DATE = "your rating", "watched date", "date rated"
OTHER_TITLE, KIND, LINK, RELEASED = "original title", "title type", "url", "release date"
SEASON = "season number"
_OWN_NAMES = (OWN_RATING, "you rated", "my rating", "my stars", "my score", "personal rating", "own rating")
_PLAIN_NAMES = ("rating", "stars", "star", "star rating", "score", "bewertung", "voto")
# A header such as "Rating /10" or "Score (out of 20)" gives the scale.
_STATED_TOPS = {
    header_key(f"{name} {link} {top:g}"): top
    for name in ("my rating", "my score", "rating", "stars", "score")
    for link in ("", "out of", "1 to", "0 to", "1-", "0-")
    for top in USUAL_TOPS[1:]
}
# Earlier names win, so one's own rating is preferred to a site's.
_SYNONYMS = {
    TITLE: (
        "movie title",
        "film title",
        "movie name",
        "film name",
        "title name",
        "name",
        "film",
        "movie",
        "titel",
        "titre",
    ),
    OTHER_TITLE: (),
    YEAR: ("release year", "year released", "year of release", "yr", "jahr", "année", "año", "anno"),
    RELEASED: ("released", "pubdate"),
    OWN_RATING: (
        *_OWN_NAMES[1:],
        *(name for name in _STATED_TOPS if name.startswith("my")),
        *("user rating", "star value", *_PLAIN_NAMES),
        *(name for name in _STATED_TOPS if not name.startswith("my")),
    ),
    OPINION: (),
    WATCHED: ("date watched", "watched on", "watched at", "watch date", "date seen", "start time"),
    DATE: ("rating date", "rated at", "event utc ts", "timestamp", "date", "created"),
    IMDB: ("const", "tconst"),
    LINK: ("imdb url", "imdb link", "imdb", "link"),
    TMDB: (),
    MOVIE: ("movielens id", "item id", "film id", "id"),
    KIND: ("type", "kind"),
    SEASON: (),
    USER: ("profile name",),
}
_RIVALS: dict[str, list[tuple[str, ...]]] = {
    TITLE: [("name", "film", "movie")],
    # Letterboxd's import layout has both Rating and Rating10, which say the same.
    OWN_RATING: [_OWN_NAMES, (*_PLAIN_NAMES, *(name for name in _STATED_TOPS if name != "rating10"))],
    DATE: [("date", "created")],
}
_COLUMNS = [
    Column(name, synonyms, required=False, rivals=_RIVALS.get(name, ()))
    for name, synonyms in _SYNONYMS.items()
]
NAMING = frozenset({TITLE, OTHER_TITLE, IMDB, TMDB, MOVIE, LINK})
FILM_COLUMNS = [column for column in _COLUMNS if column.name in NAMING | {YEAR, RELEASED, KIND, SEASON}]
_WITHOUT_HEADER = (TITLE, YEAR, OWN_RATING)

# In order of authority: ratings.csv holds the rating that stands now, and the diary those of the time.
_LETTERBOXD_FILES = ("ratings.csv", "diary.csv", "watched.csv")
_KNOWN_FILES = (*_LETTERBOXD_FILES, "netflixviewinghistory.csv", "viewingactivity.csv")
_LETTERBOXD_SIDE_FOLDERS = frozenset({"deleted", "orphaned", "likes", "lists"})
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet")


@dataclass(frozen=True)
class Layout:
    """Which site wrote a table.

    `scale` is the top rating, or None if it must be inferred. `unrated_is_seen` is false for sites whose
    watchlists have the same columns as their ratings.
    """

    name: str
    scale: float | None
    unrated_is_seen: bool = True


NETFLIX_HISTORY = Layout("Netflix viewing history", 5)
# Each site's ratings, known by some of their headers.
_SITES = (
    ({"const"}, Layout("IMDb", 10, unrated_is_seen=False)),
    ({"tmdbid", "type", "name", "yourrating"}, Layout("TMDB", 10, unrated_is_seen=False)),
    ({"traktid"}, Layout("Trakt", 10, unrated_is_seen=False)),
    # Criticker allows 0 to 100, but some of its members use only 0 to 10.
    ({"filmname", "daterated", "url", "imdbid"}, Layout("Criticker", None)),
    ({"titlename", "thumbsvalue"}, Layout("Netflix ratings", 5, unrated_is_seen=False)),
    ({"movieid", "averagerating"}, Layout("movielens.org", 5)),
    ({OPINION, "movieid"}, Layout("recsys profile", 5)),
)


class SeveralPeopleError(RecsysError):
    """A file holds the rows of all these `people`, and none of them was chosen."""

    def __init__(self, message: str, people: list[str]) -> None:
        super().__init__(message, "person")
        self.people = people


def find_files(source: TableSource) -> list[File]:
    """The tables to read: the source itself, or those in a zip or folder, the most authoritative first."""
    if not holds_files(source):
        return [as_file(source)]
    name, tables = shown_name(source), _tables_in(source)
    known = [file for wanted in _KNOWN_FILES for file in tables if _base_name(file.name) == wanted]
    if len({file.path.parent for file in known}) > 1:
        raise RecsysError(f"{name} holds more than one export. Import one of them.")
    if not known and len(tables) != 1:
        raise RecsysError(
            f"{name} has no {', '.join(_LETTERBOXD_FILES)} as in Letterboxd's export. "
            "Import the file that holds your ratings."
        )
    return known or tables


def find_list(source: TableSource) -> File:
    """The source itself, or the watchlist in a zip or folder, or else its only table."""
    if not holds_files(source):
        return as_file(source)
    tables = _tables_in(source)
    lists = [file for file in tables if is_watchlist(file.name)] or tables
    if len(lists) != 1 or _base_name(lists[0].name) in _KNOWN_FILES:
        raise RecsysError(f"{shown_name(source)} does not hold one watchlist.csv. Choose the list itself.")
    return lists[0]


def watchlists_in(source: TableSource) -> list[File]:
    """The watchlists that come with an export's zip or folder."""
    return [file for file in _tables_in(source) if is_watchlist(file.name)] if holds_files(source) else []


def is_watchlist(name: str) -> bool:
    """Whether a file's name says that it is a watchlist. Letterboxd's has the columns of watched.csv."""
    return "watchlist" in _base_name(name)


def _tables_in(source: TableSource) -> list[File]:
    return [
        file
        for file in files_in(source, MAX_BYTES)
        if file.name.lower().endswith(_TABLE_ENDINGS)
        and _LETTERBOXD_SIDE_FOLDERS.isdisjoint(file.path.parent.parts)
    ]


def check_size(file: File) -> None:
    limits.check_size(file.name, file.size, MAX_BYTES, "one person's films")


def too_many_rows(name: str) -> RecsysError:
    return RecsysError(
        f"{name} has more than {MAX_ROWS:,} rows, the limit for one person's films. "
        "To train on a dataset, use `recsys data add`."
    )


def read_limited(file: File, columns: Sequence[Column], names: Sequence[str] = ()) -> Table:
    """A table, which is refused before it is held in memory if it is too large to be one person's."""
    check_size(file)
    rows = 0
    for piece in iter_table(file, columns, names=names):
        if (rows := rows + len(piece.frame)) > MAX_ROWS:
            raise too_many_rows(file.name)
    return read_table(file, columns, names=names)


def read_file(file: File, person: str | None = None) -> tuple[Table, Layout]:
    """One table, with every cell as text. Fails if it is not one person's ratings or watched films."""
    table = read_limited(file, [*_COLUMNS, *netflix.COLUMNS], _WITHOUT_HEADER)
    if USER in table.frame:
        table = _rows_of(table, person)
    if NAMING.isdisjoint(table.frame):
        raise _no_column(table, "says which film a row is about")
    layout = _layout(table)
    if netflix.THUMBS in table.frame:
        netflix.with_thumbs(table, OWN_RATING)
    return table, layout


def _rows_of(table: Table, person: str | None) -> Table:
    """The rows of one person, in a file that says whose each row is."""
    owners = table.frame[USER]
    people = owners[~owners.str.casefold().duplicated()].tolist()
    if person is not None:
        return replace(table, frame=table.frame[owners.str.casefold() == person.casefold()].copy())
    if len(people) > 1:
        named = ", ".join(name[:30] for name in people[:MAX_PEOPLE]) + ", ..." * (len(people) > MAX_PEOPLE)
        raise SeveralPeopleError(
            f"{table.name} holds rows of {len(people):,} users: {named}. Say whose to read "
            "(`recsys import-ratings FILE --person NAME`), or train on the file with `recsys data add`.",
            people,
        )
    return table


def _layout(table: Table) -> Layout:
    header = set(map(header_key, table.shape.header))
    rating_header = header_key(table.headers.get(OWN_RATING, ""))
    if not rating_header and is_watchlist(table.name):
        raise RecsysError(f"{table.name} lists films that you have yet to see. {AS_WATCHLIST}")
    if "letterboxduri" in header:
        part = "diary" if WATCHED in table.frame else "ratings" if rating_header else "watched"
        return Layout(f"Letterboxd {part}", _STATED_TOPS.get(rating_header, 5))
    if header == {"title", "date"} or {"starttime", "supplementalvideotype"} <= header:
        return NETFLIX_HISTORY
    if {"traktid", "watchedat"} <= header:
        return Layout("Trakt history", 10)
    # The score in a downloaded list of recommendations is not a rating.
    if not rating_header or (rating_header == "score" and {"rank", "movieid"} <= header):
        raise _no_column(table, "holds your ratings")
    for marks, layout in _SITES:
        if marks <= header:
            return layout
    return Layout("plain sheet", _STATED_TOPS.get(rating_header))


def _no_column(table: Table, job: str) -> RecsysError:
    if not table.shape.has_header:
        return RecsysError(f"{table.name} has no header. Add a first line such as Title,Year,Stars.")
    return table.error(
        table.shape.skip,
        f"no column {job}. The columns are: {table.shape.listing}. Rename them: a sheet needs Title "
        "(or imdbId or movieId) and Rating (or Stars), and may have Year and Date.",
    )


def _base_name(name: str) -> str:
    return PurePosixPath(name).name.lower()
