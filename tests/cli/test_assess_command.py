import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from musterpoint.awareness import assess
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.cli.main import cli
from musterpoint.report.article import format_article

ROOT = Path(__file__).parents[2]


def run(*words):
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


def test_the_table_shows_estimates_outcomes_and_scores():
    lines = [line.split() for line in run("assess", PARTICIPANTS).stdout.splitlines()]
    expected = f"{assess(PARTICIPANTS).of('P1G1')['R(GPA,T0)']:.2f}"
    assert ["P1G1", "1", expected, "y"] in [line[:4] for line in lines]
    assert lines[-1][:2] == ["all", "14"]


@pytest.mark.parametrize(("name", "read"), [("a.csv", pl.read_csv), ("a.XLSX", pl.read_excel)])
def test_tables_hold_a_column_for_each_query(tmp_path, name, read):
    assert (
        run("assess", PARTICIPANTS, "--profile", "paper-d1", "-o", tmp_path / name).exit_code == 0
    )
    written, expected = read(tmp_path / name), assess(PARTICIPANTS, "paper-d1")
    assert written.columns[:3] + written.columns[-1:] == [
        "participant",
        "group",
        "R(GPA,T0)",
        "HSES",
    ]
    assert written[:, 2:].to_numpy() == pytest.approx(expected.probabilities, abs=1e-6)


def test_json_is_the_python_value_in_the_stored_shape(tmp_path):
    run("assess", PARTICIPANTS, "-o", tmp_path / "a.json")
    written = json.loads((tmp_path / "a.json").read_text())
    expected = assess(PARTICIPANTS).of("P1G1")
    assert written["people"][0]["probabilities"] == pytest.approx(expected, abs=1e-6)
    stored = json.loads((ROOT / "tests/stored/v1/assessment.json").read_text())
    assert (written["format"], written.keys()) == (stored["format"], stored.keys())
    assert written["people"][0].keys() == stored["people"][0].keys()
    assert written["people"][2]["observed"] == stored["people"][2]["observed"]


def test_an_input_is_never_overwritten(tmp_path):
    sheet = shutil.copy(PARTICIPANTS, tmp_path)
    result = run("assess", sheet, "-o", sheet)
    assert (result.exit_code, Path(sheet).read_bytes()) == (1, PARTICIPANTS.read_bytes())
    assert "must end in .csv" in run("assess", sheet, "-o", tmp_path / "a.txt").stderr


def test_an_ambiguous_sheet_needs_the_option():
    sheet = ROOT / "examples/ticked-sheet.csv"
    refused = run("assess", sheet)
    assert refused.exit_code == 1
    assert "ambiguous" in refused.stderr
    one, other = (run("assess", sheet, "--blanks", word) for word in ("false", "unobserved"))
    assert one.exit_code == other.exit_code == 0
    assert one.stdout != other.stdout


def test_names_cannot_drive_the_terminal(tmp_path):
    name, sheet = "\x1b]0x\x07[bold]", tmp_path / "s.csv"
    sheet.write_text(f"participant;L(GPA,T0);\x1bc\n{name};1;{name}\n")
    for words in (["assess", sheet], ["explain", sheet, name], ["explain", sheet, "x[bold]"]):
        output = run(*words).output
        assert "\\x1b]0x\\x07[bold]" in output
        assert "\x1b" not in output


def test_what_ifs_may_follow_one_flag_or_several():
    changes = ["ST(SMK_STAI,T0)=1", "ST(SMK_STAI,T1)=0"]
    words = ["explain", PARTICIPANTS, "P1G1", "--profile", "paper-d1", "--set", changes[0]]
    assert run(*words, changes[1]).stdout == run(*words, "--set", changes[1]).stdout
    beliefs = json.loads(run(*words, changes[1], "--json").stdout)["beliefs"]
    found = {belief["query"]: belief["probability"] for belief in beliefs}
    assert found["HES(FIRE,T1)"] == pytest.approx(0.46, abs=0.03)


def test_a_log_is_assessed_and_explained(tmp_path):
    log = ROOT / "examples/events.csv"
    run("assess", log, "-o", tmp_path / "a.csv")
    first = pl.read_csv(tmp_path / "a.csv").row(0, named=True)
    text = run("explain", log, first["participant"]).stdout
    assert f"Recognised the general alarm in phase 1: {first['R(GPA,T0)']:.2f}" in text


def test_the_articles_table_puts_three_figures_side_by_side():
    ours = f"{assess(PARTICIPANTS).of('P1G1')['HES(FIRE,T1)']:.2f}"
    lines = [line.split()[:5] for line in format_article().splitlines()]
    assert ["P1G1", "HES(FIRE,T1)", "yes", ours, "0.74"] in lines
