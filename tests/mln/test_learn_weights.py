"""What `learn_weights` finds, on data whose answer is known."""

import math

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.common.errors import InputError, InputWarning, LimitError
from musterpoint.mln.learning import optimiser
from tests.mln.learning import BARE, both_kinds, chains, learn, strict

pytestmark = strict

RULE = "P(t)\nQ(t)\nP(x) => Q(x)\n"
# Q holds for three of the four that have P.
FOUR = "P(A)\nP(B)\nP(C)\nP(D)\nQ(A)\nQ(B)\nQ(C)\n"


@pytest.mark.parametrize("missing", [0, 0.4])
def test_known_weights_come_back_within_their_errors(missing):
    scores = []
    for seed in range(8):
        model, data, truth = chains(600, missing, seed)
        found = learn(model, data, "S", add_unit_clauses=False)
        assert found.converged and found.method == "exact"
        scores += list((found.weights - truth) / found.errors)
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.4


def test_pseudo_likelihood_recovers_known_weights_around_unknown_atoms():
    model, data, truth = chains(8000, missing=0.2)
    with pytest.warns(InputWarning, match="depend on unknown ones"):
        found = learn(model, data, "S", generative=True, add_unit_clauses=False)
    assert found.weights == pytest.approx(truth, abs=0.1)
    assert found.errors is None and found.method == "pseudo-likelihood"


@pytest.mark.parametrize("method", [None, "gibbs"])
@pytest.mark.parametrize(
    "limit, why", [({"max_iterations": 1}, "iterations"), ({"max_seconds": 1e-9}, "time")]
)
def test_stopping_early_is_reported(method, limit, why):
    found = learn(*chains(100)[:2], "S", method=method, **limit)
    assert found.unfinished == f"the {why} ran out"
    assert "NOT converged" in found.text() and np.isfinite(found.weights).all()


@both_kinds
def test_quasi_newton_reaches_the_same_optimum(generative, monkeypatch):
    model, data, _ = chains(200)
    expected = learn(model, data, "S", generative=generative)
    monkeypatch.setattr(optimiser, "_CHEAP", -1)
    monkeypatch.setattr(optimiser, "_AFFORDABLE", -1)
    found = learn(model, data, "S", generative=generative)
    assert found.converged and found.errors is None
    assert found.weights == pytest.approx(expected.weights, abs=1e-3)


@both_kinds
def test_thousands_of_plus_weights(generative):
    held = {word: 1 + word % 3 for word in range(2000)}
    data = [f"Has(D{word}_{n},W{word})" for word in held for n in range(4)]
    data += [f"Q(D{word}_{n})" for word, count in held.items() for n in range(count)]
    model = "Has(d, w)\nQ(d)\nHas(x,+y) => Q(x)"
    found = learn(model, "\n".join(data), generative=generative, **BARE)
    assert found.converged and found.clauses[7] == "!Has(a1,W7) v Q(a1)"
    assert found.weights == pytest.approx([math.log(n / (4 - n)) for n in held.values()], abs=1e-2)


@both_kinds
def test_weights_stay_finite_on_separable_data(generative):
    data = FOUR + "Q(D)\n!Q(E)"
    found = learn(RULE, data, generative=generative)
    assert found.converged and 1 < found.weights[0] < 15
    with pytest.warns(InputWarning, match="no finite optimum"):
        found = learn(RULE, data, generative=generative, prior_deviation=math.inf)
    assert 15 < found.weights[0] < 100 and np.isfinite(found.weights).all()


@both_kinds
def test_a_weight_far_from_its_prior_mean_gets_there(generative):
    found = learn(
        "P(t)\nQ(t)\n999 P(x) => Q(x)",
        FOUR,
        generative=generative,
        **BARE | {"prior_deviation": 1e5},
    )
    assert found.converged and found.weights == pytest.approx([math.log(3)], abs=1e-3)


@both_kinds
@pytest.mark.parametrize(
    "model, data, expected",
    [
        (RULE, FOUR, [math.log(3)]),
        (RULE, FOUR + "P(E)\n?Q(E)", [math.log(3)]),
        # A fixed weight stays, beside a free one on the same clause.
        (RULE + "0.25. P(x) => Q(x)\n1. Q(x)", FOUR, [math.log(3) - 1.25, 0.25, 1]),
        # Atoms that a hard rule settles say nothing about the weights.
        ("R(t)\n" + RULE + "R(x) => Q(x).", FOUR + "R(A)", [math.log(2)]),
        (
            "t f(t)\nP(t)\nQ(t)\nP(f(x)) => Q(x)",
            FOUR + "A = f(A)\nA = f(B)\nA = f(D)",
            [math.log(2)],
        ),
        # Some of two atoms: three of four states, and in three of four rows.
        ("Q(t, u)\nEXIST y Q(x,y)", "Q(A,U)\nQ(B,V)\nQ(C,U)\nQ(C,V)\n!Q(D,U)", [0]),
        ("Q(t, u)\nP(t)\n[P(x) ^ Q(x,y)]", "P(A)\nQ(A,U)\nQ(A,V)\n!Q(A,W)", [math.log(2)]),
    ],
)
def test_closed_forms(model, data, expected, generative):
    found = learn(model, data, generative=generative, **BARE)
    assert found.weights == pytest.approx(expected, abs=1e-4)


@both_kinds
def test_blocks_give_the_frequencies(generative):
    data = "\n".join(f"Q({throw},{face})" for throw, face in enumerate("AAAABBC"))
    found = learn("Q(throw, face!)\nQ(t,+f)", data, generative=generative, prior_deviation=1e3)
    marginals = mln.infer(found.model, mln.parse_evidence(found.model, "?Q(9,A)"), "Q")
    assert [marginals[f"Q(9,{f})"] for f in "ABC"] == pytest.approx([4 / 7, 2 / 7, 1 / 7], abs=1e-4)


def test_a_block_with_one_candidate_and_no_label_teaches_nothing():
    model = "c = {X, Y}\nK(t, c!)\n" + RULE + "!K(A,X)"
    found = learn(model, FOUR + "?K(A,X)\nK(B,X)\nK(C,X)\nK(D,X)", **BARE)
    assert found.weights == pytest.approx([math.log(3), 0], abs=1e-4)
    assert found.objective == pytest.approx(3 * math.log(3 / 4) + math.log(1 / 4))


def test_what_unlisted_atoms_mean():
    data = FOUR + "!Q(D)\nP(E)\nP(F)"
    weights = [
        learn(RULE, data, unlisted=kind, **BARE).weights[0]
        for kind in ("false", "missing", "evidence")
    ]
    assert weights == pytest.approx([0, math.log(3), math.log(3)], abs=1e-4)
    # As evidence, the unlisted Q(E) is false where it is read; as a missing label it is not.
    model = "Q(t)\nF(t, t)\nF(x,y) ^ !Q(x) => Q(y)"
    data = "Q(A)\nQ(B)\n!Q(C)\nF(E,A)\nF(E,B)\nF(E,C)"
    assert learn(model, data, unlisted="evidence", **BARE).weights == pytest.approx(
        [math.log(2)], abs=1e-4
    )
    assert abs(learn(model, data, unlisted="missing", **BARE).weights[0] - math.log(2)) > 0.1
    with pytest.warns(InputWarning, match="no atom of Q is listed as false"):
        learn(RULE, FOUR, unlisted="missing")


def test_a_predicate_that_the_data_never_mention_is_summed_out_as_in_inference():
    model = "H(t)\nP(t)\nQ(t)\n3. P(x) => H(x)\nH(x) => Q(x)"
    found = learn(model, FOUR, **BARE)
    evidence = mln.parse_evidence(found.model, "P(A)")
    assert mln.infer(found.model, evidence, "Q")["Q(A)"] == pytest.approx(0.75, abs=1e-4)
    with pytest.warns(InputWarning, match="no weight bears on"):
        assert learn(model, FOUR, closed=["H"], **BARE).weights[1] == 0


def test_hidden_classes_part_from_their_symmetric_start():
    model = "class = {One, Two}\nH(t, class!)\nQ(t, u)\nH(x,+c) ^ Q(x,+y)\nH(x,+c)"
    data = "\n".join(f"{'!' * (n % 2)}Q(P{n},{y})" for n in range(40) for y in "UVW")
    # Three independent answers would score 40 * 3 * log(1/2), which is -83.
    assert learn(model, data).objective > -60


@both_kinds
def test_databases_share_weights_and_plus_constants_but_nothing_else(generative):
    model = "Q(t, c)\nQ(x,+k)"
    data = ["Q(A,X)\n!Q(B,X)", "Q(A,Y)\n!Q(C,Y)"]
    found = learn(model, data, generative=generative, **BARE)
    assert found.weights == pytest.approx([-math.log(3)] * 2, abs=1e-4)


@both_kinds
def test_an_existential_has_one_weight_over_databases_and_reads_back(generative):
    model = "P(t)\nQ(t)\nEXIST y (P(y) ^ Q(y))"
    found = learn(
        model, ["P(A)\nQ(A)\nP(B)", "P(C)\n!Q(C)"], generative=generative, add_unit_clauses=False
    )
    (rule,) = found.model.rules
    assert rule.text == "EXIST y P(y) ^ Q(y)" and rule.weight == pytest.approx(
        found.weights[0], rel=1e-5
    )


@both_kinds
def test_labels_that_break_a_hard_rule_are_named_and_left_out(generative):
    with pytest.warns(
        InputWarning, match=r"breaks the hard rule R\(x\) => Q\(x\).*R\(D\) \(d.db:8"
    ):
        found = learn(
            "R(t)\n" + RULE + "R(x) => Q(x).", FOUR + "R(D)", generative=generative, **BARE
        )
    assert found.weights == pytest.approx([math.log(3)], abs=1e-4)


@pytest.mark.parametrize(
    "model, data, how, message",
    [
        (RULE, "// nothing", {}, "nothing to learn from"),
        (RULE, FOUR, {"predict": "q"}, "did you mean Q"),
        (RULE, FOUR, {"predict": ""}, "needs the predicates to predict"),
        (RULE, FOUR, {"closed": ["Q"]}, "both predicted"),
        (RULE, FOUR, {"prior_deviation": 0}, "above zero"),
        (RULE + "K(t, c)\nK(x,+k)", FOUR, {}, "type c, which has no constants"),
        (RULE + "H(t)\nQ(x) => H(x).\nP(x) => !H(x).", FOUR, {}, "hard rules cannot all hold"),
    ],
)
def test_refusals(model, data, how, message):
    with pytest.raises(InputError, match=message):
        learn(model, data, **how)


@both_kinds
@pytest.mark.parametrize("size", [3_000, 100_000])
def test_oversized_input_is_refused_before_the_work(size, generative):
    model = f"t = {{1, ..., {size}}}\nQ(t, t)\nQ(x,y) v Q(y,z) v Q(x,z) v x + y < z"
    with pytest.raises(LimitError, match=r"Q has 10,000,000,000 atoms|m\.mln:3"):
        learn(model, "Q(1,2)", generative=generative)


def test_comparisons_are_written_last_as_alchemy_needs():
    found = learn("p(t)\np(x) ^ x < y => p(y)", "p(1)\n!p(2)", "p")
    assert found.clauses[0] == "!p(a1) v p(a2) v !(a1 < a2)"


def test_the_learnt_file_reads_back_with_its_declarations():
    model = (
        'day = {1, ..., 7}\none = {3}\nmix = {A, 5, "b c"}\nt boss(t)\nRain\nW(day, one, mix!)\n'
        "P(t)\nQ(t)\nP(x) ^ P(y) ^ x != y => Q(boss(x))\nRain v P(x).\n"
        "d < e => Q(x) ^ W(d,o,m) ^ W(e,o,m)\n0.123456789. Q(x)"
    )
    data = FOUR + "A = boss(B)\n" + "\n".join(f"W({day},3,A)" for day in range(1, 8))
    found = learn(model, data, closed=["Rain"])
    source, text = mln.parse_model(model), found.text()
    assert found.model.predicates == source.predicates and found.model.constants == source.constants
    # Alchemy refuses {3} and {A, 5}.
    for line in ("day = {1, ..., 7}", "one = {3, ..., 3}", "mix = {A}", "Rain v P(x)."):
        assert line in text.splitlines()
    assert "\n0.123456789  Q(a1)\n" in text
    held = mln.Learning(prior_deviation=1e-9, closed=["Rain"])
    again = mln.learn_weights(found.model, mln.parse_evidence(source, data), ["Q"], held)
    penalty = sum(w**2 / 8 for w, e in zip(found.weights, found.errors, strict=True) if e)
    assert again.objective == pytest.approx(found.objective + penalty, abs=1e-4)
