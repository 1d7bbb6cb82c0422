from itertools import product

import numpy as np
import pytest

from musterpoint.awareness import assess, load_profile, read_sheet
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.rulebook import packaged_rules
from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError
from musterpoint.drill import Event, Log, code_log, load_input, load_scenario
from musterpoint.drill.logs.events import RECORDS
from musterpoint.mln import FALSE, TRUE, UNOBSERVED
from musterpoint.report import review
from musterpoint.report.debrief.cohort import Cohort
from musterpoint.report.debrief.page import debrief_html
from musterpoint.report.debrief.trends import trends


def by_name(drill):
    return {person.name: person for person in drill.people}


def kinds(drill):
    return {p.name: [(flag.kind, flag.phase) for flag in p.flags] for p in drill.people}


def sheet(text, **options):
    return review(load_input("sheet.csv", text.encode(), **options), options.get("profile"))[0]


@pytest.mark.parametrize("profile", ["trained", "expert", "novice", "paper-d1", "paper-d2"])
def test_p1g1_reached_the_right_station_for_the_wrong_reason(profile):
    (drill,) = review(PARTICIPANTS, profile)
    people = by_name(drill)
    assert kinds(drill)["P1G1"] == [("wrong-reason", 1)]
    assert "only after seeing smoke inside the mess hall" in people["P1G1"].flags[0].text
    assert not people["P2G1"].flags
    assert ("wrong-station", 0) in kinds(drill)["P3G1"]


def test_estimates_are_those_of_assess():
    ours, experts = assess(PARTICIPANTS), assess(PARTICIPANTS, "expert")
    for person in review(PARTICIPANTS)[0].people:
        for one in person.phases:
            for estimate in (one.recognised, one.understood, one.rival):
                assert estimate.value == ours.of(person.name)[estimate.query]
                if person.name == "P1G1":
                    assert estimate.expert == pytest.approx(experts.of("P1G1")[estimate.query])


def test_the_range_is_that_of_every_way_to_fill_the_blanks():
    assessment = assess(PARTICIPANTS)
    queries = list(assessment.of("P1G1"))
    for row, person in zip(assessment.sheet.values, review(PARTICIPANTS)[0].people, strict=True):
        blanks = np.flatnonzero(row == UNOBSERVED)
        rows = np.tile(row, (2 ** len(blanks), 1))
        rows[:, blanks] = list(product((FALSE, TRUE), repeat=len(blanks)))
        beliefs = assessment.model.beliefs(rows)
        for estimate in (e for one in person.phases for e in (one.recognised, one.understood)):
            column = beliefs[:, queries.index(estimate.query)]
            assert (estimate.low, estimate.high) == pytest.approx(
                (column.min(), column.max()), abs=0.02
            )


def test_what_was_not_observed_is_neither_missed_nor_flagged():
    (drill,) = review(PARTICIPANTS)
    unseen = by_name(drill)["P3G2"]
    assert unseen.phases[1].understood.open and not unseen.flags
    assert not unseen.phases[1].what_ifs
    missed = {cue.wording: cue[2:] for cue in Cohort(drill).missed}
    assert missed["following the evacuation announcement"] == (2, 2, 5)


def test_what_ifs_try_whole_responses_as_no_single_cue_would_help():
    reading = by_name(review(PARTICIPANTS)[0])["P1G1"].phases[1]
    cues = read_sheet(PARTICIPANTS)
    parse = assess(cues).model.vocabulary.parse
    changed = cues.changed({parse("HFO(PA_PAPA,T1)"): TRUE, parse("FPA(PA_PAPA,T1)"): TRUE})
    expected = assess(changed).of("P1G1")["HES(EVACUATE,T1)"]
    wording = "attending to the evacuation announcement and following it"
    assert dict(reading.what_ifs)[wording] == pytest.approx(expected)
    assert reading.factors[0][:2] == ("misled", "seeing smoke in the stairwell")


def test_each_ending_has_its_flag_and_its_place_in_the_queue(events, drills_of):
    (drill,) = drills_of(events)
    assert kinds(drill) == {
        "Ada": [],
        "Ben": [("wrong-reason", 1)],
        "Cho": [("wrong-station", 1)],
        "Dev": [("no-muster", 1), ("misread", 0)],
    }
    assert [person.name for person in Cohort(drill).people] == ["Dev", "Cho", "Ben", "Ada"]


def test_time_to_recognise_runs_from_the_alarm_to_the_conduct_that_shows_it(events, drills_of):
    people = by_name(drills_of(events)[0])
    ada = people["Ada"].escalation
    assert ada.phase == 1
    assert 0 < ada.seconds == ada.signals[0].acted_at - 100
    assert ada.samples[-1].value == pytest.approx(ada.understood.value)
    assert people["Cho"].escalation.seconds is None


def test_nobody_is_flagged_for_where_they_have_yet_to_go(events, drills_of):
    assert not any(kinds(drills_of(events, now=101, ongoing=True)[0])[n] for n in ("Ada", "Cho"))


def test_a_log_without_musters_flags_no_absence(events, drills_of):
    (drill,) = drills_of([event for event in events if event.event != "muster"], records=None)
    assert not {"no-muster", "muster-unknown"} & set(Cohort(drill).flag_counts)


def test_an_undeclared_log_says_what_was_assumed_and_blames_nobody_for_it(events, drills_of):
    (drill,) = drills_of(events, records=None)
    assert kinds(drill)["Dev"] == [("muster-unknown", 1)]
    assert by_name(drill)["Ada"].notes == (("not recorded", "threat"),)
    assert "does not say what it records" in debrief_html([drill])
    assert "had to be assumed" not in debrief_html(drills_of(events))


def test_a_brief_review_has_the_same_estimates_and_flags(events, drills_of):
    (full,), (brief,) = drills_of(events), drills_of(events, brief=True)
    for one, other in zip(full.people, brief.people, strict=True):
        assert (one.flags, one.understanding) == (other.flags, other.understanding)
        assert not other.phases[1].samples and not other.phases[1].factors


def test_muster_times_count_from_the_alarm(events, drills_of):
    early = [*events, Event(-600, "enter", "Ada", "CABIN_02")]
    assert by_name(drills_of(early)[0])["Ada"].muster_seconds == 131


def test_the_stated_emergency_is_the_truth_even_under_another_alarm(events, drills_of):
    (drill,) = drills_of([*events, Event(101, "emergency", "", "FIRE")])
    cho = by_name(drill)["Cho"]
    assert cho.phases[1].understood.query == "HES(FIRE,T1)"
    assert cho.escalation is None


def test_wrong_reason_agrees_with_what_simulated_people_really_did(simulated):
    drills, drill = simulated
    truth = drills.observations.frame()
    called = (truth["R(PAPA,T1)"] | truth["FPA(PA_PAPA,T1)"]).to_numpy().astype(bool)
    flags = list(kinds(drill).values())
    wrong = np.array([("wrong-reason", 1) in own for own in flags])
    raised = np.array([any(phase == 1 for _, phase in own) for own in flags])
    assert wrong.sum() > 20
    assert (~called[wrong]).mean() > 0.85
    assert raised[~called].mean() > 0.75


def test_a_long_drill_agrees_with_assess_throughout(events, drills_of):
    later = [Event(300, "alarm", "", "GPA"), Event(400, "alarm", "", "PAPA")]
    later += [Event(50, "threat", "Ben", "SMK_STAI"), Event(150, "threat", "Ada", "SMK_STAI")]
    coding = code_log(Log.of(events + later, deck=load_scenario().deck, records=RECORDS))
    ours = assess(coding.sheet)
    parse, told = ours.model.vocabulary.parse, 0
    for person in review(coding)[0].people:
        for one in person.phases:
            query, name = one.understood.query, f"T{one.phase}"
            assert one.samples[-1].value == one.understood.value == ours.of(person.name)[query]
            assert one.samples[-1].expert == one.understood.expert
            for what_if in one.what_ifs:
                if what_if.wording.startswith("attending to the evacuation announcement and"):
                    cues = {parse(f"{cue}(PA_PAPA,{name})"): TRUE for cue in ("HFO", "FPA")}
                    expected = assess(coding.sheet.changed(cues)).of(person.name)[query]
                    assert what_if.value == pytest.approx(expected, abs=1e-3)
                    told += 1
    assert told


def test_a_log_and_its_sheet_give_the_same_estimates(simulated):
    drills, drill = simulated
    expected = assess(code_log(drills.log).sheet)
    for person in drill.people[:30]:
        estimate = person.phases[1].understood
        assert estimate.value == expected.of(person.name)[estimate.query]


def test_solo_runs_make_one_cohort_and_second_tries_the_next(events, drills_of):
    def run(name, label):
        return [e._replace(run=label) for e in events if e.participant in ("", name)]

    again = [e._replace(participant=e.participant and "Ben") for e in run("Ada", "10")]
    first, second = drills_of(run("Ada", "1") + run("Ben", "2") + again)
    assert [list(by_name(drill)) for drill in (first, second)] == [["Ada", "Ben"], ["Ben"]]
    found = trends([first, second])
    assert found["ben"].change > 0.2
    assert found["ada"].change is None


def test_trends_match_names_whatever_their_case_unless_that_joins_two_people():
    header = 'participant,"L(GPA,T0)"\n'
    found = trends([sheet(header + "Ann  Lee,1\nbo,0\nBO,1"), sheet(header + "ann lee,0\nBO,1")])
    assert found["ann lee"].change is not None
    assert [trend.name for trend in found.values() if trend.change is not None] == ["ann lee"]


def test_a_sheet_that_names_no_alarm_has_no_truth_to_flag_against():
    drill = sheet('participant,"ST(SMK_STAI,T0)"\nA,1\nB,0')
    assert kinds(drill) == {"A": [], "B": []}
    assert "does not say which alarm sounded" in debrief_html([drill])


def test_own_cues_are_debriefed_though_the_expert_lacks_them(tmp_path):
    rules = tmp_path / "rules.mln"
    rules.write_text(
        packaged_rules() + "\n// cue Told: was told | was not told | being told\n"
        "Told(agent, time)\n5 Told(a,t) => HES(a,FIRE,t)\n"
    )
    profile = load_profile().with_rules(rules)
    drill = sheet('participant,"L(GPA,T0)",Told(T0)\nA,1,0\nB,1,1', profile=profile)
    assert [what_if.wording for what_if in drill.people[0].phases[0].what_ifs] == ["being told"]
    assert "Being told helped" in debrief_html([drill])


def test_a_change_that_hard_rules_forbid_is_not_tried(events, tmp_path):
    rules = tmp_path / "rules.mln"
    rules.write_text(packaged_rules() + "\nBST(a,al,t) => R(a,al,t).\n")
    coding = code_log(Log.of(events, deck=load_scenario().deck, records=RECORDS))
    ada = by_name(review(coding, load_profile().with_rules(rules))[0])["Ada"]
    assert ada.phases[0].factors[0].wording.startswith("acting on the general alarm")


def test_limits_and_choices_are_refused_clearly(monkeypatch):
    drills = review(PARTICIPANTS)
    with pytest.raises(InputError, match="no drill 2"):
        debrief_html(drills, shown=2)
    with pytest.raises(LimitError, match="up to 50 drills"):
        debrief_html(drills * 51)
    monkeypatch.setattr(limits, "DEBRIEF_READINGS", 9)
    with pytest.raises(LimitError, match="may come to 9"):
        review(PARTICIPANTS)
