"""Moves of whole objects, against exact answers."""

import itertools
import random

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.mln.approximate import recipes
from musterpoint.mln.grounding.transitive import relations_in
from musterpoint.mln.inference.problem import pose

HEAD = "t = {1,...,5}\nS(t,t)\nQ(t)\n"
CLOSED, SYMMETRIC = "S(x,y) ^ S(y,z) => S(x,z)", "S(x,y) => S(y,x)"
CASES = {
    "clusters": (f"{CLOSED}.\n{SYMMETRIC}.", ""),
    "orders": (f"{CLOSED}.", ""),
    "heavy": (f"6 {CLOSED}\n3 {SYMMETRIC}", ""),
    "light": (f"1 {CLOSED}", ""),
    "evidence": (f"{CLOSED}.\nS(x,x).\nS(4,5).", "S(1,2)\n!S(3,1)"),
    "rules that the sketch lacks": (f"{CLOSED}.\n2 S(x,y) ^ Q(x) => Q(y)\n!S(1,2) v !S(3,4).", ""),
}


def biased(rules):
    draw = random.Random(1)
    pairs = itertools.product(range(1, 6), repeat=2)
    return HEAD + rules + "".join(f"\n{draw.gauss(0.2, 1):.2f} S({x},{y})" for x, y in pairs)


@pytest.mark.parametrize("name", CASES)
def test_object_moves_keep_the_distribution(name, ask, monkeypatch):
    # Without the other joint moves, which could hide a bias.
    monkeypatch.setattr(recipes, "_MOVE_WORK_A_USE", np.inf)
    problem = biased(CASES[name][0]), CASES[name][1], "S"
    exact = ask(*problem, method="exact")
    found = ask(*problem, full=True, method="gibbs", max_steps=30_000)
    gaps = np.abs(found.probabilities - list(exact.values()))
    assert gaps.max() < 0.02 and (gaps <= 4 * found.errors + 1e-4).all()


def test_many_objects_match_the_count_of_partitions(ask):
    size, bell = 70, [1]
    row = [1]
    for _ in range(size):
        row = list(itertools.accumulate(row, initial=row[-1]))
        bell.append(row[0])
    model = f"t = {{1,...,{size}}}\nS(t,t)\nS(x,x).\n{CLOSED}.\n{SYMMETRIC}."
    found = ask(model, "", "S", full=True, max_steps=600, chains=4)
    apart = found.probabilities[~np.eye(size, dtype=bool).reshape(-1)]
    assert apart.mean() == pytest.approx(bell[size - 1] / bell[size], rel=0.02)
    assert not found.disagree.any()


def test_a_search_finds_planted_clusters(ask):
    pairs = list(itertools.product(range(40), repeat=2))
    draw = random.Random(0)
    alike = [f"E({x},{y})" for x, y in pairs if draw.random() < (0.8 if x % 4 == y % 4 else 0.1)]
    model = f"t = {{0,...,39}}\nS(t,t)\nE(t,t)\nS(x,x).\n{CLOSED}.\n{SYMMETRIC}.\n"
    found = ask(model + "-1 S(x,y)\n2 E(x,y) => S(x,y)", "\n".join(alike), "S", mln.most_probable)
    assert found == {f"S({x},{y})": x % 4 == y % 4 for x, y in pairs}


@pytest.mark.parametrize(
    "rule, count",
    [
        (f"{CLOSED}.", 1),
        ("2 S(x,y) ^ S(x,z) ^ y != z => S(y,z)", 1),
        (f"-2 {CLOSED}", 0),
        (f"0.01 {CLOSED}", 0),
        (f"{SYMMETRIC}.", 0),
        ("S(x,y) ^ S(y,z) => Q(z).", 0),
    ],
)
def test_which_rules_make_a_relation(rule, count):
    problem = pose(mln.parse_model(HEAD + rule), mln.Evidence(), "S")
    network = problem.network
    whole = network.part(np.ones(len(network.sizes), bool))
    assert len(relations_in(problem.grounding, network, whole)) == count
