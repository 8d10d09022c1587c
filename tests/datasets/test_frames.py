"""DataFrames and Parquet files give the table that their CSV would."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from recsys.datasets.tables.reader import Column, Upload, read_table
from recsys.errors import RecsysError


def parquet(frame):
    frame.to_parquet(stream := io.BytesIO())
    return Upload("table.parquet", stream.getvalue())


both = pytest.mark.parametrize("saved", [lambda frame: frame, parquet], ids=["frame", "parquet"])


@both
def test_typed_columns_are_read_as_their_text(saved):
    frame = pd.DataFrame(
        {
            "id": [12345678901.0, np.nan, np.nan],
            "stars": np.array([3.7, 4, np.nan], "f4"),
            "title": pd.Categorical([" Ame\u0301lie ", "NA", None]),
            "seen": [True, False, None],
            "when": pd.to_datetime(["2020-01-01 01:00", "2020-01-02 01:00", None]).tz_localize("Etc/GMT-1"),
            "cast": [["Ann", "Bo"], np.array(["Cy"]), None],
        },
        index=[7, 3, 5],
    )
    table = read_table(saved(frame), [Column("when", kind="time")], others=True).frame
    assert [json.loads(cell) for cell in table.pop("cast")] == [["Ann", "Bo"], ["Cy"]]
    assert table.to_numpy().tolist() == [
        ["12345678901", "3.7", "Am\xe9lie", "True", 1577836800],
        ["", "4", "NA", "False", 1577923200],
    ]


@both
def test_a_named_index_is_a_column_and_errors_count_rows(saved):
    frame = pd.DataFrame({"id": ["007", "8"], "stars": ["4", "good"]}).set_index("id")
    assert read_table(saved(frame)).frame["id"].tolist() == ["007", "8"]
    with pytest.raises(RecsysError, match="row 2: 'good' in column stars is not a number"):
        read_table(saved(frame), [Column("stars", kind="number")])


def test_a_frame_may_mix_types_or_have_no_header():
    table = read_table(pd.DataFrame([[1, {"b", "a"}], ["x", 2.5]]), names=("id", "tags"))
    assert table.frame.to_dict("list") == {"id": ["1", "x"], "tags": ['["a", "b"]', "2.5"]}


def test_a_parquet_file_that_is_cut_short_says_so():
    whole = parquet(pd.DataFrame({"id": range(50)}))
    with pytest.raises(RecsysError, match="not a whole Parquet file"):
        read_table(Upload(whole.name, whole.data[:-20]))
