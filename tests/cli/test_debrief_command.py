import json
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner

from musterpoint.cli.main import cli

SHEET = """\
participant,"L(GPA,T0)","HITR(MESSHALL,T0)","BST(GPA,T0)"
=1+1,1,1,1
<b>x</b>\x1b[2J,0,0,0
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("click.get_app_dir", lambda name: str(tmp_path / "settings" / name))
    Path("sheet.csv").write_text(SHEET)


def run(line):
    return CliRunner().invoke(cli, line.split(), catch_exceptions=False, color=True)


def test_names_stay_text_in_the_terminal_and_in_tables():
    result = run("debrief sheet.csv -o out.html --table out.csv")
    assert "<b>x</b>\\x1b[2J: likely misread" in result.output
    assert "\n=1+1" not in Path("out.csv").read_text(encoding="utf-8-sig")
    assert "<b>x</b>" not in Path("out.html").read_text()
    run("debrief sheet.csv -o out.html --table out.xlsx")
    cell = openpyxl.load_workbook("out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_exports_are_stable_and_the_table_links_accounts_to_names():
    assert "Made the key" in run("debrief sheet.csv -o a.html --xapi a.json").output
    assert "Made" not in run("debrief sheet.csv -o b.html --xapi b.json --table b.csv").output
    assert Path("a.json").read_text() == Path("b.json").read_text()
    account = json.loads(Path("a.json").read_text())[0]["actor"]["account"]["name"]
    assert f"=1+1,{account}," in Path("b.csv").read_text(encoding="utf-8-sig").replace('"', "")


def test_several_inputs_give_trends_and_any_can_be_detailed():
    assert run("debrief sheet.csv sheet.csv sheet.csv --drill 2 -o out.html").exit_code == 0
    page = Path("out.html").read_text()
    assert "drill 2 of 3" in page and 'id="trends"' in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sheet.csv -o sheet.csv", "also an input"),
        ("sheet.csv -o out.pdf", ".html"),
        ("sheet.csv -o out.html --table sheet.csv", "also an input"),
        ("sheet.csv missing.csv -o out.html", "missing.csv"),
        ("sheet.csv -o out.html --drill 0", "no drill 0"),
        ("sheet.csv -o out.html --held 2024-01-01", "need --xapi"),
        ("sheet.csv -o out.html --xapi x.json --held soon", "soon"),
        ("sheet.csv -o out.html --xapi x.json --xapi-home nowhere", "not an address"),
        ("sheet.csv -o out.html --xapi x.json --xapi-key typo.toml", "--new-key"),
        ("sheet.csv -o out.html --xapi x.json --xapi-key x.json --new-key", "also the key"),
        ("sheet.csv -o out.html --xapi x.json --xapi-key sheet.csv --new-key", "exists"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(line, message):
    result = run(f"debrief {line}")
    assert result.exit_code != 0 and message in result.output
    assert [path.name for path in Path().iterdir()] == ["sheet.csv"]
    assert Path("sheet.csv").read_text() == SHEET


def test_the_demo_says_where_its_debrief_is():
    result = run("demo")
    page = Path(result.output.rpartition("browser: ")[2].strip())
    assert page.parent == Path("musterpoint-demo").absolute()
    assert "P1G1" in result.output and "(simulated)" in result.output
    assert "Right station, wrong reason" in page.read_text()
    assert "cannot make this folder" in run("demo -o sheet.csv").output
