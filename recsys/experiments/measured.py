"""What a run saved when it was measured, without its model.

A run whose feature sets have since been edited can no longer recommend, but it can still be compared with
the run that was trained after the edit.
"""

from collections.abc import Mapping

import pandas as pd

from features.columns import USER
from features.sets import Arrays
from recsys.datasets.ids import Ids
from recsys.errors import opening_run
from recsys.movies.saved import Evaluation
from recsys.movies.table import MovieTable
from recsys.runs import store
from recsys.runs.archive import RunRecord


class MeasuredMovies:
    """The part of a MovieRun that `compare` reads."""

    def __init__(self, record: RunRecord, arrays: Mapping[str, Arrays]) -> None:
        self.record, self.name = record, record.name
        self._users, table = Ids(arrays["users"][USER], "user"), MovieTable(arrays["movies"])
        self.movies = table.frame
        self.evaluation = Evaluation(arrays["evaluation"], self._users.values, table.ids.values)

    def user_id(self, user: object) -> int | str:
        return self._users.values.item(self._users.row(user, "user"))


class MeasuredClicks:
    """The part of a ClickRun that `compare` reads."""

    def __init__(self, record: RunRecord, arrays: Mapping[str, Arrays]) -> None:
        self.record, self.name, self.held_out = record, record.name, pd.DataFrame(arrays["measured"])


def load_measured(name: str) -> MeasuredMovies | MeasuredClicks:
    """A run of either task, for `compare`."""
    record, arrays = store.read_run(name)
    with opening_run(record.name):
        return (MeasuredMovies if record.task == "movielens" else MeasuredClicks)(record, arrays)
