"""Labels, codes, dates, lists and folders, as people's tables have them."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest

from features.clicks.vocabulary import Vocabulary
from recsys.cli import main
from recsys.clicks import graph_cells
from recsys.clicks.config import ClickConfig
from recsys.clicks.experiments import settings_to_retrain
from recsys.clicks.task import ClickRecord, TableSummary
from recsys.clicks.training import train_criteo
from recsys.datasets.clicks import find, pieces
from recsys.datasets.clicks.schema import infer_schema
from recsys.datasets.clicks.spool import Spool
from recsys.datasets.sources import Upload
from recsys.errors import RecsysError


def read(data, **fields):
    source = find.find_clicks(Upload("clicks.csv", data.encode()) if isinstance(data, str) else data)
    schema = infer_schema(source, ClickConfig.of(**fields))
    return schema, Spool(io.BytesIO(), source.pieces([schema.label]), schema)


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(label=np.arange(len(frame)) % 2)


@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [
        (">50K", "<=50K", None),
        ("1", "-1", None),
        ("Y", "N", None),
        ("click", "view", None),
        ("spam", "not spam", None),
        ("2", "1", 2),
        ("won", "lost", "WON"),
        ("0", "1", False),
    ],
)
def test_any_two_values_are_a_label(yes, no, positive):
    [chunk] = read(f"x,label\na,{no}\nb, {yes.upper()}\nc,{no}\nd,{yes}\n", positive=positive)[1]
    assert chunk.labels.tolist() == [0, 1, 0, 1]


def test_a_table_sorted_by_label_shows_its_second_value_late(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 3)
    rows = pd.DataFrame({"x": "a", "label": ["lost"] * 4 + ["won"] * 3})
    assert read(rows, positive="won")[1].clicks == 3
    assert read(rows, positive="lost")[1].clicks == 4
    with pytest.raises(RecsysError, match="row 7: the label column label holds 'drawn'"):
        read(rows.assign(label=[*rows["label"][:6], "drawn"]), positive="won")


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("x,label\na,1\nb,2\n", {}, "holds '1' and '2'. Say which value is a click with --positive"),
        ("x,label\na,won\nb,lost\n", {"positive": "win"}, "but not 'win'"),
        ("x,label\na,p\nb,q\nc,r\n", {}, "holds 3 different values"),
        (
            "39, State, 0, 0, <=50K\n50, State, 0, 0, >50K\n38, Own, 0, 0, <=50K\n",
            {},
            "has no header: line 1",
        ),
        ("red,phone,won\n" + "blue,desk,lost\nred,phone,won\n" * 9, {}, "has no header"),
        ("label,on\n1,01/02/2024\n0,02/02/2024\n", {}, "may be day/month or month/day"),
        ("label,on\n" + "1,2024-01-02\n" * 20 + "0,soon\n", {}, "line 22: 'soon' in the date column on"),
    ],
)
def test_what_cannot_be_settled_is_named(content, fields, message):
    with pytest.raises(RecsysError, match=message):
        read(content, **fields)


def test_years_may_name_columns():
    assert read("2019,2020,2021,label\n" + "5,6,7.5,1\n7,8,9.5,0\n" * 9)[1].rows == 18


def test_codes_are_categories_and_quantities_are_not():
    rows = np.arange(200)
    schema, _ = read(
        table(
            slot=1000 + rows % 3, C14=rows % 90, age=18 + rows % 50, price=rows % 3 / 2, always=0, v="1.2.10"
        )
    )
    assert schema.having("categorical") == ("C14", "slot", "v")
    assert schema.having("numeric") == ("age", "always", "price")


def test_a_run_from_before_codes_and_dates_is_retrained_on_its_own_columns():
    roles = {"day": "categorical", "slot": "numeric", "tags": "categorical"}
    old = ClickRecord(config={"seed": 3}, data=TableSummary(columns=roles))
    rows = table(day=pd.date_range("2024", periods=30), slot=[1, 2] * 15, tags=["a|b", "a", "b"] * 10)
    assert read(rows, **settings_to_retrain(old))[0].roles == roles != read(rows)[0].roles
    assert settings_to_retrain(old)["split"] == "random"


# Saturday 2 March 2024 at 15:30 UTC, and Thursday 29 February at 09:05.
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("seen", ["2024-03-02 15:30:00", "2024-02-29T09:05"]),
        ("seen", ["2024-03-03T01:00:00+09:30", "2024-02-29T01:05:00-08:00"]),
        ("seen", ["02/03/2024 15:30", "29/02/2024 9:05"]),
        ("seen", ["3/2/24 3:30 PM", "2/29/24 9:05 AM"]),
        ("seen", ["2.3.2024 15:30", "29.2.2024 09:05"]),
        ("seen", ["Sat, 02 Mar 2024 15:30:00 GMT", "February 29, 2024 09:05"]),
        ("hour", ["24030215", "24022909"]),
        ("dt", ["2024030215", "2024022909"]),
        ("clickTime", ["20240302153000", "20240229090500"]),
        ("ts", ["1709393400", "1709197500"]),
        ("created_at", ["1709393400000", "1709197500000"]),
        ("date", ["45353.6458", "45351.3785"]),
    ],
)
def test_a_date_gives_its_hour_and_weekday_in_training_alone_and_in_the_export(name, cells):
    schema, [chunk] = read(table(**{name: [*cells, ""]}))
    expected = [["15:00", "09:00", ""], ["Saturday", "Thursday", ""]]
    assert schema.columns.categorical == (f"hour of {name}", f"weekday of {name}")
    assert [text.to_pylist() for text in chunk.cells.texts] == expected
    alone, _ = schema.columns.read(next(pieces.pieces_to_score([{name: cells[0]}], [name])))
    assert [text.to_pylist() for text in alone.texts] == [["15:00"], ["Saturday"]]
    exported = graph_cells.parts_of(graph_cells.tf.constant([*cells, ""]), schema.columns.dates[name])
    assert [part.numpy().astype(str).tolist() for part in exported] == expected


def test_later_rows_settle_the_order_of_day_and_month(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 2)
    _, spool = read(table(on=["01/02/2024", "01/03/2024", "01/13/2024"]))
    assert next(iter(spool)).cells.texts[1].to_pylist() == ["Tuesday", "Wednesday"]


def test_the_rows_are_dated_by_the_event_and_large_numbers_need_a_name_to_be_dates():
    day = pd.date_range("2024-01-01", periods=30)
    dates = {"first_seen": day - pd.Timedelta(days=99), "shown": day, "expires": day + pd.Timedelta(days=9)}
    rows = table(**dates, bought=day.where(day.day > 25), bytes=1709393400 + 7 * np.arange(30))
    assert (read(rows)[0].time, read(rows, time="Expires")[0].time) == ("shown", "expires")
    assert read(rows)[0].roles["bytes"] == "numeric"
    counted = table(day=np.arange(30) // 10, site="a")
    assert (read(counted)[0].time, read(counted[::-1])[0].time) == ("day", "")


@pytest.mark.parametrize(
    "write",
    ["|".join, "; ".join, ",".join, str, lambda items: items, lambda items: str(np.array(items, int))],
    ids=["bars", "semicolons", "commas", "written lists", "real lists", "arrays"],
)
def test_many_valued_cells_are_sets_of_items(write):
    cells = [["1", "22"], ["22", "1", "1"], ["3"], [], ["3", "1"], ["22", "3"], ["22"], ["1", "22", "3"]]
    schema, [chunk] = read(table(tags=[write(cell) for cell in cells]))
    assert schema.roles == {"tags": "many-valued"}
    vocabulary = Vocabulary.of_numbers((), ("tags",), chunk.cells.numbers, ["tags"]).with_values(
        [chunk.cells], 1
    )
    ids = vocabulary.encode(chunk.cells)
    assert [{*vocabulary.values.take(row).to_pylist()} - {""} for row in ids] == [set(cell) for cell in cells]
    assert dict(zip(vocabulary.values.to_pylist(), vocabulary.count, strict=True))["1"] == 4


def test_a_comma_within_one_value_makes_no_list_and_spaces_do_when_asked():
    rows = table(
        city=["Paris, France", "Lyon, France", "Rome, Italy", "Oslo"], words=["a b", "b", "c a", "c"]
    )
    assert set(read(rows)[0].roles.values()) == {"categorical"}
    assert read(rows, many_valued="words")[0].columns.lists == {"words": " "}


@pytest.mark.parametrize("side", [{"deep": "none"}, {"wide": "none"}], ids=["wide", "deep"])
def test_an_item_is_learned_wherever_it_stands_and_in_new_company(once, side):
    def tagged(rows, seed):
        rng = np.random.default_rng(seed)
        tags = [rng.choice(40, rng.integers(1, 7), replace=False) for _ in range(rows)]
        good, phone = np.array([min(own) < 4 for own in tags]), rng.random(rows) < 0.5
        return pd.DataFrame(
            {
                "tags": ["|".join(f"t{tag}" for tag in own) for own in tags],
                "device": np.where(phone, "phone", "desk"),
                "label": rng.random(rows) < np.where(good & phone, 0.9, 0.1),
            }
        )

    run = train_criteo(tagged(3000, 0), crosses=[("tags", "device")] * ("deep" in side), save=False, **side)
    rows = [{"tags": tags, "device": "phone"} for tags in ("t9|t2|t30", "t9|t30")]
    with_it, without = run.predict(rows)
    assert with_it > 0.5 > 0.3 > without
    if "deep" in side:
        top = run.strongest_crosses(4)[:4]
        assert set(top["second"]) == {f"tags = t{tag}" for tag in range(4)}


@pytest.mark.parametrize(
    "path",
    [
        "data/day=2015-02-{day:02}/part-0000{part}-99c339d5-20240101-c000.snappy.parquet",
        "day_{day}/part-{part}.snappy.parquet",
        "year=2015/month=02/day={day}/{part}.parquet",
        "2015-02-{day:02}/clicks{part}.parquet",
    ],
)
def test_a_folder_for_each_day_is_one_table_in_order_also_when_kept(tmp_path, path):
    folder = tmp_path / "logs"
    for day in (9, 10, 11):
        for part in (0, 1):
            (file := folder / path.format(day=day, part=part)).parent.mkdir(parents=True, exist_ok=True)
            table(x=[day + 0.5] * 2).to_parquet(file)
            (file.parent / "_SUCCESS").touch()
    (folder / "README.md").write_text("About")
    assert find.add_click_table(folder) == find.add_click_table(folder) == "logs"
    for source in (folder, find.CLICK_TABLES.require("logs")):
        found = [(chunk.cells.numbers[0, 0], chunk.times[0]) for chunk in read(source)[1]]
        assert found == [(9.5, 0), (9.5, 0), (10.5, 1), (10.5, 1), (11.5, 2), (11.5, 2)]


def test_folders_that_are_not_days_are_not_joined(tmp_path):
    for name in ("train", "test"):
        (tmp_path / "logs" / name).mkdir(parents=True)
        table(x=[1, 2]).to_parquet(tmp_path / "logs" / name / "part-0.parquet")
    with pytest.raises(RecsysError, match=r"holds test/part-0\.parquet, train/"):
        read(tmp_path / "logs")


def test_the_command_that_adding_prints_trains_and_predict_keeps_ids(once, tmp_path, capsys):
    ids = ["007", "-x7Qa", "=1+1", *map(str, range(10**19, 10**19 + 57))]
    rows = pd.DataFrame({"id": ids, "site": list("abc") * 20, "the result": ["a win", "lost", "lost"] * 20})
    rows.to_csv(path := tmp_path / "ads.csv", index=False)
    assert main(["data", "add", str(path)]) == 0
    assert main([*shlex.split(capsys.readouterr().err.split("recsys ")[1]), "--name", "ads"]) == 0
    assert "A click is a row whose the result is a win." in capsys.readouterr().err
    assert main(["predict", str(path), "--run", "ads", "--keep", "id", "--keep", "site"]) == 0
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"id": str})
    assert printed.columns.tolist() == ["id", "site", "probability"]
    assert printed["id"].tolist() == [*ids[:2], "'=1+1", *ids[3:]]


def test_kept_columns_keep_their_type_and_a_frames_index(shop_run, shops):
    rows = shops(3).assign(view_id=pd.array([2**60 + 1, None, 5])).set_axis([7, 8, 9])
    kept = shop_run.predict(rows, keep="view_id")
    assert kept["view_id"].to_dict() == {7: 2**60 + 1, 8: None, 9: 5}
    assert kept["probability"].tolist() == shop_run.predict(rows).tolist()
    assert shop_run.predict(shops(2).to_dict("records"), keep=["view_id", "Shop"]).shape == (2, 3)
    assert shop_run.predict(rows[:0], keep="view_id").columns.tolist() == ["view_id", "probability"]
    with pytest.raises(RecsysError, match="has no column order"):
        shop_run.predict(rows, keep="order")
