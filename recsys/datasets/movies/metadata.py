"""Reading what is known about movies: titles, years and genres, links to IMDb and TMDB, and tags."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from features.columns import GENRE_SEPARATOR, GENRES, IMDB, MOVIE, TAG, TIME, TITLE, TMDB, USER, YEAR
from recsys.datasets import ids
from recsys.datasets.movies.fields import joined_values
from recsys.datasets.movies.ratings import MOVIE_SYNONYMS, USER_SYNONYMS
from recsys.datasets.movies.reading import Reading
from recsys.datasets.sources import File
from recsys.datasets.tables.headers import declared_type, header_key
from recsys.datasets.tables.reader import SHOWN_CHARACTERS, Column, Table, read_header, read_table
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
KNOWN = (TITLE, YEAR, GENRES, IMDB, TMDB)
CATEGORY_NAMES = ("categories", "category")  # such a column gives the genres, and is a field by its own name

_MOVIE = Column(MOVIE, (*MOVIE_SYNONYMS[:5], "id", *MOVIE_SYNONYMS[5:]))
_LINKS = (Column(IMDB, ("imdb", "tconst"), required=False), Column(TMDB, ("tmdb",), required=False))
_MOVIES = (
    Column(
        TITLE,
        ("movie title", "movie name", "film title", "item name", "product name", "name", "movie", "film"),
        required=False,
    ),
    Column(GENRES, ("genre", "class", *CATEGORY_NAMES), required=False),
    Column(YEAR, ("release year", "release date", "released"), required=False),
    *_LINKS,
)
_TAGS = {"user": Column(USER, USER_SYNONYMS, "id"), "movie": Column(MOVIE, MOVIE_SYNONYMS, "id")}
_TMDB_FIELDS = frozenset({"voteaverage", "votecount", "originallanguage", "posterpath"})
_TOTAL = r"(?i)(grand )?(totals?|sum|average|mean):?"
_TITLE_YEAR = r"\(([0-9]{4})(?:[-–][0-9]{0,4} ?)?\)\)?$"


def id_column(column: Column, header: str | None) -> Column:
    """A side table's column of ids, which may go by the `header` that the user named for the ratings."""
    return replace(column, synonyms=(header, *column.synonyms)) if header else column


def read_movies(file: File, genre_file: File | None, reading: Reading, notices: list[str]) -> Table:
    """The file's movies as text: movieId, whichever of KNOWN it has, and its further columns.

    `genre_file` is 100K's u.genre.
    """
    if file.name.lower().endswith(".item") and not declared_type(read_header(file).header[0])[1]:
        table = _read_100k(file, genre_file)
        notices.append(f"{file.name}: left out the column(s) {', '.join(table.unread)}.")
    else:
        columns = (id_column(_MOVIE, reading.movie_column), *_MOVIES)
        table = read_table(file, columns, names=(MOVIE, TITLE, GENRES), others=True)
    header = table.headers.get(GENRES, "")
    if header_key(header) in CATEGORY_NAMES:
        table.frame[header] = table.frame[GENRES]
    if declared_type(header)[1] == "token_seq":
        table.frame[GENRES] = table.frame[GENRES].str.replace(" ", GENRE_SEPARATOR)
    return replace(table, frame=one_row_each(table, MOVIE, notices))


def read_links(file: File, reading: Reading, notices: list[str]) -> pd.DataFrame:
    """movieId, and whichever of imdbId and tmdbId the file has."""
    table = read_table(file, (id_column(_MOVIE, reading.movie_column), *_LINKS), names=(MOVIE, IMDB, TMDB))
    if table.unread:
        notices.append(
            f"{file.name}: left out the column(s) {', '.join(table.unread)}, as links are to IMDb or TMDB."
        )
    for name in table.frame.columns.drop(MOVIE):
        cells = table.frame[name]
        if (wrong := (ids.link_digits(cells) == "") & cells.str.contains("[0-9]")).any():
            line = wrong.idxmax()
            raise table.error(
                line, f"{cells[line][:SHOWN_CHARACTERS]!r} is not an id for {name}. Correct or clear it."
            )
    return one_row_each(table, MOVIE, notices)


def through_links(movies: Table, links: pd.DataFrame | None, notices: list[str]) -> Table:
    """The movies under the ratings' ids, if the file's `id` is TMDB's, as in Kaggle's movies_metadata.csv."""
    if links is None or TMDB not in links or header_key(movies.headers[MOVIE]) != "id":
        return movies
    frame, links = movies.frame, links.assign(**{TMDB: ids.link_digits(links[TMDB])})
    ours, suffixes = frame[MOVIE], pd.Series("", links.index)
    if IMDB in frame and IMDB in links:
        ours, suffixes = ours + " " + ids.link_digits(frame[IMDB]), " " + ids.link_digits(links[IMDB])
    elif not _has_tmdb_columns(movies):
        return movies
    if ours.isin(links[TMDB] + suffixes).sum() <= ours.isin(links[MOVIE] + suffixes).sum():
        return movies
    places = pd.Index(frame[MOVIE]).get_indexer(links[TMDB])
    joined = frame.iloc[places[places >= 0]].assign(**{MOVIE: links[MOVIE].array[places >= 0]})
    unlinked = len(frame) - joined.index.nunique()
    notices.append(
        f"{movies.name}: its id is TMDB's, so it was joined to the ratings through the links' tmdbId."
        + f" {unlinked:,} movie(s) with no link were left out." * bool(unlinked)
    )
    # The links stand, so the row's own are not compared with them again.
    return replace(movies, frame=joined.drop(columns=links.columns.drop(MOVIE), errors="ignore"))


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
                f"{differing.sum():,} movie(s) (the first on {movies.place(line)})."
            )
    if header_key(key) == "id" and _has_tmdb_columns(movies):
        found = ids.spelled_like(ids.without_point(rated), listed).isin(listed)
        if found.mean() < 0.5:
            raise RecsysError(
                f"{movies.name} has TMDB's columns and lacks most of the rated movies, so its {key} is "
                f"TMDB's and not the ratings' movie id. {remedy}"
            )


def no_tags() -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype="str") for name in (USER, MOVIE, TAG)})


def read_tags(
    file: File, users: pd.Index, movies: pd.Index, reading: Reading, notices: list[str]
) -> pd.DataFrame:
    """The tags of the catalogue's `movies`, sorted."""
    columns = [id_column(column, reading.columns.get(role)) for role, column in _TAGS.items()]
    table = read_table(file, [*columns, Column(TAG, ("tags",))], names=(USER, MOVIE, TAG, TIME))
    if unread := [header for header in table.unread if header_key(header) != TIME]:
        notices.append(f"{file.name}: left out the column(s) {', '.join(unread)}, as only its tags are used.")
    frame = table.frame
    tags = frame[[USER, MOVIE, TAG]]
    for name, known in ((USER, users), (MOVIE, movies)):
        spellings = ids.spelled_like(ids.without_point(frame[name].cat.categories), known)
        tags[name] = spellings[frame[name].cat.codes]
    if (unusable := (tags[TAG] == "") | (movies.get_indexer(tags[MOVIE]) < 0)).any():
        notices.append(
            f"{file.name}: {unusable.sum():,} tag(s) are empty or name an unknown movie, and were left out "
            f"(the first on {table.place(unusable.idxmax())})."
        )
    return tags[~unusable].astype("str").sort_values([USER, MOVIE, TAG], ignore_index=True)


def build_catalogue(
    listed: pd.DataFrame, links: pd.DataFrame | None, rated: pd.Index, has_file: bool, notices: list[str]
) -> pd.DataFrame:
    """MovieData's `movies`, from the movies that are `listed` and the ids that are `rated`.

    `has_file` says whether they were listed by a movies file.
    """
    known = pd.Index(listed[MOVIE])
    everything = ids.natural_sorted(known.append(rated)).rename(MOVIE)
    movies = listed.set_index(MOVIE).reindex(index=everything, columns=list(KNOWN)).astype("str").fillna("")
    if links is not None:
        spellings = ids.spelled_like(pd.Index(links[MOVIE]), everything)
        for name in links.columns.drop(MOVIE):
            movies[name] = links[name].set_axis(spellings).reindex(everything).fillna(movies[name])
    movies = movies.reset_index()

    untitled = movies[TITLE] == ""
    if untitled.all() and has_file:
        notices.append("The movies have no titles, so they are shown by id.")
    elif untitled.all():
        notices.append(
            "No movies file was given, so movies are shown by id, with no genres or years. "
            "To use one, give it beside the ratings (--movies)."
        )
    elif untitled.any():
        notices.append(
            f"{untitled.sum():,} movie(s) have no row or no title in the movies file (such as id "
            f"{movies[MOVIE][untitled.idxmax()]}). They are shown by id and keep their ratings."
        )
    movies[YEAR] = _year(movies[TITLE], _TITLE_YEAR).fillna(_year(movies[YEAR], r"\b([12][0-9]{3})\b"))
    movies[TITLE] = movies[TITLE].mask(untitled, "Movie " + movies[MOVIE])
    separator = r"\|" if movies[GENRES].str.contains("|", regex=False).any() else "[,;]"
    movies[GENRES] = joined_values(movies[GENRES], separator, NO_GENRE, GENRE_SPELLINGS)
    if (has_file or not untitled.all()) and (movies[GENRES] == "").all():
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


def _has_tmdb_columns(movies: Table) -> bool:
    return not _TMDB_FIELDS.isdisjoint(map(header_key, movies.shape.header))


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


def one_row_each(table: Table, key: str, notices: list[str]) -> pd.DataFrame:
    """The table's last row for each id in the column `key`."""
    frame = table.frame
    if (absent := frame[key] == "").any():
        raise table.error(absent.idxmax(), f"{table.headers[key]} is missing. Fill it in or remove the row.")
    frame[key] = ids.without_point(pd.Index(frame[key]))
    if len(frame) and re.fullmatch(_TOTAL, frame[key].iloc[-1]) and frame[key].iloc[:-1].str.isdigit().all():
        notices.append(f"{table.name}: {table.place(frame.index[-1])} is a total, and was left out.")
        frame = frame.iloc[:-1]
    if (repeated := frame[key].duplicated(keep="last")).any():
        notices.append(
            f"{table.name}: {repeated.sum():,} row(s) gave way to a later row with the same "
            f"{key.removesuffix('Id')} id (the first on {table.place(repeated.idxmax())})."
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
