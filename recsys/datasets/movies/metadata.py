"""Reading what is known about movies: titles, years and genres, links to IMDb and TMDB, and tags."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from features.columns import GENRE_SEPARATOR, GENRES, IMDB, MOVIE, TAG, TITLE, TMDB, USER, YEAR
from recsys.datasets import ids
from recsys.datasets.movies.ratings import MOVIE_SYNONYMS, USER_SYNONYMS
from recsys.datasets.sources import File
from recsys.datasets.tables.headers import header_key
from recsys.datasets.tables.reader import SHOWN_CHARACTERS, Column, Table, read_table
from recsys.errors import RecsysError

GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary"),
    *("Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller"),
    *("War", "Western"),
)
NO_GENRE = frozenset({"", "(no genres listed)", "unknown", "n/a", "\\n"})
GENRE_SPELLINGS = {"children's": "Children", "children’s": "Children"}
IMDB_DIGITS = 7
LATE_IMDB_ID = "0300000"  # a catalogue of IMDb's ids passes this; one of padded row numbers does not
FIELDS = (TITLE, YEAR, GENRES, IMDB, TMDB)

_MOVIE = Column(MOVIE, (*MOVIE_SYNONYMS[:5], "id", *MOVIE_SYNONYMS[5:]))
_LINKS = (Column(IMDB, ("imdb", "tconst"), required=False), Column(TMDB, ("tmdb",), required=False))
_MOVIES = (
    _MOVIE,
    Column(TITLE, ("movie title", "movie name", "film title", "item name", "name", "movie", "film")),
    Column(GENRES, ("genre", "categories", "category"), required=False),
    Column(YEAR, ("release year", "release date", "released"), required=False),
    *_LINKS,
)
_TAGS = (Column(USER, USER_SYNONYMS, "id"), Column(MOVIE, MOVIE_SYNONYMS, "id"), Column(TAG, ("tags",)))
_TMDB_FIELDS = frozenset({"voteaverage", "votecount", "originallanguage", "posterpath"})
# In a list as Python or JSON writes it: ['Drama', 'War'], or TMDB's [{'id': 18, 'name': 'Drama'}].
_LISTED_GENRE = re.compile(r"""(?:[\[,]|["']name["']:)\s*(["'])((?:(?!\1).)*)\1(?!\s*:)""")
_TITLE_YEAR = r"\(([0-9]{4})(?:[-–][0-9]{0,4} ?)?\)\)?$"


def read_movies(file: File, genre_file: File | None, notices: list[str]) -> Table:
    """The file's movies as text: movieId and whichever of FIELDS it has. `genre_file` is 100K's u.genre."""
    if file.name.lower().endswith(".item"):
        table = _read_100k(file, genre_file)
    else:
        table = read_table(file, _MOVIES, names=(MOVIE, TITLE, GENRES))
    return replace(table, frame=_one_row_each(table, notices))


def read_links(file: File, notices: list[str]) -> pd.DataFrame:
    """movieId, and whichever of imdbId and tmdbId the file has."""
    table = read_table(file, (_MOVIE, *_LINKS), names=(MOVIE, IMDB, TMDB))
    for name in table.frame.columns.drop(MOVIE):
        cells = table.frame[name]
        if (wrong := (ids.link_digits(cells) == "") & cells.str.contains("[0-9]")).any():
            line = wrong.idxmax()
            raise table.error(
                line, f"{cells[line][:SHOWN_CHARACTERS]!r} is not an id for {name}. Correct or clear it."
            )
    return _one_row_each(table, notices)


def check_same_ids(movies: Table, links: pd.DataFrame | None, rated: pd.Index, notices: list[str]) -> None:
    """Fail if the movies file numbers its movies in another way than the links or the ratings do.

    Joined on such ids, ratings would get the titles and genres of other films.
    """
    listed, key = pd.Index(movies.frame[MOVIE]), movies.headers[MOVIE]
    remedy = "Add a column movieId with the ids that the ratings use, or leave the file out."
    if links is not None:
        linked = links.set_axis(ids.spelled_like(pd.Index(links[MOVIE]), listed)).reindex(listed)
        for name in (name for name in (IMDB, TMDB) if name in movies.frame and name in links):
            ours = ids.link_digits(movies.frame[name])
            theirs = ids.link_digits(linked[name].fillna("")).set_axis(ours.index)
            both = (ours != "") & (theirs != "")
            if not (differing := both & (ours != theirs)).any():
                continue
            line, column = differing.idxmax(), movies.headers[name]
            if differing.sum() > both.sum() / 2:
                raise movies.error(
                    line,
                    f"{column} contradicts the links file for {key} {movies.frame[MOVIE][line]}, as for most "
                    f"movies in both, so {key} is not the ratings' movie id. {remedy}",
                )
            notices.append(
                f"{movies.name}: {column} differs from the links file, which stands, for "
                f"{differing.sum():,} movie(s) (the first on line {line})."
            )
    if header_key(key) == "id" and not _TMDB_FIELDS.isdisjoint(map(header_key, movies.shape.header)):
        found = ids.spelled_like(ids.without_point(rated), listed).isin(listed)
        if found.mean() < 0.5:
            raise RecsysError(
                f"{movies.name} has TMDB's columns and lacks most of the rated movies, so its {key} is "
                f"TMDB's and not the ratings' movie id. {remedy}"
            )


def read_tags(file: File | None, users: pd.Index, movies: pd.Index, notices: list[str]) -> pd.DataFrame:
    """The tags of the catalogue's `movies`, sorted. With no file there are none."""
    if file is None:
        return pd.DataFrame({name: pd.Series(dtype="str") for name in (USER, MOVIE, TAG)})
    frame = read_table(file, _TAGS, names=(USER, MOVIE, TAG, "time")).frame
    tags = frame[[USER, MOVIE, TAG]]
    for name, known in ((USER, users), (MOVIE, movies)):
        spellings = ids.spelled_like(ids.without_point(frame[name].cat.categories), known)
        tags[name] = spellings[frame[name].cat.codes]
    if (unusable := (tags[TAG] == "") | (movies.get_indexer(tags[MOVIE]) < 0)).any():
        notices.append(
            f"{file.name}: {unusable.sum():,} tag(s) are empty or name an unknown movie, and were left out "
            f"(the first on line {unusable.idxmax()})."
        )
    return tags[~unusable].astype("str").sort_values([USER, MOVIE, TAG], ignore_index=True)


def build_catalogue(
    listed: pd.DataFrame, links: pd.DataFrame | None, rated: pd.Index, notices: list[str]
) -> pd.DataFrame:
    """MovieData's `movies`, from the movies that are `listed` and the ids that are `rated`."""
    known = pd.Index(listed[MOVIE])
    everything = ids.natural_sorted(known.append(rated)).rename(MOVIE)
    movies = listed.set_index(MOVIE).reindex(index=everything, columns=list(FIELDS)).astype("str").fillna("")
    if links is not None:
        spellings = ids.spelled_like(pd.Index(links[MOVIE]), everything)
        for name in links.columns.drop(MOVIE):
            movies[name] = links[name].set_axis(spellings).reindex(everything).fillna(movies[name])
    movies = movies.reset_index()

    untitled = movies[TITLE] == ""
    if untitled.all():
        notices.append(
            "No movies file was given, so movies are shown by id, with no genres or years. "
            "To use one, put it in a folder with the ratings and give that folder."
        )
    elif untitled.any():
        notices.append(
            f"{untitled.sum():,} movie(s) have no row or no title in the movies file (such as id "
            f"{movies[MOVIE][untitled.idxmax()]}). They are shown by id and keep their ratings."
        )
    movies[YEAR] = _year(movies[TITLE], _TITLE_YEAR).fillna(_year(movies[YEAR], r"\b([12][0-9]{3})\b"))
    movies[TITLE] = movies[TITLE].mask(untitled, "Movie " + movies[MOVIE])
    movies[GENRES] = _tidy_genres(movies[GENRES])
    if not untitled.all() and (movies[GENRES] == "").all():
        notices.append("The movies have no genres, so the features that need genres are off.")
    if (movies[IMDB] == "").all() and _are_imdb_ids(movies[MOVIE]):
        movies[IMDB] = movies[MOVIE]
        notices.append("The movie ids have the form of IMDb's, and are used as links to it.")
    imdb = ids.link_digits(movies[IMDB])
    movies[IMDB], movies[TMDB] = (
        imdb.mask(imdb != "", imdb.str.zfill(IMDB_DIGITS)),
        ids.link_digits(movies[TMDB]),
    )
    return movies


def _read_100k(file: File, genre_file: File | None) -> Table:
    genres: Sequence[str] = GENRES_100K
    if genre_file is not None:
        columns = (Column(GENRES), Column("place", kind="number"))
        listed = read_table(genre_file, columns, names=(GENRES, "place")).frame
        genres = listed.sort_values("place")[GENRES].tolist()
    flags = [Column(f"genre {genre}", kind="number") for genre in genres]
    names = (MOVIE, TITLE, YEAR, "video release", "address", *(flag.name for flag in flags))
    table = read_table(file, (Column(MOVIE), Column(TITLE), Column(YEAR), *flags), names=names)
    marked = np.column_stack([table.frame.pop(flag.name) == 1 for flag in flags])
    table.frame[GENRES] = [GENRE_SEPARATOR.join(np.array(genres)[row]) for row in marked]
    return table


def _one_row_each(table: Table, notices: list[str]) -> pd.DataFrame:
    frame = table.frame
    if (absent := frame[MOVIE] == "").any():
        raise table.error(
            absent.idxmax(), f"{table.headers[MOVIE]} is missing. Fill it in or remove the row."
        )
    frame[MOVIE] = ids.without_point(pd.Index(frame[MOVIE]))
    if (repeated := frame[MOVIE].duplicated(keep="last")).any():
        notices.append(
            f"{table.name}: {repeated.sum():,} row(s) gave way to a later row with the same movie id "
            f"(the first on line {repeated.idxmax()})."
        )
    return frame[~repeated]


def _year(texts: pd.Series, pattern: str) -> pd.Series:
    found = texts.str.replace(f"(?s)^.*{pattern}.*$|^.*$", r"\1", regex=True)
    return found.mask(found == "").astype("float64")


def _are_imdb_ids(movie_ids: pd.Series) -> bool:
    """Ids like tt0114709, or seven digits with and without padding. Padded row numbers stay small."""
    if movie_ids.str.fullmatch(r"tt[0-9]{7,8}").all():
        return True
    padded = movie_ids.str.fullmatch(r"[0-9]{7,8}").all() and movie_ids.str.startswith("0").any()
    return bool(padded and (movie_ids >= LATE_IMDB_ID).any())


def _tidy_genres(cells: pd.Series) -> pd.Series:
    """Sorted and joined by a bar, each under its commonest spelling."""
    counts = cells.value_counts()
    separator = r"\|" if counts.index.str.contains("|", regex=False).any() else "[,;]"
    spellings = dict(GENRE_SPELLINGS)
    tidy = {}
    for cell in counts.index.tolist():
        is_list = cell.startswith(("['", '["', "[{", "[]"))
        parts = [name for _, name in _LISTED_GENRE.findall(cell)] if is_list else re.split(separator, cell)
        words = (word.strip() for word in parts)
        genres = {spellings.setdefault(word.lower(), word) for word in words if word.lower() not in NO_GENRE}
        tidy[cell] = GENRE_SEPARATOR.join(sorted(genres))
    return cells.map(tidy).astype("str")
