"""Long sheets whose blanks are too many to spell out."""

import numpy as np
import polars as pl
import pytest

from musterpoint.awareness import AwarenessModel, Sheet, Validation, assess, explain, train
from musterpoint.awareness.atoms import phase_of
from musterpoint.mln import FALSE, TRUE, UNOBSERVED


@pytest.fixture(scope="module")
def sheet():
    model = AwarenessModel(phases=10)
    cells = np.random.default_rng(0).choice([FALSE, TRUE, UNOBSERVED], (len(model.cues), 7))
    return Sheet.of(list("ABCDEFG"), dict(zip(model.cues, cells, strict=True)), model.vocabulary)


def test_a_sampled_result_does_not_depend_on_who_else_is_there(sheet):
    together = assess(sheet)
    assert together.errors.any(axis=1).all()
    alone = [assess(sheet.take([row])).probabilities[0] for row in range(len(sheet))]
    np.testing.assert_allclose(alone, together.probabilities, rtol=0, atol=1e-12)


def test_varied_cues_give_what_a_fresh_estimate_would():
    model, random = AwarenessModel(phases=4), np.random.default_rng(0)
    rows = random.choice([FALSE, TRUE, UNOBSERVED], (9, len(model.cues)), p=[0.45, 0.45, 0.1])
    rows, reached = rows.astype(np.int8), np.arange(9) % 3 + 2
    columns, queries = (
        np.flatnonzero([phase_of(atom) == 1 for atom in atoms])
        for atoms in (model.cues, model.queries)
    )
    who = random.integers(9, size=40)
    changed = rows[who]
    changed[:, columns] = cells = random.integers(2, size=(40, len(columns)), dtype=np.int8)
    expected = model.estimate(changed, reached[who])[0][:, queries]
    found = model.variations(rows, reached).beliefs(who, columns, cells, queries)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_a_long_sheet_with_a_third_blank_gives_back_its_weights():
    model, random = AwarenessModel(phases=10), np.random.default_rng(0)
    cues = (random.random((150, len(model.cues))) < model.rates).astype(np.int8)
    outcomes = model.evaluator.sample(cues, random)
    cues[random.random(cues.shape) < 1 / 3] = UNOBSERVED
    columns = dict(zip(model.cues + model.queries, [*cues.T, *outcomes.T], strict=True))
    sheet = Sheet.of([f"P{n}" for n in range(150)], columns, model.vocabulary)
    training = train(
        sheet, model.to_profile(model.weights / 4), validation=Validation("none"), deviation=10
    )
    assert training.converged
    for verdict, weight in zip(training.verdicts, model.weights, strict=True):
        estimate = verdict.estimate
        assert abs(estimate.value - weight) < 1.5 * (estimate.high - estimate.value)
    assert training.verdict("8").estimate.high - training.verdict("8").estimate.low < 1.2


def test_cues_that_bear_on_no_emergency_are_enough():
    frame = pl.DataFrame({"participant": ["A"], **{f"L(GPA,T{n})": "0?1"[n] for n in range(3)}})
    assert assess(frame).of("A")["HSES"] > 0.9


def test_phases_that_someone_never_reached_are_left_out():
    first = {"participant": ["A", "B"], "L(GPA,T0)": [1, 0], "ST(SMK_STAI,T0)": [1, 1]}
    frame = pl.DataFrame({**first, "Phases": [1, 2], "ST(SMK_MSHA,T1)": [None, 1]})
    found, alone = assess(frame), assess(pl.DataFrame(first))
    assert found.of("A") == pytest.approx(alone.of("A"))
    assert found.frame()["HES(FIRE,T1)"].is_null().to_list() == [True, False]
    assert assess(found.sheet.frame()).of("A") == found.of("A")
    assert str(explain(frame, "A")) == str(explain(alone.sheet, "A"))
    assert explain(frame, "A", "ST(SMK_MSHA,T1)=1").belief("HES(FIRE,T1)").before is None
