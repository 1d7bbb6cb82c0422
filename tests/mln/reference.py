"""Markov logic the slow, obvious way, sharing no code with the engine, and random models for it.

A formula here is a tuple: ("atom", name, args), ("!", f), (connective, f, g) or
(quantifier, variable, f). An argument in lower case is a variable; "f(x)" applies the function.
"""

import itertools
import math
import random

import numpy as np

TYPES = {"t": ["A", "B"], "c": ["X", "Y", "Z"]}
PREDICATES = {"P": ["t"], "Q": ["t"], "F": ["t", "t"], "C": ["t", "c"], "S": []}
DECLARATIONS = "t = {A, B}\nc = {X, Y, Z}\nP(t)\nQ(t)\nF(t, t)\nC(t, c!)\nS\nt f(t)\n"
ATOMS = [
    (name, args)
    for name, types in PREDICATES.items()
    for args in itertools.product(*(TYPES[kind] for kind in types))
]


def text(formula):
    match formula:
        case ("atom", "=", (left, right)):
            return f"({left} = {right})"
        case ("atom", name, args):
            return f"{name}({','.join(args)})" if args else name
        case ("!", inner):
            return f"!{text(inner)}"
        case ("EXIST" | "FORALL", variable, inner):
            return f"({formula[0]} {variable} {text(inner)})"
    return f"({text(formula[1])} {formula[0]} {text(formula[2])})"


def random_formula(draw, depth, bound=()):
    if depth == 0 or draw.random() < 0.2:
        if draw.random() < 0.07:
            return ("atom", "=", ("x", draw.choice(["y", "A"])))
        name = draw.choice(list(PREDICATES))
        pools = {"t": ["x", "x", "y", "y", "A", "B", "f(x)", *bound * 4], "c": ["k", *TYPES["c"]]}
        return ("atom", name, tuple(draw.choice(pools[kind]) for kind in PREDICATES[name]))
    kind = draw.choice(["!", "!", "^", "v", "v", "=>", "=>", "<=>", "EXIST", "FORALL"])
    if kind == "!" or (kind in ("EXIST", "FORALL") and bound):
        return ("!", random_formula(draw, depth - 1, bound))
    if kind in ("EXIST", "FORALL"):
        name = f"z{draw.randrange(10**6)}"
        anchor = ("atom", "F", (name, draw.choice(["x", name])))
        return (kind, name, (draw.choice("^v"), anchor, random_formula(draw, 0, (name,))))
    return (kind, *(random_formula(draw, depth - 1, bound) for _ in range(2)))


def cnf(formula, sign=True, values=None):
    values = values or {}
    match formula:
        case ("atom", name, args):
            return [[(sign, name, tuple(values.get(arg, arg) for arg in args))]]
        case ("!", inner):
            return cnf(inner, not sign, values)
        case ("=>", left, right):
            return cnf(("v", ("!", left), right), sign, values)
        case ("<=>", left, right):
            return cnf(("^", ("=>", left, right), ("=>", right, left)), sign, values)
        case ("EXIST" | "FORALL", variable, inner):
            if (formula[0] == "FORALL") == sign:
                return cnf(inner, sign, values)
            left, right = (cnf(inner, sign, values | {variable: c}) for c in TYPES["t"])
        case (connective, left, right):
            left, right = cnf(left, sign, values), cnf(right, sign, values)
            if (connective == "^") == sign:
                return left + right
    return [one + other for one in left for other in right]


def features(weight, formula):
    clauses = [set(clause) for clause in cnf(formula)]
    if weight is None:
        return [(math.inf, clause) for clause in clauses]
    signed = [(1, clause) for clause in clauses if len(clause) > 1]
    units = [literal for clause in clauses if len(clause) == 1 for literal in clause]
    if len(units) == 1:
        signed.append((1, set(units)))
    elif units:
        signed.append((-1, {(not sign, name, args) for sign, name, args in units}))
    return [(sign * weight / len(signed), clause) for sign, clause in signed]


class Example:
    """A random model with evidence, and the score of every world that the evidence allows."""

    def __init__(self, seed, scale=2.0, hard_share=0.15):
        draw = random.Random(seed)
        self.rules = []
        while len(self.rules) < 5:
            formula = random_formula(draw, draw.choice([1, 2, 2, 3]))
            # Equality alone cannot give its variables a type.
            typed = "=" not in text(formula).replace("=>", "") or any(
                name != "=" and "x" in args for c in cnf(formula) for _, name, args in c
            )
            if typed and len(cnf(formula)) < 60:
                weight = None if draw.random() < hard_share else round(draw.gauss(0, scale), 3)
                self.rules.append((weight, formula))
        self.function = {c: draw.choice(TYPES["t"]) for c in TYPES["t"] if draw.random() < 0.8}
        free = [atom for atom in ATOMS if atom[0] != "C"]
        self.facts = {atom: draw.choice([True, False, None]) for atom in draw.sample(free, 3)}
        self.facts["C", ("A", draw.choice(TYPES["c"]))] = draw.choice([True, False, None])
        self.queries = ["C", *draw.sample(["P", "Q", "F", "S"], 2)]
        self.known = {}
        for atom in ATOMS:
            closed = atom[0] not in self.queries and any(fact[0] == atom[0] for fact in self.facts)
            if (value := self.facts.get(atom, False if closed else None)) is not None:
                self.known[atom] = value
        self.reported = [a for a in ATOMS if a[0] in self.queries and a not in self.known]
        if any(self.known.get(("C", ("A", c))) for c in TYPES["c"]):
            self.known = {("C", ("A", c)): False for c in TYPES["c"]} | self.known
        self._enumerate()

    @property
    def model(self):
        lines = [f"{text(f)}." if w is None else f"{w} {text(f)}" for w, f in self.rules]
        return DECLARATIONS + "\n".join(lines)

    @property
    def evidence(self):
        marks = {True: "", False: "!", None: "?"}
        lines = [marks[value] + text(("atom", *atom)) for atom, value in self.facts.items()]
        return "\n".join(lines + [f"{to} = f({of})" for of, to in self.function.items()])

    def _enumerate(self):
        unknown = [atom for atom in ATOMS if atom not in self.known]
        grid = np.array(list(itertools.product([False, True], repeat=len(unknown))))
        self.value = dict(zip(unknown, grid.T, strict=True))
        self.value |= {atom: np.full(len(grid), value) for atom, value in self.known.items()}
        self.scores = np.zeros(len(grid))
        for thing in TYPES["t"]:
            self.scores[sum(self.value["C", (thing, c)] * 1 for c in TYPES["c"]) != 1] = -np.inf
        for weight, clause in (pair for rule in self.rules for pair in features(*rule)):
            args = {"x" if arg == "f(x)" else arg for _, _, own in clause for arg in own}
            names = [arg for arg in args if arg[0].islower()]
            for chosen in itertools.product(*(TYPES["c" if n == "k" else "t"] for n in names)):
                self._add(weight, clause, dict(zip(names, chosen, strict=True)))

    def _add(self, weight, clause, values):
        values["f(x)"] = self.function.get(values.get("x"))
        true, settled = np.zeros(len(self.scores), bool), True
        for sign, name, args in clause:
            args = tuple(values.get(arg, arg) for arg in args)
            if None in args:
                return
            true |= (args[0] == args[1] if name == "=" else self.value[name, args]) == sign
            settled &= name == "=" or (name, args) in self.known
        if not settled:
            self.scores[~true] -= weight

    @property
    def satisfiable(self):
        return np.isfinite(self.scores).any()

    @property
    def marginals(self):
        chances = np.exp(self.scores - self.scores.max())
        return {
            text(("atom", *a)): chances[self.value[a]].sum() / chances.sum() for a in self.reported
        }

    def best_score_with(self, values):
        fits = np.all([self.value[a] == values[text(("atom", *a))] for a in self.reported], axis=0)
        return self.scores[fits].max()
