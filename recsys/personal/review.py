"""An import while someone looks it over: how its file is to be read, and the fixes made so far."""

from dataclasses import dataclass, field

from recsys.datasets.sources import Upload
from recsys.personal.export_files import SeveralPeopleError, is_watchlist
from recsys.personal.importing import Imported, import_ratings, import_watchlist
from recsys.personal.index import MovieId, TitleIndex


@dataclass
class Review:
    """`people` are those to choose a `person` from, once a file has turned out to hold several."""

    as_watchlist: bool = False
    scale: float | None = None
    person: str | None = None
    people: list[str] = field(default_factory=list)
    imported: Imported | None = None
    _file: Upload | None = None
    _reading: tuple[object, ...] = ()

    def take(self, file: Upload | None) -> None:
        """Start afresh with another file. Settings made before the first file hold for it."""
        if file is self._file:
            return
        if self._file is not None:
            self.as_watchlist, self.scale = False, None
        self.as_watchlist |= file is not None and is_watchlist(file.name)
        self._file, self.imported, self.person, self.people = file, None, None, []

    def read(self, index: TitleIndex) -> Imported | None:
        """The file against this catalogue, or None while it or the choice of a person is lacking.

        The fixes outlast a change of catalogue, and of the way in which the file is read.
        """
        if self._file is None:
            return None
        reading = (self.as_watchlist, self.scale, self.person)
        if self.imported is None or reading != self._reading:
            try:
                new = self._import(self._file, index)
            except SeveralPeopleError as error:
                self.people = error.people
                return None
            self.imported, self._reading = new.fixed_like(self.imported or new), reading
        self.imported = self.imported.matched_to(index)
        return self.imported

    def fix(self, row: int, movie_id: MovieId | None) -> None:
        if self.imported:
            self.imported = self.imported.fix(row, movie_id)

    def _import(self, file: Upload, index: TitleIndex) -> Imported:
        if self.as_watchlist:
            return import_watchlist(file, index)
        return import_ratings(file, index, scale=self.scale, person=self.person)
