"""How well and how fast personal exports are matched.

    python -m benchmarks.matching MOVIELENS_FOLDER EXPORT...

An export is a file of IMDb ratings, or a `movies.dat` whose ids are IMDb's, as MovieTweetings has.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from features.columns import GENRES, MOVIE, TITLE, YEAR
from recsys.datasets.generated import generate_movielens
from recsys.datasets.movielens import load_movielens
from recsys.datasets.tables import Column, Upload, read_table
from recsys.personal.export_files import find_files, read_file
from recsys.personal.export_rows import read_entries
from recsys.personal.importing import import_ratings
from recsys.personal.index import TitleIndex
from recsys.personal.matching import Film, match_film
from recsys.personal.profiles import ProfileStore
from recsys.personal.title_matching import AMBIGUOUS, MATCHED
from recsys.personal.titles import display_title, split_year

IMPORT_ROWS = 3_000
LARGE_CATALOGUE = 87_000
SEARCHES = 50


def is_held_out(film: Film) -> bool:
    """Half of all IMDb ids. The matching rules were tuned on the other half only."""
    return int(film.imdb_id) // 2 % 2 == 1


def read_films(path: Path) -> list[Film]:
    """The rows of an export that have an IMDb id."""
    if path.suffix == ".dat":
        frame = read_table(path, (Column(MOVIE), Column(TITLE)), names=(MOVIE, TITLE, GENRES)).frame
        return [
            Film(title, year=split_year(title)[1], imdb_id=movie.lstrip("0"))
            for movie, title in zip(frame[MOVIE], frame[TITLE], strict=True)
        ]
    table, layout = read_file(find_files(path)[0])
    return [entry.film for entry in read_entries(table, layout.scale, []) if entry.film.imdb_id]


def agreement(films: Sequence[Film], index: TitleIndex) -> dict[str, float]:
    """Matching without the ids, judged by them. A match is wrong unless the id leads to the same movie."""
    by_id = matched = right = offered = 0
    for film in films:
        truth = set(index.rows_by_imdb.get(film.imdb_id, ()))
        match = match_film(film._replace(imdb_id="", tmdb_id="", movie_id=""), index)
        agrees = not truth.isdisjoint(match.rows)
        by_id += bool(truth)
        matched += match.status == MATCHED
        right += agrees and match.status == MATCHED
        offered += agrees and match.status == AMBIGUOUS
    return {
        "Rows": len(films),
        "Found by id": by_id,
        "Matched by title": matched,
        "Wrong": matched - right,
        "Right, %": round(100 * right / max(matched, 1), 2),
        "Found, %": round(100 * right / max(by_id, 1), 2),
        "Found or offered, %": round(100 * (right + offered) / max(by_id, 1), 2),
    }


def accuracy_table(movies: pd.DataFrame, exports: Sequence[Path]) -> pd.DataFrame:
    """A row for each export, on the held-out half of its films."""
    index = TitleIndex(movies)
    rows = [
        {"Export": path.name, **agreement(list(filter(is_held_out, read_films(path))), index)}
        for path in exports
    ]
    return pd.DataFrame(rows)


def speed_table(movies: pd.DataFrame) -> pd.DataFrame:
    """CPU milliseconds on a real catalogue, and on a generated one of MovieLens 32M's size."""
    large = generate_movielens(users=2_000, movies=LARGE_CATALOGUE, ratings=100_000).movies
    return pd.DataFrame([_timings(movies), _timings(large)])


def _timings(movies: pd.DataFrame) -> dict[str, float]:
    sample = movies.sample(IMPORT_ROWS, random_state=0)
    titles = sample[TITLE].map(display_title).tolist()
    # Every third title is one that the catalogue lacks, which takes the slowest path.
    names = [title[::-1] if place % 3 == 0 else title for place, title in enumerate(titles)]
    sheet = pd.DataFrame({"Name": names, "Year": sample[YEAR].to_numpy(), "Rating": 4})
    upload = Upload("ratings.csv", sheet.to_csv(index=False).encode())
    index, store = TitleIndex(movies), ProfileStore.in_memory()
    profile = store.open(store.create("timing"), index)

    timings = {
        "Movies": len(movies),
        "Import 3,000 rows, with the index": _cpu_ms(lambda: import_ratings(upload, movies).rows),
        "First search, with the index": _cpu_ms(lambda: index.search(titles[0])),
        "Later searches": _cpu_ms(lambda: [index.search(title[1:]) for title in titles[:SEARCHES]])
        / SEARCHES,
    }
    profile.add(import_ratings(upload, index))
    timings["Rate one film in that profile"] = _cpu_ms(lambda: profile.rate(index.ids[0], 5))
    return {name: round(value, 1) for name, value in timings.items()}


def _cpu_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("movielens", type=Path, help="a MovieLens edition with links.csv")
    parser.add_argument("exports", type=Path, nargs="+")
    arguments = parser.parse_args()
    movies = load_movielens(arguments.movielens).movies
    for table in (accuracy_table(movies, arguments.exports), speed_table(movies)):
        print(table.to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
