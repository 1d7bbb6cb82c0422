import sys

from musterpoint.report.terminal import format_prose, format_table


def test_columns_align_and_escapes_stay_text():
    assert format_table(["who", "p"], [["\x1b[2J\nx", "0.5"], ["山田", "10.0"]]).splitlines() == [
        "who           p",
        "---------  ----",
        "\\x1b[2J x   0.5",
        "山田       10.0",
    ]
    assert format_prose("a\x1b[0m\rb") == "a\\x1b[0m\\rb"


def test_a_wide_table_is_cut_into_blocks(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "24")
    text = format_table(["who", *(f"column {n}" for n in range(4))], [["A", *"1234"]])
    assert max(map(len, text.splitlines())) <= 24
    assert [block.split()[-3:] for block in text.split("\n\n")] == [list("A12"), list("A34")]
