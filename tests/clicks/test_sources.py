"""A table gives the same predictions however it arrives."""

import json
import socket
import threading
import unicodedata
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import requests
import tensorflow as tf
import uvicorn
from sklearn.metrics import roc_auc_score

import recsys
from recsys.clicks.export import export_clicks
from recsys.clicks.training import train_criteo
from recsys.datasets.clicks.cells import categories_of, respelled
from recsys.datasets.clicks.labels import likely_labels
from recsys.datasets.clicks.pieces import read_pieces
from recsys.datasets.sources import Upload
from recsys.errors import RecsysError
from recsys.runs import store
from recsys.server.active import ActiveRuns
from recsys.server.app import create_app

CITIES = ["New York", "Zürich", "a,b", "Βόλος", ""]
TAGS = ["red", "Sci Fi", "7", "é", "old"]


def typed_table(rows, seed):
    """Clicks follow the day of the week."""
    rng = np.random.default_rng(seed)
    day = rng.integers(7, size=rows)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "at": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(rng.integers(3, size=rows), "h"),
            "member": rng.random(rows) < 0.5,
            "new": rng.integers(2, size=rows),
            "ad_id": rng.choice([7, 12345678901, np.nan], rows),
            "city": rng.choice(CITIES, rows),
            "tags": ["|".join(rng.permutation(TAGS)[: rng.integers(4)]) for _ in range(rows)],
            "bid": rng.uniform(1, 3, rows).round(2),
            "label": (rng.random(rows) < np.where(day > 4, 0.8, 0.1)) * 1,
        }
    )


def as_csv(table, **options):
    return Upload("rows.csv", table.to_csv(index=False, **options).encode())


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A run that was trained on a CSV file, with its server and its export."""
    home = tmp_path_factory.mktemp("sources")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(home))
        patch.setattr("recsys.clicks.fitting.BASELINES", {})
        patch.setattr("recsys.clicks.fitting.MAX_REFITTED", 0)
        patch.setattr("recsys.clicks.splits.ENOUGH", 0)
        run = train_criteo(as_csv(typed_table(1000, 0)), split="random", crosses="tags,city")
    kinds = {"day": "date", "at": "date", "tags": "many-valued", "new": "categorical", "bid": "numeric"}
    assert kinds.items() <= run.columns.items()
    export_clicks(run, home / "export")
    inputs = json.loads((home / "export" / "inputs.json").read_text())
    active = ActiveRuns(print)
    active.runs["criteo"] = run
    server = uvicorn.Server(uvicorn.Config(create_app(active), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, requests.Session() as session:
        session.trust_env = False  # never through a proxy
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/clicks"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield SimpleNamespace(
            run=run,
            post=lambda rows: session.post(url, json={"rows": rows}, timeout=60),
            model=tf.saved_model.load(home / "export"),
            inputs=inputs,
        )
        server.should_exit = True
        thread.join()


def written_anyhow(table, rng):
    """Each cell as text, in a spelling of its own."""
    spellings = {
        "day": [lambda day: f"{day:%Y-%m-%d}", str, lambda day: f"{day:%Y-%m-%dT%H:%M:%S}.000Z"],
        "at": [
            str,
            pd.Timestamp.isoformat,
            lambda time: f"{time:%Y-%m-%d %H:%M}",
            lambda time: f"{time.timestamp() * 1000:.0f}",
            lambda time: time.tz_convert("America/St_Johns").isoformat(),
            lambda time: f"{time:%d %b %Y %I:%M %p}",
        ],
        "member": [str, lambda flag: str(flag).upper(), lambda flag: str(int(flag))],
        "new": [str, lambda flag: str(bool(flag)), lambda flag: f"{flag}.0"],
        "ad_id": [str, lambda code: f"{code:.0f}"],
        "city": [
            lambda city: city.replace(" ", "\xa0"),
            lambda city: unicodedata.normalize("NFD", city),
            str.upper,
            str.lower,
        ],
        "tags": [
            lambda tags: " | ".join(tags.split("|")[::-1] * 2),
            lambda tags: json.dumps(tags.split("|"), ensure_ascii=False),
            lambda tags: str(np.array(tags.upper().split("|"))),
        ],
        "bid": [str],
    }

    def write(cell, ways):
        text = "" if pd.isna(cell) else ways[rng.integers(len(ways))](cell)
        return text + ["", " ", "\xa0"][rng.integers(3)]

    return pd.DataFrame(
        {name: [write(cell, ways) for cell in table[name]] for name, ways in spellings.items()}
    )


@pytest.mark.parametrize("seed", range(1, 6))
def test_csv_parquet_a_frame_http_and_the_saved_model_agree(served, seed):
    run, rng, table = served.run, np.random.default_rng(seed), typed_table(60, seed).drop(columns="label")
    table.loc[rng.choice(60, 3), "city"] = "Lima"
    table.loc[rng.choice(60, 3), "tags"] = ["unseen", "red|unseen|other", "|".join(TAGS)]
    table.loc[rng.choice(60, 3), "bid"] = [np.nan, 1e30, -4]
    table = table.astype({"member": "boolean", "new": "Int64"})
    table.iloc[rng.integers(60)] = None
    texts = written_anyhow(table, rng)
    typed_json = json.loads(table.to_json(orient="records", date_format="iso"))
    columns = {
        each["input"]: tf.constant(table[each["column"]].to_numpy("float32", na_value=np.nan))
        if each["kind"] == "numeric"
        else tf.constant(texts[each["column"]].tolist())
        for each in served.inputs
    }
    cells = tf.constant(texts[[each["column"] for each in served.inputs]].to_numpy().tolist())
    answers = {
        "CSV in other spellings": run.predict(as_csv(texts, sep="\t")),
        "Parquet": run.predict(Upload("rows.parquet", table.to_parquet())),
        "DataFrame": run.predict(table),
        "other types": run.predict(
            table.assign(day=table["day"].dt.date, new=table["new"].astype("boolean"))
        ),
        "lists": run.predict(
            Upload("rows.parquet", table.assign(tags=table["tags"].str.split("|")).to_parquet())
        ),
        "HTTP lists": served.post(
            [row | {"tags": row["tags"] and row["tags"].split("|")} for row in typed_json]
        ).json()["probabilities"],
        "Keras": run.to_keras()(run.keras_inputs(table))[:, 0],
        "categories": run.predict(table.astype("category")),
        "DataFrame of text": run.predict(texts),
        "dicts": run.predict(table.to_dict("records")),
        "HTTP": served.post(typed_json).json()["probabilities"],
        "HTTP text": served.post(texts.to_dict("records")).json()["probabilities"],
        "SavedModel": served.model.signatures["serving_default"](**columns)["probability"],
        "SavedModel text": served.model.signatures["text"](rows=cells)["probability"],
    }
    expected = run.predict(as_csv(table))
    assert len(expected) == 60
    for source, probabilities in answers.items():
        np.testing.assert_allclose(probabilities, expected, atol=1e-6, err_msg=source)


def test_real_dates_carry_what_was_learned_from_written_ones(served):
    table = typed_table(500, 9)
    assert roc_auc_score(table["label"], served.run.predict(table)) > 0.8


def test_evaluating_and_a_warm_start_read_dates_and_lists_as_training_did(served, once):
    table = typed_table(1000, 9)
    table["tags"] += np.where(table["label"], "|new|newer|newest", "")
    expected = roc_auc_score(table["label"], served.run.predict(table, lambda notice: None))
    store.save_run(served.run.record, dict(served.run.arrays), name="old")
    written = as_csv(table.assign(day=table["day"].dt.strftime("%d %b %Y")))
    assert recsys.evaluate("old", written).metrics["old"]["auc"]["value"] == pytest.approx(
        expected, abs=0.002
    )
    warm = train_criteo(written, warm_start="old")
    assert warm.columns == served.run.columns
    assert warm.metrics["auc"]["value"] > expected + 0.05


def test_the_server_names_a_row_that_lacks_a_key_and_a_column_of_unseen_values(served):
    rows = json.loads(typed_table(9, 1).to_json(orient="records", date_format="iso"))
    [notice] = served.post([row | {"city": "Lima"} for row in rows]).json()["notices"]
    assert notice.startswith("Column city: 100%")
    rows[1]["ctiy"] = rows[1].pop("city")
    refusal = served.post(rows)
    assert refusal.status_code == 422
    assert refusal.json()["error"].startswith("Row 2 has no column city")


def test_only_the_runs_columns_are_taken_from_each_dict(served):
    table = typed_table(3000, 1)
    rows = [row | {f"note {place}": [place]} for place, row in enumerate(table.to_dict("records"))]
    rows[5]["City"] = rows[5].pop("city")
    assert served.run.predict(rows) == pytest.approx(served.run.predict(table), abs=1e-6)
    with pytest.raises(RecsysError, match="Row 1 is not a dict"):
        served.run.predict(rows[0])


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("x,y\n,\na,1\n\n,\nb,2\n,\n\n", ["", "a", "", "b", ""]),
        ("x\ty\n\t\n", [""]),
        ('x\na\n\n""\nb\n', ["a", "", "", "b"]),
    ],
)
def test_rows_of_empty_cells_keep_their_place(content, cells):
    [piece] = read_pieces(Upload("rows.csv", content.encode()), ["x", "y"], keep_empty=True)
    assert piece.table["x"].to_pylist() == cells


@pytest.mark.parametrize(
    "column",
    [
        pd.date_range("2024-01-01", periods=3, freq="1500ms", tz="Europe/Paris"),
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.to_timedelta([1, 2, 3], "h"),
        pd.cut([1, 5, 9], [0, 4, 10]),
        pd.date_range("2024-01-01", periods=3, freq="h").time,
    ],
    ids=["zone", "period", "duration", "interval", "time"],
)
def test_a_typed_column_is_spelled_as_in_its_csv(column):
    table = pd.DataFrame({"x": column, "y": 1})
    typed, written = (
        categories_of(next(read_pieces(each, ["x", "y"])), "x") for each in (table, as_csv(table))
    )
    assert typed.to_pylist() == written.to_pylist()


def test_values_that_differ_stay_apart():
    values = [
        "1.1",
        "1.10",
        "01",
        "1",
        "a",
        "A",
        "2024-01-01",
        "2024-01-01 00:00:10",
        "2024-01-01 00:00:00+0100",
    ]
    assert respelled(pa.array(values)).to_pylist() == values


@pytest.mark.parametrize(
    ("content", "likely"),
    [
        ("is_new,clicked\n1,1\n0,\n1,0\n", ["clicked"]),
        ("is_new,clicked\n1,Y\n0,N\n", ["clicked"]),
        ("is_new,ad_clicks\n1,yes\n0,no\n", ["ad_clicks"]),
        ("is_new,bought\n1,1\n0,\n1,0\n", ["is_new", "bought"]),
        ("y,bought\n17,1\n18,0\n19,0\n", ["bought"]),
        ("site,bought\na,0\nb,0\nc,0\n", ["bought"]),
        ("click_id,bought\n17,1\n18,0\n", ["bought"]),
    ],
)
def test_a_faulty_label_column_does_not_make_another_the_label(content, likely):
    assert likely_labels(next(read_pieces(Upload("rows.csv", content.encode()), ["label"]))) == likely
