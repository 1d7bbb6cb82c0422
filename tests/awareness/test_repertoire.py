from pathlib import Path

import numpy as np
import pytest

from musterpoint.awareness import Agent, Crew, Repertoire, Situation, Stimulus, load_profile
from musterpoint.common.errors import InputError

STORED = Path(__file__).parents[1] / "stored" / "v1"


def situation(truth, *cues):
    return Situation(cues, {"HSES": 0.9}, None, "MESSHALL", truth)


def curve(profile, site, alarms, told, people=12):
    """The share of phases understood in each of ten drills that offer only alarms."""
    right = np.zeros(10)
    for person in range(people):
        agent = Agent(f"P{person}", profile, site, seed=4)
        for drill in range(10):
            for phase, (alarm, truth) in enumerate(alarms.items()):
                time = 1000 * drill + 100 * phase
                agent.step(time, [Stimulus("alarm", alarm)])
                right[drill] += agent.step(time + 90).emergency == truth
            agent.debrief(told or list(alarms.values()))
    return right / people / len(alarms)


def test_a_novice_improves():
    right = curve("novice", "platform", {"GPA": "FIRE", "PAPA": "EVACUATE"}, None)
    assert right[0] < 0.2 and right[-3:].mean() > 0.6


def test_a_transferred_worker_improves_only_if_told_the_truth():
    profile, alarms = load_profile().with_alarms_of("platform"), {"GAS_ALARM": "TOXIC_GAS"}
    right = curve(profile, "gas-platform", alarms, None)
    assert right[0] == 0 and right[-3:].mean() > 0.85
    assert not curve(profile, "gas-platform", alarms, ["EVACUATE"], people=2).any()


def test_experience_does_not_make_an_agent_see_emergencies_everywhere():
    repertoire = Repertoire()
    repertoire.remember([situation("FIRE", "L(GPA)")] * 200)
    assert max(Agent("Ann", repertoire.learn()).state.beliefs.values()) < 0.1


def test_the_closest_situation_is_recalled_from_partial_cues():
    repertoire = Repertoire()
    met = [
        situation("FIRE", "L(GPA)", "ST(SMK_STAI)"),
        situation("EVACUATE", "L(PAPA)", "ST(SMK_STAI)", "ST(SMK_VENT)"),
        situation(None, "L(GPA)"),
    ]
    repertoire.remember(met)
    assert repertoire.recall(["listens(gpa)", "ST(SMK_STAI)"]) == [(met[0], 1)]
    assert repertoire.recall(["L(GPA)"], 5) == [(met[2], 1), (met[0], 1)]
    assert repertoire.recall({"ST(SMK_STAI)": True, "ST(SMK_VENT)": False}, 2)[1][1] == 0.5
    assert repertoire.recall(["HFO(PA_GPA)"]) == repertoire.recall([]) == []
    with pytest.raises(InputError, match="did you mean GPA"):
        repertoire.recall(["L(GAP)"])


def test_an_agent_keeps_its_experience_when_saved(tmp_path):
    crew = Crew()
    crew.add(["Ann"], "expert")
    for time, stimulus in enumerate([("alarm", "GPA"), ("alarm", "PAPA"), ("all_clear", "")]):
        crew.send(100 * time, *stimulus)
    agent = crew.agent("Ann")
    for wrong, message in ((["FIRE"], "2 phase"), (["FIRE", "EVAC"], "did you mean EVACUATE")):
        with pytest.raises(InputError, match=message):
            agent.debrief(wrong)
    agent.debrief(["FIRE", "EVACUATE"])
    with pytest.raises(InputError, match="already been debriefed"):
        agent.debrief(["FIRE", "EVACUATE"])
    assert [one.station for one in agent.repertoire.situations] == ["MESSHALL", "LIFEBOAT"]

    agent.save(tmp_path / "agent.json")
    agent.repertoire.save(tmp_path / "repertoire.json")
    twin = Agent.load(tmp_path / "agent.json")
    assert twin.profile == Repertoire.load(tmp_path / "repertoire.json").learn() == agent.profile
    twin.step(300, [Stimulus("alarm", "GPA")])
    twin.step(390)
    assert twin.recall()[0].situation.truth == "FIRE"


def test_the_stored_repertoire_opens():
    assert Repertoire.load(STORED / "repertoire.json").recall("L(GPA)")[0].situation.truth == "FIRE"
