from pathlib import Path

import openpyxl
import pytest

from musterpoint.awareness import Vocabulary, assess, read_sheet
from musterpoint.common.errors import InputError, InputWarning
from musterpoint.mln import FALSE, TRUE, UNOBSERVED
from musterpoint.report.coding_sheet import write_coding_sheet

STORED = Path(__file__).parents[1] / "stored" / "v1"


def test_a_filled_coding_sheet_reads_back(tmp_path):
    path = tmp_path / "blank.xlsx"
    write_coding_sheet(path, "gas-platform", alarms=["gas alarm", "PAPA"])
    book = openpyxl.load_workbook(path)
    sheet, words = book["Observations"], Vocabulary("gas-platform")
    *headers, named = (cell.value for cell in sheet[2])
    assert named == "site: gas-platform"
    assert {"L(GAS_ALARM,T0)", "HFO(PA_PAPA,T1)", "HES(FIRE,T1)", "HSES"} < set(headers)
    assert not {"L(PAPA,T0)", "R(GPA,T0)", "HFO(PA_GAS,T1)"} & set(headers)
    assert [cell.value for cell in book["Codebook"]["A"]][1:] == headers
    (choices,) = sheet.data_validations.dataValidation
    assert str(choices.sqref) == f"D3:{sheet.cell(2, len(headers)).column_letter}{2**20}"
    for column, value in enumerate(["A", "1", None, *choices.formula1.strip('"').split(",")], 1):
        sheet.cell(3, column, value)
    book.save(path)
    with pytest.warns(InputWarning, match="delete the columns"):
        filled = read_sheet(path)
    assert (filled.site, filled.extras.columns) == (words.site, ["group", "notes"])
    assert filled.values[0, :4].tolist() == [TRUE, FALSE, UNOBSERVED, UNOBSERVED]


def test_a_sheet_that_may_hold_work_is_not_replaced(tmp_path):
    path = tmp_path / "coded.xlsx"
    path.write_text("a week of coding")
    with pytest.raises(InputError, match="--force"):
        write_coding_sheet(path)
    assert path.read_text() == "a week of coding"
    write_coding_sheet(path, replace=True)
    with pytest.raises(InputError, match="no participant under it"):
        read_sheet(path)


def test_the_stored_coding_sheet_opens():
    assert assess(STORED / "coding-sheet.xlsx").of("007")["R(GPA,T0)"] > 0.9
