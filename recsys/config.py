"""A run's settings. Each field holds its default and its meaning; flags and widgets are made from them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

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


class DeclaredSet(Protocol):
    """What a feature set of either task says of itself."""

    @property
    def name(self) -> str: ...
    @property
    def side(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def default(self) -> bool: ...


S = TypeVar("S", bound=DeclaredSet)


def choose_sets(declared: Sequence[S], config: RunConfig) -> tuple[S, ...]:
    """The sets that `config.wide` and `config.deep` name, in the order of their declaration."""
    chosen: list[S] = []
    for side, wanted in (("wide", config.wide), ("deep", config.deep)):
        sets = [each for each in declared if each.side == side]
        if wanted is None:
            chosen += [each for each in sets if each.default]
            continue
        names = known_names(
            wanted, [*(each.name for each in sets), "all", "none"], f"{side} feature set", side
        )
        if "none" in names and len(set(names)) > 1:
            raise RecsysError(
                f"The {side} sets cannot be both 'none' and others. Give one or the other.", side
            )
        chosen += [each for each in sets if each.name in names or "all" in names]
    if not chosen:
        raise RecsysError("No feature sets are chosen. Switch on at least one, wide or deep.", "wide")
    return tuple(chosen)


def known_names(given: Iterable[str] | str, names: Collection[str], what: str, field: str) -> list[str]:
    """`given` as `names` spells them, whatever their case, or an error that lists the choices."""
    spelling = {name.casefold(): name for name in names}
    wanted = [given] if isinstance(given, str) else list(given)
    for name in wanted:
        if str(name).strip().casefold() not in spelling:
            raise RecsysError(
                f"There is no {what} {name!r}. Choose from: {', '.join(names) or 'none'}.", field
            )
    return [spelling[str(name).strip().casefold()] for name in wanted]
