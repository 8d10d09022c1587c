import os
import sys
import types

import pytest

from benchmarks import __main__ as command
from benchmarks import harness
from benchmarks.harness import Bench, Table, duration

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


def test_parts_that_are_measured_apart_all_stay_on_the_page(page, monkeypatch):
    def quality(bench):
        return [Table(name, [{"Seeds": bench.seeds}], part=name) for name in bench.datasets]

    suite = types.SimpleNamespace(run=quality, DATA=(), CHOICES=("datasets", "seeds"))
    monkeypatch.setitem(sys.modules, "benchmarks.quality", suite)
    for dataset, seed in (("small", "4"), ("2016", "5"), ("small", "6")):
        assert command.main(["quality", "--datasets", dataset, "--seeds", seed, "--page", str(page)]) == 0
    text = page.read_text()
    assert "| [4] |" not in text and "| [5] |" in text and "quality --datasets small --seeds 6`" in text


def test_a_run_is_trained_again_only_for_other_data_another_seed_or_other_code(tmp_path, home, monkeypatch):
    def train(folder, name, seed):
        (home / "runs").mkdir(parents=True, exist_ok=True)
        (home / "runs" / f"{name}.npz").write_text(next(turns))

    turns, ratings, bench = iter("abcde"), tmp_path / "ratings.csv", Bench(tmp_path, tmp_path, {})
    monkeypatch.setattr(harness, "train_movielens", train)
    monkeypatch.setattr(harness.MovieRun, "load", lambda name: (home / "runs" / f"{name}.npz").read_text())
    ratings.write_text("1")
    assert [bench.trained(tmp_path, seed) for seed in (0, 1, 0)] == list("aba")
    ratings.write_text("2")
    assert bench.trained(tmp_path, 0) == "c"
    monkeypatch.setattr(harness, "code_digest", lambda: "new")
    assert bench.trained(tmp_path, 0) == "d" and list(tmp_path.glob("runs/*")) == [tmp_path / "runs" / "new"]
