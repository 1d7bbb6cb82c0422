"""Both objectives against slow, obvious ones that list every grounding and every world."""

import itertools
import math

import numpy as np
import pytest

from musterpoint.common.progress import silent
from musterpoint.mln import Atom, Database, Evidence, Learning, learn_weights, parse_model
from musterpoint.mln.exact.plan import Budget
from musterpoint.mln.learning.data.batches import batches_of
from musterpoint.mln.learning.data.databases import members_of
from musterpoint.mln.learning.discriminative.exact import ExactLikelihood
from musterpoint.mln.learning.discriminative.networks import conditional
from musterpoint.mln.learning.generative import flips
from musterpoint.mln.learning.generative.pseudo import pseudo_likelihood
from musterpoint.mln.learning.parameters import Parameters

pytestmark = pytest.mark.filterwarnings("ignore::musterpoint.common.errors.InputWarning")

TYPES = {"t": ["A", "B"], "c": ["X", "Y", "Z"]}
PREDICATES = {"P": "t", "Q": "t", "F": "tt", "K": "tc", "Z": ""}
DECLARATIONS = "t = {A, B}\nc = {X, Y, Z}\nP(t)\nQ(t)\nF(t, t)\nK(t, c!)\nZ\n"
TERMS = {"t": ["x", "y", "z", "x", "y", "A", "B"], "c": ["k", "j", "k", "X", "Y"]}
UNITS = [
    [(name, args)]
    for name in "PQFZ"
    for args in itertools.product(*(TYPES[kind] for kind in PREDICATES[name]))
] + [[("K", (who, colour)) for colour in TYPES["c"]] for who in TYPES["t"]]


def values_of(unit):
    if len(unit) == 1:
        return [{unit[0]: False}, {unit[0]: True}]
    return [{atom: atom == true for atom in unit} for true in unit]


class Example:
    """Random clauses in which predicates repeat, and a random world that meets the hard one."""

    def __init__(self, seed):
        random = self.random = np.random.default_rng(seed)
        self.world = {}
        for unit in UNITS:
            self.world |= random.choice(values_of(unit))
        soft = [self.clause(random.integers(1, 5)) for _ in range(6)]
        hard = [self.clause(2) for _ in range(seed % 2 * 3)]
        self.hard = [clause for clause in hard if not violations(clause, self.world)][:1]
        lines = [f"0 {text(clause)}" for clause in soft] + [f"{text(c)}." for c in self.hard]
        self.model = parse_model(DECLARATIONS + "\n".join(lines))
        self.parameters = Parameters(self.model, TYPES, False, 0.0)
        own = {e.lines[0].parameter: c for e, c in zip(self.parameters.entries, soft, strict=False)}
        self.soft = [own[number] for number in range(len(self.parameters))]
        self.weights = random.normal(0, 1, len(self.soft))

    def clause(self, length):
        names = self.random.choice(list(self.random.choice(["PQFKZ", "FF", "KK", "PFK"])), length)
        return [
            (name, tuple(self.random.choice(TERMS[k]) for k in PREDICATES[name]), sign < 0.5)
            for name, sign in zip(names, self.random.random(length), strict=True)
        ]

    def batches(self, unknown=()):
        hidden = {atom for unit in unknown for atom in unit}
        facts = {Atom(*a): None if a in hidden else value for a, value in self.world.items()}
        members = members_of(self.model, [Database(Evidence.of(facts), {})])
        return batches_of(members, self.parameters, ())

    def log_sum(self, units, world=None):
        scores = []
        for choice in itertools.product(*map(values_of, units)):
            own = (world or self.world) | {a: v for values in choice for a, v in values.items()}
            if not any(violations(clause, own) for clause in self.hard):
                scores.append(-self.weights @ [violations(clause, own) for clause in self.soft])
        return np.logaddexp.reduce(scores)


def text(clause):
    return " v ".join("!" * (not sign) + str(Atom(name, args)) for name, args, sign in clause)


def violations(clause, world):
    names = sorted({arg for _, args, _ in clause for arg in args if arg.islower()})
    count = 0
    for values in itertools.product(*(TYPES["c" if name in "kj" else "t"] for name in names)):
        bound = dict(zip(names, values, strict=True))
        count += not any(
            world[name, tuple(bound.get(arg, arg) for arg in args)] == sign
            for name, args, sign in clause
        )
    return count


def check_derivatives(objective, weights):
    point, steps = objective.at(weights), 1e-5 * np.eye(len(weights))
    pairs = [(objective.at(weights + step), objective.at(weights - step)) for step in steps]
    assert point.gradient == pytest.approx([(a.value - b.value) / 2e-5 for a, b in pairs], abs=1e-6)
    bends = np.array([(b.gradient - a.gradient) / 2e-5 for a, b in pairs])
    chosen = np.arange(len(weights))[1:]
    assert point.curvature(chosen) == pytest.approx(bends[1:, 1:], abs=1e-5)


@pytest.fixture(params=["joins", "grounded"])
def route(request, monkeypatch):
    if request.param == "grounded":
        monkeypatch.setattr(flips, "_MOST_LITERALS", 0)


@pytest.mark.parametrize("seed", range(40))
def test_pseudo_likelihood(seed, route):
    example = Example(seed)
    choices = pseudo_likelihood(example.batches(), PREDICATES, True, 1e9, silent)
    sizes = {name: math.prod(len(TYPES[k]) for k in kinds) for name, kinds in PREDICATES.items()}
    expected = sum((example.log_sum([]) - example.log_sum([u])) / sizes[u[0][0]] for u in UNITS)
    assert choices.at(example.weights).value == pytest.approx(expected)
    check_derivatives(choices, example.weights)


@pytest.mark.parametrize("seed", range(0, 40, 2))
def test_pseudo_likelihood_scores_only_atoms_that_no_unknown_one_sways(seed, route):
    example = Example(seed)
    unknown = UNITS[example.random.integers(len(UNITS))]
    for name in PREDICATES:
        found = pseudo_likelihood(example.batches([unknown]), [name], False, 1e9, silent)
        steady = []
        for unit in [unit for unit in UNITS if unit[0][0] == name and unit != unknown]:
            worlds = [example.world | values for values in values_of(unknown)]
            logs = [example.log_sum([], w) - example.log_sum([unit], w) for w in worlds]
            if np.ptp(logs) < 1e-9:
                steady.append(logs[0])
        sums = [sum(some) for some in itertools.combinations(steady, round(found.times.sum()))]
        assert found.at(example.weights).value in [pytest.approx(total) for total in sums]


@pytest.mark.parametrize("seed", [81, 99, 126, 144, 225])
def test_weights_that_the_data_cannot_tell_apart_stay_put_without_a_prior(seed):
    example = Example(seed)
    evidence = Evidence.of({Atom(*atom): value for atom, value in example.world.items()})
    found = learn_weights(example.model, evidence, ["P", "K"], Learning(prior_deviation=math.inf))
    assert found.converged and np.abs(found.weights).max() < 50


@pytest.mark.parametrize("seed", range(30))
def test_conditional_likelihood(seed):
    example = Example(seed)
    predicted = [["P", "K"], ["F", "Z"], ["K", "Q", "Z"]][seed % 3]
    unknown = [UNITS[n] for n in example.random.choice(len(UNITS), seed % 4, replace=False)]
    exact = ExactLikelihood(
        conditional(example.batches(unknown), predicted, False, 1e9, silent), Budget()
    )
    free = [unit for unit in UNITS if unit[0][0] in predicted or unit in unknown]
    expected = example.log_sum(unknown) - example.log_sum(free)
    assert exact.at(example.weights).value == pytest.approx(expected)
    check_derivatives(exact, example.weights)
