"""A person who is rating films: their profile, which is stored only once they have said something."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from features.columns import MOVIE, RATING
from recsys.personal.entries import NOT_FOR_ME, OPINION, RATED, SEEN
from recsys.personal.index import TitleIndex
from recsys.personal.profiles import Profile, ProfileStore

FORGET = "forget"


@dataclass(frozen=True)
class Visitor:
    """The profile `name` of a store. It is read once, so make a new Visitor to see later changes."""

    store: ProfileStore
    name: str
    index: TitleIndex

    def profile(self) -> Profile:
        """The profile, for changing it. It is created if need be."""
        return self.store.open(self.store.create(self.name, exist_ok=True), self.index)

    @cached_property
    def entries(self) -> pd.DataFrame:
        return self._readable.entries()

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return self._readable.ratings()

    @cached_property
    def opinions(self) -> dict[str, tuple[str, float | None]]:
        """The opinion of each matched movie and its stars if it is rated, by the movie's id as text."""
        rows = zip(*(self.entries[name].tolist()[::-1] for name in (MOVIE, OPINION, RATING)), strict=True)
        return {
            str(movie): (opinion, stars if opinion == RATED else None)
            for movie, opinion, stars in rows
            if movie is not None
        }

    def record(self, movie: str, opinion: str, stars: float | None) -> None:
        """Save "rated" with its stars, "seen" or "not for me", or "forget" what was said of the movie."""
        profile = self.profile()
        if opinion == RATED and stars is not None:
            profile.rate(movie, stars)
        else:
            changes = {SEEN: profile.mark_seen, NOT_FOR_ME: profile.mark_not_for_me, FORGET: profile.forget}
            changes[opinion](movie)

    @cached_property
    def _readable(self) -> Profile:
        if self.name in self.store.names():
            return self.store.open(self.name, self.index)
        return replace(self, store=ProfileStore.in_memory()).profile()
