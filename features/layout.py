"""A model's input arrays for a choice of feature sets. Training and serving both get them here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from features import deep, wide
from features.catalogue import Catalogue
from features.discovery import sets_of
from features.log import RatingLog
from features.sets import Arrays, Context, Cross, FeatureSet, Side, Statistic

SIDES: tuple[Side, ...] = ("wide", "deep")


def movie_sets() -> tuple[FeatureSet, ...]:
    """The sets that any data offers: each module's `SET` in `wide/` and `deep/`, and registered ones."""
    return sets_of(FeatureSet, wide, deep)


@dataclass(frozen=True)
class Layout:
    sets: tuple[FeatureSet, ...]

    def columns(self, side: Side) -> list[str]:
        """The dense columns of a side, in order, as "set/column"."""
        return [f"{s.name}/{column}" for s in self.sets if s.side == side for column in s.names]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each set's columns lie among those of its side."""
        spans, used = {}, dict.fromkeys(SIDES, 0)
        for each in self.sets:
            spans[each.name] = slice(used[each.side], used[each.side] + len(each.names))
            used[each.side] += len(each.names)
        return spans

    @cached_property
    def widths(self) -> dict[Side, int]:
        return {side: len(self.columns(side)) for side in SIDES}

    @cached_property
    def crosses(self) -> list[tuple[FeatureSet, Cross]]:
        return [(each, cross) for each in self.sets for cross in each.crosses]

    @property
    def inputs(self) -> list[str]:
        """The name of every column and cross, as "set/name", followed by any block that a cross names."""
        crosses = [f"{each.name}/{cross.name} {cross.block}".rstrip() for each, cross in self.crosses]
        return [*self.columns("wide"), *self.columns("deep"), *crosses]

    def changed_since(self, inputs: list[str]) -> str:
        """The first set whose inputs, or their order, differ from an earlier `inputs`. "" if none does."""
        for each in self.sets:
            now, then = (
                [n for n in names if n.startswith(f"{each.name}/")] for names in (self.inputs, inputs)
            )
            if now != then:
                return each.name
        return ""

    def clash(self, shared: Iterable[Statistic] = ()) -> str:
        """Two things of one name, of which one would overwrite the other. "" if there are none."""
        names = {
            "feature sets": [each.name for each in self.sets],
            "columns": [*self.columns("wide"), *self.columns("deep")],
            "crosses": [cross.name for _, cross in self.crosses],
            "statistics": [statistic.name for statistic in {*self.needs, *shared}],
        }
        twins = ((kind, name) for kind, each in names.items() for name in each if each.count(name) > 1)
        return next((f"Two {kind} are called {name!r}" for kind, name in twins), "")

    @property
    def needs(self) -> list[Statistic]:
        return [statistic for each in self.sets for statistic in each.needs]

    def arrays(self, context: Context) -> Arrays:
        """Unscaled "wide" and "deep" [Q, C, columns], and each cross's "/ids", "/weights" and "/codes"."""
        # Columns are filled, and left, one after another in memory: far quicker than interleaving them.
        blocks = {
            side: np.empty((self.widths[side], *context.candidates.shape), np.float32) for side in SIDES
        }
        for each in self.sets:
            values = each.values(context)
            for column, name in zip(blocks[each.side][self.spans[each.name]], each.names, strict=True):
                column[...] = values[name]
        arrays: Arrays = {side: block.transpose(1, 2, 0) for side, block in blocks.items()}
        for _, cross in self.crosses:
            arrays |= cross.arrays(
                context, context.of_candidates(context.catalogue.fields[cross.candidate_field].codes)
            )
        return arrays


def count(
    needs: Iterable[Statistic],
    log: RatingLog,
    catalogue: Catalogue,
    scale: float = 1.0,
    mapper: Callable[..., Iterable[Arrays]] = map,
) -> dict[str, Arrays]:
    """Fit each distinct statistic on a log that holds 1 / scale of the users. `mapper` may be a pool's."""
    wanted = {statistic.name: statistic for statistic in needs}
    first = {name: each for name, each in wanted.items() if not each.builds_on}
    known = dict(
        zip(first, mapper(lambda each: each.fit(log, catalogue, scale), first.values()), strict=True)
    )
    return {name: each.counted(log, catalogue, scale, known) for name, each in wanted.items()}
