import json
import pickle
import random
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from musterpoint.awareness import (
    Agent,
    AwarenessModel,
    Crew,
    Stimulus,
    label,
    load_profile,
    load_site,
    packaged_rules,
)
from musterpoint.awareness.agents import catalogue
from musterpoint.awareness.attention import PERFECT
from musterpoint.common.errors import InputError

STORED = Path(__file__).parents[1] / "stored" / "v1"
GPA, PAPA = Stimulus("alarm", "GPA"), Stimulus("alarm", "PAPA")
PA_GPA, PA_PAPA = Stimulus("announcement", "PA_GPA"), Stimulus("announcement", "PA_PAPA")
STAIRS, MESS = Stimulus("threat", "SMK_STAI"), Stimulus("threat", "SMK_MSHA")
CLEAR = Stimulus("all_clear")
DRILL = [(0, [GPA]), (10, [PA_GPA]), (75, [PAPA]), (85, [PA_PAPA]), (200, [])]


def alert(name="trained", **channels):
    """A profile that notices everything at once, but for the channels given."""
    changed = {key: getattr(PERFECT, key)._replace(**value) for key, value in channels.items()}
    return replace(load_profile(name), attention=PERFECT._replace(conviction=0.6, **changed))


def drilled(profile, count=2000, **condition):
    crew = Crew(seed=1)
    crew.add([f"P{n}" for n in range(count)], profile)
    crew.set_condition(**condition)
    for time, stimuli in DRILL:
        crew.step(time, stimuli)
    return crew


def shares(crew):
    return {label(atom): column.mean() for atom, column in crew.observations().items()}


def random_steps(site, names, count, seed):
    rng, site, time = random.Random(seed), load_site(site), 0.0
    options = [("alarm", name) for name in site.alarms] + [("all_clear", "")]
    options += [("alarm_end", name) for name in site.alarms]
    options += 2 * [("announcement", name) for name in site.announcements]
    options += 2 * [("threat", name) for name in site.threats]
    for _ in range(count):
        time += rng.choice([0, 0.5, 3, 20])
        audiences = [rng.choice([None, rng.sample(names, 3)]) for _ in range(rng.randrange(4))]
        yield time, [Stimulus(*rng.choice(options), to) for to in audiences]


def test_an_agent_follows_the_articles_drill():
    agent = Agent("Ann", alert())
    assert (agent.state.station, agent.state.reason) == (None, "Has noticed nothing.")
    state = agent.step(0, [GPA])
    assert (state.emergency, state.station) == ("FIRE", "MESSHALL")
    assert state.reason == "Heard the general alarm; takes it for a fire; makes for the mess hall."
    state = agent.step(60, [PAPA])
    assert (state.phase, state.emergency, state.station) == (1, "EVACUATE", "LIFEBOAT")
    state = agent.step(99, [CLEAR])
    assert (state.phase, state.emergency, state.station) == (0, None, None)
    assert max(state.beliefs.values()) < 0.1


def test_beliefs_are_the_models_for_the_cues_that_the_agent_has():
    agent, cues = Agent("Ann", alert()), set()
    model = AwarenessModel(projection=True)
    for phase, stimuli in enumerate([[GPA, PA_GPA], [PAPA, STAIRS]]):
        state = agent.step(phase, stimuli)
        cues |= {f"{cue[:-1]},T{phase})" for cue in state.noticed}
    row = np.array([[label(cue) in cues for cue in model.cues]], np.int8)
    expected = dict(zip(map(label, model.queries), model.beliefs(row)[0], strict=True))
    assert len(state.beliefs) == 11
    for name, belief in state.beliefs.items():
        assert belief == pytest.approx(expected[name.replace(")", ",T1)")])


def test_an_agent_may_sense_an_emergency_and_not_know_which():
    state = Agent("Ann", alert(alarm={"follow": (0, 0)})).step(0, [PAPA])
    assert state.beliefs["HSES"] > 0.9
    assert (state.emergency, state.station) == (None, "MESSHALL")
    assert "cannot tell which" in state.reason


def test_missing_the_second_alarm_leads_to_the_right_station_for_the_wrong_reason():
    agent = Agent("P1G1", alert(alarm={"notice": (1, 0)}))
    before = agent.step(0, [GPA])
    assert agent.step(60, [PAPA], busy=1).beliefs == before.beliefs
    assert agent.step(70, [STAIRS]).station == "MESSHALL"
    state = agent.step(90, [MESS])
    assert (state.emergency, state.station) == ("FIRE", "LIFEBOAT")
    assert "expects to lose the mess hall" in state.reason


def test_agents_project_and_experts_further_than_novices():
    expert = Agent("Ann", alert("expert")).step(0, [GPA, PA_GPA, STAIRS])
    novice = Agent("Ann", alert("novice")).step(0, [GPA, PA_GPA, STAIRS])
    assert expert.beliefs["EE(EVACUATE)"] > 0.8 > 0.2 > novice.beliefs["EE(EVACUATE)"]
    assert (expert.avoid, novice.avoid) == (("MAIN_STAIRS",), ())


def test_an_alarm_learned_elsewhere_is_misread():
    tone = [Stimulus("alarm", "GAS_ALARM")]
    local = Agent("Ann", alert(), "gas-platform").step(0, tone)
    assert (local.emergency, local.station) == ("TOXIC_GAS", "GAS_REFUGE")
    crew = Crew("gas-platform")
    crew.add(["Bo"], alert().with_alarms_of("platform"))
    crew.step(0, tone)
    assert (crew.states()[0].emergency, crew.states()[0].station) == ("EVACUATE", "LIFEBOAT")
    assert shares(crew)["R(GAS_ALARM,T0)"] == 0


def test_noticing_takes_time_and_a_stopped_alarm_is_missed():
    slow = alert(alarm={"delay": 10})
    agent, other = Agent("Ann", slow), Agent("Ann", slow)
    agent.step(0, [GPA])
    due = agent.next_due
    assert agent.step(due - 0.01).station is None
    assert agent.step(due).station == "MESSHALL"
    other.step(0, [GPA])
    other.step(1, [Stimulus("alarm_end", "GPA")])
    assert other.step(100).station is None


def test_the_mind_changes_only_with_the_evidence():
    agent = Agent("Ann", alert())
    first = agent.step(0, [GPA, STAIRS, MESS])
    for time in range(1, 300):
        assert agent.step(time, [GPA, MESS, STAIRS])[2:] == first[2:]


def test_trained_agents_attend_as_group_1_did():
    share = shares(drilled("trained"))
    cues = ["HFO(PA_GPA,T0)", "FPA(PA_GPA,T0)", "HFO(PA_PAPA,T1)", "FPA(PA_PAPA,T1)"]
    assert [share[c] for c in cues] == pytest.approx(np.array([16, 16, 13, 9]) / 17, abs=0.04)


def test_experts_do_better_and_novices_and_the_stressed_do_worse():
    expert, trained, novice = (shares(drilled(name)) for name in ("expert", "trained", "novice"))
    stressed, busy = shares(drilled("trained", stress=0.7)), shares(drilled("trained", busy=0.7))
    for outcome in ("R(GPA,T0)", "HES(FIRE,T0)", "R(PAPA,T1)", "HES(EVACUATE,T1)"):
        assert expert[outcome] > trained[outcome] > novice[outcome]
        assert trained[outcome] > max(stressed[outcome], busy[outcome])


@pytest.mark.parametrize("site", ["platform", "gas-platform"])
def test_a_crew_behaves_as_its_members_would_alone(site, monkeypatch):
    monkeypatch.setattr(catalogue, "_SPARE", 5)
    profiles = ["trained", "novice", alert("expert"), load_profile().with_alarms_of("platform")]
    agents = [Agent(f"P{n}", profiles[n % 4], site, seed=n % 3) for n in range(12)]
    crew = Crew(site)
    for n, agent in enumerate(agents):
        crew.add([agent.name], agent.profile, seed=n % 3)
    crew.set_condition(stress=np.arange(12) / 12, busy=0.1)
    before = crew.states()
    for time, stimuli in random_steps(site, crew.names, 300, seed=2):
        changed = crew.step(time, stimuli)
        states = [a.step(time, stimuli, stress=n / 12, busy=0.1) for n, a in enumerate(agents)]
        assert crew.states() == states
        assert crew.next_due.tolist() == [agent.next_due for agent in agents]
        assert {n for n in range(12) if states[n][3:] != before[n][3:]} <= set(changed)
        stations = [*crew.site.stations, None]
        assert [stations[n] for n in crew.station] == [state.station for state in states]
        assert crew.beliefs.tolist() == [[s.beliefs[b] for b in crew.belief_names] for s in states]
        before = states
    assert [crew.agent(a.name).to_data()["agents"] for a in agents] == [
        agent.to_data()["agents"] for agent in agents
    ]


def test_agents_added_together_keep_their_order_and_own_profiles():
    names, profiles = list("abcd"), ["novice", alert("expert"), "novice", None]
    together, singly = Crew(), Crew()
    together.add(names, profiles)
    for name, profile in zip(names, profiles, strict=True):
        singly.add(name, profile)
    assert together.to_data() == singly.to_data()


def test_every_new_phase_is_a_change_even_to_one_who_misses_them_all():
    crew = Crew()
    crew.add(["Ann"], alert(alarm={"notice": (0, 0)}))
    crew.step(0, [GPA])
    for phase, alarm in enumerate([PAPA, GPA, PAPA], 1):
        assert [state.phase for state in crew.states(crew.step(phase, [alarm]))] == [phase]


def test_behaviour_does_not_depend_on_the_size_of_steps():
    coarse, fine = drilled("novice", 200), Crew(seed=1)
    fine.add(coarse.names, "novice")
    for time in range(201):
        fine.advance(time)
        for stimulus in dict(DRILL).get(time, []):
            fine.send(np.full(200, time), stimulus.kind, stimulus.name, np.arange(200))
    assert fine.states() == coarse.states()


def test_a_crew_and_an_agent_are_restored_mid_drill(tmp_path):
    crew, agent = Crew("gas-platform", seed=-5, history=3), Agent("a", None, "gas-platform")
    crew.add(list("abc"), "novice")
    crew.add(list("def"))
    steps = list(random_steps("gas-platform", crew.names, 120, seed=3))
    for start in range(0, 120, 20):
        crew.save(tmp_path / "crew.json")
        agent.save(tmp_path / "agent.json")
        twins = Crew.load(tmp_path / "crew.json"), Agent.load(tmp_path / "agent.json")
        assert shares(twins[0]) == shares(crew)
        for step in steps[start : start + 20]:
            assert twins[0].step(*step).tolist() == crew.step(*step).tolist()
            assert twins[0].states() == crew.states()
            assert twins[1].step(*step) == agent.step(*step)
    assert pickle.loads(pickle.dumps(crew)).to_data() == json.loads(json.dumps(crew.to_data()))


def test_stored_files_open():
    crew, agent = Crew.load(STORED / "crew.json"), Agent.load(STORED / "agent.json")
    crew.advance(100)
    assert crew.states()[0].station == agent.step(100).station == "LIFEBOAT"
    with pytest.raises(InputError, match="not a saved crew"):
        Crew.load(STORED / "agent.json")


def test_the_record_outlasts_the_all_clear_and_keeps_the_latest_phases():
    crew = Crew(history=2)
    crew.add(["Ann"], alert())
    for time, stimuli in enumerate([[PAPA], [GPA, STAIRS], [PAPA], [CLEAR]]):
        crew.step(time, stimuli)
    assert {name for name, share in shares(crew).items() if share} == {
        *("L(GPA,T0)", "HITR(MESSHALL,T0)", "BST(GPA,T0)", "ST(SMK_STAI,T0)"),
        *("L(PAPA,T1)", "HITR(LIFEBOAT,T1)", "BST(PAPA,T1)"),
        *("R(GPA,T0)", "HES(FIRE,T0)", "R(PAPA,T1)", "HES(EVACUATE,T1)", "HSES"),
    }


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.step(9, [PAPA, Stimulus("alarm", "GAP")]), "did you mean GPA"),
        (lambda c: c.step(9, [PAPA, Stimulus("threat", "GPA")]), "no threat 'GPA'"),
        (lambda c: c.step(9, [PAPA, Stimulus("siren")]), "no kind of stimulus"),
        (lambda c: c.step(9, [PAPA, GPA._replace(to=["Cy"])]), "no agent named 'Cy'"),
        (lambda c: c.step(1, [PAPA]), "cannot go back"),
        (lambda c: c.step(float("nan")), "time is in seconds"),
        (lambda c: c.advance([9, float("inf")]), "time is in seconds"),
        (lambda c: c.advance([9, 9, 9]), "one for each"),
        (lambda c: c.send(9, "alarm", "PAPA", [0, 2]), "indices"),
        (lambda c: c.send(9, "alarm", "PAPA", [1, 0, 1]), "twice"),
        (lambda c: c.set_condition(stress=1, busy=[0, float("nan")]), "busy runs from 0 to 1"),
        (lambda c: c.add(["Cy", "Ann"]), "already an agent"),
        (lambda c: c.add(["Cy", ""]), "name is text"),
        (lambda c: c.add(["Cy", "Di", "Ed"], ["novice", "expert"]), "one profile or 3"),
    ],
)
def test_a_bad_call_changes_nothing(call, message):
    crew = Crew()
    crew.add(["Ann", "Bo"])
    crew.step(5, [GPA])
    before = crew.to_data()
    with pytest.raises(InputError, match=message):
        call(crew)
    assert crew.to_data() == before


def test_a_bad_step_changes_nothing_in_an_agent():
    agent = Agent("Ann")
    before = agent.to_data()
    with pytest.raises(InputError, match="stress"):
        agent.step(1, [GPA], stress=2)
    with pytest.raises(InputError, match="no alarm"):
        agent.step(1, [GPA, Stimulus("alarm", "X")], stress=1)
    assert agent.to_data() == before


def test_hours_of_alarms_take_no_more_memory():
    crew, agent = Crew(), Agent("Ann", alert())
    crew.add(["Ann", "Bo"], alert())

    def run(times):
        for time in times:
            stimuli = [[GPA], [STAIRS], [PAPA], [PA_PAPA]][time % 4]
            crew.step(60 * time, stimuli)
            agent.step(60 * time, stimuli)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm, later = run(range(200)), run(range(200, 1000))
    finally:
        tracemalloc.stop()
    assert agent.state.phase == 499
    assert later - warm < 20_000


def test_agents_think_with_their_profiles_own_rules(tmp_path):
    (tmp_path / "own.mln").write_text(packaged_rules() + "\n20 L(a,al,t) => HES(a,EVACUATE,t)\n")
    state = Agent("Ann", alert().with_rules(tmp_path / "own.mln")).step(0, [GPA, STAIRS])
    assert (state.station, state.avoid) == ("LIFEBOAT", ("MAIN_STAIRS",))
