"""Sampled learning against exact learning."""

import itertools

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.common.errors import InputWarning, LimitError
from musterpoint.mln.exact.plan import ALL_MEMORY
from musterpoint.mln.learning.discriminative import exact as exact_module
from musterpoint.mln.learning.discriminative import surface
from tests.mln.learning import chains, learn, strict

pytestmark = strict


@pytest.mark.parametrize("method, missing", [("gibbs", 0), ("mcsat", 0), ("gibbs", 0.3)])
def test_sampling_finds_the_exact_optimum_and_errors(method, missing):
    model, data, _ = chains(150, missing)
    model += "\nSure(p)\nSure(x) => (S(x,0) <=> S(x,2))."
    data += "\nSure(Silent)"
    exact, found = learn(model, data, "S"), learn(model, data, "S", method=method)
    assert found.converged and found.method == "sampled" and found.objective is None
    assert np.abs((found.weights - exact.weights) / exact.errors).max() < 0.25
    assert found.errors == pytest.approx(exact.errors, rel=0.15)


def test_sampling_without_a_matrix_of_second_derivatives(monkeypatch):
    monkeypatch.setattr(surface, "_MOST_DENSE", 0)
    model, data, _ = chains(150)
    exact, found = learn(model, data, "S"), learn(model, data, "S", method="gibbs")
    assert found.converged and found.errors is None
    assert np.abs((found.weights - exact.weights) / exact.errors).max() < 0.25


def test_missing_labels_that_cannot_be_summed_are_sampled_with_the_rest(monkeypatch):
    model, data, _ = chains(150, missing=0.3)
    expected, divided = learn(model, data, "S"), exact_module._divided

    def all_but_clamped(part, budget):
        return divided(part, None if budget is ALL_MEMORY else budget)

    monkeypatch.setattr(exact_module, "_divided", all_but_clamped)
    found = learn(model, data, "S")
    assert found.method == "sampled"
    assert np.abs((found.weights - expected.weights) / expected.errors).max() < 0.25


def dense(people):
    random = np.random.default_rng(1)
    lines = [f"{'!' * (random.random() < 0.6)}Q(P{n})" for n in range(people)]
    lines += [f"F(P{a},P{b})" for a, b in np.argwhere(random.random((people, people)) < 0.3)]
    # One more person, apart from all, is summed exactly.
    return "Q(t)\nF(t, t)\nF(x,y) ^ Q(x) => Q(y)", "\n".join([*lines, "Q(Apart)"])


def test_a_dense_network_is_sampled_and_one_seed_gives_one_result():
    first, again, other = (learn(*dense(60), seed=seed) for seed in (1, 1, 2))
    assert first.method == "sampled" and first.converged
    assert first.text() == again.text() != other.text()
    assert np.abs((first.weights - other.weights) / first.errors).max() < 0.5
    with pytest.raises(LimitError, match="too densely connected"):
        learn(*dense(60), method="exact")


def halved_grid(rows, columns):
    """A grid that is true on the left and false on the right, but for a few cells."""
    random, lines = np.random.default_rng(0), []
    for row, column in itertools.product(range(rows), range(columns)):
        true = (column < 0.4 * columns) != (random.random() < 0.02)
        lines.append(f"{'' if true else '!'}Q(C{row}_{column})")
        for above, left in ((row - 1, column), (row, column - 1)):
            if min(above, left) >= 0:
                lines.append(f"N(C{row}_{column},C{above}_{left})")
    return "Q(t)\nN(t, t)\n[N(x,y) => (Q(x) <=> Q(y))]", "\n".join(lines)


@pytest.mark.parametrize("seed", [1, 2])
def test_an_optimum_where_two_modes_meet(seed):
    model, data = halved_grid(11, 20)
    exact = learn(model, data, method="exact")
    with pytest.warns(InputWarning, match="several modes"):
        found = learn(model, data, method="gibbs", seed=seed)
    assert found.converged
    held = mln.Learning(prior_deviation=1e-9, method="exact", add_unit_clauses=False)
    likelihood = mln.learn_weights(found.model, mln.parse_evidence(found.model, data), "Q", held)
    assert likelihood.objective - found.weights @ found.weights / 8 > exact.objective - 0.5
