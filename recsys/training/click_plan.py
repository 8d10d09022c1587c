"""The presets, and how a config and a table's size become the settings that training uses."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from features.clicks import click_sets
from features.clicks.sets import ClickSet, Scaling
from recsys.click_config import ClickConfig

SMALL, MEDIUM, LARGE = 2_000, 20_000, 500_000  # rows
STEPS = 1_400  # by default, about this many at most, in whole epochs
MAX_EPOCHS = 20
PRESET_SETS = {
    "tutorial": ("values", "linear", "embeddings", "numerics"),
    "paper": ("crosses", "embeddings", "numerics"),
}


@dataclass(frozen=True)
class Plan:
    """The default preset for a table between MEDIUM and LARGE."""

    scaling: Scaling = "standard"
    min_count: int = 2
    embedding_count: int = 10
    bins: int = 16
    min_crosses: int = 2  # picked even without clear evidence, for L1 to judge

    layers: tuple[int, ...] = (128, 64)
    dropout: tuple[float, ...] = (0.1,)  # by layer; the last one repeats
    embedding_width: int = 8

    wide_optimiser: Literal["ftrl", "adam"] = "ftrl"
    wide_rate: float = 0.04
    l1: float = 0.5
    l2: float = 10.0
    deep_optimiser: Literal["adam", "adagrad"] = "adam"
    learning_rate: float = 0.003
    embedding_rate: float | None = 0.02  # AdaGrad's; None trains embeddings like the layers

    batch_size: int = 256
    epochs: int = 3
    patience: int | None = 2
    cosine: bool = True
    validation_tail: float = 0.0  # if set, this last share of the rows validates and is never trained on


TUTORIAL = Plan(
    scaling="log",
    min_count=1,
    embedding_count=1,
    layers=(1024, 512, 256),
    dropout=(0.5, 0.3, 0.1),
    embedding_width=4,
    wide_optimiser="adam",
    wide_rate=0.001,
    l1=0.0,
    l2=0.0,
    learning_rate=0.001,
    embedding_rate=None,
    batch_size=64,
    epochs=5,
    patience=None,
    cosine=False,
    validation_tail=0.2,
)
# The paper gives no rates, batch size or number of epochs. Those are the default preset's, or suit AdaGrad.
PAPER = {
    "scaling": "quantile",
    "min_crosses": 8,
    "layers": (1024, 512, 256),
    "dropout": (),
    "embedding_width": 32,
    "deep_optimiser": "adagrad",
    "learning_rate": 0.01,
    "embedding_rate": None,
    "cosine": False,
}


def preset_sets(config: ClickConfig) -> tuple[ClickSet, ...]:
    """Every set, with `default` as the config's preset has it. Naming a cross switches the crosses on."""
    usual = PRESET_SETS.get(config.preset) or [each.name for each in click_sets() if each.default]
    return tuple(
        replace(each, default=each.name in usual or (each.needs == "crosses" and bool(config.crosses)))
        for each in click_sets()
    )


def make_plan(config: ClickConfig, rows: int) -> Plan:
    """The preset's settings for that many rows, overridden by each one that the config gives."""
    plan = TUTORIAL if config.preset == "tutorial" else _for_size(rows, config.batch_size)
    if config.preset == "paper":
        plan = replace(plan, **PAPER)  # type: ignore[arg-type]
    given = {name: value for name, value in config if value is not None and hasattr(plan, name)}
    return replace(plan, **given)


def _for_size(rows: int, batch_size: int | None) -> Plan:
    plan = Plan()
    if rows < SMALL:
        plan = Plan(bins=4, layers=(32, 16), embedding_width=4, batch_size=32, patience=3)
    elif rows < MEDIUM:
        plan = Plan(bins=8, layers=(64, 32), batch_size=128)
    elif rows > LARGE:
        plan = Plan(bins=32, layers=(256, 128), batch_size=1024, learning_rate=0.002, l1=2.0)
    return replace(plan, epochs=min(MAX_EPOCHS, math.ceil(STEPS * (batch_size or plan.batch_size) / rows)))
