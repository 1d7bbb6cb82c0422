from itertools import product

import numpy as np
import polars as pl
import pytest

from musterpoint.awareness import assess, read_sheet
from musterpoint.awareness.article import PARTICIPANTS, article_figures, figure_scores
from musterpoint.mln import UNOBSERVED
from musterpoint.report.assessment import write_assessment

FRAME = pl.read_csv(PARTICIPANTS)
OUTCOMES = FRAME.columns[-5:]


@pytest.mark.filterwarnings("ignore:.*nothing is recorded under")
@pytest.mark.parametrize("profile", ["trained", "paper-d1"])
def test_a_result_does_not_depend_on_who_else_is_there(profile):
    together = assess(FRAME, profile)
    shuffled = assess(FRAME.reverse().select(reversed(FRAME.columns)), profile)
    for row, name in enumerate(FRAME["participant"]):
        assert assess(FRAME[row], profile).of(name) == pytest.approx(together.of(name), abs=1e-12)
        assert shuffled.of(name) == pytest.approx(together.of(name), abs=1e-12)


def test_outcomes_are_scored_and_never_evidence():
    flipped = assess(FRAME.with_columns((1 - pl.col(name)).alias(name) for name in OUTCOMES))
    assert np.array_equal(flipped.probabilities, assess(FRAME.drop(OUTCOMES)).probabilities)
    assert flipped.scores()["all"].brier > 0.8
    assert assess(FRAME.drop(OUTCOMES)).scores() == {}


def test_scores_are_means_over_known_outcomes():
    assessment = assess(FRAME)
    pairs = [
        (assessment.of(row["participant"])[name], row[name])
        for row in FRAME.to_dicts()
        for name in OUTCOMES
        if row[name] is not None
    ]
    brier = np.mean([(p - y) ** 2 for p, y in pairs])
    loss = np.mean([-np.log(p if y else 1 - p) for p, y in pairs])
    assert assessment.scores()["all"] == pytest.approx((14, brier, loss))


def test_an_absent_column_is_false():
    cue = "HITR(MESSHALL,T0)"
    absent, false = FRAME.drop(cue), FRAME.with_columns(pl.lit(0).alias(cue))
    assert assess(absent).probabilities == pytest.approx(assess(false).probabilities)


def test_blanks_are_averaged_at_their_base_rates():
    person = read_sheet(FRAME).take([2])
    assessment = assess(person)
    blanks = np.flatnonzero(person.values[0] == UNOBSERVED)
    rates, expected = assessment.model.rates[blanks], 0
    for values in product((0, 1), repeat=len(blanks)):
        filled = person.changed({person.cues[c]: v for c, v in zip(blanks, values, strict=True)})
        expected += np.where(values, rates, 1 - rates).prod() * assess(filled).probabilities
    assert len(blanks) == 5
    assert assessment.probabilities == pytest.approx(expected)


def test_any_number_of_phases_on_any_site():
    cues = ["L(GAS_ALARM,T6)", "HITR(GAS_REFUGE,T6)", "BST(GAS_ALARM,T6)"]
    frame = pl.DataFrame({"participant": ["A"], **dict.fromkeys(cues, 1)})
    beliefs = assess(frame, site="gas-platform").of("A")
    assert beliefs["HES(TOXIC_GAS,T6)"] > 0.8 > 0.1 > beliefs["HES(TOXIC_GAS,T5)"]


def test_the_articles_figures():
    figures = article_figures()
    published, ours = figure_scores(figures)
    assert len(figures) == 17
    assert max(abs(figure.calibrated - figure.published) for figure in figures) <= 0.03
    assert (published.outcomes, round(published.brier, 3)) == (10, 0.112)
    assert ours.brier <= 0.03


def test_the_longest_drill_can_be_written(tmp_path):
    assessment = assess(
        pl.DataFrame({"participant": ["A"], "L(GPA,T199)": [1]}), site="gas-platform"
    )
    write_assessment(assessment, tmp_path / "long.csv")
    assert pl.read_csv(tmp_path / "long.csv").shape == (1, 1 + 200 * 8 + 1)
