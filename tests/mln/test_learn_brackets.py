"""Inference on a learnt file gives the model that was learnt, with each `[formula]` whole."""

import itertools
import math

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.common.errors import InputWarning
from tests.mln.learning import BARE, both_kinds, learn, strict

pytestmark = strict

DECLARATIONS = "P(t)\nQ(t)\nR(t)\n"
# Each formula, and whether it holds in the world of these P, Q and R.
FORMULAS = {
    "P(x) => Q(x) ^ R(x)": lambda p, q, r, x: not p[x] or (q[x] and r[x]),
    "P(x) => Q(x) ^ R(y)": lambda p, q, r, x, y: not p[x] or (q[x] and r[y]),
    "P(x) ^ Q(y)": lambda p, q, r, x, y: p[x] and q[y],
    "P(x) <=> (Q(y) <=> R(z))": lambda p, q, r, x, y, z: p[x] == (q[y] == r[z]),
    "x != y ^ (P(x) v R(y)) ^ Q(y)": lambda p, q, r, x, y: x != y and (p[x] or r[y]) and q[y],
    "(P(x) v !P(x)) ^ (Q(x) v R(y))": lambda p, q, r, x, y: q[x] or r[y],
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_inference_weighs_the_whole_formula_in_a_domain_of_another_size(formula):
    data = "P(A)\nP(B)\nQ(A)\nQ(C)\nR(A)\nR(D)"
    found = learn(f"{DECLARATIONS}0.7 [{formula}]", data, "P Q R", add_unit_clauses=False)
    (weight,), holds = found.weights, FORMULAS[formula]
    groundings = list(itertools.product(range(2), repeat=holds.__code__.co_argcount - 3))
    worlds = np.array(list(itertools.product([0, 1], repeat=6)))
    counts = [sum(holds(*world.reshape(3, 2), *own) for own in groundings) for world in worlds]
    odds = np.exp(weight * np.array(counts))
    marginals = mln.infer(found.model, mln.parse_evidence(found.model, "?P(U)\n?P(V)"), "P,Q,R")
    inferred = [marginals[f"{name}({who})"] for name in "PQR" for who in "UV"]
    assert inferred == pytest.approx(odds @ worlds / odds.sum(), abs=1e-5)


@both_kinds
def test_the_learnt_file_gives_back_the_frequency(generative):
    data = "\n".join(f"P({who})" for who in "ABCDE") + "\nQ(A)\nR(A)\nQ(B)\nR(B)\nQ(C)\nR(D)"
    model = DECLARATIONS + "[P(x) => Q(x) ^ R(x)]"
    found = learn(model, data, "Q R", generative=generative, **BARE)
    assert found.weights == pytest.approx([math.log(2)], abs=1e-4)
    assert f"// {found.weights[0]:.6g}  [P(x) => Q(x) ^ R(x)]" in found.text()
    evidence = mln.parse_evidence(found.model, "P(New)")
    assert mln.infer(found.model, evidence, "Q")["Q(New)"] == pytest.approx(3 / 5, abs=1e-4)


def test_an_existential_of_several_clauses_is_learnt_as_inference_reads_it():
    formula, data = "EXIST y (P(y) ^ Q(y))", "P(A)\nQ(A)\nP(B)"
    with pytest.warns(InputWarning, match="brackets cannot keep"):
        found = learn(f"{DECLARATIONS}[{formula}]", data, "P Q")
    assert found.weights == pytest.approx(learn(DECLARATIONS + formula, data, "P Q").weights)
