"""Small databases learnt side by side give what they give one at a time."""

import itertools
import warnings

import numpy as np
import pytest

from musterpoint.common.errors import InputError, InputWarning
from musterpoint.mln.learning import learner
from musterpoint.mln.learning.data import batches
from tests.mln.learning import both_kinds, learn

DECLARATIONS = "c = {X, Y, Z}\nP(t)\nQ(t)\nF(t, t)\nK(t, c!)\nS(t, n)\nZ\nt f(t)\nP(x) => Q(x)\n"
RULES = [
    "F(x,y) ^ Q(x) ^ x != y => Q(y)\nQ(x) v !P(y) v Z",
    "K(x,+k) ^ F(x,y) => K(y,+k)\nQ(Boss) ^ F(Boss,x) => Q(x)",
    "S(x,i) => S(x,succ(i))\nS(x,i) ^ i < j => S(x,j)",
    "Q(f(x)) => Q(x)\nf(x) = y ^ P(y) => K(x,X)\nx != Boss ^ Q(Boss) => Q(x)",
    "P(x) => EXIST y (F(x,y) ^ Q(y))",
    "[P(x) => Q(x) ^ F(x,y)]\nF(x,y) ^ P(x) => Q(y).",
]


def database(seed):
    random = np.random.default_rng(seed)
    people = [f"N{n}" for n in random.choice(9, random.integers(1, 5), replace=False)]
    times = range(seed % 2, 3)
    atoms = [f"{name}({who})" for name in "PQ" for who in people] + ["Z"]
    atoms += [f"F({a},{b})" for a, b in itertools.product(people, people)]
    marks = random.choice(["", "!", "?", "//"], len(atoms), p=[0.4, 0.2, 0.05, 0.35])
    lines = [mark + atom for mark, atom in zip(marks, atoms, strict=True)]
    for who in people:
        lines += [f"{random.choice(['', '!'])}S({who},{time})" for time in times]
        lines += [f"K({who},{random.choice(list('XYZ'))})", f"{random.choice(people)} = f({who})"]
    return "\n".join(lines)


@both_kinds
@pytest.mark.parametrize("number", range(len(RULES)))
def test_batches_change_nothing(number, generative, monkeypatch):
    made = []
    monkeypatch.setattr(
        learner, "batches_of", lambda *args: made.append(batches.batches_of(*args)) or made[-1]
    )
    unlisted = ["false", "missing", "evidence"][number % 3]

    def outcome():
        with warnings.catch_warnings(record=True, action="always") as caught:
            data = [database(seed) for seed in range(14)]
            model = DECLARATIONS + RULES[number]
            found = learn(model, data, "Q K S Z", generative=generative, unlisted=unlisted)
        return found, sorted(str(warning.message) for warning in caught)

    together, said = outcome()
    monkeypatch.setattr(batches, "_MOST_ATOMS", 0)
    apart, expected = outcome()
    assert len(made[0]) <= 5 and len(made[1]) == 14
    assert together.objective == pytest.approx(apart.objective, abs=1e-7)
    assert together.weights == pytest.approx(apart.weights, abs=1e-2)
    assert said == expected


def test_faulty_lines_are_named_as_in_their_own_database():
    model, clean = "P(t)\nK(t, c!)\nQ(t)\nK(x,+k) => Q(x)", "K(Ann,X)\nK(Bo,Y)\nQ(Bo)"
    with pytest.warns(InputWarning) as caught:
        learn(model, [clean, "K(Cy,X)\nQ(Cy)\n!Q(Cy)", "K(Di,X)\nP(Ed)"])
    contradiction, silence = (str(warning.message) for warning in caught)
    assert "!Q(Cy) (d.db:3) contradicts" in contradiction and "K(Ed,X)" in silence
    with pytest.raises(InputError, match=r"K\(Cy,X\) \(d.db:1\) and K\(Cy,Y\)"):
        learn(model, [clean, "K(Cy,X)\nK(Cy,Y)"])


def test_a_conflict_names_its_own_database():
    model = "P(t)\nQ(t)\nH(t)\nQ(x) => H(x).\nP(x) => !H(x)."
    with pytest.raises(InputError, match=r"(?s)cannot all hold.*Q\(Cy\)"):
        learn(model, ["P(Ann)\nQ(Bo)", "P(Cy)\nQ(Cy)\nP(Di)"])


def test_breaches_in_many_databases_do_not_flood_the_terminal():
    with pytest.warns(InputWarning) as caught:
        learn("P(t)\nQ(t)\nP(x) => Q(x).", [f"P(A{n})\nQ(B)" for n in range(100)])
    assert len(caught) == 21 and "P(A19)" in str(caught[19].message)
