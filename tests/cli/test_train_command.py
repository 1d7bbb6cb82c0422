import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from musterpoint.awareness import Agent, Stimulus, Validation, assess, load_profile, train
from musterpoint.cli.main import cli

COHORT = Path(__file__).parents[2] / "examples/simulated-cohort.csv"


def run(line):
    return CliRunner().invoke(cli, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(COHORT, tmp_path / "cohort.csv")
    monkeypatch.chdir(tmp_path)


def test_profiles_by_group_load_in_assess_and_in_agents():
    result = run("train cohort.csv -o crew.toml --by group --validation split --report crew.html")
    assert "80/20" in result.stdout
    assert "Group novice" in Path("crew.html").read_text(encoding="utf-8")
    expected = train(COHORT, validation=Validation("none")).profile
    assert load_profile("crew.toml").weights == expected.weights
    assert assess(COHORT, "crew.toml").scores()["all"].brier < assess(COHORT).scores()["all"].brier
    assert load_profile("crew-novice.toml").weights != load_profile("crew-trained.toml").weights
    agent = Agent("A", "crew-trained.toml")
    agent.step(0, [Stimulus("alarm", "GPA"), Stimulus("announcement", "PA_GPA")])
    assert agent.step(60).beliefs["HSES"] > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o cohort.csv", "also an input"),
        ("-o a.toml --report a.toml", "must end in .html"),
        ("-o a.toml --report missing/a.html", "no folder"),
        ("-o a.toml --by shift", "no column shift"),
        ("-o a.toml --folds 1", "at least 2 folds"),
        ("-o a.toml --rules missing.mln", "cannot read it"),
    ],
)
def test_a_refusal_writes_nothing(options, message):
    result = run(f"train cohort.csv {options}")
    assert result.exit_code == 1
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["cohort.csv"]


def test_template():
    assert run("template -o blank.xlsx --site gas-platform --alarms gpa,PAPA").exit_code == 0
    assert "--force" in run("template -o blank.xlsx").stderr
    assert "did you mean PAPA" in run("template -o other.xlsx --alarms PAPPA").stderr
