import json

import pytest

from musterpoint.awareness import Vocabulary, assess, explain, label, read_sheet
from musterpoint.awareness.article import PARTICIPANTS
from musterpoint.awareness.explanation.whatif import parse_changes
from musterpoint.common.errors import InputError
from musterpoint.mln import FALSE, TRUE, UNOBSERVED

SHEET = read_sheet(PARTICIPANTS)


def test_each_effect_is_what_assessing_that_change_gives():
    for name in SHEET.participants:
        beliefs = explain(SHEET, name).beliefs
        for cue in SHEET.cues:
            high, low = (assess(SHEET.changed({cue: value})).of(name) for value in (TRUE, FALSE))
            for belief in beliefs:
                effects = {e.cue: e[1:] for e in belief.effects + belief.missed + belief.unobserved}
                expected = high[label(belief.query)], low[label(belief.query)]
                if abs(expected[0] - expected[1]) < 0.005:
                    assert cue not in effects
                else:
                    assert effects[cue] == pytest.approx(expected)


def test_cues_raise_and_lower_beliefs_in_plain_words():
    explanation = explain(SHEET, "P1G1")
    changes = {label(e.cue): e.change for e in explanation.belief("HES(FIRE,T1)").effects}
    assert changes["ST(SMK_STAI,T1)"] > 0.5 > 0 > changes["ST(SMK_VENT,T1)"]
    text = str(explanation)
    assert f"Seeing smoke in the stairwell raised it by {changes['ST(SMK_STAI,T1)']:.2f}" in text
    assert "lowered it by" in text
    assert "GPA" not in text


def test_cues_that_cover_for_each_other_are_still_named():
    belief = explain(SHEET, "P1G1").belief("HSES")
    assert not belief.effects
    assert "L(GPA,T0)" in map(label, belief.backers)


def test_the_best_missed_cue_helps_the_right_beliefs_most():
    right = ["R(GPA,T0)", "HES(FIRE,T0)", "R(PAPA,T1)", "HES(EVACUATE,T1)", "HSES"]
    for row, name in enumerate(SHEET.participants):
        explanation = explain(SHEET, name)
        assert [label(b.query) for b in explanation.beliefs if b.right] == right
        totals = {
            cue: sum(assess(SHEET.changed({cue: TRUE})).of(name)[query] for query in right)
            for cue, value in zip(SHEET.cues, SHEET.values[row], strict=True)
            if value == FALSE
        }
        if explanation.best_missed:
            assert totals[explanation.best_missed.cue] == pytest.approx(max(totals.values()))
    assert label(explain(SHEET, "P2G2").best_missed.cue) == "BST(PAPA,T1)"


def test_the_truth_can_be_given():
    beliefs = explain(SHEET, "P1G1", sounded=["GPA"]).beliefs
    right = [label(belief.query) for belief in beliefs if belief.right]
    assert right == ["R(GPA,T0)", "HES(FIRE,T0)", "HSES"]


def test_the_articles_what_if():
    explanation = explain(SHEET, "P2G2", ["BST(PAPA,T1)=1"], "paper-d2")
    belief = explanation.belief("R(PAPA,T1)")
    assert (belief.before, belief.probability) == pytest.approx((0.49, 0.94), abs=0.03)
    data = json.loads(json.dumps(explanation.to_data()))
    assert data["changes"] == [{"cue": "BST(PAPA,T1)", "before": False, "after": True}]


def test_a_what_if_may_add_a_column_or_a_phase():
    explanation = explain(SHEET, "P1G1", {"ST(SMK_STAI,T2)": True})
    assert explanation.belief("HES(FIRE,T2)").before is None
    assert explanation.belief("HES(FIRE,T2)").probability > 0.5


def test_what_ifs_as_typed():
    text = "listens (papa, t1) = yes, BST(PAPA,T1)=0 L(GPA,T0)= HFO(PA_GPA,T0)=?"
    assert list(parse_changes(text, Vocabulary()).values()) == [TRUE, FALSE, UNOBSERVED, UNOBSERVED]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("L(PAPA,T1)", "write it as"),
        ("L(PAPA,T1)=2", "write 1, yes"),
        ("L(PAPO,T1)=1", "did you mean PAPA"),
        ("R(PAPA,T1)=1", "only a cue"),
        ("L(PAPA,T1)=1 L(PAPA,T1)=0", "another value"),
    ],
)
def test_bad_what_ifs(change, message):
    with pytest.raises(InputError, match=message):
        explain(SHEET, "P1G1", change)
