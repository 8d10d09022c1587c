"""Merging an import into a profile without undoing what the person has done by hand since the last one."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from recsys.personal.database import Choices, Record
from recsys.personal.entries import (
    REMOVED,
    SEEN,
    WANTED,
    Entry,
    description,
    identity,
    replaces,
    winning_entries,
)
from recsys.personal.index import TitleIndex
from recsys.personal.matching import Film, match_film, match_films
from recsys.personal.title_matching import AMBIGUOUS, MATCHED

DAY_SECONDS = 86400


@dataclass
class Merged:
    """The result of a merge. `overruled` counts the films for which a hand edit beat the import."""

    kept: dict[int, Record]
    added: list[Record]
    overruled: int = 0


def merge(
    stored: dict[int, Record], rows: Sequence[tuple[Entry, Film]], choices: Choices, index: TitleIndex
) -> Merged:
    """Merge an import into the `stored` records of a profile.

    `rows` are the export's entries as it wrote them, each with the film that it was matched to.
    `choices` are the matches that the person has corrected by hand, and they override those.
    """
    meant = {description(film): chosen for film, chosen in choices.items()}
    merged = Merged({key: _with_chosen_film(record, meant) for key, record in stored.items()}, [])
    written, incoming = [], []
    for row, matched in rows:
        if film := meant.get(description(row.film), matched):
            written.append(row)
            incoming.append(row._replace(film=film))

    # Both sides are matched together, as they will be once they are in one profile.
    old = [record.entry for record in merged.kept.values()]
    matches = match_films([entry.film for entry in (*old, *incoming)], index)
    old_matches, new_matches = matches[: len(old)], matches[len(old) :]
    keys = list(stored)
    present = {film: keys[position] for film, position in winning_entries(old, old_matches).items()}
    for key, entry, match in zip(keys, old, old_matches, strict=True):
        if entry != stored[key].entry and present[identity(entry, match)] != key:
            del merged.kept[key]
    said: dict[Hashable, list[Entry]] = defaultdict(list)
    for row, entry, match in zip(written, incoming, new_matches, strict=True):
        said[identity(entry, match)].append(row)

    for row in written:
        # An earlier import took this row for a movie that it is now known not to be.
        if (alone := match_film(row.film, index)).status == MATCHED and (movie := alone.rows[0]) in present:
            record = merged.kept[present[movie]]
            is_mismatched = _rating(row) not in map(_rating, said.get(movie, ()))
            if is_mismatched and _came_from(row, record):
                del merged.kept[present.pop(movie)]

    for found, position in winning_entries(incoming, new_matches).items():
        new, match = incoming[position], new_matches[position]
        if found not in present:
            # Format 1 did not record which row had been fixed, but the fixed entry kept the row's rating.
            is_fixed = match.status == AMBIGUOUS and any(
                _rating(merged.kept[present[movie]].entry) == _rating(new)
                for movie in match.rows
                if movie in present and movie not in said and merged.kept[present[movie]].imported is None
            )
            if not is_fixed:
                merged.added.append(Record(new, None, tuple(said[found])))
            continue
        record = merged.kept[present[found]]
        history = tuple(dict.fromkeys((*(record.imported or ()), *said[found])))
        is_same = (new.opinion, new.stars) == (record.entry.opinion, record.entry.stars)
        if not (is_same and new.timestamp in (None, record.entry.timestamp)) and _overrides(new, record):
            del merged.kept[present[found]]
            merged.added.append(Record(new, None, history))
        else:
            merged.kept[present[found]] = record._replace(imported=history)
            is_rival = new.opinion != WANTED or record.entry.opinion == REMOVED
            merged.overruled += record.edited is not None and is_rival and not is_same
    return merged


def _with_chosen_film(record: Record, meant: dict[Hashable, Film | None]) -> Record:
    """The record with the film that was chosen for it by hand, if an earlier import left it unmatched."""
    film = record.entry.film
    if record.imported is None or any(row.film == film for row in record.imported):
        film = meant.get(description(film)) or film
    return record._replace(entry=record.entry._replace(film=film))


def _rating(entry: Entry) -> tuple[float | None, float | None]:
    return entry.stars, entry.timestamp


def _came_from(row: Entry, record: Record) -> bool:
    """Whether a record holds just what an export's row said. In format 1 only the date can show it."""
    if _rating(row) != _rating(record.entry):
        return False
    if record.imported is None:
        return row.timestamp is not None
    return record.edited is None and row in record.imported


def _overrides(new: Entry, old: Record) -> bool:
    """Whether an export's entry replaces a stored one. A hand edit gives way only to a later rating."""
    if old.edited is None:
        return replaces(new, old.entry)
    was_only_wanted = old.imported is not None and all(row.opinion == WANTED for row in old.imported)
    if was_only_wanted and old.entry.opinion in (WANTED, REMOVED):
        return new.opinion != WANTED  # An edit of the watchlist does not deny that the film was seen.
    earlier = [_rating(row) for row in old.imported or () if row.stars is not None]
    if new.stars is None or _rating(new) in earlier:
        return False
    if old.entry.opinion == SEEN and not earlier and (old.imported is not None or not old.entry.timestamp):
        return True  # "Seen" took back no rating, so it does not contradict this one.
    if new.timestamp is None:
        # Without dates, a rating is known to be later only if the sheet had another before.
        return any(timestamp is None for _, timestamp in earlier)
    # Exports give the day only, so a rating that has changed on the day of the edit counts as later.
    return new.timestamp > old.edited - (DAY_SECONDS if earlier else 0)
