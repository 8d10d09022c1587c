"""Ablations really retrain, agree with training by hand, and leave the workspace's runs alone."""

import dataclasses
import errno
import json
import os
import shutil

import pytest
from scipy import stats

from recsys.cli import main
from recsys.errors import NotFoundError, RecsysError
from recsys.experiments.ablation import COLUMNS, ablate, save_ablation, saved_ablation, trainings, variants_of
from recsys.experiments.compare import compare
from recsys.movies.training import train_movielens
from recsys.runs import store

QUICK = {"epochs": 1, "points": 16, "layers": [4], "seed": 3}


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name != ".lock"}


def with_sets(record, wide, deep, **details):
    config = record.config | {"wide": wide, "deep": deep}
    return dataclasses.replace(record, config=config, details=dataclasses.replace(record.details, **details))


@pytest.fixture(scope="module")
def ablated(movie_folder, tmp_path_factory):
    """A workspace with the ablation of "pair", whose data have since gone, and what it was like before."""
    home = tmp_path_factory.mktemp("ablated")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(home))
        folder = shutil.copytree(movie_folder, home / "gone")
        pair = train_movielens(folder, name="pair", wide=["recent_movies"], deep=["movie_stats"], **QUICK)
        by_hand = train_movielens(folder, name="by hand", wide=["none"], deep=["movie_stats"], **QUICK)
        shutil.rmtree(folder)
        before, reports = files(home), []
        ablation = ablate("pair", report=reports.append)
    return {"home": home, "before": before, "reports": reports, "result": ablation, "runs": (pair, by_hand)}


@pytest.fixture
def copied(ablated, home):
    return shutil.copytree(ablated["home"], home, dirs_exist_ok=True)


def test_a_variant_is_what_training_and_comparing_by_hand_give(ablated):
    table, gap = ablated["result"].table.set_index("variant"), compare(*ablated["runs"]).headline
    assert table.loc["whole model", "ndcg@10"] == pytest.approx(gap.a)
    for name in ("deep only", "without recent_movies"):
        assert table.loc[name].tolist()[:4] == pytest.approx([gap.b, gap.value, gap.low, gap.high], abs=1e-6)


def test_the_other_horizon_and_the_stars_are_reported_too(ablated):
    result, (pair, by_hand) = ablated["result"], ablated["runs"]
    assert "NDCG@10 on the next visit" in result.summary
    row = result.as_dict()["variants"][2]
    assert row["variant"] == "deep only"
    for name in ("sitting_ndcg@10", "rmse"):
        whole, variant = (run.metrics[name]["value"] for run in (pair, by_hand))
        assert result.table[name][0] == pytest.approx(whole)
        assert (row[name], row[f"{name} difference"]) == pytest.approx((variant, variant - whole), abs=1e-6)
    scores = [run.evaluations["sitting"].per_user()["ndcg@10"] for run in (by_hand, pair)]
    interval = stats.ttest_rel(*scores).confidence_interval()
    assert (row["sitting_ndcg@10 low"], row["sitting_ndcg@10 high"]) == pytest.approx(interval, abs=1e-6)
    assert row["sitting_ndcg@10 verdict"] == "worse"
    assert "rmse verdict" not in row


def test_the_command_prints_a_table_for_each_figure(ablated, monkeypatch, capsys):
    monkeypatch.setattr("recsys.ablate", lambda *_, **__: ablated["result"])
    assert not main(["ablate"])
    tables = [each.splitlines() for each in capsys.readouterr().out.split("\n\n")[1:]]
    assert [(title, header.split()[1:], len(rows)) for title, header, *rows in tables] == [
        ("NDCG@10 on the next visit", ["ndcg@10", "difference", "low", "high", "verdict"], 5),
        ("NDCG@10, same sitting", ["sitting_ndcg@10", "difference", "low", "high", "verdict"], 5),
        ("RMSE", ["rmse", "difference"], 5),
    ]


def test_a_result_from_before_the_horizons_opens_as_one_on_the_sitting(ablated, old_run, home):
    save_ablation(dataclasses.replace(ablated["result"], record=old_run.record))
    [path] = (home / "ablations").glob("*.json")
    saved = json.loads(path.read_text())
    earlier = {key: saved[key] for key in ("run", "metric", "summary", "paired", "seconds", "notices")}
    earlier["variants"] = [{key: each[key] for key in COLUMNS} for each in saved["variants"]]
    path.write_text(json.dumps(earlier))
    opened = saved_ablation(old_run.record)
    assert opened.titles == {"ndcg@10": "NDCG@10 on the same sitting"}
    assert opened.table.equals(ablated["result"].table.iloc[:, :6])


def test_a_run_of_format_1_is_no_base_for_todays_variants(old_run):
    assert trainings(old_run.record)[0].name == "whole model"


def test_the_one_set_that_knows_the_planted_tastes_is_missed(ablated):
    row = ablated["result"].table.set_index("variant").loc["without recent_movies"]
    assert row["sitting_ndcg@10 verdict"] == "worse"  # Sittings keep to a genre, and visits need not.
    assert row["verdict"] == compare(*ablated["runs"]).verdict
    assert ablated["result"].summary.startswith("4 variants of run 'pair'")


def test_only_one_small_file_is_added(ablated):
    after = files(ablated["home"])
    [added] = after.keys() - ablated["before"].keys()
    assert len(after.pop(added)) < 10_000
    assert after == ablated["before"]


def test_progress_runs_from_start_to_end_over_the_distinct_variants(ablated):
    fractions = [each.fraction for each in ablated["reports"]]
    assert (fractions[0], fractions[-1]) == (0, 1)
    stages = [stage.split(":")[0] for stage in dict.fromkeys(each.stage for each in ablated["reports"])]
    assert stages == ["Training 1 of 2", "Training 2 of 2", "Saved"]


def test_a_result_follows_a_rename_but_not_a_replacement(ablated, copied):
    store.rename("pair", "new name")
    saved = saved_ablation(store.read_record("new name"))
    assert saved.name == "new name"
    assert saved.table.equals(ablated["result"].table)
    replaced = store.save_run(*store.read_run("new name"), name="new name", replace=True)
    assert saved_ablation(replaced) is None
    save_ablation(dataclasses.replace(saved, record=replaced))
    assert len(list((copied / "ablations").glob("*.json"))) == 1


def test_fault_stopping_at_the_last_variant_keeps_the_earlier_result(copied):
    def interrupt(progress):
        if progress.fraction >= 0.5:
            raise KeyboardInterrupt

    before = files(copied)
    with pytest.raises(KeyboardInterrupt):
        ablate("pair", report=interrupt)
    assert files(copied) == before


def test_fault_a_full_disk_keeps_the_earlier_result(ablated, copied, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = files(copied)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RecsysError, match="No space left"):
        save_ablation(dataclasses.replace(ablated["result"], seconds=1))
    assert files(copied) == before


@pytest.mark.parametrize("content", [b"", b'{"variants": [{"var', b"[]", b'{"variants": []}', b"\xff\x00"])
def test_fault_a_damaged_result_reads_as_none(copied, content):
    next((copied / "ablations").glob("*.json")).write_bytes(content)
    assert saved_ablation(store.read_record("pair")) is None


def test_each_set_is_left_out_once_and_each_side_stands_alone(ablated):
    record = with_sets(ablated["result"].record, ["dislikes", "movie_bias"], ["taste"])
    assert {each.name: each.sets for each in variants_of(record)} == {
        "wide only": ("dislikes", "movie_bias"),
        "deep only": ("taste",),
        "without dislikes": ("movie_bias", "taste"),
        "without movie_bias": ("dislikes", "taste"),
        "without taste": ("dislikes", "movie_bias"),
    }
    assert len(trainings(record)) == 4
    one_sided = with_sets(record, ["dislikes", "movie_bias"], [], warm_start="earlier")
    assert [each.name for each in trainings(one_sided)] == [
        "whole model",
        "without dislikes",
        "without movie_bias",
    ]


def test_a_warm_started_run_is_judged_by_its_twin_from_scratch(ablated, copied):
    warm = train_movielens(data_of="pair", warm_start="pair", name="warm")
    ablation = ablate()
    assert warm.metrics["ndcg@10"]["value"] != ablation.variants["value"][0]
    assert ablation.variants["value"].tolist() == pytest.approx(ablated["result"].variants["value"].tolist())
    assert "trained again from scratch" in ablation.summary


def test_an_ablation_that_could_show_nothing_is_refused(copied):
    store.activate("by hand")  # It learned nothing, so training did not activate it.
    with pytest.raises(RecsysError, match="'by hand' has one feature set"):
        ablate()
    with pytest.raises(RecsysError, match="holds its own ratings"):
        ablate("pair", data="elsewhere")
    record, arrays = store.read_run("pair")
    store.save_run(with_sets(record, record.wide, record.deep, measured_users=3), arrays, name="few")
    with pytest.raises(RecsysError, match="measured on 3 users"):
        ablate("few")


def test_a_click_run_is_ablated_on_its_own_table_wherever_that_is_now(tmp_path, capsys):
    from recsys.clicks.training import train_criteo

    # A click is A xor B, which only their cross can tell.
    rows = [f"{(row ^ row >> 1) & 1},a{row & 1},b{row >> 1 & 1}\n" for row in range(2400)]
    table, other = tmp_path / "xor.csv", tmp_path / "other.csv"
    table.write_text("".join(["label,A,B\n", *rows]))
    other.write_text("".join(["label,A,B\n", *rows[4:]]))
    train_criteo(table, name="xor", wide=["values", "crosses"], deep=["none"], crosses=["A,B"], epochs=1)

    assert not main(["ablate", "--run", "xor", "--json"])
    answer = json.loads(capsys.readouterr().out)
    verdicts = {each["variant"]: each["verdict"] for each in answer["variants"][1:]}
    assert verdicts == {"without values": "not distinguishable", "without crosses": "worse"}
    assert (answer["metric"], [each.name for each in store.list_runs()]) == ("auc", ["xor"])

    table.unlink()
    with pytest.raises(NotFoundError, match=r"xor\.csv cannot be found"):
        ablate("xor")
    with pytest.raises(RecsysError, match="are not those that run 'xor' learned from"):
        ablate("xor", data=other)
