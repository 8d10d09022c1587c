"""The feature sets and crosses that a config asks for, checked against the table before it is read."""

from features.clicks.sets import ClickSet
from recsys.choice import choose_sets
from recsys.clicks.config import ClickConfig
from recsys.clicks.plan import preset_sets
from recsys.clicks.run import ClickRun
from recsys.clicks.warm import unlike
from recsys.datasets.clicks.schema import Schema
from recsys.datasets.tables.headers import Column, locate
from recsys.errors import RecsysError

Crosses = tuple[tuple[int, int], ...]

NEEDS = {"numeric": "a numeric column", "categorical": "a categorical column", "crosses": "two columns"}


def usable_sets(
    config: ClickConfig, schema: Schema, earlier: ClickRun | None
) -> tuple[list[ClickSet], list[str]]:
    """The sets to train, and a notice for each that was asked for but that the table has no columns for."""
    wanted = choose_sets(preset_sets(config), config)
    if config.crosses and not any(each.needs == "crosses" for each in wanted):
        raise RecsysError("Crosses are named, but the wide set `crosses` is off. Switch it on, or name none.")

    numeric, categorical = len(schema.having("numeric")), len(schema.having("categorical"))
    has = {"numeric": numeric, "categorical": categorical, "crosses": numeric + categorical > 1}
    sets = [each for each in wanted if has[each.needs]]
    notices = [f"The set {s.name} is off: it needs {NEEDS[s.needs]}." for s in wanted if s not in sets]
    if not sets:
        raise RecsysError(
            " ".join(["No chosen feature set can use this table.", notices[0], *schema.notices()])
        )
    if earlier and {each.name for each in sets} != set(earlier.sets):
        raise unlike(earlier, "feature sets", ", ".join(earlier.sets))
    return sets, notices


def named_crosses(config: ClickConfig, schema: Schema, earlier: ClickRun | None) -> Crosses:
    """The earlier run's crosses and the config's, as pairs of column numbers."""
    columns = schema.having("numeric") + schema.having("categorical")
    pairs = []
    for pair in [*(earlier.record.details["crosses"] if earlier else ()), *config.crosses]:
        found = locate(columns, [Column(name) for name in pair])
        if absent := [name for name in pair if name not in found]:
            cause = (
                "is ignored. Name it with --categorical"
                if absent[0] in schema.roles
                else "is no feature column. Check its name"
            )
            raise RecsysError(f"Cannot cross {pair[0]} with {pair[1]}: {absent[0]} {cause}.")
        pairs.append((min(found.values()), max(found.values())))
    return tuple(dict.fromkeys(pairs))
