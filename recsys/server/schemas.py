"""What requests and answers hold. The OpenAPI description and the docs page are made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from recsys.config import MAX_N
from recsys.movies.task import VISIT, Horizon

MAX_BODY_BYTES = 8 * 2**20
MAX_RATINGS = 50_000
MAX_CLICK_ROWS = 10_000
MAX_EXPLAINED = 1000
MAX_TITLES = 5000
MAX_PEOPLE = 10

Id = StrictInt | StrictStr
Stars = Annotated[StrictFloat, Field(ge=0, le=5)]
Ratings = Annotated[dict[str, Stars | None], Field(max_length=MAX_RATINGS, fail_fast=True)]
Movies = Annotated[list[Id], Field(max_length=MAX_RATINGS, fail_fast=True)]
Names = Annotated[list[str], Field(fail_fast=True)]
Count = Annotated[int, Field(ge=1, le=MAX_N, description="Movies in the list")]


class Request(BaseModel):
    """A misspelt field is refused rather than ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ListOptions(Request):
    n: Count = 10
    horizon: Horizon = Field(
        VISIT, description="visit for what they will like when they come back, sitting for what follows now"
    )
    genre: Names = Field([], description="Only movies of any of these genres")
    exclude_genre: Names = Field([], description="No movies of any of these genres")
    year_from: int | None = Field(None, ge=0, le=9999, description="Only movies of this year or later")
    year_to: int | None = Field(None, ge=0, le=9999, description="Only movies of this year or earlier")
    among: Movies | None = Field(None, description="Only these movies, by id or title, such as a watchlist")
    exclude: Movies | None = Field(None, description="None of these movies, by id or title")
    min_stars: float | None = Field(None, ge=0, le=5, description="Only movies predicted to get this or more")
    niche: float = Field(0, ge=0, le=1, description="How much to favour less-known movies")
    variety: float = Field(0, ge=0, le=1, description="How much to favour a varied list")
    off: Names = Field([], description="Feature sets to switch off")
    explain: bool = Field(False, description=f"Add reasons and parts, for n up to {MAX_EXPLAINED}")
    today: bool = Field(False, description="As of the catalogue's last day, not the user's last rating")
    popular_if_unknown: bool = Field(
        False, description="Take an unknown user for someone new, who gets popular movies, and do not refuse"
    )


class UserQuery(ListOptions):
    user: str = Field(description="A user of the run's data", examples=["1"])


class RatingsBody(ListOptions):
    ratings: Ratings | None = Field(
        None,
        description="Stars from 0 to 5 by movie id or title; null is seen but unrated",
        examples=[{"1": 5, "2": 1}],
    )
    user: Id | None = Field(None, description="A user of the run's data, whose latest ratings these are")
    people: list[Id | Ratings] | None = Field(
        None,
        min_length=2,
        max_length=MAX_PEOPLE,
        description="In place of those two: users and sets of ratings, for one list that suits them all",
    )
    names: list[Annotated[str, Field(max_length=100)]] | None = Field(
        None, max_length=MAX_PEOPLE, description="What the reasons call each of the people"
    )


class SimilarQuery(Request):
    movie: str = Field(description="A movie's id, or its title and perhaps its year", examples=["1"])
    n: Count = 10


class ClicksBody(Request):
    rows: list[
        dict[str, StrictStr | StrictInt | StrictFloat | StrictBool | list[StrictStr | StrictInt] | None]
    ] = Field(
        min_length=1,
        max_length=MAX_CLICK_ROWS,
        fail_fast=True,
        description="Each row's values by column name; null is missing, and a many-valued cell may be a list",
        examples=[[{"I1": 3, "C1": "05db9164"}]],
    )


class Movie(BaseModel):
    movieId: Id
    title: str
    year: float | None
    genres: str = Field(description="Names joined by |")


class Recommendation(Movie):
    userId: Id | None = Field(description="null for someone new and for a group")
    rank: int = Field(description="Starts at 1")
    score: float = Field(description="Orders the list; neither stars nor a probability")
    predicted_rating: float | None = Field(None, description="Stars out of five; absent on implicit feedback")
    source: Literal["model", "popular", "least disliked"] = Field(
        description="popular when there is no history to go on; least disliked when one of a group objects"
    )
    reasons: list[str] | None = Field(None, description="With explain: what raised the score")
    parts: dict[str, float] | None = Field(None, description="With explain: parts that add up to the score")


class SimilarMovie(Movie):
    similarity: float


class LeftOut(BaseModel):
    field: Literal["ratings", "among", "exclude"] = Field(description="Where the request named the movie")
    movie: str = Field(description="The id or title")
    reason: Literal["unknown", "ambiguous", "seen"]
    candidates: list[str] = Field(description="The titles and ids of the movies that it may mean")


class Answer(BaseModel):
    run: str = Field(description="The run that answered")


class Recommendations(Answer):
    horizon: Horizon = Field(description="The horizon that the list is for")
    recommendations: list[Recommendation]
    notices: list[str] = Field(description="Sentences on whatever was not done as asked")
    left_out: list[LeftOut] = Field(description="The movies that were named but could not be used")


class SimilarMovies(Answer):
    movie: str = Field(description="The title and year of the movie that was meant")
    basis: str = Field(description="What the similarity rests on, as a sentence for a caption")
    notices: list[str] = Field(description="Says so if the id is also another movie's title")
    movies: list[SimilarMovie]


class Probabilities(Answer):
    probabilities: list[float] = Field(description="One for each row, in order")
    notices: list[str] = Field(description="Columns with far more unseen values than training had")


class Health(BaseModel):
    status: Literal["ok", "no run"]
    runs: dict[str, str | None] = Field(description="The run that serves each task")
    problems: list[str] = Field(description="Why an active run could not be loaded")


class Problem(BaseModel):
    error: str = Field(description="The cause and the remedy")
    field: str | None = Field(description="The part of the request that is at fault")


PROBLEMS: dict[int | str, dict[str, Any]] = {
    404: {"model": Problem, "description": "An unknown user or movie"},
    422: {"model": Problem, "description": "A field that cannot be used, or an ambiguous title"},
    429: {"model": Problem, "description": "Too many requests of this cost are waiting; see Retry-After"},
    503: {"model": Problem, "description": "No run of that task is active"},
}
