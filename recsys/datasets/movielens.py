"""Loading MovieLens-style data from a path or by name."""

from pathlib import Path

from recsys.datasets.layouts import find_files, name_of, read_dataset
from recsys.datasets.movie_data import MovieData
from recsys.progress import Progress, Reporter, silent

__all__ = ["MovieData", "load_movielens"]


def load_movielens(data: str | Path | None = None, report: Reporter = silent) -> MovieData:
    """Load a folder, a zip or a lone ratings file."""
    report(Progress("Reading the data", 0.0))
    location = data or "ml-latest-small"
    return read_dataset(name_of(location), find_files(location))
