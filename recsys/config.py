"""A run's settings. Each field holds its default and its meaning; flags and widgets are made from them."""

from typing import Any, Self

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
