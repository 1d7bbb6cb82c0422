"""A hosted drill as a Python call."""

import json
import random
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from musterpoint.awareness import Crew, Stimulus
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill import (
    Condition,
    HostedDrill,
    Observation,
    code_log,
    load_scenario,
    read_log,
    simulate,
)
from musterpoint.drill.logs.writing import log_frame

pytestmark = pytest.mark.filterwarnings("ignore::musterpoint.common.errors.InputWarning")

STORED = Path(__file__).parents[1] / "stored" / "v1" / "hosted-drill.json"
ALARM, SMOKE = Stimulus("alarm", "GPA"), Stimulus("threat", "SMK_STAI")


@pytest.fixture
def hosted(tmp_path):
    with HostedDrill(seed=3, deck=load_scenario().deck, log=tmp_path / "log.jsonl") as drill:
        drill.add({"Ada": "expert", "Ben": "novice"}, ["Kim"])
        drill.step(1, [ALARM], [Observation("enter", "Kim", "CABIN_01")])
        yield drill


def logged(drill):
    return [row[1:] for row in drill.to_data()["events"]]


@pytest.mark.parametrize("seed", range(3))
def test_agents_behave_as_in_a_crew_also_across_a_restore(seed):
    dice, names = random.Random(seed), [f"A{n}" for n in range(20)]
    crew, drill = Crew(seed=seed), HostedDrill(seed=seed)
    crew.add(names, "novice")
    drill.add(dict.fromkeys(names, "novice"), ["Kim"])
    signals = [ALARM, SMOKE, ("alarm", "PAPA"), ("announcement", "PA_GPA"), ("all_clear", "")]
    for time in range(0, 300, 3):
        to = dice.choice([None, dice.sample(names, 5)])
        kind, name, *_ = dice.choice(signals)
        stress, strained = dice.random(), dice.sample(names, 3)
        crew.set_condition(stress, 0, crew.index(strained))
        expected = crew.states(crew.step(time, [Stimulus(kind, name, to)]))
        stimuli = [Stimulus(kind, name, to and [*to, "Kim"])]
        assert drill.step(time, stimuli, conditions=[Condition(stress, 0, strained)]) == expected
        if time == 150:
            with drill:
                drill = HostedDrill.from_data(json.loads(json.dumps(drill.to_data())))
    assert drill.crew.states() == crew.states()
    drill.close()


def test_a_replayed_log_gives_the_cues_of_the_original():
    original = simulate(crew=12, profile="trained,novice", seed=2).log
    rows = [row for row in log_frame(original).fill_null("").to_dicts() if row["event"] != "setup"]
    with HostedDrill(deck=original.deck, records=original.records) as drill:
        drill.add(trainees=original.people)
        for time, same in groupby(rows, lambda row: row["time"]):
            drill.step(time, events=[(r["event"], r["participant"], r["subject"]) for r in same])
        assert code_log(drill.log()).sheet.frame().equals(code_log(original).sheet.frame())


def test_repeats_take_no_space_but_a_new_alarm_is_never_taken_for_one(hosted):
    for frame in range(100):
        hosted.step(1 + frame / 60, [ALARM, SMOKE])
    hosted.step(3, [Stimulus("all_clear")])
    hosted.step(4, [ALARM, SMOKE])
    kinds = [event for event, _, _ in logged(hosted)]
    assert kinds == ["alarm", "enter", "threat", "all_clear", "alarm", "threat"]


def test_a_trainee_who_never_stirs_is_still_assessed():
    def cues(silent):
        with HostedDrill(deck=load_scenario().deck, records=["enter", "muster"]) as drill:
            drill.add(trainees=["Kim", *silent])
            drill.step(0, [ALARM], [("enter", "Kim", "CABIN_01")])
            drill.step(60, [Stimulus("alarm", "PAPA")])
            return code_log(drill.log(), 90).sheet

    both = cues(["Lee"])
    assert (list(both.participants), both.phases) == (["Kim", "Lee"], 2)
    assert both.values[0].tolist() == cues([]).values[0].tolist()


def test_an_agent_is_followed_from_its_first_event(hosted):
    hosted.step(2, [SMOKE], [Observation("enter", "Ada", "CABIN_02")])
    assert hosted.log().people == ("Ada", "Kim")
    assert ["threat", "Ada", "SMK_STAI"] in logged(hosted)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"time": 0.5}, "time: time cannot go back"),
        ({"time": 1.7e9}, "from the drill's start"),
        ({"stimuli": [SMOKE, Stimulus("alarm", "GAP")]}, r"stimuli\[1\].*did you mean GPA"),
        ({"stimuli": [Stimulus("alarm", "PAPA", ["Kym"])]}, "did you mean Kim"),
        ({"events": [("enter", "Kim", "CABIN_1")]}, r"events\[0\].*did you mean CABIN"),
        ({"events": [("muster", "", "LIFEBOAT")]}, "needs a participant"),
        ({"events": [("pause", "Kim", "LIFEBOAT")]}, "takes no subject"),
        ({"events": [("setup", "", "{}")]}, "is no event"),
        ({"conditions": [Condition(0.5), Condition(2)]}, r"conditions\[1\]: stress"),
        ({"conditions": [Condition(1, 1, ["Kim"])]}, "no agent named 'Kim'"),
    ],
)
def test_a_bad_step_changes_nothing(hosted, step, message):
    before = hosted.to_data()
    with pytest.raises(InputError, match=message):
        hosted.step(**{"time": 50, "stimuli": [SMOKE], "events": [("pause", "Ada", "")], **step})
    assert hosted.to_data() == before


@pytest.mark.parametrize("name", ["kim", "ADA", "new", " Lee", "", "a\nb", "\ud800", "x" * 201])
def test_names_that_a_log_could_not_keep_apart_are_refused(hosted, name):
    with pytest.raises(InputError):
        hosted.add({"New": "expert"}, [name])
    assert (hosted.crew.names, hosted.trainees) == (["Ada", "Ben"], ["Kim"])


def test_odd_names_come_back_from_the_log(hosted):
    names = ["<b>x</b>", "=1+1", "'=1+1", 'Zoë "Z", O\\', "participant", "007", "7", "null"]
    hosted.add(trainees=names)
    hosted.step(2, events=[("enter", name, "CABIN_02") for name in names])
    assert set(hosted.log().people) == {*names, "Kim"}


def test_a_full_log_refuses_events_and_stays_readable(hosted, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "HOSTED_EVENTS", hosted.logged)
    with pytest.raises(LimitError):
        hosted.step(5, events=[("pause", "Kim", "")])
    hosted.close()
    assert (hosted.time, len(read_log(tmp_path / "log.jsonl"))) == (1, 2)


def test_a_full_disk_leaves_the_log_whole_and_the_step_undone(tmp_path):
    pytest.importorskip("resource")
    program = """if True:
        import resource, sys
        from musterpoint.drill.hosting.hosted import HostedDrill
        from musterpoint.drill.hosting.journal import StorageError
        drill = HostedDrill(log=sys.argv[1])
        drill.add(trainees=["Kim"])
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            for time in range(100):
                drill.step(time, events=[("enter", "Kim", f"ROOM_{time}")] * 3)
        except StorageError:
            print(drill.time)
    """
    path = tmp_path / "log.jsonl"
    time = float(subprocess.check_output([sys.executable, "-c", program, path]))
    assert (len(read_log(path)), read_log(path).time.max()) == (3 * (time + 1), time)


def test_a_log_never_replaces_a_file(hosted, tmp_path):
    with pytest.raises(InputError, match="exists"):
        HostedDrill(log=tmp_path / "log.jsonl")


def test_the_stored_drill_opens_and_a_newer_one_is_refused():
    data = json.loads(STORED.read_text())
    with HostedDrill.from_data(data) as drill:
        assert (drill.time, drill.log().people) == (20, ("Kim",))
        assert drill.crew.states()[0].station == "MESSHALL"
    with pytest.raises(InputError, match="upgrade"):
        HostedDrill.from_data({**data, "format": 2})
