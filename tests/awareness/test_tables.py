import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from musterpoint.awareness.tables import read_table, write_table, write_workbook
from musterpoint.awareness.tables.writing import guarded
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError

known = {"name", "note", "L(GPA,T0)"}.__contains__
AWKWARD = [
    "=1+1",
    "'=x",
    "+a",
    "-b",
    "@c",
    "-5",
    "'-5",
    'a,"b"\nc',
    "\x1b[31mred",
    "<r>x</r>",
    "007",
]


def rows(source, **options):
    table = read_table(source, known, **options)
    return list(zip(*(table.column(i) for i in range(len(table.headers))), strict=True))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for place, value in cells.items():
            sheet[place] = value
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        'name,note\nA,"x, y"\nB,\n',
        '\ufeffname,note\r\nA,"x, y"\r\nB,\r\n',
        'name,note\rA,"x, y"\rB',
        "name;note\nA;x, y\nB;\n",
        "sep=;\nname;note\nA;x, y\nB;\n",
        "name\tnote\nA\tx, y\nB\t\n",
        "name | note\nA | x, y\nB |  \n",
        'Drill 4, C deck, night\n"two\nlines"\n\nname,note\n\nA,"x, y"\n,\n , \nB,\n\n',
        ' name , note \n A , "x, y" \nB,\n',
        'name,note\nA,"x, y",\nB,,,,\n',
        'name,note\nA,"x, y"\nname,note\nB,\n',
    ],
)
def test_ways_of_saving_give_the_same_cells(text):
    assert rows(text.encode()) == [("A", "x, y"), ("B", None)]


def test_a_name_split_at_its_comma_is_mended():
    table = read_table(b"name,L(GPA,T0),note\nA,1,z\n", known)
    assert table.headers == ("name", "L(GPA,T0)", "note")
    assert table.column(2).to_list() == ["z"]


def test_inch_marks_do_not_swallow_rows():
    assert rows(b'name,note\nA,5" pipe\nB,6"\nC,\n') == [("A", '5" pipe'), ("B", '6"'), ("C", None)]


def test_places_count_title_and_empty_rows(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S={"B2": "Title", "B4": "name", "C4": "note", "C6": 1})
    assert read_table(path, known).cell(0, 1) == "cell C6"
    table = read_table(b'Title\n\nname,note\nA,"x\ny"\n\nB,z\n', known, name="f.csv")
    assert table.place(1, 1) == "f.csv, cell B6 (row 6, column note)"
    assert table.place(None, 0) == "f.csv, cell A3"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"name,note\nA,x,y\n", "cell C2.*more cells"),
        (b'name,note\nA,x\nB,"y\nC,z\n', "row 3.*quotation mark"),
        (b"name,note\nA,\xe5\n", ":2: this is not UTF-8"),
        ("name,note".encode("utf-16-le"), "not a table of text"),
        (b"PK\x03\x04 cut short", "not a readable XLSX"),
        (b"\xd0\xcf\x11\xe0", "save it as XLSX"),
    ],
)
def test_bad_files_name_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, known)


def test_the_worksheet_with_the_table_is_found_and_two_are_ambiguous(tmp_path):
    day, night = ({"A1": "name", "B1": "note", "A2": who} for who in "DN")
    assert rows(workbook(tmp_path / "a.xlsx", Cover={"A1": "Drill"}, Day=day)) == [("D", None)]
    both = workbook(tmp_path / "b.xlsx", Day=day, Night=night)
    with pytest.raises(InputError, match="Day, Night each hold a table"):
        rows(both)
    assert rows(both, worksheet="Night") == [("N", None)]
    with pytest.raises(InputError, match="did you mean Night"):
        rows(both, worksheet="Nite t")


def test_a_formula_error_is_not_a_blank(tmp_path):
    path = workbook(tmp_path / "a.xlsx", S={"A1": "name", "B1": "note", "A2": 7, "B2": "#REF!"})
    assert rows(path) == [("7", "#REF!")]


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(LimitError, match="cells"):
        rows(workbook(tmp_path / "a.xlsx", S={"A1": "name", "XFD1048576": "stray"}))
    with pytest.raises(LimitError, match="columns"):
        rows(b"name" + b",a" * limits.TABLE_COLUMNS)
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(LimitError, match="unpacks"):
        rows(tmp_path / "b.xlsx")
    with pytest.raises(LimitError, match="write CSV"):
        write_table(pl.DataFrame({"n": np.zeros(limits.WORKSHEET_ROWS)}), tmp_path / "c.xlsx")


def test_frames_of_any_type_become_text():
    frame = pd.DataFrame({"name": ["A", "B"], "n": [1, np.nan], "mixed": [True, " x "]})
    expected = [("A", "1", "True"), ("B", None, "x")]
    assert rows(frame) == rows(frame.set_index("name")) == expected
    assert rows(pl.DataFrame({"name": [1, 2], "n": [0.5, np.nan]})) == [("1", "0.5"), ("2", None)]


@pytest.mark.parametrize("kinds", [1, 4, 40])
def test_distinct_agrees_with_the_column(kinds):
    cells = np.random.default_rng(0).choice([None, *(f" {n}" for n in range(kinds - 1))], 200)
    table = read_table(pl.DataFrame({"name": range(200), "note": cells.tolist()}), known)
    texts, codes = table.distinct(1)
    assert [texts[code] for code in codes] == table.column(1).to_list()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
def test_written_text_reads_back_the_same(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    write_table(pl.DataFrame({"name": AWKWARD, "note": AWKWARD, "=head": 1}), path)
    assert rows(path) == [(text, text, "1") for text in AWKWARD]
    assert read_table(path, known).headers[2] == "=head"


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.text("a1=+-@'\", ;\n\t(", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_text_survives_csv(texts):
    frame = pl.DataFrame({"name": texts, "note": texts})
    assert rows(guarded(frame).write_csv().encode()) == frame.rows()


def test_no_formula_reaches_a_spreadsheet(tmp_path):
    frame = pl.DataFrame({"=a": ["=1+1", " @b", "-5", "{=A1}", "http://example.org"]})
    assert guarded(frame).write_csv().splitlines()[:4] == ["'=a", "'=1+1", "' @b", "-5"]
    write_workbook({"S": frame}, tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx")["S"]["A"]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [
        (text, "s", None) for text in ["=a", *frame["=a"]]
    ]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_text("earlier")
    with pytest.raises(LimitError, match="too long"):
        write_table(pl.DataFrame({"note": ["x" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
