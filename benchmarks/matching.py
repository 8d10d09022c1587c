"""How well and how fast personal exports are matched.

`--imdb` is a folder of ratings exported from IMDb. MovieTweetings has IMDb's ids and original titles too.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.harness import SMALL, TWEETS, Bench, Table, duration
from features.columns import TITLE, YEAR
from recsys.datasets.movies.generated import generate_movielens
from recsys.datasets.tables.reader import Upload
from recsys.personal.export_files import find_files, read_file
from recsys.personal.export_rows import read_entries
from recsys.personal.importing import import_ratings
from recsys.personal.index import TitleIndex
from recsys.personal.matching import Film, film_at, match_film
from recsys.personal.profiles import ProfileStore
from recsys.personal.title_matching import AMBIGUOUS, MATCHED
from recsys.personal.titles import display_title

DATA = ("small", "movietweetings", "imdb")
IMPORT_ROWS = 3_000
LARGE_SHAPE = (2_000, 87_000, 100_000)  # users, movies, ratings
SEARCHES = 50


def is_held_out(film: Film) -> bool:
    """Half of all IMDb ids. The matching rules were tuned on the other half only."""
    return int(film.imdb_id) // 2 % 2 == 1


def read_films(path: Path) -> list[Film]:
    """The rows of an export that have an IMDb id."""
    table, layout = read_file(find_files(path)[0])
    return [entry.film for entry in read_entries(table, layout.scale, []) if entry.film.imdb_id]


def agreement(films: Sequence[Film], index: TitleIndex) -> dict[str, str]:
    """Matching without the ids, judged by them. A match is wrong unless the id leads to the same movie."""
    by_id = matched = right = offered = 0
    for film in films:
        truth = set(index.rows_by_imdb.get(film.imdb_id, ()))
        match = match_film(film._replace(imdb_id="", tmdb_id="", movie_id=""), index)
        agrees = not truth.isdisjoint(match.rows)
        by_id += bool(truth) and not film.is_series
        matched += match.status == MATCHED
        right += agrees and match.status == MATCHED
        offered += agrees and match.status == AMBIGUOUS
    return {
        "Rows": f"{len(films):,}",
        "Films found by id": f"{by_id:,}",
        "Wrong matches": f"{matched - right:,}",
        "Right": f"{right / max(matched, 1):.1%}",
        "Found": f"{right / max(by_id, 1):.1%}",
        "Found or offered": f"{(right + offered) / max(by_id, 1):.1%}",
    }


def timings(movies: pd.DataFrame) -> dict[str, str]:
    """CPU time of an import, a search and an edit on one catalogue."""
    sample = movies.sample(min(IMPORT_ROWS, len(movies)), random_state=0)
    titles = sample[TITLE].map(display_title).tolist()
    # Every third title is one that the catalogue lacks, which takes the slowest path.
    names = [title[::-1] if place % 3 == 0 else title for place, title in enumerate(titles)]
    sheet = pd.DataFrame({"Name": names, "Year": sample[YEAR].to_numpy(), "Rating": 4})
    upload = Upload("ratings.csv", sheet.to_csv(index=False).encode())
    index, store = TitleIndex(movies), ProfileStore.in_memory()
    profile = store.open(store.create("timing"), index)

    seconds = {
        f"Import {len(sample):,} rows": _cpu_seconds(lambda: import_ratings(upload, movies).rows),
        "First search": _cpu_seconds(lambda: index.search(titles[0])),
        "Later searches": _cpu_seconds(lambda: [index.search(t[1:]) for t in titles[:SEARCHES]]) / SEARCHES,
    }
    profile.add(import_ratings(upload, index))
    seconds["Rate a film in that profile"] = _cpu_seconds(lambda: profile.rate(index.ids[0], 5))
    return {"Movies": f"{len(movies):,}"} | {name: duration(value) for name, value in seconds.items()}


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _sources(bench: Bench, index: TitleIndex) -> Iterator[tuple[str, list[Film]]]:
    if bench.smoke:
        yield "Generated", [film_at(row, index) for row in range(len(index.ids))]
        return
    tweets = TitleIndex(bench.dataset(TWEETS).movies)
    yield TWEETS, [film_at(row, tweets) for row in range(len(tweets.ids))]
    for number, path in enumerate(sorted(bench.path("imdb").glob("*.csv")), 1):
        yield f"IMDb export {number}", read_films(path)


def run(bench: Bench) -> Iterator[Table]:
    movies = bench.dataset(SMALL).movies
    index = TitleIndex(movies)
    yield Table(
        "Matching by title and year",
        [
            {"Titles from": source, **agreement(list(filter(is_held_out, films)), index)}
            for source, films in _sources(bench, index)
        ],
        "Each row is matched to MovieLens Small without its IMDb id, and judged by that id. Right is the "
        "share of matches that the id confirms. Found is the share of the films found by id "
        "that are matched; titles that are not in English are counted too. Only half of all "
        "IMDb ids are shown: the rules were tuned on the others.",
    )
    catalogues = [movies] if bench.smoke else [movies, generate_movielens(*LARGE_SHAPE).movies]
    yield Table(
        "Import and search",
        [timings(catalogue) for catalogue in catalogues],
        "CPU time, on MovieLens Small and on a generated catalogue of MovieLens 32M's size. The import and "
        "the first search include building the index. The sheet has no ids, and a third of its titles are "
        "not in the catalogue.",
    )
