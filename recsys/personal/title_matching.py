"""Which movie a title and a year mean. A wrong match is worse than none, so doubt gives candidates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from recsys.personal.titles import exact_key, loose_key, loose_words, names, sections, split_year

MATCHED, AMBIGUOUS, UNMATCHED = "matched", "ambiguous", "unmatched"

# Sites date a film by its first festival or by its release, which are often a year apart.
YEAR_SLACK = 1
# The same title this many years away is worth a question. Further off it is a namesake or a remake.
DOUBTFUL_YEARS = 3
# Similarity out of 100 at which a title is offered, and at which it is taken for a misspelling.
OFFERED_SIMILARITY, MISSPELT_SIMILARITY = 82, 90
# In shorter titles one letter makes another film: "Resolution" and "Revolution".
SHORTEST_MISSPELT = 11
# A title of this many letters inside another of the same year is seldom there by chance.
SHORTEST_CONTAINED = 7
MOST_CANDIDATES = 5
REMEMBERED_MATCHES = 50_000
_NUMBER = re.compile(r"\d+")
_MAKERS_NAME = re.compile(r"[A-Z]\S* [A-Z]\S*(?:['’]s|s['’]) (\S+ .+)")


@dataclass(frozen=True)
class Match:
    """`rows` of the catalogue: one if matched, the candidates if ambiguous, none if unmatched.

    A match `is_loose` if the year or the title is not quite the catalogue's, so it may be another film.
    """

    status: str
    rows: tuple[int, ...] = ()
    note: str = ""
    is_loose: bool = False


def one_of(rows: Sequence[int], note: str = "", *, is_loose: bool = False) -> Match:
    """A match if the rows are all one movie, else a choice between them."""
    distinct = tuple(dict.fromkeys(rows))
    if len(distinct) == 1:
        return Match(MATCHED, distinct, note, is_loose)
    return Match(AMBIGUOUS, distinct, "Several movies fit.")


def _ambiguous(rows: Sequence[int], note: str) -> Match:
    return Match(AMBIGUOUS, tuple(dict.fromkeys(rows))[:MOST_CANDIDATES], note)


class _YearIndex:
    """The movies of one year, indexed by their titles and by shortened forms of them."""

    def __init__(
        self, rows: list[int], all_names: Sequence[list[str]], all_keys: Sequence[list[str]]
    ) -> None:
        self.keys = [key for row in rows for key in all_keys[row]]
        self.row_of_key = [row for row in rows for _ in all_keys[row]]
        self._all_keys = " ".join(self.keys)
        self.by_section: dict[str, list[int]] = defaultdict(list)
        for row in rows:
            for name in all_names[row]:
                for key in _undecorated(name) + _shortened(name):
                    self.by_section[key].append(row)

    def containing(self, part: str) -> list[int]:
        """The rows with a key that holds `part`. Nearly always there are none, which one scan shows."""
        if part not in self._all_keys:
            return []
        return [row for key, row in zip(self.keys, self.row_of_key, strict=True) if part in key]


class TitleMatcher:
    """Matches against every name of every movie: `names[row]` holds the main title, then the others."""

    def __init__(self, names: Sequence[list[str]], years: Sequence[int | None]) -> None:
        self._names, self._years = names, years
        self._keys = [[loose_key(name) for name in own] for own in names]
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_year: dict[int | None, list[int]] = defaultdict(list)
        for row, keys in enumerate(self._keys):
            self._by_year[years[row]].append(row)
            for key in dict.fromkeys(keys):
                self._by_key[key].append(row)
        self._year_indexes: dict[int | None, _YearIndex] = {}
        # A profile is matched again after every edit.
        self.match = lru_cache(maxsize=REMEMBERED_MATCHES)(self._match)

    def _match(self, titles: tuple[str, ...], year: int | None) -> Match:
        """The movie that has one of these titles, such as a translated and an original one.

        The rules go from sure to doubtful, and the first that finds anything decides.
        """
        whole = [split_year(title)[0] for title in titles]
        wanted = list(dict.fromkeys(name for title in titles for name in names(title)))
        keys = [key for key in dict.fromkeys(map(loose_key, wanted + whole)) if key]
        namesakes = list(dict.fromkeys(row for key in keys for row in self._by_key.get(key, ())))
        return (
            self._same_title(wanted, namesakes, year)
            or self._shorter_title(wanted, keys, year)
            or self._similar_title(keys, year)
            or self._containing_title(keys, year)
            or self._other_year(namesakes, year)
        )

    def _gap(self, row: int, year: int | None) -> int | None:
        own = self._years[row]
        return None if own is None or year is None else abs(own - year)

    def _same_title(self, wanted: list[str], namesakes: list[int], year: int | None) -> Match | None:
        gaps = {row: self._gap(row, year) for row in namesakes}
        near = [row for row, gap in gaps.items() if gap is not None and gap <= YEAR_SLACK]
        if not near:
            undated = [row for row, gap in gaps.items() if gap is None]
            return one_of(undated, "Matched on the title alone.") if undated else None
        if len(near) == 1 and gaps[near[0]] == 0:
            return one_of(near)
        spellings = set(map(exact_key, wanted))
        distance = {row: (gaps[row], exact_key(self._names[row][0]) not in spellings) for row in near}
        near = [row for row in near if distance[row] == min(distance.values())]
        if gaps[near[0]] == 0:
            return one_of(near)
        # "Circle" of 2015 is not "The Circle" of 2016: the year or the spelling may differ, not both.
        if spellings.isdisjoint(exact_key(name) for row in near for name in self._names[row]):
            return _ambiguous(near, "The title and the year are both a little different.")
        return one_of(near, "The catalogue's year is one off.", is_loose=True)

    def _shorter_title(self, wanted: list[str], keys: list[str], year: int | None) -> Match | None:
        """One side has a subtitle or a series name that the other lacks: "Star Wars", 1977."""
        if year is None:
            return None
        if longer := [row for key in keys for row in self._year_index(year).by_section.get(key, ())]:
            return one_of(longer, "The catalogue's title is longer.", is_loose=True)
        if plainer := self._of_year([key for name in wanted for key in _undecorated(name)], year):
            return one_of(plainer, "The catalogue's title is shorter.", is_loose=True)
        # A film's title with a subtitle added is often its making-of or a short that came with it.
        if shorter := self._of_year([key for name in wanted for key in _shortened(name)], year):
            return _ambiguous(shorter, "Only a part of the title is the same.")
        return None

    def _of_year(self, keys: list[str], year: int) -> list[int]:
        return [row for key in keys for row in self._by_key.get(key, ()) if self._years[row] == year]

    def _similar_title(self, keys: list[str], year: int | None) -> Match | None:
        from rapidfuzz import fuzz, process

        years = [None] if year is None else range(year - YEAR_SLACK, year + YEAR_SLACK + 1)
        found = sorted(
            (-similarity, index.row_of_key[place], key, other)
            for index in map(self._year_index, years)
            for key in keys
            for other, similarity, place in process.extract(
                key, index.keys, scorer=fuzz.ratio, score_cutoff=OFFERED_SIMILARITY, limit=MOST_CANDIDATES
            )
        )
        if not found:
            return None
        rows = tuple(dict.fromkeys(row for _, row, _, _ in found))
        negated, row, key, other = found[0]
        misspelt = (
            len(rows) == 1
            and self._gap(row, year) == 0
            and -negated >= MISSPELT_SIMILARITY
            and len(key) >= SHORTEST_MISSPELT
            and _NUMBER.findall(key) == _NUMBER.findall(other)
        )
        if misspelt:
            return Match(MATCHED, rows, "The catalogue spells the title differently.", is_loose=True)
        return _ambiguous(rows, "No title is the same, but some are close.")

    def _containing_title(self, keys: list[str], year: int | None) -> Match | None:
        index = self._year_index(year)
        rows = [row for key in keys if len(key) >= SHORTEST_CONTAINED for row in index.containing(key)]
        return _ambiguous(rows, "The title is only a part of the catalogue's.") if rows else None

    def _other_year(self, namesakes: list[int], year: int | None) -> Match:
        if close := [row for row in namesakes if (self._gap(row, year) or 0) <= DOUBTFUL_YEARS]:
            return _ambiguous(close, "The title is the same, but not the year.")
        if namesakes:
            years = ", ".join(sorted({str(self._years[row]) for row in namesakes}))
            return Match(UNMATCHED, note=f"Not in the catalogue, which has this title only from {years}.")
        return Match(UNMATCHED, note="Not in the catalogue.")

    def _year_index(self, year: int | None) -> _YearIndex:
        """The movies of a year; every movie for None."""
        if year not in self._year_indexes:
            rows = list(range(len(self._names))) if year is None else self._by_year.get(year, [])
            self._year_indexes[year] = _YearIndex(rows, self._names, self._keys)
        return self._year_indexes[year]


def _undecorated(name: str) -> list[str]:
    """Keys for "Ice Age 2: The Meltdown" without its number, and "Lee Daniels' The Butler" without him."""
    keys = []
    parts = _worded_sections(name)
    if parts and not any(word.isdigit() for word in parts[-1]):
        keys.append("".join(word for part in parts for word in part if not word.isdigit()))
    if found := _MAKERS_NAME.fullmatch(name):
        keys.append(loose_key(found[1]))
    return keys


def _shortened(name: str) -> list[str]:
    """Keys for a title without its subtitles, and for a subtitle of several words alone."""
    if not (parts := _worded_sections(name)):
        return []
    forms = [parts[:1], parts[:-1], parts[1:], parts[-1:]] if len(parts[-1]) > 1 else [parts[:1], parts[:-1]]
    return ["".join(word for part in form for word in part) for form in forms]


def _worded_sections(name: str) -> list[list[str]]:
    """The words of each section of a title; nothing for a title without a subtitle."""
    parts = sections(name)
    return [loose_words(part) for part in parts] if len(parts) > 1 else []
