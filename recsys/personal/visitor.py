"""A person who is rating films: their profile, which is stored only once they have said something."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from features.columns import MOVIE, RATING
from recsys.errors import NotFoundError, RecsysError
from recsys.personal.coverage import Coverage
from recsys.personal.entries import NOT_FOR_ME, OPINION, RATED, SEEN, WANTED
from recsys.personal.index import MovieId, TitleIndex
from recsys.personal.profiles import Profile, ProfileStore, Removal

FORGET = "forget"
FIRST_NAME = "Me"


@dataclass(frozen=True)
class Visitor:
    """A profile of a store. It is read once, so make a new Visitor to see later changes.

    `key` is the profile's id, by which it is found even if it has been renamed. It is None for a profile
    that has yet to be stored.
    """

    store: ProfileStore
    name: str
    index: TitleIndex
    key: int | None = None

    def profile(self) -> Profile:
        """The profile, for changing it. One that was never stored is created, and a deleted one is not."""
        if self.key is None:
            return self.store.open(self.store.create(self.name, exist_ok=True), self.index)
        if (name := self.store.names_by_id().get(self.key)) is None:
            raise NotFoundError(f"The profile “{self.name}” has been deleted, so that was not saved.")
        return self.store.open(name, self.index)

    @cached_property
    def entries(self) -> pd.DataFrame:
        return self._readable.entries()

    @cached_property
    def ratings(self) -> pd.DataFrame:
        return self._readable.ratings()

    @cached_property
    def wanted(self) -> pd.DataFrame:
        """The entries of the watchlist."""
        return self._readable.entries(watchlist=True)

    @cached_property
    def watchlist(self) -> list[MovieId]:
        return self._readable.watchlist()

    def coverage(self, *, watchlist: bool = False) -> Coverage:
        return self._readable.coverage(watchlist=watchlist)

    @cached_property
    def opinions(self) -> dict[str, tuple[str, float | None]]:
        """The opinion of each matched movie and its stars if it is rated, by the movie's id as text."""
        rows = zip(*(self.entries[name].tolist()[::-1] for name in (MOVIE, OPINION, RATING)), strict=True)
        return {str(movie): (WANTED, None) for movie in self.watchlist} | {
            str(movie): (opinion, stars if opinion == RATED else None)
            for movie, opinion, stars in rows
            if movie is not None
        }

    def find(self, text: str) -> list[MovieId]:
        """The movies that have an entry: those that a search finds, best first, or for "" all by title."""
        own = list(dict.fromkeys(self.entries[MOVIE].dropna()))
        if not text:
            return sorted(own, key=lambda movie: self.index.label(movie).casefold())
        found = self.index.search(text, len(self.index.ids))[MOVIE]
        return found[found.isin(own)].tolist()

    def record(self, movie: str, opinion: str, stars: float | None) -> Removal | None:
        """Save "rated" with its stars, "seen", "not for me" or "to watch", or "forget" what was said."""
        profile = self.profile()
        if opinion == FORGET:
            return profile.forget(movie)
        marks = {SEEN: profile.mark_seen, NOT_FOR_ME: profile.mark_not_for_me, WANTED: profile.want}
        if opinion == RATED and stars is not None:
            profile.rate(movie, stars)
        elif opinion in marks:
            marks[opinion](movie)
        else:
            raise RecsysError("That was not understood, so nothing was saved. Reload the page.")
        return None

    @cached_property
    def _readable(self) -> Profile:
        if self.name in self.store.names():
            return self.store.open(self.name, self.index)
        return replace(self, store=ProfileStore.in_memory(), key=None).profile()


def follow(store: ProfileStore, index: TitleIndex, asked: str, last: Visitor | None) -> tuple[Visitor, str]:
    """The profile named `asked`, or else the first, and a notice if it is not the one that was expected.

    `last` is the one that was on view. While its name is asked for, it is followed through a renaming.
    """
    saved = store.names_by_id()
    if last and last.key is not None and asked in ("", last.name):
        key, lost = last.key, f"The profile “{last.name}” has been deleted."
    else:
        key = next((key for key, name in saved.items() if name.casefold() == asked.casefold()), 0)
        last, lost = None, "The link names a profile that is not here." * bool(asked)
    if key in saved:
        renamed = last and last.name != saved[key] and f"“{last.name}” has been renamed “{saved[key]}”."
        return Visitor(store, saved[key], index, key), renamed or ""
    first = next(iter(saved), None)
    visitor = Visitor(store, FIRST_NAME if first is None else saved[first], index, first)
    return visitor, lost and f"{lost} This is {'a new one, ' * (first is None)}“{visitor.name}”."
