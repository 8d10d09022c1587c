"""The presets, and how a config and a table's size become the settings that training uses."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from features.clicks import click_sets
from features.clicks.sets import ClickSet, Scaling
from recsys.clicks.config import ClickConfig

PRESET_SETS = {
    "tutorial": ("values", "linear", "embeddings", "numerics"),
    "paper": ("crosses", "embeddings", "numerics"),
}


@dataclass(frozen=True)
class Plan:
    """Every setting of a training. The defaults suit some hundred thousand rows."""

    scaling: Scaling = "standard"
    min_count: int = 2
    embedding_count: int = 3
    bins: int = 32
    min_crosses: int = 2  # picked even without clear evidence, for L1 to judge

    layers: tuple[int, ...] = (256,)
    dropout: tuple[float, ...] = ()  # by layer; the last one repeats
    embedding_width: int = 16

    loss: str = "logistic"
    wide_optimiser: Literal["ftrl", "adam"] = "ftrl"
    wide_rate: float = 0.02
    l1: float = 2.0
    l2: float = 10.0
    deep_optimiser: Literal["adam", "adagrad"] = "adam"
    learning_rate: float = 0.002
    embedding_rate: float | None = 0.025  # AdaGrad's; None trains embeddings like the layers

    batch_size: int = 256
    epochs: int = 2
    patience: int | None = 2
    cosine: bool = True
    validation_tail: float = 0.0  # if set, this last share of the rows validates and is never trained on


_SMALL = Plan(
    bins=4,
    layers=(64,),
    dropout=(0.3,),
    embedding_width=8,
    learning_rate=0.0015,
    batch_size=32,
    epochs=8,
    patience=3,
)
_LARGE = Plan(layers=(256, 128), embedding_width=8, embedding_count=10, batch_size=1024, wide_rate=0.05)
# The default preset for fewer than so many rows. With a few thousand, a fast wide side behind a high L1
# learns a strong cross in time and still ignores noise.
BY_SIZE = (
    (500, replace(_SMALL, embedding_count=10)),
    (2_000, replace(_SMALL, wide_rate=0.2, l1=20.0, l2=2.0)),
    (8_000, replace(_SMALL, wide_rate=0.2, l1=20.0, l2=2.0, bins=8, batch_size=64)),
    (50_000, replace(_SMALL, wide_rate=0.05, l1=8.0, l2=5.0, bins=16, batch_size=128, epochs=4)),
    (500_000, Plan()),
    (3_000_000, _LARGE),
    (math.inf, replace(_LARGE, epochs=1)),
)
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
    plan = TUTORIAL if config.preset == "tutorial" else next(plan for limit, plan in BY_SIZE if rows < limit)
    if config.preset == "paper":
        plan = replace(plan, **PAPER)  # type: ignore[arg-type]
    given = {name: value for name, value in config if value is not None and hasattr(plan, name)}
    return replace(plan, **given)
