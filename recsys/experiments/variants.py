"""Which models an ablation trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from features.clicks import click_sets
from features.registry import movie_sets
from recsys.experiments.paired import MIN_USERS
from recsys.runs.archive import RunRecord


@dataclass(frozen=True)
class Variant:
    """A run's sets with some taken from one `side`: the set `left_out`, or else all of them."""

    name: str
    label: str
    wide: tuple[str, ...]
    deep: tuple[str, ...]
    side: str = ""
    left_out: str = ""

    @property
    def sets(self) -> tuple[str, ...]:
        return self.wide + self.deep

    @property
    def settings(self) -> dict[str, Any]:
        return {"wide": self.wide or ("none",), "deep": self.deep or ("none",)}


def whole_model(record: RunRecord) -> Variant:
    return Variant("whole model", "Whole model", tuple(record.config["wide"]), tuple(record.config["deep"]))


def variants_of(record: RunRecord) -> list[Variant]:
    """Wide only, deep only, and each set left out. None of them is empty or the whole model."""
    whole = whole_model(record)
    declared: Sequence[Any] = movie_sets() if record.task == "movielens" else click_sets()
    variants = [
        Variant("wide only", "Wide only", whole.wide, (), "deep"),
        Variant("deep only", "Deep only", (), whole.deep, "wide"),
    ]
    for each in declared:
        wide, deep = (tuple(name for name in side if name != each.name) for side in (whole.wide, whole.deep))
        variants.append(Variant(f"without {each.name}", each.label, wide, deep, each.side, each.name))
    return [each for each in variants if 0 < len(each.sets) < len(whole.sets)]


def trainings(record: RunRecord) -> list[Variant]:
    """The variants that differ from one another: without a side's only set, the other side is alone.

    Variants start from scratch. A run that did not is no fair base, so its whole model comes first.
    """
    first = [whole_model(record)] if record.details.get("warm_start") else []
    return list({each.sets: each for each in first + variants_of(record)}.values())


def why_not(record: RunRecord) -> str:
    """Why an ablation of this run could show nothing, with the remedy, or "" if it could."""
    if not variants_of(record):
        return f"Run {record.name!r} has one feature set, so none can be left out. Train a run with more."
    if (users := record.details.get("measured_users", MIN_USERS)) < MIN_USERS:
        return (
            f"Run {record.name!r} was measured on {users} users, and a verdict needs {MIN_USERS}. "
            "Train on a dataset with more users."
        )
    return ""
