"""A request for a list: its limits, what it costs, and the call that answers it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastapi.responses import Response

from recsys.config import ALL_YEARS
from recsys.movies.run import MovieRun
from recsys.server import schemas
from recsys.server.lanes import BULK, DETAILED, PLAIN
from recsys.server.responses import Json, Refusal, blaming

# A list scores the whole catalogue, so up to these sizes it takes a few milliseconds, and beyond them more.
QUICK_N, QUICK_RATINGS, QUICK_MOVIES = 24, 500, 12_000
BULK_N, BULK_EXPLAINED, BULK_TITLES = 100, 25, 50  # past any of these, a request is bulk
DETAILS = {"niche", "variety", "off", "explain", "min_stars"}  # options that take more than one pass
# The request's name for each argument that only the run can check.
FIELDS = {"genres": "genre", "exclude_genres": "exclude_genre", "years": "year_from"} | {
    name: name for name in ("off", "names", "min_stars")
}


@dataclass
class ListRequest:
    """For a `user`, some `ratings` or both, or for several `people`."""

    run: MovieRun
    options: schemas.ListOptions
    user: object = None
    ratings: dict[str, float | None] | None = None
    people: list[Any] | None = None
    names: list[str] | None = None

    def __post_init__(self) -> None:
        alone = self.user is not None or self.ratings is not None
        if not alone and self.people is None:
            raise Refusal(422, "ratings", "Give ratings, a user or both, or people who watch together.")
        if alone and self.people is not None:
            raise Refusal(422, "people", "With people, leave out user and ratings.")
        if alone and self.names is not None:
            raise Refusal(422, "names", "These are the names of people. Give people, or leave them out.")
        if self._explained > schemas.MAX_EXPLAINED:
            message = f"At most {schemas.MAX_EXPLAINED} movies are explained at once, over all the people."
            raise Refusal(422, "n", message)
        if len(self._rated) > schemas.MAX_RATINGS:
            raise Refusal(422, "people", f"At most {schemas.MAX_RATINGS:,} ratings are taken in all.")

    @property
    def lane(self) -> str:
        titles = sum(self._titles.values())
        if self.options.n > BULK_N or self._explained > BULK_EXPLAINED or titles > BULK_TITLES:
            return BULK
        return DETAILED if titles or self.people or any(self._details.values()) else PLAIN

    @property
    def is_quick(self) -> bool:
        """Whether it takes less time than threads lose in passing the GIL around."""
        small = self.options.n <= QUICK_N and len(self.run.ranker.catalogue) <= QUICK_MOVIES
        known = self.user is not None and self.run.has_user(self.user)
        rated = len(self._rated) + (self.run.history_length(self.user) if known else 0)
        return small and rated <= QUICK_RATINGS and self.lane == PLAIN

    def answer(self) -> Response:
        if sum(self._titles.values()) > schemas.MAX_TITLES:
            message = f"At most {schemas.MAX_TITLES:,} titles are looked up at once. Give ids for the rest."
            raise Refusal(422, max(self._titles, key=self._titles.__getitem__), message)
        run, options = self.run, self.options
        horizon, notices = run.served(options.horizon)
        asked = self._details | options.model_dump(include={"n", "today", "among", "exclude"})
        asked |= {"genres": options.genre, "exclude_genres": options.exclude_genre, "horizon": horizon}
        if (options.year_from, options.year_to) != (None, None):
            first, last = ALL_YEARS
            asked["years"] = (
                options.year_from or first,
                last if options.year_to is None else options.year_to,
            )
        with blaming("people" if self.people else "ratings" if self.user is None else "user", FIELDS):
            if self.people:
                movies = run.recommend_together(self.people, names=self.names, notify=notices.append, **asked)
            else:
                asked |= {"ratings": self.ratings, "popular_if_unknown": options.popular_if_unknown}
                movies = run.recommend(self.user, notify=notices.append, **asked)
        left_out = movies.attrs.pop("left_out", [])
        listed = {"run": run.name, "horizon": horizon, "recommendations": movies}
        return Json(listed | {"notices": notices, "left_out": left_out})

    @cached_property
    def _details(self) -> dict[str, Any]:
        return self.options.model_dump(include=DETAILS)

    @property
    def _explained(self) -> int:
        return self.options.explain * self.options.n * len(self.people or [self.user])

    @cached_property
    def _rated(self) -> list[str]:
        return [movie for each in self.people or [self.ratings] if isinstance(each, dict) for movie in each]

    @cached_property
    def _titles(self) -> dict[str, int]:
        """How many movies each field names by title. One takes a thousand times as long to find as an id."""
        named = {"among": self.options.among, "exclude": self.options.exclude}
        fields: dict[str, Any] = {"people" if self.people else "ratings": self._rated, **named}
        return {field: self.run.count_titles(movies or ()) for field, movies in fields.items()}
