"""Samplers, belief propagation and local search against exact inference."""

import itertools

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.common.errors import InputError
from musterpoint.common.progress import silent
from musterpoint.mln.approximate import chains as chains_module
from musterpoint.mln.approximate.chains import Chains, counter_of
from musterpoint.mln.approximate.search import search
from musterpoint.mln.exact.plan import ExactPlan
from tests.mln.grounded import network_of
from tests.mln.reference import Example

pytestmark = pytest.mark.filterwarnings("ignore:.*the evidence breaks")
samplers = pytest.mark.parametrize("method", ["gibbs", "mcsat"])

DENSE = "t = {1,...,60}\nP(t)\n0.04 P(x) => P(y)\n0.2 P(x)"
STICKY = {
    "equivalences": "t = {1,...,30}\nP(t)\nP(x) <=> P(x + 1).\n0.03 P(x)",
    "long chain": "t = {1,...,300}\nP(t)\nP(x) <=> P(x + 1).\n0.002 P(x)",
    "implications": "t = {1,...,40}\nP(t)\nP(x) => P(x + 1).\n0.05 P(x)",
    "all equal": "t = {1,...,14}\nP(t)\nP(x) <=> P(y).\n0.05 P(x)",
    "heavy equivalences": "t = {1,...,12}\nP(t)\n40 P(x) <=> P(x + 1)\n0.1 P(x)",
    "equal blocks": "t = {1,...,25}\nc = {X,Y,Z}\nP(t,c!)\nP(x,k) => P(x + 1,k).\n0.03 P(x,X)",
    "permutation": "t = {1,...,5}\nc = {1,...,5}\nP(t,c!)\nP(x,k) ^ P(y,k) => x = y.\n1 P(1,2)",
    "parity": "t = {1,...,9}\nP(t)\nP(x) <=> P(x + 1) <=> P(x + 2).\n0.2 P(x)",
    "transitivity": "t = {1,...,4}\nP(t,t)\nP(x,y) ^ P(y,z) => P(x,z).\nP(x,y) => P(y,x).",
}


def examples(count, **options):
    every = (Example(seed, **options) for seed in itertools.count(1000))
    return itertools.islice((example for example in every if example.satisfiable), count)


@samplers
def test_random_models_are_close_and_errors_are_honest(method, ask):
    scores = []
    for seed, example in enumerate(examples(50, hard_share=0.3)):
        problem = example.model, example.evidence, example.queries
        result = ask(*problem, full=True, method=method, max_steps=4000, seed=seed)
        exact = np.array([example.marginals[atom] for atom in result.atoms])
        np.testing.assert_allclose(result.probabilities, exact, atol=0.02)
        noisy = result.errors > 1e-4
        scores += list((result.probabilities - exact)[noisy] / result.errors[noisy])
    assert len(scores) > 150
    assert 0.91 < np.mean(np.abs(scores) < 2) < 0.995


@samplers
@pytest.mark.parametrize("name", STICKY)
def test_chains_mix_where_single_flips_stick(method, name, ask):
    found = ask(STICKY[name], "", "P", method=method, max_steps=20_000, chains=4)
    assert found == pytest.approx(ask(STICKY[name], "", "P"), abs=0.025)


@samplers
def test_conjunctions_are_sampled(method, ask):
    problem = "t = {A,B}\nP(t)\n2 P(A) <=> P(B)\n0.5 P(x)", "", "P(A) ^ !P(B)"
    assert ask(*problem, method=method, max_steps=10_000) == pytest.approx(ask(*problem), abs=0.01)


@samplers
def test_running_totals_match_a_recount(method):
    for example in examples(15, hard_share=0.3, scale=4):
        network = network_of(example.model, example.evidence, example.queries)
        chains = Chains(network, method, 2, 0)
        every = np.arange(len(network.weights))
        counts = chains.run(50, counter_of(every, every, np.ones(len(every))), len(every))
        for state, counted in zip(chains.states, counts[:, -1], strict=True):
            assert (network.violated(state) == counted).all()
            assert not (counted * network.hard).any()


@samplers
def test_one_seed_gives_one_result_on_any_cores(method, ask, monkeypatch):
    first = ask(DENSE, "", "P", method=method, max_steps=300)
    monkeypatch.setattr(chains_module, "core_count", lambda: 1)
    monkeypatch.setattr(chains_module, "_SECONDS_A_CALL", 1e-9)
    assert ask(DENSE, "", "P", method=method, max_steps=300) == first
    assert ask(DENSE, "", "P", method=method, max_steps=300, seed=1) != first


def test_only_the_too_large_component_is_sampled(ask):
    result = ask(DENSE + "\nQ\n1 Q", "", "P,Q", full=True, precision=0.002)
    assert [run.method for run in result.runs] == ["exact", "gibbs"]
    assert result.runs[1].stop == "precision" and result.errors.max() <= 0.002
    assert result.errors[result.position("Q")] == 0
    count = np.arange(61)
    ways = np.cumprod(np.append(1, (60 - count[:-1]) / (count[:-1] + 1)))
    chances = ways * np.exp(0.2 * count - 0.04 * count * (60 - count))
    assert result["P(1)"] == pytest.approx(chances @ count / chances.sum() / 60, abs=0.008)
    assert ask(DENSE, "", "P", full=True, fallback="bp").runs[0].method == "bp"


def test_a_component_without_queries_is_only_checked(ask):
    result = ask(DENSE + "\nQ\n1 Q", "", "Q", full=True)
    assert [run.method for run in result.runs] == ["exact"]
    with pytest.raises(InputError, match="cannot all hold"):
        ask(DENSE + "\nQ\nP(1) <=> P(2).\nP(1) <=> !P(2).", "", "Q")


def test_chains_that_disagree_are_named(ask):
    model = "t = {1,...,60}\nP(t)\n1 P(x) => P(y)"
    result = ask(model, "", "P", full=True, max_steps=200, fallback="gibbs")
    assert result.disagree.all() and result.errors.min() > 0.1
    assert "disagree" in result.summary() and "P(1)" in result.summary()


def test_a_time_budget_ends_sampling(ask):
    result = ask(DENSE, "", "P", full=True, precision=1e-9, max_seconds=0.05)
    assert result.runs[0].stop == "time" and "time budget" in result.summary()


@pytest.mark.parametrize("method", ["gibbs", "mcsat", "bp"])
def test_unsatisfiable_rules_are_named_by_every_method(method, ask):
    with pytest.raises(InputError, match=r"(?s)cannot all hold.*m\.mln:4"):
        ask("P\nQ\nP <=> Q.\nP <=> !Q.", "", "P", method=method)


@pytest.mark.parametrize(
    "model",
    [
        "t = {1,...,9}\nP(t)\nQ\n1.5 P(x) => P(x + 1)\n-0.7 P(x)\n-1 P(9) v Q",
        "t = {1,...,6}\nc = {X,Y,Z}\nP(t,c!)\nP(x,X) => P(x+1,Y) v P(x+1,Z).\n1 P(x,X)\n-2 P(x,Y)",
        "t = {1,...,6}\nP(t)\n3 EXIST x P(x)\n-2 P(x)\n500 !P(1)",
        "t = {1,...,20}\nP(t)\nP(x) => P(x + 1).\n50 x < 11 => P(x)\n50 x > 10 => !P(x)",
        "t = {1,...,40}\nH\nP(t)\n2 H <=> P(x)\n0.02 P(x)",
        "t = {1,...,9}\nQ(t)\nP(t)\nP(x) <=> P(x + 1) <=> Q(x).\n0.7 Q(x)\n1 P(1)",
        "t = {1,...,9}\nc = {1,...,6}\nP(t,c!)\n3 P(x,k) => P(x + 1,k)\n2 P(1,2)\n1 P(x,3)",
    ],
)
def test_belief_propagation_is_exact_on_trees(model, ask):
    assert ask(model, "", "P", method="bp") == pytest.approx(ask(model, "", "P"), abs=1e-5)


def test_belief_propagation_answers_conjunctions_of_neighbours(ask):
    problem = "t = {A,B}\nP(t)\n2 P(A) <=> P(B)\n0.5 P(x)", "", "P(A) ^ !P(B)"
    assert ask(*problem, method="bp") == pytest.approx(ask(*problem), abs=1e-5)


def test_belief_propagation_says_when_it_has_not_converged(ask):
    result = ask(DENSE, "", "P", full=True, method="bp", max_steps=2)
    assert "not converged" in result.summary() and np.isnan(result.errors).all()


def test_local_search_reaches_the_optimum_of_small_models():
    networks = [network_of(e.model, e.evidence, e.queries) for e in examples(20, scale=5)]
    for network in networks + [network_of(model) for model in STICKY.values()]:
        best = network.cost(ExactPlan(network).states()[0][:, 0])
        found = search(Chains(network, "gibbs", 8, 0), mln.Settings(search_visits=20_000), silent)
        assert network.cost(found) == pytest.approx(best)


def test_a_target_cost_counts_the_exact_components_too(ask):
    model = DENSE + "\nQ\nQ.\n100 !Q\n-0.1 P(1) ^ P(2)"
    result = ask(model, "", "P", mln.most_probable, full=True, target_cost=100.2)
    assert result.cost == pytest.approx(100.1)


def test_a_searched_state_is_not_called_optimal(ask):
    result = ask(DENSE + "\n-0.1 P(1) ^ P(2)", "", "P", mln.most_probable, full=True)
    assert result.values.all() and result.cost == pytest.approx(0.1)
    assert "not proved optimal" in result.summary()


def test_mixing_states_beats_the_best_chain():
    draw = np.random.default_rng(0)
    model = "i = {1,...,6}\nj = {1,...,200}\nP(i,j)\nO(i,j)\n1 O(x,y) <=> P(x,y)\n"
    model += "2 P(x,y) <=> P(x + 1,y)\n2 P(x,y) <=> P(x,y + 1)"
    lit = np.argwhere(draw.random((6, 200)) < 0.5) + 1
    network = network_of(model, "\n".join(f"O({x},{y})" for x, y in lit))
    best = network.cost(ExactPlan(network).states()[0][:, 0])
    chains = Chains(network, "gibbs", 8, 0)
    found = network.cost(search(chains, mln.Settings(), silent))
    assert found - best < (min(map(network.cost, chains.states)) - best) / 2
