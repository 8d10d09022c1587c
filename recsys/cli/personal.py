"""`recsys import-ratings` and `recsys profiles`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import recsys
from recsys import api
from recsys.cli.options import Command, add_actions, add_format, add_json, add_run, chosen_run, run_action
from recsys.cli.output import note, print_frame, print_json, printable
from recsys.errors import RecsysError
from recsys.movies.task import MOVIES
from recsys.text import counted, jsonable

if TYPE_CHECKING:
    import pandas as pd

    from recsys.movies.run import MovieRun
    from recsys.personal.importing import Imported
    from recsys.personal.index import MovieId
    from recsys.personal.profiles import Profile

MAX_NAMED = 20  # of the rows that did not match, unless --all is given
MAX_UNMATCHED = 5  # in a summary, since there is little to decide about them
ROW_COLUMNS = ["line", "title", "year", "rating", "status", "movieId", "matched_title", "candidates", "note"]


def import_ratings(parser: ArgumentParser) -> Command:
    parser.add_argument("file", metavar="FILE", help="A CSV or Parquet file, or an export's zip or folder")
    parser.add_argument("--watchlist", action="store_true", help="The file lists films to watch")
    parser.add_argument("--person", metavar="NAME", help="Whose rows to read, if the file has several people")
    parser.add_argument("--scale", metavar="N", type=float, help="The top of a plain sheet's rating scale")
    parser.add_argument("--profile", metavar="NAME", help="Save the ratings in this profile, new or not")
    parser.add_argument("--all", action="store_true", help="Show every row, and what became of it")
    add_run(parser)
    add_format(parser)
    return _import


def profiles(parser: ArgumentParser) -> Command:
    add_json(parser)
    add = add_actions(parser, _list)
    add_json(add("list", _list, "List the profiles"))
    show = add("show", _show, "Print a profile's entries and what they match", "name")
    show.add_argument("--watchlist", action="store_true", help="The films to watch, and not those seen")
    add_run(show)
    add_format(show)
    add("export", _export, "Print a profile as CSV that import-ratings reads back", "name")
    add("rename", _rename, "Rename a profile", "old", "new")
    add("delete", _delete, "Delete a profile", "name")
    return run_action


def imported_ratings(path: str, run: MovieRun, scale: float | None) -> pd.DataFrame:
    """The matched ratings of a file, after saying how many matched."""
    imported = api.import_ratings(path, run, scale)
    note(*imported.notices, imported.summary)
    return imported.ratings


def open_profile(name: str, run: MovieRun) -> Profile:
    return recsys.ProfileStore().open(name, run.movies)


def watchlist_of(profiles: list[Profile], arguments: Namespace) -> list[MovieId]:
    """The movies that any of the profiles has to watch, after saying how many the catalogue lacks."""
    if not profiles or arguments.among is not None:
        raise RecsysError("--watchlist ranks a --profile's watchlist. For a file, use --among in its place.")
    for profile in profiles:
        covered = profile.coverage(watchlist=True)
        empty = "It is empty. Fill it with `recsys import-ratings FILE --watchlist --profile NAME`."
        note(f"The watchlist of {profile.name!r}: {covered.summary or empty}")
    return [movie for profile in profiles for movie in profile.watchlist()]


def _import(arguments: Namespace) -> None:
    if arguments.watchlist and (arguments.scale, arguments.person) != (None, None):
        raise RecsysError("--scale and --person are for ratings. Leave them out with --watchlist.")
    run = chosen_run(arguments, MOVIES)
    if arguments.watchlist:
        imported = api.import_watchlist(arguments.file, run)
    else:
        imported = api.import_ratings(arguments.file, run, arguments.scale, person=arguments.person)
    note(*imported.notices)
    tell = print if arguments.format == "table" and not arguments.all else note
    for line in filter(None, _summary(imported)):
        tell(line)
    if arguments.profile is not None:
        name = recsys.ProfileStore().create(arguments.profile, exist_ok=True)
        profile = open_profile(name, run)
        note(f"Profile {name!r}: {counted(profile.add(imported), 'film')} added or changed.")
        if profile.overruled:
            note(
                f"Your own edits stand for {counted(profile.overruled, 'film')}: the file has nothing later."
            )

    if arguments.all:
        print_frame(imported.rows[ROW_COLUMNS], arguments.format)
    elif arguments.format == "table":
        _print_undecided(imported, run)
    else:
        _print_matched(imported, run, arguments)


def _summary(imported: Imported) -> list[str]:
    covered = imported.coverage
    switch = covered.edition and f"To switch to it: recsys train movielens --data {covered.edition.name}"
    return [imported.summary, covered.summary, covered.advice, switch or ""]


def _print_undecided(imported: Imported, run: MovieRun) -> None:
    """Print the ambiguous rows with their candidates, and the first few that have no match."""
    from recsys.personal.index import TitleIndex

    index = TitleIndex(run.movies)
    for status, most, heading in (
        ("ambiguous", MAX_NAMED, "These rows need a decision. Correct the file, or choose in the app:"),
        ("unmatched", MAX_UNMATCHED, "Not in the catalogue:"),
    ):
        rows = imported.rows[imported.rows["status"] == status]
        if len(rows):
            print(f"\n{heading}")
        for row in jsonable(rows.head(most)):
            year = f" ({row['year']})" if row["year"] else ""
            print(printable(f"  {row['file']}, line {row['line']}: {row['title']}{year}. {row['note']}"))
            for movie, label in zip(row["candidates"], index.distinct_labels(row["candidates"]), strict=True):
                print(printable(f"      movieId {movie}: {label}"))
        if len(rows) > most:
            print(f"  And {len(rows) - most:,} more, which --all shows.")


def _print_matched(imported: Imported, run: MovieRun, arguments: Namespace) -> None:
    """Print the matched movies for a program, and name the other rows on standard error."""
    left_out = imported.rows[imported.rows["status"] != "matched"]
    for row in left_out.head(MAX_NAMED).itertuples():
        note(printable(f"Line {row.line}, {row.title}: {row.status}. {row.note}"))
    if len(left_out) > MAX_NAMED:
        note(f"And {counted(len(left_out) - MAX_NAMED, 'other row')}, which --all shows.")
    titles = run.movies[["movieId", "title"]]
    if arguments.watchlist:
        return print_frame(titles[titles["movieId"].isin(imported.movie_ids)], arguments.format)
    matched = imported.ratings[imported.ratings["movieId"].isin(imported.movie_ids)]
    matched = matched.astype({"movieId": titles["movieId"].dtype}).merge(titles, how="left")
    if arguments.format == "csv" and (unrated := matched["rating"].isna()).any():
        note(
            printable(
                f"Watched but unrated, so not listed: {'; '.join(matched['title'][unrated][:MAX_NAMED])}"
            )
        )
        matched = matched[~unrated]
    return print_frame(
        matched.assign(timestamp=matched["timestamp"].round().astype("Int64")), arguments.format
    )


def _list(arguments: Namespace) -> None:
    names = recsys.ProfileStore().names()
    if arguments.json:
        print_json(names)
    elif names:
        print("\n".join(map(printable, names)))
    else:
        note("There are no profiles yet. Make one with `recsys import-ratings FILE --profile NAME`.")


def _show(arguments: Namespace) -> None:
    profile = open_profile(arguments.name, chosen_run(arguments, MOVIES))
    entries = profile.entries(watchlist=arguments.watchlist)
    print_frame(entries[["title", "year", "opinion", "rating", "status", "movieId"]], arguments.format)


def _export(arguments: Namespace) -> None:
    sys.stdout.write(recsys.ProfileStore().export(arguments.name))


def _rename(arguments: Namespace) -> None:
    note(f"Profile {arguments.old!r} is now {recsys.ProfileStore().rename(arguments.old, arguments.new)!r}.")


def _delete(arguments: Namespace) -> None:
    recsys.ProfileStore().delete(arguments.name)
    note(f"Deleted profile {arguments.name!r}.")
