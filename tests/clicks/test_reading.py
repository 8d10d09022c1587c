import gzip
import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.clicks.config import ClickConfig
from recsys.datasets.clicks import find
from recsys.datasets.clicks.schema import infer_schema
from recsys.datasets.clicks.spool import Spool
from recsys.datasets.clicks.synthetic import generate_clicks
from recsys.datasets.sources import Upload
from recsys.errors import NotFoundError, RecsysError


def read(data, **fields):
    config, source = ClickConfig.of(**fields), find.find_clicks(data)
    schema = infer_schema(source, config)
    return schema, Spool(io.BytesIO(), source.pieces([schema.label]), schema)


def text(content):
    return Upload("clicks.csv", content.encode())


@pytest.fixture(scope="module")
def logs():
    frame = next(generate_clicks(60)).to_pandas().astype({f"I{n}": "Int64" for n in range(1, 14)})
    frame["C1"] = ["00000000", "12e45678", "0"] * 20
    return frame


def tarred(**members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(f"./{name}.txt")
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return Upload("dac.tar.gz", packed.getvalue())


def test_every_form_of_criteos_logs_reads_alike_and_hashes_stay_text(logs, tmp_path):
    original = logs.to_csv(sep="\t", header=False, index=False).encode()
    logs[:25].to_parquet(tmp_path / "part-2.parquet")
    logs[25:].astype(str).to_parquet(tmp_path / "part-10.parquet")
    (tmp_path / "_SUCCESS").touch()
    forms = [
        text(logs.to_csv(index=False)),
        text(logs[logs.columns[::-1]].to_csv(index=False, sep=";")),
        Upload("day_0", original),
        Upload("day_0.gz", gzip.compress(original)),
        tarred(readme=b"About", train=original, test=b"1\t2"),
        Upload("logs.parquet", logs.to_parquet()),
        tmp_path,
    ]
    _, spool = read(logs)
    assert [read(form)[1].fingerprint for form in forms] == [spool.fingerprint] * len(forms)
    [chunk] = spool
    assert chunk.cells.texts[0].to_pylist()[:3] == ["00000000", "12e45678", "0"]
    np.testing.assert_array_equal(chunk.labels, logs["label"])
    np.testing.assert_array_equal(
        chunk.cells.numbers, logs.iloc[:, 1:14].to_numpy("float32", na_value=np.nan)
    )


def test_columns_are_inferred_and_open_to_correction(shops):
    table = shops(300).assign(area=["01234", "98765", "55555"] * 100, n=range(300), paid=[1, 2, 3] * 100)
    table["session"] = [f"s{row}" for row in range(300)]
    schema, _ = read(text(table.to_csv(index=False)), label="Clicked")
    assert schema.having("numeric") == ("price",)
    assert schema.having("categorical") == ("Ad ID", "area", "device", "paid", "shop")
    assert schema.having("ignored") == ("n", "session", "view_id")
    assert "Numeric columns: price." in schema.notices()

    schema, _ = read(table, label="clicked", numeric="paid,ad_id", ignore="price")
    assert [schema.roles[name] for name in ("paid", "Ad ID", "price")] == [
        "numeric",
        "numeric",
        "ignored",
    ]


def test_a_category_has_one_spelling_whatever_its_type():
    typed = pd.DataFrame({"label": [True, False], "ad_id": [12345678901.0, np.nan], "new": [True, False]})
    saved = text("label,ad_id,new\n1.0,12345678901.0,TRUE\n0.0,,False\n")
    assert read(typed)[1].fingerprint == read(saved)[1].fingerprint


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("label,x\n1,a\n2,b\n0,c\n" + "1,a\n0,b\n" * 9, {}, r"line 3: the label column label holds '2'"),
        ("label,x\n1,a\n\n,b\n", {}, r"line 4: the label column label holds an empty cell"),
        ("x,bought\na,1\nb,0\n", {}, r"no column label.*--label, perhaps bought"),
        ("label,x\n", {}, "has no rows"),
        ("label,x\n" + "".join(f"1,${n}.5\n" for n in range(40)), {}, "column x holds numbers with a unit"),
        ("1\t3.157" + "\t7" * 12 + "\tab" * 26, {}, "line 1: '3.157' .* thousands"),
        ("My logs\n" + ("1" + "\t7" * 13 + "\tab" * 26 + "\n") * 3, {}, "text above Criteo's rows"),
        ("label,x\n" + "".join(f"1,{n}.5\n" for n in range(40)) + "0,1O\n", {}, r"line 42: '1O' in the .* x"),
        ("label,x\n1,a\n", {"ignore": "y"}, "no column y"),
        ("label,x\n1,a\n", {"ignore": "x", "numeric": "x"}, "x is given two roles"),
        ("label,x,x\n1,a,b\n", {}, "two columns are called x"),
        ("PAR1 and no more", {}, "not a whole Parquet file"),
    ],
)
def test_a_mistake_is_named(content, fields, message):
    with pytest.raises(RecsysError, match=message):
        read(text(content), **fields)


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("pyarrow.parquet.ParquetFile.iter_batches", pa.ArrowTypeError),
        ("pyarrow.parquet.ParquetFile.__init__", pa.ArrowMemoryError),
        ("recsys.datasets.clicks.pieces.Piece", pa.ArrowInvalid),
    ],
)
def test_an_internal_error_is_not_blamed_on_a_parquet_file(target, fault, monkeypatch):
    def fail(*arguments, **options):
        raise fault("ours")

    whole = Upload("clicks.parquet", pd.DataFrame({"label": [0, 1], "x": ["a", "b"]}).to_parquet())
    monkeypatch.setattr(target, fail)
    with pytest.raises(fault, match="ours"):
        read(whole)


def test_an_archive_of_several_tables_asks_which():
    with pytest.raises(RecsysError, match=r"holds a\.txt, b\.txt"):
        read(tarred(a=b"label\n1\n", b=b"label\n0\n"))


CELLS = st.tuples(
    st.integers(0, 1),
    st.none() | st.floats(-1e6, 1e6, width=32),
    st.text('ab,;"é \n', max_size=5).map(str.strip),
)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(CELLS, min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_what_is_written_is_read(rows, separator):
    frame = pd.DataFrame(rows, columns=["label", "x", "word"]).astype({"x": float})
    saved = text(frame.to_csv(index=False, sep=separator, float_format="%.9e"))
    [chunk] = read(saved, numeric="x", categorical="word")[1]
    assert chunk.labels.tolist() == frame["label"].tolist()
    assert chunk.cells.texts[0].to_pylist() == frame["word"].tolist()
    np.testing.assert_array_equal(chunk.cells.numbers[:, 0], frame["x"].astype("float32"))


def test_without_the_sample_or_a_network_the_message_offers_both_ways_out(home):
    with pytest.raises(RecsysError, match="--data synthetic") as refusal:
        find.find_clicks()
    assert str(home / "criteo_sample.txt") in str(refusal.value)
    (home / "criteo_sample.txt").write_text("label,x\n1,a\n")
    assert find.find_clicks().path == home / "criteo_sample.txt"


def test_the_sample_is_downloaded_once_and_only_if_its_digest_is_right(tmp_path, monkeypatch):
    content = b"label,x\n1,a\n"
    (tmp_path / "sample").write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(find, "SAMPLE_URL", f"http://127.0.0.1:{server.server_port}/sample")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("RECSYS_OFFLINE")
        with pytest.raises(RecsysError, match=r"wrong digest.*--data synthetic"):
            find.find_clicks()
        assert find.list_click_tables() == []
        monkeypatch.setattr(find, "SAMPLE_DIGEST", hashlib.sha256(content).hexdigest())
        find.find_clicks()
        server.shutdown()
    assert find.find_clicks("criteo_sample").path.read_bytes() == content


def test_a_kept_table_is_never_overwritten_unasked():
    first, second = Upload("My Ads.csv", b"label,x\n1,a\n"), Upload("My Ads.tsv", b"label\tx\n1\ta\n0\tb\n")
    assert find.add_click_table(first) == find.add_click_table(first) == "My-Ads"
    with pytest.raises(RecsysError, match="different click table"):
        find.add_click_table(second)
    with pytest.raises(RecsysError, match="Cannot call"):
        find.add_click_table(second, "../out")
    assert read("My-Ads")[1].rows == 1
    find.add_click_table(second, replace=True)
    assert (find.list_click_tables(), read("My-Ads")[1].rows) == (["My-Ads"], 2)
    find.remove_click_table("My-Ads")
    with pytest.raises(NotFoundError, match="synthetic"):
        find.find_clicks("My-Ads")
