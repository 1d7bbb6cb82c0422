"""Expands rules into formulas, and formulas into the clauses that carry their weight."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.arrays import Floats
from musterpoint.mln.clauses.canonical import canonical, variable
from musterpoint.mln.clauses.cnf import Constants, Converter, Disjunction, Size, as_clause
from musterpoint.mln.syntax.formulas import (
    Compound,
    Formula,
    Literal,
    Quantified,
    Var,
    formula_text,
    nodes_in,
)
from musterpoint.mln.syntax.model import Model, Rule, bind


class Copy(NamedTuple):
    """One formula of a rule, with its `+` and `*` marks resolved."""

    rule: Rule
    position: int
    constants: tuple[str, ...]
    formula: Formula

    @property
    def text(self) -> str:
        return formula_text(self.formula)


class Clause(NamedTuple):
    """A disjunction over variables `a1`, `a2`, ... of the given types."""

    literals: Disjunction
    types: tuple[str, ...]
    hard: bool = False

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
        weights = np.zeros(len(self.clauses))
        for copy, clause, fraction in self.shares:
            weights[clause] += fraction * (self.copies[copy].rule.weight or 0.0)
        return weights


def expand(model: Model, constants: Constants | None = None) -> list[Copy]:
    """Every copy of every rule. `+` ranges over `constants`, by default the model's."""
    constants = model.constants if constants is None else constants
    copies: list[Copy] = []
    for position, rule in enumerate(model.rules):
        domains = [constants[rule.types[marked]] for marked in rule.plus]
        stars = sum(isinstance(n, Compound) and n.connective == "*" for n in nodes_in(rule.formula))
        if len(copies) + (math.prod(map(len, domains)) << stars) > limits.FORMULA_COPIES:
            message = f"its + and * marks take the model past {limits.FORMULA_COPIES:,} formulas"
            raise LimitError(f"cannot expand {rule}: {message}")
        for signs in itertools.product((True, False), repeat=stars):
            signed = _signed(rule.formula, iter(signs)) if stars else rule.formula
            for chosen in itertools.product(*domains):
                formula = bind(signed, dict(zip(rule.plus, chosen, strict=True)))
                copies.append(Copy(rule, position, chosen, formula))
    return copies


def _signed(formula: Formula, signs: Iterator[bool]) -> Formula:
    if isinstance(formula, Literal):
        return formula
    if isinstance(formula, Quantified):
        return formula._replace(body=_signed(formula.body, signs))
    parts = tuple(_signed(part, signs) for part in formula.parts)
    if formula.connective != "*":
        return Compound(formula.connective, parts)
    return parts[0] if next(signs) else Compound("!", parts)


def features_of(copies: Sequence[Copy], constants: Constants) -> Features:
    """Convert copies to clauses. `EXIST` ranges over `constants`."""
    features = Features(list(copies))
    numbers: dict[Clause, int] = {}
    literals = 0.0
    for _, group in itertools.groupby(enumerate(copies), lambda pair: pair[1].position):
        members = list(group)
        rule = members[0][1].rule
        converter = Converter(rule, constants)
        for number, copy in members:
            if whole := as_clause(copy.formula):
                size = Size(1, len(whole))
            # Copies that differ only in their constants have one size.
            elif copy.constants == members[0][1].constants:
                size = converter.sizes(copy.formula)[0]
            literals += size.literals
            if size.clauses > limits.FORMULA_CLAUSES or literals > limits.FORMULA_LITERALS:
                raise LimitError(
                    f"cannot convert {rule}: its normal form passes the limit of "
                    f"{limits.FORMULA_CLAUSES:,} clauses a formula or {limits.FORMULA_LITERALS:,} "
                    "literals a model; name a part of it with a new predicate"
                )
            parts = _weighted([whole] if whole else converter.clauses(copy.formula), rule.hard)
            for disjunction, sign in parts:
                clause = Clause(*canonical(disjunction, converter.types), rule.hard)
                if numbers.setdefault(clause, len(numbers)) == len(features.clauses):
                    features.clauses.append(clause)
                    features.rules.append(rule)
                features.shares.append(Share(number, numbers[clause], sign / len(parts)))
    return features


def _weighted(clauses: list[Disjunction], hard: bool) -> list[tuple[Disjunction, int]]:
    """Clauses with their signs. Several soft unit clauses fuse into one conjunction."""
    units = [clause[0] for clause in clauses if len(clause) == 1]
    if hard or len(units) < 2:
        return [(clause, 1) for clause in clauses]
    fused = tuple(dict.fromkeys(unit.negated() for unit in units))
    return [(fused, -1), *((clause, 1) for clause in clauses if len(clause) != 1)]
