"""Long sheets whose blanks are too many to spell out."""

import numpy as np
import pytest

from musterpoint.awareness import AwarenessModel, Sheet, assess, influences
from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln import FALSE, TRUE, UNOBSERVED
from musterpoint.mln.batch import evaluator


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


def test_single_precision_changes_nothing_that_shows(sheet, monkeypatch):
    quick = assess(sheet).probabilities
    monkeypatch.setattr(evaluator, "_MODEST_WEIGHT", 0)
    np.testing.assert_allclose(quick, assess(sheet).probabilities, rtol=0, atol=1e-5)


def test_too_many_to_explain_are_refused_but_one_never_is(sheet, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLED_INFLUENCE_CELLS", 1)
    with pytest.raises(LimitError, match="7 people have so many blank cues"):
        influences(assess(sheet))
    assert influences(assess(sheet.take([0]))).explanation(0).participant == "A"
