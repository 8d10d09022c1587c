"""How to read ratings where the file alone does not settle it. Importing this loads no pandas."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict, Unpack

from recsys.errors import RecsysError

NO_COLUMN = "none"
# Each option's placeholder and meaning, for flags and forms.
OPTIONS = {
    "scale": ("LOW,HIGH", "The lowest and the highest rating, such as 1,3 or -10,10"),
    "liked": ("X", "The lowest rating, or count, that is a like. Default: four stars out of five"),
    "user_column": ("NAME", "The column of user ids"),
    "movie_column": ("NAME", "The column of movie or item ids"),
    "rating_column": ("NAME", f"The column of ratings, or {NO_COLUMN} if every row is a like"),
    "count_column": ("NAME", "The column of play counts or the like, in place of ratings"),
    "time_column": ("NAME", "The column of dates or timestamps"),
}


class ReadingOptions(TypedDict, total=False):
    """The fields of `Reading` as keywords. `scale` may be the text "LOW,HIGH"."""

    scale: Sequence[float] | str | None
    liked: float | str | None
    user_column: str | None
    movie_column: str | None
    rating_column: str | None
    count_column: str | None
    time_column: str | None


@dataclass(frozen=True)
class Reading:
    """What the user says of a ratings table, as OPTIONS describes. What is None is told from the table."""

    scale: tuple[float, float] | None = None
    liked: float | None = None
    user_column: str | None = None
    movie_column: str | None = None
    rating_column: str | None = None
    count_column: str | None = None
    time_column: str | None = None

    @classmethod
    def of(cls, **options: Unpack[ReadingOptions]) -> Self:
        """Check options as flags, a form or keywords give them. A blank one is not given."""
        given: dict[str, Any] = {
            name: _scale(value) if name == "scale" else _number(value, name) if name == "liked" else text
            for name, value in options.items()
            if value is not None and (text := str(value).strip())
        }
        if given.get("rating_column", "").lower() == NO_COLUMN:
            given["rating_column"] = None if "count_column" in given else NO_COLUMN
        reading = cls(**given)
        if reading.rating_column and reading.count_column:
            raise RecsysError("Name a column of ratings or one of counts, not both.", "count_column")
        if len(set(reading.columns.values())) < len(reading.columns):
            raise RecsysError("One column is named for two things. Name a different one for each.")
        return reading

    @property
    def options(self) -> dict[str, Any]:
        """Those that were given, as JSON holds them."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | ({"scale": list(self.scale)} if self.scale else {})

    @property
    def columns(self) -> dict[str, str]:
        """The headers that were named, by role: user, movie, rating, count or time."""
        named = {name: header for name, header in self.options.items() if name.endswith("_column")}
        return {name.removesuffix("_column"): header for name, header in named.items()}

    def over(self, earlier: "Reading") -> "Reading":
        """These options, and the `earlier` ones where these say nothing."""
        if self.rating_column == NO_COLUMN or (self.count_column and not earlier.count_column):
            earlier = replace(earlier, scale=None, liked=None)
        if self.rating_column or self.count_column:
            earlier = replace(earlier, rating_column=None, count_column=None)
        return Reading.of(**earlier.options | self.options)


AS_IT_COMES = Reading()


def _scale(given: Any) -> tuple[float, float]:
    ends = given.split(",") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else []
    if len(ends) != 2 or _number(ends[0], "scale") >= _number(ends[1], "scale"):
        raise RecsysError(
            f"Cannot use scale = {given!r}. Give the lowest rating and then the highest, such as 1,10.",
            "scale",
        )
    return float(ends[0]), float(ends[1])


def _number(given: Any, name: str) -> float:
    try:
        if math.isfinite(number := float(given)):
            return number
    except (TypeError, ValueError):
        pass
    raise RecsysError(f"Cannot use {given!r} for {name}. Give a number, such as 7 or 3.5.", name)
