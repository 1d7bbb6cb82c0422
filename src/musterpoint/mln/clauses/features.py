"""Turns formulas into the clauses that carry their weight."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import Floats
from musterpoint.mln.clauses.canonical import canonical, variable
from musterpoint.mln.clauses.cnf import Constants, Converter, Disjunction, Size, as_clause
from musterpoint.mln.clauses.expansion import Copy
from musterpoint.mln.syntax.formulas import (
    BUILTIN_PREDICATES,
    Call,
    Literal,
    Quantified,
    Term,
    Var,
    formula_text,
    leaves_in,
    nodes_in,
)
from musterpoint.mln.syntax.model import Rule

GAP = ""


class Clause(NamedTuple):
    """A disjunction over variables `a1`, `a2`, ... of the given types.

    Its predicates' `constants` are kept apart, each leaving a `GAP` in the outline.
    """

    outline: Disjunction
    types: tuple[str, ...]
    hard: bool = False
    constants: tuple[str, ...] = ()

    @staticmethod
    def of(literals: Sequence[Literal], types: tuple[str, ...], hard: bool = False) -> "Clause":
        outline, constants = [], []
        for literal in literals:
            if literal.predicate not in BUILTIN_PREDICATES:
                constants += [arg for arg in literal.args if isinstance(arg, str)]
                args = tuple([GAP if isinstance(arg, str) else arg for arg in literal.args])
                literal = Literal(literal.predicate, args, literal.positive)
            outline.append(literal)
        return Clause(tuple(outline), types, hard, tuple(constants))

    @property
    def literals(self) -> Disjunction:
        return self.filled(self.constants) if self.constants else self.outline

    def filled(self, terms: Sequence[Term]) -> Disjunction:
        """The outline with these terms in its gaps."""
        rest = iter(terms)
        return tuple(
            Literal(name, tuple([next(rest) if arg == GAP else arg for arg in args]), positive)
            for name, args, positive in self.outline
        )

    @property
    def variables(self) -> dict[Var, str]:
        return {variable(position): kind for position, kind in enumerate(self.types)}

    @property
    def text(self) -> str:
        return " v ".join(map(formula_text, self.literals))


class Share(NamedTuple):
    """The fraction of a copy's weight that a clause carries; negative for a conjunction."""

    copy: int
    clause: int
    fraction: float


@dataclass(frozen=True)
class Features:
    """Distinct clauses, the first rule that gave each, and their shares of the copies."""

    copies: list[Copy] = field(default_factory=list)
    clauses: list[Clause] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    shares: list[Share] = field(default_factory=list)

    def weights(self) -> Floats:
        """Each clause's weight as written. Hard and unweighted rules add nothing."""
        copies = self.copies
        amounts = [share * (copies[copy].rule.weight or 0.0) for copy, _, share in self.shares]
        clauses = np.array([share.clause for share in self.shares], int)
        return np.bincount(clauses, amounts, len(self.clauses)).astype(float)


def features_of(copies: Sequence[Copy], constants: Constants) -> Features:
    """Convert copies to clauses. `EXIST` ranges over `constants`."""
    features = Features(list(copies))
    numbers: dict[Clause, int] = {}
    conversion = _Conversion(constants)
    for number, copy in enumerate(copies):
        for clause, fraction in conversion.clauses(copy):
            if (own := numbers.setdefault(clause, len(numbers))) == len(features.clauses):
                features.clauses.append(clause)
                features.rules.append(copy.rule)
            features.shares.append(Share(number, own, fraction))
    return features


class _Example(NamedTuple):
    """A converted copy: its size, and where each clause's constants stand among the copy's."""

    size: Size
    parts: list[tuple[Clause, list[int], float]]


class _Conversion:
    """Converts one copy for all those of a pattern whose constants compare in the same way."""

    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._literals = 0.0
        self._fixed: dict[int, tuple[str, ...] | None] = {}
        self._examples: dict[tuple[int, ...], _Example] = {}

    def clauses(self, copy: Copy) -> list[tuple[Clause, float]]:
        rule, pattern = copy.rule, id(copy.pattern)
        if pattern not in self._fixed:
            self._fixed[pattern] = _fixed_constants(copy)
        if (fixed := self._fixed[pattern]) is None:
            return self._convert(copy)[1]
        names = (*rule.constants, *copy.constants, *fixed)
        key = (pattern, rule.hard, *map(sorted(names).index, names))
        if example := self._examples.get(key):
            self._count(example.size, rule)
            return [
                (Clause(*clause[:3], tuple([names[at] for at in places])), fraction)
                for clause, places, fraction in example.parts
            ]
        size, parts = self._convert(copy)
        placed = [(one, list(map(names.index, one.constants)), share) for one, share in parts]
        self._examples[key] = _Example(size, placed)
        return parts

    def _count(self, size: Size, rule: Rule) -> None:
        self._literals += size.literals
        if size.clauses > limits.FORMULA_CLAUSES or self._literals > limits.FORMULA_LITERALS:
            raise LimitError(
                f"cannot convert {rule}: its normal form passes the limit of "
                f"{limits.FORMULA_CLAUSES:,} clauses a formula or {limits.FORMULA_LITERALS:,} "
                "literals a model; name a part of it with a new predicate"
            )

    def _convert(self, copy: Copy) -> tuple[Size, list[tuple[Clause, float]]]:
        rule, formula = copy.rule, copy.formula
        converter, whole = Converter(rule, self._constants), as_clause(formula)
        size = Size(1, len(whole)) if whole else converter.sizes(formula)[0]
        self._count(size, rule)
        parts = _signed([whole] if whole else converter.clauses(formula), rule.hard)
        return size, [
            (Clause.of(*canonical(literals, converter.types), rule.hard), sign / len(parts))
            for literals, sign in parts
        ]


def _fixed_constants(copy: Copy) -> tuple[str, ...] | None:
    """The constants that all copies of a pattern have, or None if they cannot share outlines."""
    varying = {*copy.rule.blanks, *copy.rule.plus}
    if not varying:
        return None
    nodes = list(nodes_in(copy.pattern))
    if any(isinstance(node, Quantified) for node in nodes):
        return None
    fixed: dict[str, None] = {}
    for literal in (node for node in nodes if isinstance(node, Literal)):
        for arg in literal.args:
            if literal.predicate in BUILTIN_PREDICATES or isinstance(arg, Call):
                if not varying.isdisjoint(leaves_in((arg,))):
                    return None
            elif isinstance(arg, str) and arg not in varying:
                fixed[arg] = None
    return tuple(fixed)


def _signed(clauses: list[Disjunction], hard: bool) -> list[tuple[Disjunction, int]]:
    """Clauses with their signs. Several soft unit clauses fuse into one conjunction."""
    units = [clause[0] for clause in clauses if len(clause) == 1]
    if hard or len(units) < 2:
        return [(clause, 1) for clause in clauses]
    fused = tuple(dict.fromkeys(unit.negated() for unit in units))
    return [(fused, -1), *((clause, 1) for clause in clauses if len(clause) != 1)]
