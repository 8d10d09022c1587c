"""The settings of a movie run."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator, model_validator

from features.budget import LARGE, Budget
from recsys.config import RunConfig, RunSettings
from recsys.model.losses import RankingLoss

# Where the textbook model's defaults differ. With nothing counted, it needs most movies' ids and more rules.
PAPER = {"embedding_width": 32, "learning_rate": 0.01, "l1": 2.0}
PAPER |= {"known_movies": 2000, "min_count": 3, "nearness": 0.0}
IF_LARGE = {"known_movies": 4000, "nearness": 1.0}  # where a large dataset's defaults differ


class MovieConfig(RunConfig):
    """The settings of a MovieLens run. `cross` only adds to `wide`, where a run records its crosses."""

    preset: Literal["default", "paper"] = Field(
        "default", description="paper is the textbook model: embeddings under AdaGrad, and FTRL crosses alone"
    )
    cross: tuple[tuple[str, str], ...] = Field(
        (),
        max_length=50,
        exclude=True,
        description="Also cross a field of the user, or of the liked movies, with one of the candidate",
    )
    split: Literal["latest", "time"] = Field(
        "latest", description="Measure on each user's latest ratings, or on what follows one date"
    )
    loss: RankingLoss = Field("softmax", description="How targets are compared with negatives in training")
    nearness: float = Field(
        0.0,
        ge=0,
        le=4,
        description="How much more the very next rating counts in a sitting; 1 if data is large",
    )
    epochs: int = Field(3, ge=1, le=200, description="Most passes over the examples; it may stop earlier")
    layers: tuple[PositiveInt, ...] = Field(
        (64, 32), min_length=1, max_length=8, description="Widths of the deep side's ReLU layers"
    )
    embedding_width: int = Field(16, ge=1, le=256, description="Width of the learned embeddings")
    learning_rate: float = Field(0.006, gt=0, description="The deep side's starting rate")
    wide_rate: float = Field(0.02, gt=0, description="FTRL's rate, for the learned crosses")
    l1: float = Field(20.0, ge=0, description="FTRL's L1 strength: higher leaves fewer learned crosses")
    batch_size: int = Field(64, ge=1, le=1024, description="Examples in each training step")
    negatives: int = Field(54, ge=1, le=1024, description="Movies that each example's targets must beat")
    points: int = Field(32, ge=1, le=1000, description="Examples taken from a history of typical length")
    known_movies: int = Field(
        256,
        ge=1,
        le=5000,
        description=f"Most movies that get learned crosses; {IF_LARGE['known_movies']:,} if data is large",
    )
    attention_movies: int = Field(30_000, ge=1, description="Most movies that attention has a vector for")
    min_count: int = Field(20, ge=1, description="Ratings that a movie needs to be one of either")
    examples: int = Field(64_000, ge=100, description="Most examples that get counted features")
    passes: float | None = Field(
        None,
        gt=0,
        le=100,
        description="Attention's passes over all ratings; by default by the data's size",
    )
    counted_ratings: int = Field(
        Budget.counted_ratings, ge=1000, description="Most ratings that session kNN, EASE and the SVDs count"
    )
    ease_movies: int = Field(
        Budget.ease_movies, ge=10, le=20_000, description="Most movies that EASE covers, past 1,500 users"
    )

    @property
    def budget(self) -> Budget:
        return Budget(self.counted_ratings, self.ease_movies)

    @property
    def textbook(self) -> bool:
        return self.preset == "paper"

    def for_ratings(self, ratings: int) -> "MovieConfig":
        """With the defaults for so many ratings. Whatever was given, or set by a preset, stands."""
        unset = {name: value for name, value in IF_LARGE.items() if name not in self.model_fields_set}
        return self.model_copy(update=unset) if ratings >= LARGE else self

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return PAPER | settings if settings.get("preset") == "paper" else settings

    @field_validator("cross", mode="before")
    @classmethod
    def _as_pairs(cls, given: Any) -> Any:
        """Each cross may be "A,B", and a single one needs no list."""
        crosses = [given] if isinstance(given, str) else given or ()
        pairs = [each.split(",") if isinstance(each, str) else each for each in crosses]
        if any(not isinstance(each, Sequence) or len(each) != 2 for each in pairs):
            raise ValueError("a cross is a pair of fields, such as user.age,decade")
        return pairs


class MovieSettings(RunSettings, total=False):
    """The fields of `MovieConfig` as keyword arguments, for type checkers."""

    preset: Literal["default", "paper"]
    cross: Sequence[Sequence[str] | str] | str
    split: Literal["latest", "time"]
    nearness: float
    epochs: int
    layers: Sequence[int]
    embedding_width: int
    learning_rate: float
    wide_rate: float
    l1: float
    batch_size: int
    negatives: int
    points: int
    known_movies: int
    attention_movies: int
    min_count: int
    examples: int
    passes: float | None
    counted_ratings: int
    ease_movies: int
    loss: RankingLoss
