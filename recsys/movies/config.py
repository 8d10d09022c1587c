"""The settings of a movie run."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, PositiveInt

from recsys.config import RunConfig, RunSettings
from recsys.model.losses import RankingLoss


class MovieConfig(RunConfig):
    """The settings of a MovieLens run."""

    split: Literal["latest", "time"] = Field(
        "latest", description="Measure on each user's latest ratings, or on what follows one date"
    )
    loss: RankingLoss = Field("softmax", description="How targets are compared with negatives in training")
    epochs: int = Field(4, ge=1, le=200, description="Most passes over the examples; it may stop earlier")
    layers: tuple[PositiveInt, ...] = Field(
        (64, 32), min_length=1, max_length=8, description="Widths of the deep side's ReLU layers"
    )
    embedding_width: int = Field(16, ge=1, le=256, description="Width of the learned embeddings")
    learning_rate: float = Field(0.006, gt=0, description="Adam's starting rate, for the deep side")
    wide_rate: float = Field(0.02, gt=0, description="FTRL's rate, for the learned crosses")
    l1: float = Field(20.0, ge=0, description="FTRL's L1 strength: higher leaves fewer learned crosses")
    batch_size: int = Field(64, ge=1, le=1024, description="Examples in each training step")
    negatives: int = Field(54, ge=1, le=1024, description="Movies that each example's targets must beat")
    points: int = Field(32, ge=1, le=1000, description="Examples taken from a history of typical length")


class MovieSettings(RunSettings, total=False):
    """The fields of `MovieConfig` as keyword arguments, for type checkers."""

    split: Literal["latest", "time"]
    epochs: int
    layers: Sequence[int]
    embedding_width: int
    learning_rate: float
    wide_rate: float
    l1: float
    batch_size: int
    negatives: int
    points: int
    loss: RankingLoss
