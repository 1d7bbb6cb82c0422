"""Which weights there are to learn, and the clauses that each of them weighs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import InputError, LimitError, Place, warn
from musterpoint.mln.arrays import Floats
from musterpoint.mln.clauses.canonical import canonical
from musterpoint.mln.clauses.cnf import Constants, Converter, Disjunction
from musterpoint.mln.clauses.features import Clause, Copy, Features, expand, features_of
from musterpoint.mln.learning.sparse import Sparse
from musterpoint.mln.syntax.formulas import (
    BUILTIN_PREDICATES,
    Formula,
    Literal,
    Quantified,
    Var,
    variables_in,
)
from musterpoint.mln.syntax.model import Model, Rule


class Line(NamedTuple):
    """A line of the learnt file. Its formula owns `share` of the parameter, times `sign`."""

    text: str
    parameter: int
    share: float = 1
    sign: float = 1


class Entry(NamedTuple):
    """A formula and its lines. A hard one has none."""

    copy: Copy
    lines: list[Line]


class Linked(NamedTuple):
    """One database's clauses. Their weights are `links` times the parameters."""

    features: Features
    links: Sparse


class Parameters:
    """A weight for each distinct clause, and one for each formula that has to stay whole.

    Formulas are converted for `constants`, those of all databases together.
    """

    def __init__(self, model: Model, constants: Constants, add_units: bool, mean: float) -> None:
        self.texts: list[str] = []
        self._means: list[float] = []
        self._fixed: list[bool] = []
        self._default = mean
        self._clauses: dict[tuple[Clause, bool], int] = {}
        self._common: list[tuple[Clause, Rule, int, float]] = []
        # Formulas whose clauses, or their multiplicities, depend on the database's constants.
        self._varying: list[tuple[Copy, int]] = []
        self.entries: list[Entry] = []
        for rule in model.rules:
            for kind in {kind for kind in rule.types.values() if not constants[kind]}:
                raise InputError(f"{rule} needs the type {kind}, which has no constants")
        self._add(expand(model, constants), constants)
        if add_units:
            present = {(clause.literals, clause.types) for clause, *_ in self._common}
            units = [
                Copy(rule, position, (), rule.formula)
                for position, rule in enumerate(_unit_rules(model), len(model.rules))
                if ((rule.formula,), tuple(rule.types.values())) not in present
            ]
            self._add(units, constants)
        self.means: Floats = np.array(self._means, float)
        self.fixed = np.array(self._fixed, bool)

    def __len__(self) -> int:
        return len(self.texts)

    def _new(self, text: str, fixed: bool) -> int:
        self.texts.append(text)
        self._means.append(0.0)
        self._fixed.append(fixed)
        return len(self.texts) - 1

    def _add(self, copies: list[Copy], constants: Constants) -> None:
        # All databases' constants together could blow up an existential that fits in each.
        plain = [copy for copy in copies if not _has_existential(copy.formula)]
        features = features_of(plain, constants)
        parts: dict[int, list[tuple[Clause, float]]] = {}
        for copy_number, number, fraction in features.shares:
            parts.setdefault(id(plain[copy_number]), []).append(
                (features.clauses[number], fraction)
            )
        divided: dict[Rule, None] = {}
        for copy in copies:
            rule, own = copy.rule, parts.get(id(copy))
            weight = self._default if rule.weight is None else rule.weight
            if rule.hard:
                self._common += [(clause, rule, -1, 0.0) for clause, _ in own or []]
                self._varying += [] if own else [(copy, -1)]
                self.entries.append(Entry(copy, []))
            elif rule.bracketed or not own or not all(_stands_alone(c) for c, _ in own):
                text = f"[{copy.text}]" if rule.bracketed else copy.text
                parameter = self._new(text, rule.fixed)
                self._means[parameter] = weight
                self._varying.append((copy, parameter))
                self.entries.append(Entry(copy, [Line(text, parameter)]))
                if rule.bracketed and len(own or []) != 1:
                    divided[rule] = None
            else:
                lines = [self._line(clause, rule, weight, fraction) for clause, fraction in own]
                self.entries.append(Entry(copy, lines))
        for rule in divided:
            warn(
                f"{rule} is learnt as one indivisible formula, but inference divides its weight "
                "among its clauses, as Alchemy does; without brackets the two agree"
            )
        uses = np.bincount([line.parameter for entry in self.entries for line in entry.lines] + [0])
        uses[0] -= 1
        for entry in self.entries:
            entry.lines[:] = [one._replace(share=1 / uses[one.parameter]) for one in entry.lines]

    def _line(self, clause: Clause, rule: Rule, weight: float, fraction: float) -> Line:
        if (clause, rule.fixed) not in self._clauses:
            self._clauses[clause, rule.fixed] = self._new(_written(clause), rule.fixed)
            self._common.append((clause, rule, len(self) - 1, 1.0))
        parameter = self._clauses[clause, rule.fixed]
        self._means[parameter] += weight * fraction
        return Line(self.texts[parameter], parameter, 1, math.copysign(1, fraction))

    def linked(self, constants: Constants) -> Linked:
        """The clauses for a database with these constants."""
        found = list(self._common)
        features = features_of([copy for copy, _ in self._varying], constants)
        for copy_number, number, fraction in features.shares:
            copy, parameter = self._varying[copy_number]
            if copy.rule.hard or not copy.rule.bracketed:
                found.append((features.clauses[number], copy.rule, parameter, fraction))
        for copy, parameter in self._varying:
            if copy.rule.bracketed and not copy.rule.hard:
                found += [(c, copy.rule, parameter, n) for c, n in _indivisible(copy, constants)]
        columns = np.array([row[2] for row in found], int)
        soft = np.flatnonzero(columns >= 0)
        values = np.array([row[3] for row in found], float)
        return Linked(
            Features(clauses=[row[0] for row in found], rules=[row[1] for row in found]),
            Sparse(soft, columns[soft], values[soft], (len(found), len(self))),
        )


def _unit_rules(model: Model) -> Iterator[Rule]:
    for name, predicate in model.predicates.items():
        if not predicate.is_function:
            types = Clause((), predicate.types).variables
            yield Rule(Literal(name, tuple(types)), types, Place("added unit clause"))


def _has_existential(formula: Formula, signs: frozenset[bool] = frozenset([True])) -> bool:
    """Whether a quantifier that means "some" occurs, where `formula` has these signs."""
    if isinstance(formula, Literal):
        return False
    if isinstance(formula, Quantified):
        return formula.exists in signs or _has_existential(formula.body, signs)
    flipped = frozenset(not sign for sign in signs)
    own = {"!": [flipped], "=>": [flipped, signs], "<=>": [signs | flipped] * 2}
    each = own.get(formula.connective, [signs] * len(formula.parts))
    return any(map(_has_existential, formula.parts, each))


def _written(clause: Clause) -> str:
    """Alchemy reads a comparison only after predicates have given its variables their types."""
    literals = sorted(clause.literals, key=lambda one: one.predicate in BUILTIN_PREDICATES)
    return clause._replace(literals=tuple(literals)).text


def _stands_alone(clause: Clause) -> bool:
    """Whether a predicate gives each variable its type, so that the clause reads back."""
    from_atoms = {
        name
        for literal in clause.literals
        if literal.predicate not in BUILTIN_PREDICATES
        for name in variables_in(literal.args)
    }
    return len(from_atoms) == len(clause.types)


def _indivisible(copy: Copy, constants: Constants) -> Iterator[tuple[Clause, float]]:
    """Clauses of which exactly one fails whenever the formula does, with their multiplicities."""
    converter = Converter(copy.rule, constants)
    clauses = converter.clauses(copy.formula)
    variables = _variables(tuple(literal for clause in clauses for literal in clause))
    # Split on one literal at a time. `false` holds the literals that are false so far.
    pending: list[tuple[Disjunction, list[Disjunction]]] = [((), clauses)]
    work = 0
    while pending:
        false, left = pending.pop()
        work += len(false) + sum(map(len, left))
        if work > limits.FORMULA_LITERALS:
            raise LimitError(f"{copy.rule} is too large to keep whole; remove its brackets")
        if len(left) == 1:
            false, left = false + left[0], [()]
        if left and not (shortest := min(left, key=len)):
            unused = variables - _variables(false)
            times = math.prod(float(len(constants[converter.types[name]])) for name in unused)
            yield Clause(*canonical(false, converter.types)), times
        elif left:
            for one in (shortest[0].negated(), shortest[0]):
                rest = [tuple(x for x in c if x != one) for c in left if one.negated() not in c]
                pending.append(((*false, one), rest))


def _variables(literals: Disjunction) -> set[Var]:
    return {name for literal in literals for name in variables_in(literal.args)}
