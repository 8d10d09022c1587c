"""The settings of a click run. A setting left at None comes from the preset and the size of the data."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from recsys.config import RunConfig, RunSettings
from recsys.model.losses import ClickLoss


class ClickConfig(RunConfig):
    """The settings of a run on Criteo or on any other table of clicks."""

    preset: Literal["default", "tutorial", "paper"] = Field(
        "default", description="Adapt to the data, or reproduce the tutorials' or the paper's recipe"
    )
    label: str | None = Field(None, description="The column of two values that says which rows were clicked")
    positive: str | None = Field(None, description="The label's value for a click, if that is not evident")
    split: Literal["time", "random"] | None = Field(
        None, description="Measure on the latest rows, as is usual if the rows are dated, or on random ones"
    )
    time: str | None = Field(None, description="The column that says when each row happened")
    crosses: tuple[tuple[str, str], ...] = Field(
        (), max_length=64, description="Pairs of columns to cross on the wide side, each as A,B"
    )
    numeric: tuple[str, ...] = Field((), description="Columns to read as numbers, whatever they look like")
    categorical: tuple[str, ...] = Field((), description="Columns to read as categories")
    many_valued: tuple[str, ...] = Field((), description="Columns whose cells list several values")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out")
    loss: ClickLoss = Field("logistic", description="What training minimises")
    epochs: int | None = Field(None, ge=1, le=200, description="Most passes over the rows")
    layers: tuple[PositiveInt, ...] | None = Field(
        None, min_length=1, max_length=8, description="Widths of the deep side's ReLU layers"
    )
    embedding_width: int | None = Field(None, ge=1, le=256, description="Width of the embeddings")
    batch_size: int | None = Field(None, ge=1, le=65536, description="Rows in each training step")
    learning_rate: float | None = Field(None, gt=0, description="The deep side's starting rate")
    wide_rate: float | None = Field(None, gt=0, description="The wide side's rate")
    l1: float | None = Field(None, ge=0, description="FTRL's L1 strength: higher leaves fewer wide weights")
    min_count: int | None = Field(None, ge=1, description="Values seen fewer times share one id")

    @field_validator("crosses", mode="before")
    @classmethod
    def _pairs(cls, crosses: Any) -> Any:
        crosses = [crosses] if isinstance(crosses, str) else crosses
        if not isinstance(crosses, list | tuple):
            return crosses
        pairs = [_names(cross) for cross in crosses]
        if any(isinstance(pair, list | tuple) and (len(pair) != 2 or pair[0] == pair[1]) for pair in pairs):
            raise ValueError("a cross is two different columns, such as C1,C2")
        return pairs

    @field_validator("positive", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return None if value is None else str(value)

    @field_validator("numeric", "categorical", "many_valued", "ignore", mode="before")
    @classmethod
    def _columns(cls, columns: Any) -> Any:
        return _names(columns)


class ClickSettings(RunSettings, total=False):
    """The fields of `ClickConfig` as keyword arguments, for type checkers."""

    preset: Literal["default", "tutorial", "paper"]
    label: str | None
    positive: str | float | None
    split: Literal["time", "random"] | None
    time: str | None
    crosses: Sequence[Sequence[str]] | str
    numeric: Sequence[str] | str
    categorical: Sequence[str] | str
    many_valued: Sequence[str] | str
    ignore: Sequence[str] | str
    epochs: int | None
    layers: Sequence[int] | None
    embedding_width: int | None
    batch_size: int | None
    learning_rate: float | None
    wide_rate: float | None
    l1: float | None
    min_count: int | None
    loss: ClickLoss


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value
