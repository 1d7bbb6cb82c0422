"""Grounding against plain enumeration: built-ins, marks, blocks and every kind of world."""

import itertools
import math
import operator
import random

import numpy as np
import pytest

from musterpoint import mln
from musterpoint.common.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::musterpoint.common.errors.InputWarning")

TYPES = {"n": [2, 0, -1], "m": [1, 2]}
SHAPES = {"N": "n", "M": "m", "E": "nn", "G": "nmn", "B": "mn", "D": "mm"}
HEAD = "n = {2,0,-1}\nm = {1,2}\nN(n)\nM(m)\nE(n,n)\nG(n,m,n)\nB(m,n!)\nD(m!,m!)\nn f(n,m)\n"
KIND = {"x": "n", "y": "n", "z": "n", "j": "m", "k": "m"}
ATOMS = [
    (p, a) for p, shape in SHAPES.items() for a in itertools.product(*map(TYPES.__getitem__, shape))
]
BLOCKS = [[("B", (j, x)) for x in TYPES["n"]] for j in TYPES["m"]]
BLOCKS.append([atom for atom in ATOMS if atom[0] == "D"])
TESTS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
SUMS["/"] = lambda left, right: int(left / right) if right else None


def term_text(term):
    if not isinstance(term, tuple):
        return str(term)
    left, right = map(term_text, term[1:])
    return f"f({left},{right})" if term[0] == "f" else f"({left} {term[0]} {right})"


def variables(term):
    if isinstance(term, tuple):
        return variables(term[1]) | variables(term[2])
    return {term} & set(KIND)


class Case:
    """Rules are single clauses: lists of (sign, predicate or comparison, terms)."""

    def __init__(self, seed):
        self.draw = draw = random.Random(seed)
        self.rules = [self._rule() for _ in range(4)]
        pairs = itertools.product(TYPES["n"], TYPES["m"])
        self.function = {pair: draw.choice(TYPES["n"]) for pair in pairs if draw.random() < 0.8}
        self.facts = {}
        for atom in ATOMS:
            if draw.random() < {"G": 0.3, "E": 0.7}.get(atom[0], 0.25):
                self.facts[atom] = draw.choice([True, True, False, False, None])
        self.facts["G", (0, 1, 0)] = True
        for block in BLOCKS:
            for atom in [atom for atom in block if self.facts.get(atom)][1:] + block[:1]:
                self.facts.pop(atom, None)
        self.queries = draw.sample("NMBD", 2)
        others = [name for name in "NMBDE" if name not in self.queries]
        self.opened, self.closed = draw.sample(others, 2)
        self.inverted = draw.random() < 0.25

    def _term(self, kind):
        draw, chance = self.draw, self.draw.random()
        name = draw.choice([v for v in KIND if KIND[v] == kind])
        if chance < 0.1 and kind == "n":
            return ("f", name, draw.choice(["j", 1]))
        if chance < 0.2:
            return (draw.choice(list(SUMS)), name, draw.choice([1, 2, name]))
        return draw.choice(TYPES[kind]) if chance < 0.35 else name

    def _rule(self):
        draw = self.draw
        clause = [
            (draw.choice(["", "!", "!", "*"]), name, tuple(map(self._term, SHAPES[name])))
            for name in draw.sample(list(SHAPES), draw.randint(1, 3))
        ]
        plain = sorted({term for _, _, terms in clause for term in terms if term in KIND})
        for _ in range(draw.randrange(3) * bool(plain)):
            left, right, other = draw.choices(plain, k=3)
            right = draw.choice([right, right, 2, (draw.choice(list(SUMS)), right, other)])
            sides = draw.choice([(left, right), (right, left)])
            clause.append((draw.choice(["", "!"]), draw.choice(list(TESTS)), sides))
        if not self._variables(clause) <= set(plain):
            return self._rule()
        weight = math.inf if draw.random() < 0.1 else round(draw.gauss(0, 1), 2)
        return weight, clause, [name for name in plain if draw.random() < 0.25]

    @staticmethod
    def _variables(clause):
        return {name for _, _, terms in clause for term in terms for name in variables(term)}

    def answer(self):
        lines = []
        for weight, clause, marked in self.rules:
            parts = []
            for sign, name, terms in clause:
                if name in TESTS:
                    parts.append(f"{sign}({f' {name} '.join(map(term_text, terms))})")
                else:
                    args = ["+" * (term in marked) + term_text(term) for term in terms]
                    parts.append(f"{sign}{name}({','.join(args)})")
            text = " v ".join(parts)
            lines.append(f"{text}." if weight == math.inf else f"{weight} {text}")
        model = mln.parse_model(HEAD + "\n".join(lines))
        marks = {True: "", False: "!", None: "?"}
        lines = [marks[value] + self.name(atom) for atom, value in self.facts.items()]
        lines += [f"{value} = f({x},{j})" for (x, j), value in self.function.items()]
        return mln.infer(
            model,
            mln.parse_evidence(model, "\n".join(lines)),
            self.queries,
            open_world=[self.opened],
            closed_world=[self.closed],
            query_evidence=self.inverted,
        )

    @staticmethod
    def name(atom):
        return f"{atom[0]}({','.join(map(str, atom[1]))})"

    def _known(self):
        listed = {name for name, _ in self.facts}
        known = {}
        for atom in ATOMS:
            name = atom[0]
            if self.inverted and name in self.queries:
                known[atom] = None if atom in self.facts else False
            else:
                is_open = name in (*self.queries, self.opened) or name not in {*listed, self.closed}
                known[atom] = self.facts.get(atom, None if is_open else False)
        for block in BLOCKS:
            if any(known[atom] for atom in block):
                known |= {atom: False for atom in block if not known[atom]}
            elif all(known[atom] is False for atom in block):
                known |= {atom: None for atom in block if atom not in self.facts}
        return known

    def _value(self, term, values):
        if not isinstance(term, tuple):
            return values.get(term, term)
        args = tuple(self._value(arg, values) for arg in term[1:])
        return self.function.get(args) if term[0] == "f" else SUMS[term[0]](*args)

    def _groundings(self):
        for weight, clause, _ in self.rules:
            names = sorted(self._variables(clause))
            signs = [{"": [True], "!": [False], "*": [True, False]}[sign] for sign, _, _ in clause]
            for chosen in itertools.product(*(TYPES[KIND[name]] for name in names)):
                values = dict(zip(names, chosen, strict=True))
                atoms = [(p, tuple(self._value(t, values) for t in ts)) for _, p, ts in clause]
                if all(None not in a[1] and (a[0] in TESTS or a in ATOMS) for a in atoms):
                    for own in itertools.product(*signs):
                        yield weight, list(zip(own, atoms, strict=True))

    def marginals(self):
        """Each atom's probability, or None if the hard rules cannot hold."""
        known = self._known()
        free = [a for a in ATOMS if known[a] is None and a[0] not in "BD"]
        choices = [[a for a in block if known[a] is not False] for block in BLOCKS]
        grid = np.indices([2] * len(free) + list(map(len, choices)), np.int8)
        grid = grid.reshape(len(grid), -1)
        value = known | {atom: row == 1 for atom, row in zip(free, grid, strict=False)}
        for block, row in zip(choices, grid[len(free) :], strict=True):
            value |= {atom: row == n for n, atom in enumerate(block)}
        scores = np.zeros(grid.shape[1])
        for weight, literals in self._groundings():
            if any(known.get(atom, False) is None for _, atom in literals):
                true = np.zeros(len(scores), bool)
                for sign, (name, args) in literals:
                    true |= (TESTS[name](*args) if name in TESTS else value[name, args]) == sign
                scores[~true] -= weight
        if scores.max() == -math.inf:
            return None
        chances = np.exp(scores - scores.max())
        return {self.name(a): (chances * value[a]).sum() / chances.sum() for a in ATOMS}

    def reported(self):
        return {
            self.name(atom)
            for atom in ATOMS
            if atom[0] in self.queries
            and (atom in self.facts if self.inverted else self.facts.get(atom) is None)
        }


@pytest.mark.parametrize("seed", range(100))
def test_random_clauses_match_enumeration(seed):
    case = Case(seed)
    exact = case.marginals()
    if exact is None:
        with pytest.raises(InputError, match=r"cannot all hold:\n .*needs"):
            case.answer()
    else:
        found = case.answer()
        assert {atom: found[atom] for atom in found.atoms} == pytest.approx(
            {atom: exact[atom] for atom in case.reported()}, abs=1e-9
        )
