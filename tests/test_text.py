import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.text import to_csv, to_json


def cells(frame):
    return list(csv.reader(io.StringIO(to_csv(frame), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1 (2013)", "-2+3", "@SUM(A1)", " =1", "\t=1", "=A1"])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_a_formula_becomes_text_in_any_column_and_in_the_header(text, dtype):
    frame = pd.DataFrame({"userId": [text], text: [text]}, dtype=dtype)
    assert cells(frame) == [["userId", f"'{text}"], [f"'{text}"] * 2]


def test_numbers_and_one_word_ids_are_untouched():
    frame = pd.DataFrame({"userId": ["-x7_Q", "@ann"], "score": [-1.5, np.nan], "text": ["-3", None]})
    assert to_csv(frame) == "userId,score,text\n-x7_Q,-1.5,-3\n@ann,,\n"


def test_lists_and_dicts_are_one_cell_each():
    frame = pd.DataFrame({"reasons": [["=a", "b"]], "parts": [{"baseline": -1.0}]})
    assert cells(frame)[1] == ["'=a; b", '{"baseline": -1.0}']


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('=+-@ \t\r\n",;a', max_size=6), min_size=1, max_size=4))
def test_no_text_breaks_out_of_its_row_or_starts_a_formula(titles):
    rows = cells(pd.DataFrame({"rank": range(len(titles)), "title": titles}))[1:]
    assert [rank for rank, _ in rows] == [str(rank) for rank in range(len(titles))]
    assert not any(title.lstrip().startswith(("=", "+", "-", "@")) for _, title in rows)


def test_json_is_strict_and_keeps_integers_whole():
    frame = pd.DataFrame({"id": [2**60 + 1], "year": [np.nan], "count": pd.array([None], "Int64")})
    value = {"rows": frame, "array": np.array([0.5, np.inf], "float32"), 3: (np.int8(1),)}
    assert json.loads(to_json(value)) == {
        "rows": [{"id": 2**60 + 1, "year": None, "count": None}],
        "array": [0.5, None],
        "3": [1],
    }


def test_ids_beside_a_missing_one_keep_every_digit():
    frame = pd.DataFrame({"movieId": pd.Series([2019, None, 2**53 + 1], dtype=object), "n": 1})
    assert to_csv(frame) == "movieId,n\n2019,1\n,1\n9007199254740993,1\n"
