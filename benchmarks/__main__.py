"""Run benchmark suites, and rewrite their tables in docs/benchmarks.md as each one ends."""

import argparse
import importlib
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import platformdirs

from benchmarks.harness import (
    HERE,
    REAL_DATASETS,
    SEEDS,
    Bench,
    MissingInputError,
    Table,
    log,
    workspace_path,
)
from benchmarks.report import markdown, write_section
from recsys.datasets.movies.editions import DEFAULT

# Each is a module here with `run(bench) -> Iterable[Table]`, and perhaps DATA, the data flags that it
# reads, and CHOICES, the flags with several values that it heeds, if more than --seeds.
SUITES = (
    "quality",
    "people",
    "tastes",
    "ablation",
    "paper",
    "fields",
    "sequence",
    "timecut",
    "matching",
    "speed",
    "tenfold",
    "features",
    "serve",
    "app",
    "clicks",
    "throughput",
    "scale",
)
WORKSPACE_NAMES = {
    "small": DEFAULT,
    "movietweetings": "movietweetings",
    "ml1m": "ml-1m",
    "criteo": "criteo-137k",
    "imdb": "imdb-exports",
}


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default all")
    for flag, name in WORKSPACE_NAMES.items():
        parser.add_argument(f"--{flag}", type=Path, metavar="PATH", help=f"default: the workspace's {name}")
    parser.add_argument("--exports", type=Path, nargs="+", default=[], metavar="PATH", help="for `people`")
    parser.add_argument("--datasets", nargs="+", choices=REAL_DATASETS, help="for `quality`; default all")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="of our runs; default 0 1 2")
    cache = platformdirs.user_cache_path("recsys-benchmarks", appauthor=False)
    parser.add_argument("--cache", type=Path, default=cache, help="for the peers, their lists and our runs")
    parser.add_argument("--peers-base", default=sys.executable, metavar="PYTHON", help="a Python 3.11")
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs" / "benchmarks.md")
    parser.add_argument("--smoke", action="store_true", help="tiny generated inputs; the page is not written")
    options = parser.parse_args(arguments)
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}; choose from {', '.join(SUITES)}")
    return options


def run_suite(suite: str, options: argparse.Namespace) -> None:
    module = importlib.import_module(f"benchmarks.{suite}")
    flags = getattr(module, "DATA", ("small",))
    given = {flag: getattr(options, flag) for flag in flags}
    paths = {
        flag: path.resolve() if path else None if options.smoke else workspace_path(WORKSPACE_NAMES[flag])
        for flag, path in given.items()
    }
    environment = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="recsys-benchmark-") as work:
        os.environ.update(RECSYS_HOME=str(Path(work, "home")), RECSYS_OFFLINE="1")
        try:
            bench = Bench(
                Path(work),
                options.cache.resolve(),
                paths,
                options.smoke,
                options.peers_base,
                options.seeds or (SEEDS[:1] if options.smoke else SEEDS),
                options.datasets or list(REAL_DATASETS)[: 1 if options.smoke else None],
                options.exports,
            )
            tables = list(module.run(bench))
        finally:
            os.environ.clear()
            os.environ.update(environment)
    words = ["python -m benchmarks", suite, *(f"--{flag} PATH" for flag in flags if given[flag])]
    for flag in getattr(module, "CHOICES", ("seeds",)):
        if values := getattr(options, flag):
            words += [f"--{flag}", *(["PATH..."] if flag == "exports" else map(str, values))]
    parts: dict[str, list[Table]] = {}
    for table in tables:
        parts.setdefault(f"{suite} {table.part}".strip(), []).append(table)
    for part, its_tables in parts.items():
        section = markdown(its_tables, " ".join(words + ["--smoke"] * options.smoke))
        print(section, end="\n\n", flush=True)
        if not options.smoke:
            write_section(options.page, part, section)
    if options.smoke:
        print("A smoke run: whatever the titles say, the data was tiny and generated.", flush=True)


def main(arguments: list[str] | None = None) -> int:
    """Run the suites. One that fails keeps its old tables, and does not stop the others."""
    options = parse(arguments)
    failed = []
    for suite in options.suites or SUITES:
        start = time.perf_counter()
        try:
            run_suite(suite, options)
            log(f"{suite} took {time.perf_counter() - start:.0f} s")
        except Exception as error:
            log(f"{suite}: {error}" if isinstance(error, MissingInputError) else traceback.format_exc())
            failed.append(suite)
    if failed:
        log(f"Not measured: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
