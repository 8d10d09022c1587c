import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys.datasets import limits, sources
from recsys.datasets.tables import rows
from recsys.datasets.tables.reader import Column, Upload, iter_table, read_header, read_table
from recsys.errors import NotFoundError, RecsysError

COLUMNS = [
    Column("id", ("item id",)),
    Column("title", ("name",)),
    Column("stars", kind="number"),
    Column("when", kind="time", required=False),
]
CLEAN = 'id,title,stars,when\n007,"Amélie, Le",4.5,86400\n12e45,NA,3,172800\n3,None,,\n'
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "12e45", "3"],
        "title": ["Amélie, Le", "NA", "None"],
        "stars": [4.5, 3, np.nan],
        "when": [86400, 172800, np.nan],
    }
)
SEMICOLONS = "id;title;stars;when\n007;Amélie, Le;4,5;86400\n12e45;NA;3;172800\n3;None;;\n"
SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "blank lines at the end": CLEAN + "\n\n",
    "bare separators": CLEAN + ",,,\n,,,\n",
    "title above": "My films,,,\n,,,\n" + CLEAN,
    "title that is a column's name": "Stars\n" + CLEAN,
    "comments above": "# Exported: today, at noon\n" + CLEAN,
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "decimal commas": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "double colons": SEMICOLONS.replace(";", "::"),
    "spaces": SEMICOLONS.replace(";", " ; "),
    "space before a quote": CLEAN.replace(',"', ', "'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("when,", "when"),
    "header words": CLEAN.replace("id,title,stars", "Item_ID, NAME ,Stars"),
    "order, extras": 'when,x,stars,title,id\n86400,a,4.5,"Amélie, Le",007\n172800,b,3,NA,12e45\n,c,,None,3',
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


def upload(content):
    return Upload("films.csv", content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(form):
    frame = read_table(upload(SAVED_AS[form]), COLUMNS).frame
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), EXPECTED)


def test_the_index_is_the_line_on_which_a_row_starts():
    table = read_table(upload('Films\n\nid,name,stars\n1,"two\nlines",3\n\n2,b,4\n'), COLUMNS)
    assert table.frame["title"].to_dict() == {4: "two\nlines", 7: "b"}
    assert table.headers == {"id": "id", "title": "name", "stars": "stars"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "films.csv is empty"),
        ("id,stars\n1,2\n", "line 1: there is no column title .*id, stars"),
        ("id,title,stars,stars\n1,a,2,3\n", "two columns are called stars"),
        ("id,title,stars\n1,a,2\n2,b, c,3\n", "line 3: expected 3 fields, found 4"),
        ("id,title,stars\n1,a,2\n2,b, 1999,\n", "line 3: expected 3 fields, found 4"),
        ("id,title,stars\n1,a,2\n\n2,b", "line 4: expected 3 fields, found 2.*cut short"),
        ('id,title,stars\n1,"a,2\n2,"b,3\n3,c,4\n', "line 2: a quote opens"),
        ('id,stars,title\n1,2,a\n2,3,"b', "line 3: a quote opens"),
        ("id,title,stars\n1,a,2\n\n2,b,good\n", "line 4: 'good' in column stars is not a number"),
        ("id,title,stars\n1,a\0,2\n", "line 2: it holds a NUL"),
        (b"PK\x03\x04\x14\x00", "not a text table.*spreadsheet"),
        # The header's time would be in the test's id, which every worker must collect alike.
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
        (",".join(map(str, range(limits.MAX_COLUMNS + 1))), "more than 2,000 columns"),
        ("x" * (limits.MAX_LINE_CHARACTERS + 1), "a line of more than"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_broken_file_names_the_line_and_the_cause(content, message):
    with pytest.raises(RecsysError, match=message):
        read_table(upload(content), COLUMNS)


def test_a_missing_file_is_not_found(tmp_path):
    with pytest.raises(NotFoundError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(RecsysError, match="not a regular file"):
        read_table(Path(tmp_path))


def test_a_file_with_none_of_the_optional_columns_has_rows_but_no_cells():
    frame = read_table(upload("a,b\n1,2\n3,4\n"), [Column("c", required=False)]).frame
    assert (frame.index.tolist(), list(frame)) == ([2, 3], [])


def test_names_are_used_only_when_there_is_no_header():
    names = ["id", "title", "stars", "when"]
    headless = read_table(upload('1::"Up": A, B::4\n2::Title::3\n'), COLUMNS, names=names).frame
    assert headless.to_dict("list") == {"id": ["1", "2"], "title": ['"Up": A, B', "Title"], "stars": [4, 3]}
    headed = read_table(upload("stars,title,id\n4,Up,1\n"), COLUMNS, names=names).frame
    assert headed.loc[2].tolist() == ["1", "Up", 4]
    assert not read_header(upload("1\ta\t2\t3\n"), names=names).has_header


def test_all_columns_stay_text_until_converted():
    table = read_table(upload("Report,,,\nlabel,C1,I1,x\n0,00000000,1,\n1,12e45678,oops,\n"))
    assert table.frame["C1"].tolist() == ["00000000", "12e45678"]
    assert table.convert("label", "number").to_dict() == {3: 0, 4: 1}
    with pytest.raises(RecsysError, match="line 4: 'oops' in column I1"):
        table.convert("I1", "number")


def test_the_first_synonym_present_wins():
    column = Column("seen", ("Watched Date", "Date"))
    assert read_table(upload("Date,Watched Date\na,b\n"), [column]).frame["seen"].tolist() == ["b"]


def test_valid_utf8_is_never_taken_for_windows_1252():
    title = "苟浪哄滴" * 4
    assert read_table(upload(f"id,title,stars\n1,{title},2\n"), COLUMNS).frame["title"].tolist() == [title]


@pytest.mark.parametrize("sample", range(20, 26))
def test_the_encoding_sample_may_end_inside_a_character(monkeypatch, sample):
    monkeypatch.setattr(sources, "ENCODING_SAMPLE_BYTES", sample)
    assert read_table(upload("id,title,stars\n1,千と千尋,2\n"), COLUMNS).frame["title"].tolist() == [
        "千と千尋"
    ]


def test_an_upload_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", limits.MB)
    with pytest.raises(RecsysError, match="larger than 1 MB, the limit for an upload"):
        read_table(upload(b"a,b\n" * limits.MB))


@pytest.mark.parametrize("row", [b"1,2\n", b"\n"])
def test_a_gzip_bomb_is_refused_part_way(monkeypatch, row):
    monkeypatch.setattr(limits, "RATIO_FREE_BYTES", 1000)
    with pytest.raises(RecsysError, match="unpacks to more than 200 times"):
        read_table(upload(gzip.compress(b"a,b\n" + row * limits.MB)))


CELLS = st.text(st.sampled_from(list("ab1 ,;\t|\"'\n#é千:.\\")), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(CELLS, st.floats(-1e6, 1e6), st.booleans()), min_size=1, max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 120),
)
def test_what_the_csv_module_writes_is_read_back_in_blocks_of_any_size(
    data, separator, quoting, encoding, size
):
    text, lines = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["stars", "title", "id"])
    for number, (title, stars, gap) in enumerate(data):
        text.write("\r\n" * gap)
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([f"{stars:.4f}", title, number])
    source = upload(text.getvalue().encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "BLOCK_CHARACTERS", size)
        patch.setattr("recsys.datasets.tables.reader.HEAD_LINES", 1 + size % 2 * 60)
        pieces = pd.concat([table.frame for table in iter_table(source, COLUMNS)])
        whole = read_table(source, COLUMNS).frame
    for frame in (pieces, whole):
        assert frame.index.tolist() == lines
        assert frame["title"].tolist() == [title.strip() for title, _, _ in data]
        assert frame["stars"].tolist() == [round(stars, 4) for _, stars, _ in data]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.one_of(st.binary(max_size=5), CELLS.map(str.encode)))
def test_damage_gives_a_table_or_a_message_that_names_the_file(place, removed, inserted):
    content = CLEAN.encode()
    try:
        frame = read_table(upload(content[:place] + inserted + content[place + removed :]), COLUMNS).frame
    except RecsysError as error:
        assert str(error).startswith("films.csv")
    else:
        assert len(frame) >= 2
