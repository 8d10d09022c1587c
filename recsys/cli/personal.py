"""`recsys import-ratings` and `recsys profiles`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import recsys
from recsys import api
from recsys.cli.options import Command, add_actions, add_format, add_json, add_run, chosen_run, run_action
from recsys.cli.output import note, print_frame, print_json, printable
from recsys.movies.task import MOVIES

if TYPE_CHECKING:
    import pandas as pd

    from recsys.movies.run import MovieRun
    from recsys.personal.profiles import Profile

MAX_NAMED = 20  # Of the rows that did not match; the table shows them all.


def import_ratings(parser: ArgumentParser) -> Command:
    parser.add_argument("file", metavar="FILE", help="A CSV file, or Letterboxd's whole zip")
    parser.add_argument("--scale", metavar="N", type=float, help="The top of a plain sheet's rating scale")
    parser.add_argument("--profile", metavar="NAME", help="Save the ratings in this profile, new or not")
    add_run(parser)
    add_format(parser)
    return _import


def profiles(parser: ArgumentParser) -> Command:
    add_json(parser)
    add = add_actions(parser, _list)
    add_json(add("list", _list, "List the profiles"))
    show = add("show", _show, "Print a profile's entries and what they match", "name")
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


def _import(arguments: Namespace) -> None:
    run = chosen_run(arguments, MOVIES)
    imported = api.import_ratings(arguments.file, run, arguments.scale)
    note(*imported.notices, imported.summary)
    if arguments.profile is not None:
        name = recsys.ProfileStore().create(arguments.profile, exist_ok=True)
        profile = open_profile(name, run)
        note(f"Profile {name!r}: {profile.add(imported)} entries added or changed.")
        if profile.overruled:
            note(
                f"{profile.overruled} film(s) stay as they were in the profile: the file has no later rating."
            )

    if arguments.format == "table":
        shown = ["line", "title", "year", "rating", "status", "movieId", "matched_title", "note"]
        return print_frame(imported.rows[shown])
    left_out = imported.rows[imported.rows["status"] != "matched"]
    for row in left_out.head(MAX_NAMED).itertuples():
        note(printable(f"Line {row.line}, {row.title}: {row.status}. {row.note}"))
    if len(left_out) > MAX_NAMED:
        note(f"And {len(left_out) - MAX_NAMED} more, which --format table shows.")
    matched = imported.ratings.merge(run.movies[["movieId", "title"]], how="left")
    matched = matched[matched["movieId"].isin(imported.rows["movieId"].dropna().tolist())]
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
    entries = open_profile(arguments.name, chosen_run(arguments, MOVIES)).entries()
    print_frame(entries[["title", "year", "opinion", "rating", "status", "movieId"]], arguments.format)


def _export(arguments: Namespace) -> None:
    sys.stdout.write(recsys.ProfileStore().export(arguments.name))


def _rename(arguments: Namespace) -> None:
    note(f"Profile {arguments.old!r} is now {recsys.ProfileStore().rename(arguments.old, arguments.new)!r}.")


def _delete(arguments: Namespace) -> None:
    recsys.ProfileStore().delete(arguments.name)
    note(f"Deleted profile {arguments.name!r}.")
