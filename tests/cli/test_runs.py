"""Data, training, runs and clicks from the command line."""

import re
import shutil

import numpy as np
import pytest

import recsys
from recsys.cli.output import table_lines
from recsys.runs import store
from recsys.task import TASKS, get_task


@pytest.mark.parametrize("task", TASKS)
def test_features_are_listed_by_side(task, cli):
    sides, table = cli("features --json --task", task).json, cli("features --task", task).out
    assert list(sides) == ["wide", "deep"]
    for sets in sides.values():
        assert sets
        assert all(each["name"] in table and each["description"] in table for each in sets)


@pytest.mark.parametrize("task", TASKS)
def test_every_setting_has_a_flag_with_its_meaning(task, cli):
    words = "".join(cli("train", task, "--help").out.split())
    for field in get_task(task).config_class.model_fields.values():
        assert "".join(field.description.split()) in words


def test_from_added_data_to_a_compared_run(cli, workspace, movie_folder, tmp_path):
    folder = shutil.copytree(movie_folder, tmp_path / "source")
    cli("data add --name mine", folder)
    shutil.rmtree(folder)
    assert [row["name"] for row in cli("data list --json").json if row["in_workspace"]] == ["mine"]

    result = cli("train movielens --data mine --name new --from base --seed 3 --epochs 1 --l1 2.5 --json")
    record = store.read_record("new")
    assert (result.json["run"], result.json["metrics"]) == ("new", record.metrics)
    assert result.json["baselines"] == record.baselines
    assert [record.config[name] for name in ("seed", "epochs", "l1")] == [3, 1, 2.5]
    assert result.json["horizon"] == "visit"
    assert "now active" in result.err
    assert store.active_run("movielens") == "new"

    comparison = recsys.compare("base", "new")
    assert cli("compare base new --json").json["verdict"] == comparison.verdict
    assert cli("compare base new").out.startswith(comparison.summary)


def test_clicks_from_a_table_to_probabilities(cli, click_file):
    cli("data add --name ads", click_file)
    flags = "--cross C1,C2 --cross C3,C4 --layers 8,4 --epochs 1"
    assert "auc" in cli(f"train criteo --data ads --name ads {flags}").out
    run = recsys.load_run(task="criteo")
    assert run.record.config["crosses"] == [["C1", "C2"], ["C3", "C4"]]
    assert run.record.config["layers"] == [8, 4]
    np.testing.assert_allclose(
        cli("predict", click_file).csv["probability"], run.predict(click_file), rtol=1e-7
    )


def test_runs_are_listed_activated_renamed_and_deleted(cli, workspace, click_workspace):
    def active():
        return {run["name"]: run["active"] for run in cli("runs --json").json}

    shutil.copy(workspace / "runs" / "base.npz", workspace / "runs" / "copy.npz")
    assert active() == {"base": True, "copy": False, "clicks": True}
    cli("runs activate copy")
    cli("runs rename copy second")
    assert active() == {"base": False, "second": True, "clicks": True}
    assert "'base' is now the active" in cli("runs delete second").err
    assert "(generated)" in cli("runs").out


def test_figures_lead_with_the_next_visit_and_give_the_sitting_second(cli, workspace, movie_run):
    visit, sitting = (movie_run.record.measurements[name] for name in ("visit", "sitting"))
    first, second = cli("runs show base").out.split("\n\n")
    for table, label, measured in ((first, "next visit", visit), (second, "same sitting", sitting)):
        method, header, ndcg, *_ = table.splitlines()
        assert method.startswith(f"Measured on the {label}")
        assert re.split("  +", header) == ["metric", "base", "popularity", "EASE", "EASE with recency"]
        figures = [
            f"{each['ndcg@10']['value']:.4f}" for each in (measured.metrics, *measured.baselines.values())
        ]
        assert re.findall(r"(\S+) \(", ndcg) == figures
    assert (
        f"on the next visit, {sitting.metrics['ndcg@10']['value']:.4f} on the same sitting" in cli("runs").out
    )
    shown = cli("runs show base --json").json
    assert [shown] == cli("runs --json").json == cli("runs --json list").json
    assert shown == cli("runs --json show base").json
    assert (shown["horizon"], shown["metrics"]) == ("visit", visit.metrics)


def test_a_run_of_format_1_shows_its_one_horizon(cli, old_run):
    result = cli("runs show movies")
    assert re.findall("Measured on the (.*?),", result.out) == ["same sitting"]
    assert "Retraining adds" in result.err


def test_fault_a_cut_run_is_named_and_the_one_before_serves(cli, refused, workspace):
    expected = cli("recommend --user 1").out
    file = shutil.copy(workspace / "runs" / "base.npz", workspace / "runs" / "cut.npz")
    cli("runs activate cut")
    file.write_bytes(file.read_bytes()[:-100])

    result = cli("recommend --user 1")
    assert result.out == expected
    assert "'cut' is damaged" in result.err
    assert "'cut' is damaged" in cli("runs").err
    assert "'cut' is damaged" in refused("recommend --user 1 --run cut")
    cli("runs delete cut")
    assert cli("runs").err == ""


def test_fault_an_export_that_fails_half_way_can_be_repeated(cli, refused, workspace, tmp_path, monkeypatch):
    def full(run, folder):
        (folder / "variables").mkdir(parents=True)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("recsys.movies.export.export_movies", full)
        assert "No space left" in refused("export base", tmp_path)
    assert list(tmp_path.iterdir()) == []
    cli("export base", tmp_path)
    assert {"saved_model.pb", "variables", "inputs.json"} <= {path.name for path in tmp_path.iterdir()}


def test_the_app_takes_streamlits_flags(cli, monkeypatch):
    calls = []
    monkeypatch.setattr("recsys.ui.launch.launch", lambda *arguments: calls.append(arguments))
    cli("app --server.headless true --port 9000")
    assert calls == [(9000, ["--server.headless", "true"])]


def test_an_export_never_writes_over_files(refused, workspace, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not an empty folder" in refused("export base", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train", "movielens"),
        ("train movielens --name base", "--replace"),
        ("train movielens --name ../x", "Cannot name"),
        ("train movielens --seed -1", "seed"),
        ("train movielens --layers 8,wide", "layers"),
        ("train movielens --split random", "latest"),
        ("train movielens --data absent", "absent"),
        ("train movielens --wide none --deep none", "feature set"),
        ("train movielens --wide nothing", "nothing"),
        ("train movielens --from missing", "missing"),
        ("train criteo", "--data synthetic"),
        ("predict rows.csv", "recsys train criteo"),
        ("predict rows.csv --run base", "is a movielens run"),
        ("data add absent", "absent"),
        ("data download ml-1m", "RECSYS_OFFLINE"),
        ("runs activate missing", "missing"),
        ("runs show missing", "missing"),
        ("compare base missing", "missing"),
        ("ablate --run missing", "missing"),
        ("serve --port 70000", "65535"),
    ],
)
def test_a_mistake_is_one_message_that_names_it(words, cause, refused, workspace):
    assert cause in refused(words)
    assert [record.name for record in store.list_runs()] == ["base"]


def test_a_table_aligns_its_columns_and_passes_on_no_control_characters():
    rows = [
        {"title": "A\x1b[2J\nB", "year": 1999.0, "score": 0.12345},
        {"title": "C", "year": None, "score": -1.0},
    ]
    assert table_lines(rows) == [
        "title    year    score",
        "A [2J B  1999   0.1235",
        "C              -1.0000",
    ]
