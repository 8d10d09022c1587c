"""A run's settings. Each field holds its default and its meaning; flags and widgets are made from them."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from recsys.errors import RecsysError

MAX_N = 1_000_000


class RunConfig(BaseModel):
    """What both tasks share. `wide` and `deep` are names of feature sets; None is the default choice."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    wide: tuple[str, ...] | None = Field(None, description="Wide feature sets: names, all or none")
    deep: tuple[str, ...] | None = Field(None, description="Deep feature sets: names, all or none")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same model")

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """Validate settings, with an error that names the field. Sets may be comma-separated text."""
        for side in ("wide", "deep"):
            if isinstance(text := settings.get(side), str):
                settings[side] = [name.strip() for name in text.split(",") if name.strip()]
        try:
            return cls(**settings)
        except ValidationError as error:
            problem = error.errors()[0]
            field = problem["loc"][0] if problem["loc"] else "settings"
            raise RecsysError(f"Cannot use {field} = {problem['input']!r}: {problem['msg']}.") from None


class MovieConfig(RunConfig):
    """The settings of a MovieLens run."""

    split: Literal["latest", "time"] = Field(
        "latest", description="Measure on each user's latest ratings, or on what follows one date"
    )
    epochs: int = Field(4, ge=1, le=200, description="Most passes over the examples; it may stop earlier")
    layers: tuple[PositiveInt, ...] = Field(
        (64, 32), min_length=1, max_length=8, description="Widths of the deep side's ReLU layers"
    )
    embedding_width: int = Field(16, ge=1, le=256, description="Width of the learned embeddings")
    learning_rate: float = Field(0.006, gt=0, description="Adam's starting rate, for the deep side")
    wide_rate: float = Field(0.02, gt=0, description="FTRL's rate, for the learned crosses")
    l1: float = Field(20.0, ge=0, description="FTRL's L1 strength: higher leaves fewer learned crosses")
    batch_size: int = Field(64, ge=1, le=1024, description="Points of history in each training step")
    negatives: int = Field(54, ge=1, le=1024, description="Movies that each point's targets must beat")
    points: int = Field(32, ge=1, le=1000, description="Points taken from a history of typical length")
