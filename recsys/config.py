"""A run's settings. Each field holds its default and its meaning; flags and widgets are made from them."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from types import NoneType
from typing import Annotated, Any, ParamSpec, Protocol, Self, TypedDict, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from recsys.errors import RecsysError

MAX_N = 1_000_000  # movies in a list
ALL_YEARS = (0, 9999)  # the ends of a range of years that was left open
AUTOMATIC = "auto"  # None, as someone types it for a number that can be left to the training
# What a setting must be, by the start of the name of pydantic's error. The longest start comes first.
REQUIREMENTS = {
    "greater_than_equal": "must be at least {ge:,.12g}",
    "greater_than": "must be above {gt:g}",
    "less_than_equal": "must be at most {le:,.12g}",
    "less_than": "must be below {lt:,.0f}",
    "int_": "must be a whole number",
    "float_": "must be a number",
    "finite_": "must be a finite number",
    "bool_": "must be true or false",
    "string_": "must be text",
    "literal_": "must be {expected}",
    "tuple_": "must be a list",
    "too_short": "must list at least {min_length}",
    "too_long": "must list at most {max_length}",
    "extra_": "is not a setting",
}

P = ParamSpec("P")
R = TypeVar("R")


class RunConfig(BaseModel):
    """What both tasks share. `wide` and `deep` are names of feature sets; None is the default choice."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    wide: tuple[str, ...] | None = Field(None, description="Wide feature sets: names, all or none")
    deep: tuple[str, ...] | None = Field(None, description="Deep feature sets: names, all or none")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same model")

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """Validate settings, with an error that names the field. Sets may be comma-separated text.

        A number that may be None may also be "auto".
        """
        for side in ("wide", "deep"):
            if isinstance(text := settings.get(side), str):
                settings[side] = [name.strip() for name in text.split(",") if name.strip()]
        for name, declared in cls.model_fields.items():
            if is_automatic(declared) and str(settings.get(name)).casefold() == AUTOMATIC:
                settings[name] = None
        try:
            return cls(**settings)
        except ValidationError as error:
            problem = error.errors()[0]
            field, *within = problem["loc"] or ("settings",)
            kind = next((start for start in REQUIREMENTS if problem["type"].startswith(start)), None)
            facts = problem.get("ctx", {})
            cause = facts.get("error", "it cannot take that value")  # A validator's words are our own.
            if kind:
                cause = f"{'each value' if within else 'it'} {REQUIREMENTS[kind].format(**facts)}"
            raise RecsysError(f"Cannot use {field} = {problem['input']!r}: {cause}.") from None


class RunSettings(TypedDict, total=False):
    """The fields of `RunConfig` as keyword arguments, for type checkers."""

    wide: Sequence[str] | str | None
    deep: Sequence[str] | str | None
    seed: int


def kind_of(field: FieldInfo) -> tuple[Any, bool]:
    """A setting's type without its limits, and whether it may also be None."""
    members = get_args(field.annotation)
    optional = NoneType in members
    kind = next(each for each in members if each is not NoneType) if optional else field.annotation
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind, optional


def is_automatic(field: FieldInfo) -> bool:
    """Whether a setting is a number that the training chooses if it is None."""
    return kind_of(field) in ((int, True), (float, True))


def keywords(types: type, *defaults: object) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Spell out a function's `**keywords`: the attributes of `defaults`, typed by the TypedDict `types`.

    `help` and notebooks then show each one, and any other keyword is a RecsysError that names the nearest.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature, kind = inspect.signature(function), inspect.Parameter
        known = {name: each for name, each in signature.parameters.items() if each.kind != kind.VAR_KEYWORD}
        for name, default in (item for each in defaults for item in vars(each).items()):
            annotation = types.__annotations__.get(name, kind.empty)
            known.setdefault(name, kind(name, kind.KEYWORD_ONLY, default=default, annotation=annotation))

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            for name in kwargs:
                if name not in known:
                    names = [each for each in known if each != "self"]
                    near = difflib.get_close_matches(name, names, n=1)
                    remedy = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(names)}."
                    raise RecsysError(f"{function.__name__}() has no argument {name!r}. {remedy}", name)
            return function(*args, **kwargs)

        vars(checked)["__signature__"] = signature.replace(parameters=list(known.values()))
        return checked

    return decorate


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


def choose_sets(declared: Sequence[S], config: RunConfig, added: Collection[str] = ()) -> tuple[S, ...]:
    """The sets that `config.wide` and `config.deep` name and any `added`, in the order of declaration."""
    chosen: list[S] = []
    for side, wanted in (("wide", config.wide), ("deep", config.deep)):
        sets = [each for each in declared if each.side == side]
        if wanted is None:
            chosen += [each for each in sets if each.default or each.name in added]
            continue
        names = known_names(
            wanted, [*(each.name for each in sets), "all", "none"], f"{side} feature set", side
        )
        if "none" in names and len(set(names)) > 1:
            raise RecsysError(
                f"The {side} sets cannot be both 'none' and others. Give one or the other.", side
            )
        chosen += [each for each in sets if each.name in (*names, *added) or "all" in names]
    if not chosen:
        raise RecsysError("No feature sets are chosen. Switch on at least one, wide or deep.", "wide")
    return tuple(chosen)


def stored_sets(offered: Sequence[S], names: Sequence[str], run: str) -> tuple[S, ...]:
    """The sets that a saved run names. It holds no code, so this process must know each of them."""
    known = {each.name: each for each in offered}
    for name in names:
        if name not in known:
            raise RecsysError(
                f"Run {run!r} needs the feature set {name!r}, which is not installed. If it is your own, "
                "call recsys.register_feature_set with it before loading the run. Otherwise use another run.",
                "run",
            )
    return tuple(known[name] for name in names)


def known_names(given: Iterable[str] | str, names: Collection[str], what: str, field: str) -> list[str]:
    """`given` as `names` spells them, whatever their case, or an error that lists the choices."""
    spelling = {name.casefold(): name for name in names}
    wanted = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in wanted:
        if str(name).strip().casefold() not in spelling:
            raise RecsysError(
                f"There is no {what} {name!r}. Choose from: {', '.join(names) or 'none'}.", field
            )
    return [spelling[str(name).strip().casefold()] for name in wanted]
