"""Tables in a terminal."""

from recsys.cli.output import table_lines


def test_columns_line_up_by_their_width_on_screen_and_text_stays_text():
    rows = [{"title": "七人の侍", "n": 5.0}, {"title": "[b]007\x1b[0m", "n": 12.5}, {"title": "1e3"}]
    assert table_lines(rows) == ["title           n", "七人の侍     5.00", "[b]007 [0m  12.50", "1e3"]


def test_a_table_without_rows_keeps_its_header():
    assert table_lines([], ["rank", "title"]) == ["rank  title"]
