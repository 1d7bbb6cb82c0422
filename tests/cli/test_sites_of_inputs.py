"""An input is read on the site, and under the alarms, that it comes from."""

import json
from dataclasses import replace

import polars as pl
import pytest
from click.testing import CliRunner

from musterpoint.awareness import Validation, assess, explain, load_site, train
from musterpoint.awareness.site import parse_site
from musterpoint.cli.main import cli
from musterpoint.common.errors import InputError
from musterpoint.drill import load_input, load_scenario, simulate


def test_observations_of_a_built_in_site_need_no_site(tmp_path):
    simulate("gas-leak", crew=6).write(tmp_path)
    sheet, site = tmp_path / "observations.csv", load_site("gas-platform")
    assessment = assess(sheet)
    assert assessment.frame().equals(assess(sheet, site=site).frame())
    assert explain(assessment.sheet, "P1").vocabulary.site == site
    assert "2(GAS_ALARM)" in train(sheet, validation=Validation("none")).profile.weights


def test_a_changed_site_is_not_taken_for_the_built_in_one_of_its_name(tmp_path):
    own = parse_site(load_site("platform").to_toml().replace("the general alarm", "the bell"))
    simulate(replace(load_scenario(None), site=own), crew=3).write(tmp_path)
    for call in (assess, train):
        with pytest.raises(InputError, match=r"platform\.toml; give its file with --site"):
            call(tmp_path / "observations.csv")
    assert assess(tmp_path / "observations.csv", site=own).model.site == own


def test_a_site_column_may_hold_places_but_not_two_sites():
    def sheet(*sites):
        return pl.DataFrame({"participant": ["A", "B"], "Site": sites, "L(GPA,T0)": [1, 0]})

    assert assess(sheet("North Field", "South Field")).model.site.name == "platform"
    assert assess(sheet("Gas-Platform", None)).model.site.name == "gas-platform"
    with pytest.raises(InputError, match="different sites"):
        assess(sheet("platform", "gas-platform"))


def test_a_missed_alarm_is_the_persons_own_and_not_the_commonest(tmp_path):
    lines = ["time,participant,event,subject", "0,A,alarm,PAPA", "9,A,threat,SMK_VENT"]
    lines += [line for who in "BC" for line in (f"0,{who},alarm,GPA", f"2,{who},pause,")]
    (tmp_path / "solo.csv").write_text("\n".join(lines))
    result = CliRunner().invoke(cli, ["explain", str(tmp_path / "solo.csv"), "a", "--json"])
    right = {belief["query"] for belief in json.loads(result.stdout)["beliefs"] if belief["right"]}
    assert right == {"R(PAPA,T0)", "HES(EVACUATE,T0)", "HSES"}


@pytest.mark.filterwarnings("ignore:.*The log ")
def test_somebody_elses_later_phase_does_not_sway_a_result():
    header, own = "time,participant,event,subject\n", "0,A,alarm,GPA\n9,A,threat,SMK_STAI\n"
    other = "0,B,alarm,GPA\n40,B,alarm,PAPA\n50,B,threat,SMK_VENT\n"
    alone, both = (load_input("log.csv", (header + x).encode()).sheet for x in (own, own + other))
    assert both.extras["phases"].to_list() == ["1", "2"]
    expected, found = (assess(sheet, "paper-d2").of("A") for sheet in (alone, both))
    assert {query: found[query] for query in expected} == pytest.approx(expected, abs=1e-12)
    first, second = (explain(sheet, "A", profile="paper-d2") for sheet in (alone, both))
    assert first.belief("HES(FIRE,T0)").effects == second.belief("HES(FIRE,T0)").effects
