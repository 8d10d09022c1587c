import os
import sys
import types

import pandas as pd
import pytest

from benchmarks import __main__ as command
from benchmarks.contest import Contest
from benchmarks.harness import SMALL, Bench, Table, against, duration
from recsys.datasets.movies.load import load_movielens

PAGE = "".join(f"<!-- begin {suite} -->\nold {suite}\n<!-- end {suite} -->\n" for suite in ("speed", "serve"))


@pytest.fixture
def page(tmp_path, monkeypatch):
    """A page, with a "speed" suite that needs --small and a "serve" suite that needs nothing."""

    def speed(bench):
        yield Table("Speed", [{"Data": bench.path("small").name}])

    def serve(bench):
        yield Table("Serve", [{"a": 1}, {"c": "x|y"}], "A note.")

    monkeypatch.setitem(sys.modules, "benchmarks.speed", types.SimpleNamespace(run=speed))
    monkeypatch.setitem(sys.modules, "benchmarks.serve", types.SimpleNamespace(run=serve, DATA=()))
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def test_a_suite_rewrites_only_its_own_tables_and_names_no_path(page, tmp_path, home):
    assert command.main(["speed", "--small", str(tmp_path / "mine"), "--page", str(page)]) == 0
    text = page.read_text()
    assert "| Data |\n| --- |\n| mine |" in text and "`python -m benchmarks speed --small PATH` on" in text
    assert "old speed" not in text and "old serve" in text and str(tmp_path) not in text
    assert os.environ["RECSYS_HOME"] == str(home)


def test_a_suite_without_its_data_keeps_its_tables_and_the_next_still_runs(page, capsys):
    assert command.main(["speed", "serve", "--page", str(page)]) == 1
    assert "no data for --small" in capsys.readouterr().err
    assert "old speed" in page.read_text() and "|  | x\\|y |" in page.read_text()


def test_a_smoke_run_leaves_the_page_alone(page):
    assert command.main(["serve", "--smoke", "--page", str(page)]) == 0
    assert page.read_text() == PAGE


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory comes from the resource module")
def test_peak_memory_is_the_child_s_own(tmp_path):
    bench = Bench(tmp_path, tmp_path, {})
    idle = bench.measure(sys.executable, "-S", "-c", "print('said')")
    busy = bench.measure(sys.executable, "-S", "-c", "b'x' * int(2**27)")
    assert idle.output == "said\n" and idle.peak_gb < 0.04
    assert busy.peak_gb - idle.peak_gb == pytest.approx(0.125, abs=0.02)


def test_cells():
    assert [duration(value) for value in (0.00163, 0.9999, 16.44, 1234)] == [
        "1.63 ms",
        "1 s",
        "16.4 s",
        "1,234 s",
    ]
    assert (against(1.1, 1, "1"), against(1.1, 1, "1", at_least=True)) == ("1: missed", "1: met")


def test_contestants_see_no_held_out_rating_and_cannot_list_rated_movies(tmp_path):
    contest = Contest(Bench(tmp_path, tmp_path, {}, smoke=True), SMALL)
    given = load_movielens(contest.folder)
    pairs = ["userId", "movieId"]
    assert len(given.ratings) + len(contest.held_out) == len(contest.data.ratings)
    assert given.ratings[pairs].astype("str").merge(contest.held_out).empty
    assert len(given.tags) and given.tags.merge(contest.held_out).empty

    oracle = contest.held_out.sort_values("rating", ascending=False)[pairs]
    oracle["rank"] = oracle.groupby("userId").cumcount() + 1
    assert contest.score(oracle)["ndcg@10"].mean() == pytest.approx(1)
    with pytest.raises(RuntimeError, match="has rated"):
        contest.score(pd.concat([oracle, contest.seen.head(1).assign(rank=1)]))
