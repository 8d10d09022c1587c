"""A damaged run that is restored from a copy."""

import pytest

from recsys.server.active import ActiveRuns


@pytest.mark.parametrize("damage", ["changed", "cut"])
def test_fault_a_restored_run_is_served_again(damage, click_workspace):
    file = click_workspace / "runs" / "clicks.npz"
    whole, served = file.read_bytes(), ActiveRuns(print)
    middle = len(whole) // 2
    file.write_bytes(whole[:middle] + (b"damage" + whole[middle + 6 :]) * (damage == "changed"))
    served.refresh()
    assert served.runs["criteo"] is None
    file.write_bytes(whole)
    served.refresh()
    assert (served.runs["criteo"].name, served.problems["criteo"]) == ("clicks", "")
