"""Made-up ratings with known patterns, for tests and for benchmarks at any size.

What is planted:
- Every movie has exactly one of MAIN_GENRES. A user has two favourite genres, which they watch most and
  rate high, and one that they dislike, which they try now and then and rate low.
- Ratings come in sittings of a few minutes that keep to one genre, and a sequel tends to follow its prequel.
- Popularity has a long tail, movies differ in quality, and nothing is rated before its year
  (unless users rate most of the catalogue).
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from features.columns import GENRE_SEPARATOR, GENRES, IMDB, MOVIE, RATING, TAG, TIME, TITLE, TMDB, USER, YEAR
from recsys.datasets.movies.data import GENERATED_MARKER, GENERATED_NOTICE, MovieData, fingerprint
from recsys.errors import RecsysError

MAIN_GENRES = (
    *("Horror", "Comedy", "Sci-Fi", "Drama", "Action", "Romance"),
    *("Animation", "Crime", "Documentary", "Western"),
)
SIDE_GENRES = ("Adventure", "Fantasy", "Musical", "Mystery", "Thriller", "War")
SYLLABLES = tuple(start + vowel for start in "bdfgklmnprstvz" for vowel in "aeiou")
MOVIES_PER_GENRE = 50  # a small catalogue uses fewer genres, so that a fan does not run out
FIRST_YEAR, OPENING_YEAR, LAST_YEAR = 1940, 2005, 2018  # ratings start in the opening year
YEAR_SECONDS = 31_557_600
MOST_RATED_SHARE = 0.8  # of the catalogue, by one user
SITTING_LENGTH = 5
SITTING_CHANCES = (0.45, 0.3, 0.25)  # first favourite, second favourite, anything
DISLIKED_CHANCE = 0.08
SEQUEL_SHARE, SEQUEL_CHANCE = 0.3, 0.7
TAGGED_SHARE = 0.04
MEAN_STARS, TASTE_STARS = 3.2, (1.1, 0.8, -1.8)  # added for the two favourite genres and the disliked one
QUALITY_STD, USER_BIAS_STD, NOISE_STD = 0.35, 0.25, 0.5  # in stars
SEQUEL_POPULARITY = 0.3  # as a share of its series' first film's
FEWEST_RATINGS = 20  # of a user, as in MovieLens
DRAWS_PER_SAMPLER = 5  # failed draws after which the choice is widened
MAX_DATED_DRAWS = 60  # failed draws after which a movie may be rated before its year
CELLS_AT_ONCE = 2**26  # users x movies that are drawn together


@dataclass(frozen=True)
class _Films:
    """The hidden side of the catalogue, by movie row. A group is a niche within a main genre."""

    genres: int
    niches: int
    group: np.ndarray
    year: np.ndarray
    popularity: np.ndarray
    quality: np.ndarray
    sequel: np.ndarray  # the next row of its series, or -1


class _WeightedSampler:
    """Draws a movie of a group by weight, among those released by a given year."""

    def __init__(self, group: np.ndarray, year: np.ndarray, weight: np.ndarray) -> None:
        self.order = np.lexsort((year, group))
        self.keys = (group * 10_000 + year)[self.order]
        self.cumulative = np.append(0, np.cumsum(weight[self.order]))

    def draw(self, group: np.ndarray, year: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        low = self.cumulative[np.searchsorted(self.keys, group * 10_000)]
        high = self.cumulative[np.searchsorted(self.keys, group * 10_000 + year, side="right")]
        places = np.searchsorted(self.cumulative, rng.uniform(low, high), side="right") - 1
        return self.order[places.clip(max=len(self.order) - 1)]


def generate_movielens(users: int = 150, movies: int = 300, ratings: int = 8000, seed: int = 0) -> MovieData:
    """Exactly that many users, movies and ratings. Ids count from 1. A seed always gives the same data."""
    most = int(movies * MOST_RATED_SHARE)
    if not 0 < users <= ratings <= users * most:
        raise RecsysError(
            f"{users:,} users can give {movies:,} movies {users:,} to {users * most:,} ratings."
        )
    rng = np.random.default_rng(seed)
    films = _films(movies, rng)
    counts = _activity(users, ratings, min(most, max(movies * 2 // 5, -(-ratings // users))), rng)
    samplers = [_WeightedSampler(films.group, films.year, films.popularity)] + [
        _WeightedSampler(np.zeros_like(films.group), films.year, films.popularity**power)
        for power in (1, 0.5, 0)
    ]
    step = max(1, CELLS_AT_ONCE // movies)
    parts = [
        _histories(counts[start : start + step], films, samplers, rng) for start in range(0, users, step)
    ]
    rows, stars, times = (np.concatenate(column) for column in zip(*parts, strict=True))

    catalogue = _catalogue(films, rng)
    user_ids = pd.Index(np.arange(1, users + 1)).astype("str")
    columns = {
        USER: pd.Categorical.from_codes(np.repeat(np.arange(users, dtype=np.int32), counts), user_ids),
        MOVIE: pd.Categorical.from_codes(rows, pd.Index(catalogue[MOVIE]).rename(None)),
        RATING: stars,
        TIME: times,
    }
    frame = pd.DataFrame(columns, copy=False)
    tags = _tags(frame, films, rng)
    return MovieData(
        "generated", fingerprint(frame), frame, catalogue, tags, notices=(GENERATED_NOTICE,), generated=True
    )


def write_movielens(data: MovieData, folder: str | Path) -> Path:
    """Write any dataset in the CSV layout, on the five-star scale, and return the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    ratings = data.ratings.drop(columns=[RATING] * data.implicit)
    table = pa.Table.from_pandas(ratings, preserve_index=False)
    quotes = any(data.ratings[name].cat.categories.str.contains('[",\n]').any() for name in (USER, MOVIE))
    options = arrow_csv.WriteOptions(quoting_style="needed" if quotes else "none", quoting_header="none")
    arrow_csv.write_csv(table, folder / "ratings.csv", options)
    data.movies[[MOVIE, TITLE, GENRES]].join(data.movie_fields).to_csv(folder / "movies.csv", index=False)
    if len(data.user_fields.columns):
        data.user_fields.set_axis(ratings[USER].cat.categories).to_csv(folder / "users.csv", index_label=USER)
    data.movies[[MOVIE, IMDB, TMDB]].to_csv(folder / "links.csv", index=False)
    data.tags.to_csv(folder / "tags.csv", index=False)
    if data.generated:
        (folder / GENERATED_MARKER).write_text(GENERATED_NOTICE + "\n", encoding="utf-8")
    return folder


def _films(count: int, rng: np.random.Generator) -> _Films:
    genres = min(len(MAIN_GENRES), max(3, count // MOVIES_PER_GENRE))
    niches = max(1, round((count / 1000) ** 0.5))
    follows = np.append(False, rng.random(count - 1) < SEQUEL_SHARE)
    first = np.maximum.accumulate(np.where(follows, 0, np.arange(count)))
    group = (np.cumsum(~follows) - 1) % (genres * niches)
    year = (LAST_YEAR - rng.gamma(2, 13, count).astype(int)).clip(FIRST_YEAR)
    year = (year[first] + np.arange(count) - first).clip(max=LAST_YEAR)
    # As in MovieLens, a larger catalogue has a steeper tail.
    popularity = (rng.permutation(count) + 3 + count**0.5) ** -(0.25 + 0.3 * np.log10(count))
    quality = rng.normal(0, QUALITY_STD, count)
    sequel = np.where(np.append(follows[1:], False), np.arange(1, count + 1), -1)
    return _Films(
        genres,
        niches,
        group,
        year,
        popularity[first] * np.where(follows, SEQUEL_POPULARITY, 1),
        quality,
        sequel,
    )


def _activity(users: int, ratings: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """How many ratings each user gives: log-normal, with MovieLens's floor of 20 where the total allows."""
    counts = np.full(users, max(1, min(FEWEST_RATINGS, ratings // users // 2)))
    weights = rng.lognormal(0, 1.2 if ratings > 100 * users else 0.7, users)
    while left := ratings - counts.sum():
        room = weights * (counts < most)
        counts = (counts + rng.multinomial(left, room / room.sum())).clip(max=most)
    return counts


def _histories(
    counts: np.ndarray, films: _Films, samplers: list[_WeightedSampler], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Movie rows, stars and times for some users, sorted by user and then movie."""
    user = np.repeat(np.arange(len(counts)), counts)
    size = len(user)
    tastes = rng.random((len(counts), films.genres)).argsort(axis=1)[:, :3]  # favourite, second, disliked
    groups = tastes + films.genres * rng.integers(films.niches, size=tastes.shape)

    opens = (rng.random(size) < 1 / SITTING_LENGTH) | np.append(True, user[1:] != user[:-1])
    opening = np.maximum.accumulate(np.where(opens, np.arange(size), 0))
    mood = rng.choice(3, size, p=SITTING_CHANCES)[opening]
    group = np.where(
        mood < 2, groups[user, mood], rng.integers(films.genres * films.niches, size=size)[opening]
    )
    group = np.where(rng.random(size) < DISLIKED_CHANCE, groups[user, 2], group)

    period = (LAST_YEAR + 1 - OPENING_YEAR) * YEAR_SECONDS
    span = rng.uniform(0.02, 0.3, len(counts)) * period
    start = (OPENING_YEAR - 1970) * YEAR_SECONDS + rng.uniform(0, period - span)
    place = np.arange(size) - (np.cumsum(counts) - counts)[user]
    times = (start[user] + (span / counts)[user] * place)[opening] + 60 * (place - place[opening])
    times = times.astype(np.int64) + rng.integers(50, size=size)
    years = times.astype("datetime64[s]").astype("datetime64[Y]").astype(np.int64) + 1970

    rows = _pick(user, group, years, films, samplers, rng)
    fit = (films.group[rows] % films.genres)[:, None] == tastes[user]
    bias = rng.normal(0, USER_BIAS_STD, len(counts))[user]
    stars = MEAN_STARS + films.quality[rows] + bias + fit @ TASTE_STARS
    stars = (np.round(2 * (stars + rng.normal(0, NOISE_STD, size))) / 2).clip(0.5, 5)
    order = np.argsort(user * len(films.group) + rows)
    return rows[order].astype(np.int32), stars[order].astype(np.float32), times[order]


def _pick(
    user: np.ndarray,
    group: np.ndarray,
    years: np.ndarray,
    films: _Films,
    samplers: list[_WeightedSampler],
    rng: np.random.Generator,
) -> np.ndarray:
    """A movie for each rating, never twice for a user. Repeats are drawn again from ever wider choices."""
    movies = len(films.group)
    rows = samplers[0].draw(group, years, rng)
    may_follow = (rng.random(len(user)) < SEQUEL_CHANCE) & np.append(False, user[1:] == user[:-1])
    for _ in range(3):  # each pass carries a series one film further
        sequel = films.sequel[np.roll(rows, 1)]
        rows = np.where(may_follow & (sequel >= 0) & (films.year[sequel] <= years), sequel, rows)

    taken = np.zeros((user[-1] + 1) * movies, dtype=bool)
    waiting = np.arange(len(user))
    attempt = 0
    while True:
        cells, first = np.unique(user[waiting] * movies + rows[waiting], return_index=True)
        fresh = ~taken[cells] & (
            (films.year[rows[waiting[first]]] <= years[waiting[first]]) | (attempt > MAX_DATED_DRAWS)
        )
        taken[cells[fresh]] = True
        if not len(waiting := np.delete(waiting, first[fresh])):
            return rows
        attempt += 1
        width = min(attempt // DRAWS_PER_SAMPLER, len(samplers) - 1)
        until = years[waiting] if attempt <= MAX_DATED_DRAWS else LAST_YEAR
        rows[waiting] = samplers[width].draw(group[waiting] * (width == 0), np.asarray(until), rng)


def _word(number: int, length: int) -> str:
    return "".join(SYLLABLES[number // len(SYLLABLES) ** place % len(SYLLABLES)] for place in range(length))


def _catalogue(films: _Films, rng: np.random.Generator) -> pd.DataFrame:
    count = len(films.group)
    codes = rng.choice(len(SYLLABLES) ** 5, count, replace=False).tolist()
    sides = rng.integers(2 * len(SIDE_GENRES), size=count)
    titles, genres = [], []
    name, part = "", 1
    for row, code in enumerate(codes):
        if row and films.sequel[row - 1] == row:
            part += 1
        else:
            name, part = f"{_word(code, 3)} {_word(code // len(SYLLABLES) ** 3, 2)}".title(), 1
        titles.append(f"{name}{f' {part}' if part > 1 else ''} ({films.year[row]})")
        main = MAIN_GENRES[films.group[row] % films.genres]
        genres.append(GENRE_SEPARATOR.join(sorted([main, *SIDE_GENRES[sides[row] : sides[row] + 1]])))
    numbers = pd.Series(np.arange(1, count + 1))
    columns = {MOVIE: numbers.astype("str"), TITLE: titles, YEAR: films.year.astype(float), GENRES: genres}
    # Far beyond the ids in use, so that a link never leads to a real film.
    links = (numbers + 90_000_000).astype("str")
    return pd.DataFrame(columns | {IMDB: links, TMDB: links})


def _tags(ratings: pd.DataFrame, films: _Films, rng: np.random.Generator) -> pd.DataFrame:
    """A few ratings carry one of three words that belong to the movie's niche."""
    tagged = ratings.iloc[rng.choice(len(ratings), int(len(ratings) * TAGGED_SHARE), replace=False)]
    words = pd.Index([_word(97 * number, 3) for number in range(3 * films.genres * films.niches)])
    chosen = 3 * films.group[tagged[MOVIE].cat.codes] + rng.integers(3, size=len(tagged))
    tags = tagged[[USER, MOVIE]].astype("str").assign(**{TAG: words[chosen]})
    return tags.sort_values([USER, MOVIE, TAG], ignore_index=True)
