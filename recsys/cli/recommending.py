"""`recsys recommend` and `recsys similar`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.cli.options import Command, add_format, add_run, chosen_run, comma_separated
from recsys.cli.output import note, print_frame, printable, table_lines
from recsys.cli.personal import imported_ratings, open_profile, watchlist_of
from recsys.config import ALL_YEARS
from recsys.errors import RecsysError
from recsys.movies.task import HORIZON_LABELS, MOVIES, VISIT
from recsys.text import jsonable

if TYPE_CHECKING:
    import pandas as pd

YEARS = re.compile(r"(?P<only>\d{4})|(?P<first>\d{4})? *- *(?P<last>\d{4})?")
TABLE_COLUMNS = ("userId", "rank", "movieId", "title", "genres", "stars", "score")


def recommend(parser: ArgumentParser) -> Command:
    who = parser.add_argument_group("whose list")
    who.add_argument("--user", metavar="ID", action="append", default=[], help="A user of the run's data")
    who.add_argument(
        "--ratings",
        metavar="FILE",
        action="append",
        default=[],
        help="Someone's exported ratings, or a --user's fresh ones",
    )
    who.add_argument("--profile", metavar="NAME", action="append", default=[], help="A saved profile")
    who.add_argument("--together", action="store_true", help="One list for all the people named")
    who.add_argument("--all-users", action="store_true", help="A list for each user of the run's data")
    who.add_argument(
        "--popular-if-unknown", action="store_true", help="Take a --user that the run lacks for someone new"
    )
    who.add_argument("--scale", metavar="N", type=float, help="The top of a plain sheet's rating scale")
    what = parser.add_argument_group("what is on it")
    what.add_argument("-n", type=int, default=10, help="Movies in a list. Default: 10")
    what.add_argument(
        "--horizon",
        choices=HORIZON_LABELS,
        default=VISIT,
        help=f"What to watch on the next visit, or what follows in the same sitting. Default: {VISIT}",
    )
    several: dict[str, Any] = {"type": comma_separated, "action": "extend", "default": []}
    what.add_argument(
        "--genre", metavar="G", help="Only movies of this genre; repeat for any of several", **several
    )
    what.add_argument(
        "--exclude-genre", metavar="G", help="No movies of this genre; may be repeated", **several
    )
    what.add_argument(
        "--among", metavar="FILE", help="Only the movies of a watchlist, or a file of titles or ids"
    )
    what.add_argument(
        "--watchlist", action="store_true", help="Only the movies that a --profile has to watch"
    )
    what.add_argument("--exclude", metavar="FILE", help="None of the movies of such a file")
    what.add_argument(
        "--min-stars", metavar="X", type=float, help="Only movies predicted to get X stars or more"
    )
    what.add_argument("--years", type=_years, help="Only movies of these years: 1990-1999, 1995 or 2000-")
    what.add_argument("--niche", metavar="0..1", type=float, default=0.0, help="Favour less-known movies")
    what.add_argument("--variety", metavar="0..1", type=float, default=0.0, help="Favour a varied list")
    what.add_argument("--off", metavar="SETS", help="Preview the list with these feature sets off", **several)
    what.add_argument(
        "--today", action="store_true", help="As of the catalogue's last day, not the user's last rating"
    )
    parser.add_argument("--explain", action="store_true", help="Add reasons and each feature set's part")
    add_run(parser)
    add_format(parser)
    return _recommend


def similar(parser: ArgumentParser) -> Command:
    parser.add_argument("movie", metavar="MOVIE", help='An id, or a title such as Persona or "300 (2007)"')
    parser.add_argument("-n", type=int, default=10, help="Movies in the list. Default: 10")
    add_run(parser)
    add_format(parser)
    return _similar


def _years(text: str) -> tuple[int, int]:
    if not (match := YEARS.fullmatch(text.strip())):
        raise ArgumentTypeError(f"{text!r} is not a year or a range such as 1990-1999")
    first, last = ALL_YEARS
    return int(match["only"] or match["first"] or first), int(match["only"] or match["last"] or last)


def _check_people(arguments: Namespace) -> None:
    named = len(arguments.user) + len(arguments.ratings) + len(arguments.profile)
    if arguments.all_users == bool(named):
        raise RecsysError("Say whose list to make, with one of --user, --ratings, --profile and --all-users.")
    if named > 1 and not arguments.together and (named, len(arguments.user)) != (2, 1):
        raise RecsysError("Several people are named. Add --together for one list that suits them all.")
    if named < 2 and arguments.together:
        raise RecsysError("--together needs two people or more. Repeat --user, --ratings or --profile.")


def _names(arguments: Namespace) -> list[str]:
    """What the reasons call each person. A file goes by its name, or by its path if another has that name."""
    files = [Path(path).name for path in arguments.ratings]
    distinct = len(set(files)) == len(files)
    return [""] * len(arguments.user) + (files if distinct else arguments.ratings) + arguments.profile


def _recommend(arguments: Namespace) -> None:
    from recsys.movies.lists import LEAST_DISLIKED, POPULAR

    _check_people(arguments)
    run = chosen_run(arguments, MOVIES)
    passed_on = ("n", "years", "among", "exclude", "min_stars", "niche", "variety", "off", "today", "explain")
    options = {name: getattr(arguments, name) for name in passed_on}
    options |= {"genres": arguments.genre, "exclude_genres": arguments.exclude_genre, "notify": note}
    options["horizon"], notices = run.served(arguments.horizon)
    note(*notices)
    histories = [imported_ratings(path, run, arguments.scale) for path in arguments.ratings]
    profiles = [open_profile(name, run) for name in arguments.profile]
    histories += [profile.ratings() for profile in profiles]
    if arguments.watchlist:
        options["among"] = watchlist_of(profiles, arguments)

    if arguments.all_users:
        lists = run.recommend_all(**options)
    elif arguments.together:
        lists = run.recommend_together(arguments.user + histories, names=_names(arguments), **options)
    else:
        user, ratings = (next(iter(each), None) for each in (arguments.user, histories))
        if arguments.user and histories:
            note(f"These ratings count as user {user}'s latest. For two people, add --together.")
        lists = run.recommend(
            user, ratings=ratings, popular_if_unknown=arguments.popular_if_unknown, **options
        )

    if lists.empty:
        note("No unseen movie fits. Widen the filters.")
    elif (lists["source"] == POPULAR).any():
        note("With no ratings to go on, the list is of popular movies.")
    elif len(ranks := lists["rank"][lists["source"] == LEAST_DISLIKED]):
        note(f"Too few movies suit everyone. From rank {ranks.min()} on, these are the least disliked.")
    if arguments.format == "table":
        _print_lists(lists, with_users=arguments.all_users)
    else:
        print_frame(lists, arguments.format)


def _print_lists(lists: pd.DataFrame, with_users: bool) -> None:
    if has_stars := "predicted_rating" in lists:
        lists = lists.assign(stars=lists["predicted_rating"].astype(float).map("{:.1f}".format))
    rows = jsonable(lists)
    hidden = {"userId": not with_users, "stars": not has_stars}
    columns = [name for name in TABLE_COLUMNS if not hidden.get(name)]
    header, *lines = table_lines(rows, columns)
    print(header)
    indent = " " * header.index("title")
    for row, line in zip(rows, lines, strict=True):
        print(line)
        for reason in row.get("reasons", ()):
            print(indent + printable(reason))
        if parts := row.get("parts"):
            print(indent + "score = " + ", ".join(f"{name} {part:+.3f}" for name, part in parts.items()))


def _similar(arguments: Namespace) -> None:
    similar = chosen_run(arguments, MOVIES).similar(arguments.movie, arguments.n)
    note(f"Movies like {similar.attrs['movie']}. {similar.attrs['basis']}")
    note(*similar.attrs["notices"])
    print_frame(similar, arguments.format)
