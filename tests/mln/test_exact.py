"""Exact inference against brute force and closed forms."""

import itertools
import math

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.common.errors import InputError, LimitError
from musterpoint.mln.exact import cut, elimination, layout, plan, shortening, stacks, tree
from musterpoint.mln.grounding import joins
from musterpoint.mln.network import joined
from tests.mln.grounded import network_of
from tests.mln.reference import Example

pytestmark = pytest.mark.filterwarnings("ignore:.*the evidence breaks")

LONG_CLAUSES = ["2 EXIST y P(y)", "EXIST y P(y)."]


@pytest.mark.parametrize("seed", range(200))
def test_random_models_match_brute_force(seed, ask, monkeypatch):
    if seed % 3 == 0:
        # Take the paths that otherwise only large inputs reach.
        monkeypatch.setattr(elimination, "_RETRY_CELLS", 0)
        monkeypatch.setattr(layout, "WIDE", 2)
        monkeypatch.setattr(tree, "WIDE", 2)
        monkeypatch.setattr(layout, "_LARGE_CLIQUE", 0)
        monkeypatch.setattr(layout, "_folded", layout._folded.__wrapped__)
        monkeypatch.setattr(shortening, "_LONG_CLAUSE", 3)
        monkeypatch.setattr(shortening, "_SMALL_COMPONENT", 0)
        monkeypatch.setattr(plan, "_CELLS_AT_ONCE", 16)
        monkeypatch.setattr(joins, "_CHUNK_CELLS", 1)
        monkeypatch.setattr(joins, "_LEAST_CHUNK_ROWS", 3)
    example = Example(seed, scale=[2, 2, 30, 1e4][seed % 4])
    problem = example.model, example.evidence, example.queries
    if not example.satisfiable:
        for call in (mln.infer, mln.most_probable):
            with pytest.raises(InputError, match=r"cannot all hold:\n .*needs"):
                ask(*problem, call)
        return
    assert ask(*problem) == pytest.approx(example.marginals, abs=1e-9)
    best = ask(*problem, mln.most_probable)
    assert example.best_score_with(best) == pytest.approx(example.scores.max(), abs=1e-7)
    rewritten = mln.parse_model(example.model)
    evidence = mln.parse_evidence(rewritten, example.evidence).text()
    assert ask(rewritten.text(), evidence, example.queries) == pytest.approx(
        example.marginals, abs=1e-9
    )


@pytest.mark.parametrize("seed", range(20))
def test_conjunctions_match_brute_force(seed, ask, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(layout, "WIDE", 2)
        monkeypatch.setattr(tree, "WIDE", 2)
    example = Example(seed, hard_share=0)
    wanted = {("C", ("B", "X")): True, ("C", ("A", "Y")): False, example.reported[0]: True}
    names = [f"{'!' * (not sign)}{mln.Atom(*atom)}" for atom, sign in wanted.items()]
    holds = np.all([example.value[atom] == sign for atom, sign in wanted.items()], axis=0)
    chances = np.exp(example.scores - example.scores.max())
    found = ask(example.model, example.evidence, [*example.queries, " ^ ".join(names)])
    assert found[" ^ ".join(names)] == pytest.approx(chances[holds].sum() / chances.sum())


@pytest.mark.parametrize("states", [2, 12])
def test_a_long_chain_matches_its_transfer_matrix(states, ask):
    model = f"t = {{0,...,1500}}\ns = {{1,...,{states}}}\nS(t, s!)\n-6 S(x,v) ^ !S(x + 1,v)"
    found = ask(model, "S(0,1)", "S")
    stay = (1 - math.exp(-6)) / (1 + (states - 1) * math.exp(-6))
    for step in (1, 100, 1500):
        assert found[f"S({step},1)"] == pytest.approx((1 + (states - 1) * stay**step) / states)


def test_a_long_chain_is_summed_out_in_few_rounds():
    model = "t = {0,...,5000}\ns = {1,...,6}\nS(t, s!)\n1 S(x,k) => S(x + 1,k)"
    network = network_of(model, "", "S")
    assert elimination.eliminate(network, np.array([1e8])).level.max() < 100


def test_one_existential_over_many_constants_is_exact(ask):
    result = ask("t = {1,...,500}\nP(t)\n-7 P(x)\n3 EXIST y P(y)", "", "P", full=True)
    alone = 1 / (1 + math.exp(7))
    none = (1 - alone) ** 500
    assert result["P(7)"] == pytest.approx(alone / (1 - none + none * math.exp(-3)))
    assert set(result.methods) == {"exact"}


def test_a_wide_strip_matches_its_transfer_matrix(ask):
    width, length = 11, 40
    model = f"i = {{1,...,{width}}}\nj = {{1,...,{length}}}\nP(i,j)\n0.05 P(x,y)\n"
    result = ask(model + "0.8 P(x,y) <=> P(x + 1,y)\n0.8 P(x,y) <=> P(x,y + 1)", "", "P", full=True)
    rows = np.array(list(itertools.product([0, 1], repeat=width)))
    own = np.exp(0.05 * rows.sum(axis=1) - 0.4 * np.abs(np.diff(rows)).sum(axis=1))
    between = np.exp(-0.4 * (rows @ (1 - rows.T) + (1 - rows) @ rows.T))
    last = own
    for _ in range(length - 1):
        last = own * (between @ (last / last.sum()))
    assert set(result.methods) == {"exact"}
    assert result[f"P(4,{length})"] == pytest.approx(last @ rows[:, 3] / last.sum())


@pytest.mark.parametrize("cells_at_once", [1 << 23, 2000])
def test_stacked_components_match_single_ones(cells_at_once, monkeypatch):
    monkeypatch.setattr(plan, "_CELLS_AT_ONCE", cells_at_once)
    monkeypatch.setattr(stacks, "_LOW_STACKS_FROM", cells_at_once)
    examples = [Example(seed, hard_share=0) for seed in range(3)]
    problems = [(example.model, example.evidence, example.queries) for example in examples]
    problems += [(f"t = {{1,...,30}}\nP(t)\n{rule}", "", "P") for rule in LONG_CLAUSES]
    draw = np.random.default_rng(0)
    network = joined(list(draw.choice([network_of(*problem) for problem in problems], 250)))
    weights = np.where(network.hard[:, None], np.inf, draw.normal(size=(len(network.weights), 2)))
    bias = draw.normal(size=(network.offsets[-1], 2))
    assert stacks.Stacks(network).heights.max() > 1
    stacked = plan.ExactPlan(network)
    monkeypatch.setattr(stacks, "_STACKS_FROM", math.inf)
    single = plan.ExactPlan(network)
    assert stacked.solved.all() and stacked.cells == single.cells
    solutions = (one.marginals(weights, bias, clauses=True) for one in (stacked, single))
    for found, expected in zip(*solutions, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)
    assert np.array_equal(stacked.states(weights, bias)[0], single.states(weights, bias)[0])


@pytest.mark.parametrize("seed", range(40))
def test_a_cut_matches_the_junction_tree(seed, monkeypatch):
    if seed == 0:
        monkeypatch.setattr(cut, "QUICK_CLAUSES", 0)
    draw = np.random.default_rng(seed)
    pulls = [
        "{w} P({a}) => P({b})",
        "{w} P({a}) ^ P({b})",
        "-{w} P({a}) v P({b})",
        "P({a}) => P({b}).",
    ]
    lines = ["t = {0,...,11}", "P(t)", "P(0).", "!P(1)."][: 2 + seed % 3]
    lines += [f"{draw.normal(0, 2):.3f} P({a})" for a in range(12)]
    for form in draw.choice(pulls, 14):
        a, b = sorted(draw.choice(12, 2, replace=False), reverse=True)
        lines.append(form.format(w=round(draw.random(), 2), a=a, b=b))
    network = network_of("\n".join(lines))
    found, slack = cut.best_cut(network)
    assert cut.cuttable(network).all() and slack < 1e-9
    best = plan.ExactPlan(network).states()[0][:, 0]
    assert network.cost(found) == pytest.approx(network.cost(best))


@pytest.mark.parametrize(
    "rule, method, optimal",
    [
        ("", "cut", True),
        ("4e-9 P(7)", "cut", False),
        ("1e9 P(7)", "search", False),
        ("0.1 P(1) v P(2)", "search", False),
        ("0.1 P(1) ^ P(2) => P(3)", "search", False),
    ],
)
def test_a_cut_is_used_only_where_it_is_sound(rule, method, optimal, ask):
    model = "t = {1,...,60}\nP(t)\n0.1 P(x) => P(y)\n0.01 P(x)\n-0.3 P(5)\n"
    result = ask(model + rule, "", "P", mln.most_probable, full=True)
    assert (result.runs[0].method, result.optimal) == (method, optimal)
    assert result.values.all()


def test_forced_exact_refuses_what_it_cannot_hold(ask):
    with pytest.raises(LimitError, match="60 variables is too tightly linked"):
        ask("t = {1,...,60}\nP(t)\n0.1 P(x) => P(y)", "", "P", method="exact")
