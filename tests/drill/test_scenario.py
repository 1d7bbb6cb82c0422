import re
from pathlib import Path

import numpy as np
import pytest

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.common.settings import Table
from musterpoint.drill.deck import deck_from
from musterpoint.drill.routes import paths_to, steps_of
from musterpoint.drill.scenario import SCENARIOS, load_scenario

STORED = Path(__file__).parents[1] / "stored" / "v1" / "scenario.toml"


def edited(tmp_path, old, new):
    text = STORED.read_text()
    assert old in text
    (path := tmp_path / "drill.toml").write_text(text.replace(old, new, 1))
    return path


def walk(deck, start, station, avoid=()):
    steps, paths, areas = steps_of(deck), paths_to(deck, station, avoid), [deck.index[start]]
    while (step := paths.step[areas[-1]]) >= 0:
        areas.append(steps.target[step])
    return [deck.areas[area].name for area in areas]


def test_a_borrowed_deck_brings_its_site_and_starting_areas(tmp_path):
    path = tmp_path / "overboard.toml"
    path.write_text('deck = "gas-leak"\ntimeline = [{ at = 0, alarm = "MOB_ALARM" }]')
    ours, theirs = load_scenario(path), load_scenario("gas-leak")
    assert (ours.site, ours.start, ours.hazards) == (theirs.site, theirs.start, ())


def test_a_stored_scenario_opens_with_doors_in_shared_walls():
    scenario = load_scenario(STORED)
    assert scenario.start == ("Cabins",)
    assert [signal.alarm for signal in scenario.openings] == ["GPA", "PAPA"]
    assert scenario.deck.door("Corridor", "Cabins") == (20, 6)
    assert scenario.deck.threats == {"SMK_MSHA": ("Mess",)}
    assert scenario.hazards[0].density_at([0, 120, 999]).tolist() == [0, 3, 5]


def test_the_default_has_the_articles_primary_and_secondary_routes():
    scenario = load_scenario()
    for cabin in scenario.start:
        assert scenario.deck.area(cabin).level == "C"
        assert "MAIN_STAIRS_A" in walk(scenario.deck, cabin, "MESSHALL")
        assert "EXTERNAL_STAIRS_A" in walk(scenario.deck, cabin, "LIFEBOAT")
        assert "MAIN_STAIRS_A" not in walk(scenario.deck, cabin, "MESSHALL", ["MAIN_STAIRS"])


@pytest.mark.parametrize("name", SCENARIOS)
def test_routes_match_plain_relaxation_and_the_deck_reads_back(name):
    scenario = load_scenario(name)
    deck = scenario.deck
    assert deck_from(Table(deck.to_data(), "deck"), scenario.site) == deck
    for station in scenario.site.stations:
        cost = {area.name: 0 if area.station == station else np.inf for area in deck.areas}
        for _ in deck.areas:
            for (one, other), _door, length in deck.ways:
                cost[one] = min(cost[one], cost[other] + length)
                cost[other] = min(cost[other], cost[one] + length)
        assert paths_to(deck, station).cost == pytest.approx(list(cost.values()))


def test_a_deck_is_borrowed_from_a_file_beside_the_scenario(tmp_path):
    (tmp_path / "plan.toml").write_text(STORED.read_text())
    (tmp_path / "drill.toml").write_text('deck = "plan.toml"\ntimeline = [{at = 0, alarm = "gpa"}]')
    scenario = load_scenario(tmp_path / "drill.toml")
    assert scenario.deck.areas == load_scenario(STORED).deck.areas
    assert tmp_path / "plan.toml" in scenario.files


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "upgrade Musterpoint"),
        ("duration", "duraton", "did you mean duration"),
        ('alarm = "PAPA"', 'alarm = "PAPPA"', "timeline[2].alarm: 'PAPPA' is not known"),
        ("at = 60", "at = 600", "not within the drill's duration"),
        ('at = 60, alarm = "PAPA"', "at = 60, all_clear = true", "must come last"),
        ('alarm = "GPA"', 'alarm = "GPA", announcement = "PA_GPA"', "exactly one of"),
        ("[150, 5]", "[80, 5]", "times must increase"),
        ("[[90, 1], [150, 5]]", "3", "[seconds, density] pairs"),
        ('["Corridor", "Boats"]', '["Corridor", "Boat"]', "did you mean Boats"),
        ('{ between = ["Corridor", "Boats"] },', "", "no way leads to LIFEBOAT from Cabins"),
        (', station = "LIFEBOAT"', "", 'no area has station = "LIFEBOAT"'),
        ('name = "Boats"', 'name = "mess"', "already used"),
        ("[30, 6, 40, 14]", "[30, 6, 40]", "deck.areas[4].box"),
        ('kind = "cabin"', 'kind = "room"', "where people start"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_scenario(edited(tmp_path, old, new))


def test_a_deck_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DECK_AREAS", 3)
    with pytest.raises(LimitError, match="up to 3 areas"):
        load_scenario(STORED)
