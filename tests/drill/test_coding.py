from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from musterpoint.awareness.atoms import label
from musterpoint.awareness.sheets import Sheet, read_sheet
from musterpoint.awareness.site import DATA
from musterpoint.awareness.vocabulary import Vocabulary
from musterpoint.drill import Event, Log, code_log, load_scenario, read_log, simulate
from musterpoint.drill.coding.agreement import agreement
from musterpoint.drill.coding.tracks import Track
from musterpoint.drill.logs.events import Kind
from musterpoint.mln import FALSE, TRUE, UNOBSERVED, Atom

EXAMPLE = read_log(Path(__file__).parents[2] / "examples" / "events.csv")
WEST = "0 enter CABIN_10, 40 enter C_CORRIDOR_3, 46 enter C_CORRIDOR_2, 52 enter C_CORRIDOR_1"


def cues(coding, person="Ada"):
    row = coding.sheet.frame().row(coding.sheet.index(person), named=True)
    return {name: None if value in (None, "?") else value for name, value in row.items()}


def story(text, now=None, records=("enter", "pause", "threat", "muster")):
    """Code one person's events, written as "time event subject, ...", after a general alarm."""
    events = [Event(0, "alarm", subject="GPA")]
    for time, event, *subject in map(str.split, text.split(",")):
        who = "Ada" if Kind[event.upper()] >= Kind.RESUME else ""
        events.append(Event(float(time), event, who, *subject))
    return code_log(Log.of(events, deck=load_scenario().deck, records=records), now)


def holds(coding, **expected):
    found = {name.split("(")[0]: v for name, v in reversed(cues(coding).items())}
    assert {name: found[name] for name in expected} == expected


@pytest.fixture(scope="module")
def drills():
    return simulate(crew=100, runs=15, profile="trained=2,novice=1", seed=3)


def test_a_log_of_what_p1g1_did_gives_p1g1s_cues():
    article = read_sheet(DATA / "participants.csv")
    expected = dict(zip(map(label, article.cues), article.values[0].tolist(), strict=True))
    found = cues(code_log(EXAMPLE), "Ada")
    assert {name: found[name] for name in expected} == expected


def test_a_persons_story():
    coding = code_log(EXAMPLE)
    assert [phase[:6] for phase in coding.phases("Ada")] == [
        ("T0", 0, 75, "GPA", "FIRE", "MESSHALL"),
        ("T1", 75, 200, "PAPA", "EVACUATE", "LIFEBOAT"),
    ]
    assert coding.route("Ben")[:2] == ((0, "CABIN_10"), (34.5, "C_CORRIDOR_3"))
    assert (coding.mustered("Ben"), coding.mustered("Cho")) == ((117, "LIFEBOAT"), None)
    assert coding.announcements("Ben") == (("PA_GPA", 0, 15, 30), ("PA_PAPA", 1, 90, 105))
    assert coding.times[1, coding.sheet.cues.index(Atom("L", ("PAPA", "T1")))] == 78
    assert not coding.sheet.values[2].any()
    assert not coding.caveats


def test_intention_comes_from_the_route_taken():
    found = cues(story(WEST))
    assert (found["HITR(MESSHALL,T0)"], found["HITR(LIFEBOAT,T0)"]) == (1, 0)
    found = cues(story("0 enter CABIN_10, 40 enter C_CORRIDOR_3, 99 end"))
    assert (found["HITR(MESSHALL,T0)"], found["HITR(LIFEBOAT,T0)"]) == (None, None)


def test_passing_the_lifeboat_on_the_secondary_route_is_no_intention_to_reach_it():
    path = "CABIN_16 C_CORRIDOR_4 EXTERNAL_STAIRS_C EXTERNAL_STAIRS_A WALKWAY_EAST WALKWAY_MIDDLE"
    areas = f"{path} WALKWAY_WEST A_EXIT A_LOBBY A_CORRIDOR MESSHALL".split()
    found = cues(story(",".join(f"{n * 20} enter {area}" for n, area in enumerate(areas))))
    assert (found["HITR(MESSHALL,T0)"], found["HITR(LIFEBOAT,T0)"]) == (1, None)


def test_bst_comes_from_order_in_time():
    holds(story(f"{WEST}, 60 threat SMK_STAI"), BST=1)
    holds(story(f"{WEST}, 10 threat SMK_STAI"), BST=0)
    holds(story(f"{WEST}, 42 threat SMK_STAI"), BST=None)


def test_focus_comes_from_a_pause_or_a_change_of_course():
    made = f"{WEST}, 18 announcement PA_GPA"
    holds(story(f"{made}, 22 pause, 26 resume"), HFO=1, FPA=1, L=None)
    holds(story(f"{made}, 4 pause, 6 resume"), HFO=None, L=1)
    holds(story(f"{made}, 21 threat SMK_STAI, 22 pause, 26 resume"), HFO=None)
    east = "0 enter C_CORRIDOR_1, 20 enter C_CORRIDOR_2, 40 announcement PA_GPA"
    holds(story(f"{east}, 80 enter C_CORRIDOR_3"), HFO=0, FPA=0)
    holds(story(f"{east}, 45 pause, 50 resume, 80 enter C_CORRIDOR_3"), HFO=1, FPA=0)
    later = f"{WEST}, 55 alarm PAPA, 80 announcement PA_PAPA, 88 enter C_CORRIDOR_2"
    assert cues(story(later))["HFO(PA_PAPA,T1)"] == 1


def test_what_a_host_never_logs_is_not_observed():
    holds(story(f"{WEST}, 18 announcement PA_GPA", records=None), ST=None, BST=None, HITR=1)
    holds(story("0 enter CABIN_10, 100 end", records=["enter"]), L=None, HITR=None)
    holds(story("0 enter CABIN_10, 100 end"), L=0, HITR=0, ST=0)
    holds(story("60 enter CABIN_10, 100 end"), L=None)


def test_a_running_drill_is_coded_as_it_stands():
    holds(story(f"{WEST}, 4 pause, 6 resume", now=2), L=None, HITR=None, ST=0)
    holds(story(f"{WEST}, 4 pause, 6 resume", now=30), L=1, HITR=None)
    assert len(code_log(EXAMPLE, now=74).phases(0)) == 1
    assert len(code_log(Log.of([]), now=0).sheet) == 0


def test_phases():
    coding = story(
        "-5 enter CABIN_01, 9 alarm GPA, 20 alarm PAPA, 21 emergency FIRE, 30 all_clear,"
        "35 threat SMK_STAI, 40 alarm PAPA, 50 end"
    )
    assert [(p.start, p.end, p.alarm, p.emergency) for p in coding.phases(0)] == [
        (-5, 20, "GPA", "FIRE"),
        (20, 30, "PAPA", "FIRE"),
        (40, 50, "PAPA", "EVACUATE"),
    ]
    assert not any(v == 1 for name, v in cues(coding).items() if name.startswith("ST"))


def test_blanks_can_be_read_as_false():
    log = story(WEST, records=None).log
    assert UNOBSERVED in code_log(log).sheet.values
    assert np.array_equal(
        code_log(log, blanks="false").sheet.values, code_log(log).sheet.values == TRUE
    )


def test_tracks_match_a_plain_search():
    rng = np.random.default_rng(0)
    person, time, value = rng.integers(0, [[5], [30], [3]], (3, 60))
    track = Track(person, time.astype(float), value)
    for who in range(6):
        own = sorted(zip(time[person == who], value[person == who], strict=True))
        for at in (-np.inf, *range(31), np.inf):
            asked = np.array([who]), np.array([at])
            assert track.next(*asked, 25) == min(
                (t for t, _ in own if at <= t < 25), default=np.inf
            )
            assert track.last(*asked) == max((e for e in own if e[0] <= at), default=(-np.inf, -1))


def only(log, keep, **changes):
    columns = {n: getattr(log, n)[keep] for n in ("time", "run", "person", "kind", "subject")}
    return replace(log, **columns, **changes)


@pytest.mark.parametrize("declared", [True, False])
def test_a_person_is_coded_alike_alone_and_in_a_crowd(drills, declared):
    log = drills.log
    if not declared:
        log = only(log, ~np.isin(log.kind, (Kind.END, Kind.ALL_CLEAR)), records=None)
    together = code_log(log)
    for person in range(0, 1500, 60):
        alone = code_log(only(log, np.isin(log.person, (-1, person))))
        assert np.array_equal(alone.sheet.values[person], together.sheet.values[person])
        assert alone.phases(person) == together.phases(person)


@pytest.mark.parametrize("deck", [True, False])
@pytest.mark.parametrize("lost", [(), ("pause",), ("muster",), ("pause", "muster"), ("threat",)])
def test_what_is_not_recorded_never_becomes_false(drills, lost, deck):
    log = drills.log
    keep = ~np.isin(log.kind, [Kind[name.upper()] for name in lost])
    poorer = only(log, keep, records=None)
    if not deck:
        poorer = replace(poorer, deck=None, areas=tuple(map(str, range(len(log.areas)))))
    full, poor = code_log(log).sheet.values, code_log(poorer).sheet.values
    assert not ((full == TRUE) & (poor == FALSE)).any()
    assert (poor == UNOBSERVED).sum() > (full == UNOBSERVED).sum()
    assert (poor == TRUE).any()


def test_derived_cues_agree_with_what_agents_noticed(drills):
    for cue, _, settled, agrees, _ in drills.agreement().iter_rows():
        assert settled > 0.45, cue
        assert agrees > {"HITR(MESSHALL,T1)": 0.65, "FPA(PA_PAPA,T1)": 0.75}.get(cue, 0.85), cue


def test_agreement_by_hand():
    atom = Atom("L", ("GPA", "T0"))
    derived = Sheet.of(list("abcde"), {atom: [1, 1, 0, 0, UNOBSERVED]}, Vocabulary())
    truth = Sheet.of(list("edcba"), {atom: [1, 0, 1, 1, 1]}, Vocabulary())
    assert agreement(derived, truth).rows() == [("L(GPA,T0)", 0.8, 0.8, 0.75, 0.5)]
