from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.datasets.tables.numbers import CellError, parse_numbers
from recsys.datasets.tables.times import parse_times

MARCH_4, MARCH_14 = 1_551_657_600, 1_552_521_600  # 2019, at midnight UTC


def column(cells):
    return pa.chunked_array([cells], pa.string())


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4.5", "", "1e2", "-3"], [4.5, np.nan, 100, -3]),
        (["4,5", "3.5", "n/a", "NULL"], [4.5, 3.5, np.nan, np.nan]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "2"], [1.234, 2]),
        (["1\u00a0234,5", "−2", "４．５"], [1234.5, -2, 4.5]),
    ],
)
def test_numbers(cells, expected):
    np.testing.assert_array_equal(parse_numbers(column(cells)), expected)


@pytest.mark.parametrize(
    "cell", ["1,234", "inf", "1e999", "4½", "10²", "1_000", "3 4", "0x10", "1,2,3", "#DIV/0!"]
)
def test_what_is_not_clearly_a_number_is_refused(cell):
    with pytest.raises(CellError) as caught:
        parse_numbers(column(["2", cell]))
    assert caught.value.value == cell


def test_a_point_is_ambiguous_too_where_decimal_commas_are_likely():
    with pytest.raises(CellError):
        parse_numbers(column(["1.234", "2"]), commas_likely=True)
    assert parse_numbers(column(["1.234", "2.5"]), commas_likely=True).tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["1551657600", "1552521600"],
        ["1551657600000", "1552521600"],
        ["1551657600000000", "1552521600000000000"],
        ["1,551,657,600", "1,552,521,600"],
        ["43528", "43538"],
        ["43528,0", "43538,0"],
        ["20190304", "20190314"],
        ["2019-03-04", "2019-03-14 00:00:00"],
        ["2019-03-04T01:00:00+01:00", "2019-03-14T00:00:00Z"],
        ["2019-03-04T05:30:00+0530", "2019-03-14"],
        ["2019/03/04", "2019.03.14"],
        ["04/03/2019", "14/03/2019"],
        ["3/4/19 12:00 AM", "3/14/19 0:00"],
        ["4.3.2019", "14.03.2019"],
        ["Mon Mar  4 00:00:00 2019", "Thu Mar 14 00:00:00 2019"],
        ["4 Mar 2019", "March 14, 2019"],
        ["2019-03-04 00:00:00 UTC", "1552521600"],
    ],
    ids=" and ".join,
)
def test_times(cells):
    assert parse_times(column(cells)).tolist() == [MARCH_4, MARCH_14]
    np.testing.assert_array_equal(parse_times(column([*cells, ""])), [MARCH_4, MARCH_14, np.nan])


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        (["01/01/2019", "04/03/2019"], "ambiguous"),
        (["14/03/2019", "03/14/2019"], "puts the month first"),
        (["2019-03-04", "2019-14-03"], "not a date"),
        (["2019-03-04", "31/02/2019"], "not a date"),
        (["2019-03-04", "today"], "not a date"),
        (["2019-03-04", "10:30"], "not a date"),
        (["2019-03-04", "14 March"], "not a date"),
        (["2019-03-04", "2019-03-04 10:00 XYZ"], "not a date"),
        (["1551657600", "1e30"], "not a date"),
    ],
)
def test_a_time_is_never_guessed(cells, problem):
    with pytest.raises(CellError) as caught:
        parse_times(column(cells))
    assert caught.value.value == cells[1]
    assert problem in caught.value.problem


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(st.integers(800_000_000, 2_000_000_000), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d-%m-%Y %H:%M:%S", "%d %B %Y, %H:%M:%S"]),
)
def test_dates_are_read_rightly_or_called_ambiguous(seconds, form):
    dates = [datetime.fromtimestamp(second, UTC) for second in seconds]
    cells = column([date.strftime(form) for date in dates])
    settled = "%B" in form or any(d.day > 12 for d in dates) or all(d.day == d.month for d in dates)
    if settled:
        assert parse_times(cells).tolist() == seconds
    else:
        with pytest.raises(CellError):
            parse_times(cells)
