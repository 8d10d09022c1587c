"""The feature sets that a dataset offers: the declared ones, one for each field, and any cross of two."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from features.budget import LARGE
from features.catalogue import ALWAYS, SUPPORTED, USER_ID, Catalogue
from features.field_sets import Offer, cross_name, cross_set, field_set
from features.fields import MAX_TOKENS, USER_PREFIX, plain_name
from features.layout import movie_sets
from features.sets import FeatureSet
from recsys.config import choose_sets
from recsys.errors import RecsysError
from recsys.movies.config import MovieConfig

OTHER_NAMES = {"genres": "genre", "tags": "tag", "era": "era", "year": "era", "movieid": "movie"}
OTHER_NAMES |= {"movie_id": "movie", "user": USER_ID, "userid": USER_ID}
PAPER_CROSSES = ((ALWAYS, "movie"), ("movie", "movie"), ("genre", "genre"))
EXAMPLES = 4  # of a field's values, in its description
MAX_CROSS_WEIGHTS = 50_000_000


@dataclass(frozen=True)
class Menu:
    """What a run on this catalogue may choose from. The `textbook` model's defaults are its fields alone."""

    catalogue: Catalogue
    textbook: bool

    @classmethod
    def of(cls, catalogue: Catalogue, config: MovieConfig) -> "Menu":
        return cls(catalogue, config.textbook)

    @cached_property
    def fields(self) -> list[Offer]:
        """The fields that tell some movies or users apart, the movies' first."""
        keys = [key for key, field in self.catalogue.fields.items() if field.varies and key != SUPPORTED]
        return [Offer(self.catalogue, key) for key in keys]

    @cached_property
    def _pairs(self) -> dict[str, tuple[Offer, Offer]]:
        firsts = [Offer(self.catalogue, ALWAYS), *self.fields]
        return {cross_name(a, b): (a, b) for a in firsts for b in self.fields if not b.of_user}

    def sets(self, names: Iterable[str] = ()) -> tuple[FeatureSet, ...]:
        """The declared sets, the fields' sets, and those of `names` that are crosses of two fields."""
        sets = [replace(each, default=False) if self.textbook else each for each in movie_sets()]
        wanted = {name.strip().casefold() for name in names}
        for name, (first, second) in self._pairs.items():
            if (usual := self.textbook and (first.key, second.key) in PAPER_CROSSES) or name in wanted:
                sets.append(replace(cross_set(first, second), default=usual))
        sets += [field_set(each, self.textbook) for each in self.fields]
        return tuple(sorted(sets, key=lambda each: each.side != "wide"))

    def choose(self, config: MovieConfig, ratings: int) -> tuple[FeatureSet, ...]:
        """The sets that `config` names, or the defaults for so many ratings, with its further crosses."""
        added = [self.cross(*pair).name for pair in config.cross]
        offered = self.sets([*(config.wide or ()), *added])
        if ratings >= LARGE and not self.textbook:
            offered = tuple(
                replace(each, default=True) if each.default_if_large else each for each in offered
            )
        return choose_sets(offered, config, added)

    def cross(self, first: str, second: str) -> FeatureSet:
        """The cross of two fields, named as people type them. A user's field may come second."""
        a, b = sorted((self._field(first), self._field(second)), key=lambda each: not each.of_history_only)
        if b.of_history_only:
            raise RecsysError(
                f"Cannot cross {a.name} with {b.name}: that is the same for every movie in a list. One of "
                f"the two must be a field of the movies: {self._names(of_user=False)}.",
                "cross",
            )
        rows, columns = (len(self.catalogue.fields[each.key].labels) for each in (a, b))
        if rows * columns > MAX_CROSS_WEIGHTS:
            raise RecsysError(
                f"Cannot cross {a.name} with {b.name}: {rows:,} by {columns:,} values is more than "
                f"{MAX_CROSS_WEIGHTS:,} weights. Choose a field with fewer values.",
                "cross",
            )
        return cross_set(a, b)

    def _field(self, typed: str) -> Offer:
        """A column's own name wins over any other meaning, and a movie's field over a user's."""
        offers, wanted = [*self.fields, Offer(self.catalogue, ALWAYS)], typed.strip().casefold()
        found = [
            *(e for e in offers if e.further and e.title.casefold() == wanted),
            *(e for e in offers if e.of_user and USER_PREFIX + e.title.casefold() == wanted),
            *(e for e in offers if plain_name(wanted) in (plain_name(e.name), plain_name(e.set_name))),
            *(e for e in offers if e.key == OTHER_NAMES.get(plain_name(wanted))),
        ]
        if found:
            return found[0]
        raise RecsysError(
            f"There is no field {typed!r} to cross. The movies have: {self._names(of_user=False)}. "
            f"The users have: {self._names(of_user=True)}.",
            "cross",
        )

    def _names(self, of_user: bool) -> str:
        return ", ".join(each.name for each in self.fields if each.of_user == of_user) or "none"

    def table(self) -> pd.DataFrame:
        """field, title, of ("movies" or "users"), kind, values, examples, and the name of its deep set."""
        rows = []
        for each in self.fields:
            field, of = self.catalogue.fields[each.key], "users" if each.of_user else "movies"
            examples = ", ".join(field.labels[:EXAMPLES])
            rows.append((each.name, each.title, of, field.kind, len(field.labels), examples, each.set_name))
        return pd.DataFrame(rows, columns=["field", "title", "of", "kind", "values", "examples", "set"])

    def notices(self) -> list[str]:
        """What became of the further columns, beyond what reading them has said."""
        further = [Offer(self.catalogue, key) for key, field in self.catalogue.fields.items() if field.title]
        notices = [
            f"The field {each.name} is left out: no value is shared by some but not all."
            if each not in self.fields
            else f"The field {each.name} keeps the {MAX_TOKENS:,} values that have the most ratings."
            for each in further
            if each not in self.fields or len(self.catalogue.fields[each.key].labels) == MAX_TOKENS
        ]
        if further:
            notices.append(f"Fields to cross: {', '.join(each.name for each in self.fields)}.")
        return notices
