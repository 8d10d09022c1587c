"""What a history says about someone's taste, and how a saved list fared against their held-out ratings."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import pandas as pd

from features.catalogue import NO_TASTE
from features.columns import GENRE_SEPARATOR, GENRES, MOVIE, RANK, RATING, TITLE, YEAR
from features.log import LIKED
from recsys.movies.evaluation import MODEL, Evaluation
from recsys.personal.index import MovieId
from recsys.text import counted

MIN_FILMS = 5  # of a genre, before its mean rating says anything
MIN_LEAD = 0.25  # stars above or below someone's own mean, for a genre to stand out


@dataclass(frozen=True)
class Genre:
    name: str
    films: int
    stars: float  # NaN for implicit feedback


def stars_of(history: pd.DataFrame) -> pd.Series:
    """A history's ratings, or NaN for each film if it is implicit feedback."""
    return history[RATING] if RATING in history else pd.Series(float("nan"), history.index)


def genre_profile(history: pd.DataFrame) -> list[Genre]:
    """Each genre's number of films and mean rating, the most watched first."""
    given = defaultdict(list)
    for genres, stars in zip(history[GENRES].tolist(), stars_of(history).tolist(), strict=True):
        for genre in set(genres.split(GENRE_SEPARATOR)).difference(NO_TASTE):
            given[genre].append(stars)
    profile = [Genre(name, len(stars), fmean(stars)) for name, stars in given.items()]
    return sorted(profile, key=lambda genre: (-genre.films, genre.name))


def taste_line(history: pd.DataFrame, profile: list[Genre]) -> str:
    """One or two sentences about a history."""
    if history.empty:
        return "No history yet, so the list goes by what the users table says."
    mean, films = stars_of(history).mean(), counted(len(history), "film")
    line = f"{films} rated, {mean:.1f} stars on average." if RATING in history else f"{films} watched."
    if profile:
        decades = history[YEAR].dropna() // 10 * 10
        era = f", above all from the {decades.mode().max()}s" if len(decades) else ""
        line += f" Mostly {' and '.join(genre.name for genre in profile[:2])} films{era}."
    if known := sorted((genre for genre in profile if genre.films >= MIN_FILMS), key=lambda g: g.stars):
        if known[-1].stars >= mean + MIN_LEAD:
            line += f" Has a soft spot for {known[-1].name}."
        if known[0].stars <= mean - MIN_LEAD:
            line += f" Is hardest on {known[0].name}."
    return line


@dataclass(frozen=True)
class HeldOutCheck:
    """A list that the run saved while measuring itself, and the stars of the movies hidden from it."""

    listed: list[MovieId]
    hidden: dict[MovieId, float]
    has_stars: bool = True

    @property
    def shown(self) -> dict[MovieId, float]:
        """`hidden`, with NaN for the likes of implicit feedback."""
        return self.hidden if self.has_stars else dict.fromkeys(self.hidden, float("nan"))

    @property
    def liked(self) -> list[MovieId]:
        return [movie for movie, stars in self.hidden.items() if stars >= LIKED]

    @property
    def hits(self) -> list[MovieId]:
        return [movie for movie in self.listed if movie in self.liked]

    def table(self, label: Callable[[MovieId], str]) -> pd.DataFrame:
        """movieId, rank, title, the hidden rating if there is one, and hit."""
        movies = pd.Series(self.listed)
        columns = {MOVIE: movies, RANK: movies.index + 1, TITLE: movies.map(label)}
        columns |= {RATING: movies.map(self.hidden)} if self.has_stars else {}
        return pd.DataFrame(columns | {"hit": movies.isin(self.hits)})


def held_out_check(
    evaluation: Evaluation, user: int | str, recommender: str = MODEL, has_stars: bool = True
) -> HeldOutCheck | None:
    """A user's saved list beside their held-out ratings. None if the run was not measured on them."""
    listed, own = evaluation.of_user(user, recommender)
    if own.empty:
        return None
    hidden = dict(zip(own[MOVIE].tolist(), own[RATING].tolist(), strict=True))
    return HeldOutCheck(listed[MOVIE].tolist(), hidden, has_stars)
