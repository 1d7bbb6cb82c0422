"""Conjunctive normal form by plain distribution, as Alchemy builds it.

Tautologies and repeated clauses are kept, because each takes a share of the weight.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from musterpoint.common import limits
from musterpoint.mln.syntax.formulas import (
    Compound,
    Formula,
    Literal,
    Quantified,
    Term,
    Var,
    as_literal,
    parts_of,
)
from musterpoint.mln.syntax.model import Rule

Disjunction = tuple[Literal, ...]
Constants = Mapping[str, Sequence[str]]

# Sizes are capped here, far past every limit, so that they stay quick to compute.
_HUGE = 1e3 * limits.FORMULA_LITERALS


class Size(NamedTuple):
    clauses: float
    literals: float


def _both(sizes: Sequence[Size], times: float = 1) -> Size:
    clauses, literals = (min(times * sum(part), _HUGE) for part in zip(*sizes, strict=True))
    return Size(clauses, literals)


def _either(sizes: Sequence[Size], times: float = 1) -> Size:
    if times and any(size.clauses == 0 for size in sizes):
        return Size(0, 0)
    exponent = times * sum(math.log(size.clauses or 1) for size in sizes)
    clauses = round(math.exp(min(exponent, math.log(_HUGE))))
    length = times * sum(size.literals / (size.clauses or 1) for size in sizes)
    return Size(clauses, min(clauses * length, _HUGE))


def as_clause(formula: Formula) -> Disjunction | None:
    """A formula that is written as one clause, as in learnt files, needs no conversion."""
    literals = []
    for part in parts_of(formula, "v"):
        if not (literal := as_literal(part)):
            return None
        literals.append(literal)
    return tuple(dict.fromkeys(literals))


class Converter:
    """Converts formulas of one rule. `types` grows as universal variables are named apart."""

    def __init__(self, rule: Rule, constants: Constants) -> None:
        self.types = dict(rule.types)
        self._hard = rule.hard
        self._constants = constants

    def sizes(self, formula: Formula) -> tuple[Size, Size]:
        """The size of the normal forms of a formula and its negation, without building them."""
        if isinstance(formula, Literal):
            return Size(1, 1), Size(1, 1)
        if isinstance(formula, Quantified):
            yes, no = self.sizes(formula.body)
            count = min(math.prod(map(len, self._domains(formula))), _HUGE)
            return (_either([yes], count), no) if formula.exists else (yes, _either([no], count))
        yeses, noes = zip(*map(self.sizes, formula.parts), strict=True)
        match formula.connective:
            case "!" | "*":
                return noes[0], yeses[0]
            case "^":
                return _both(yeses), _either(noes)
            case "v":
                return _either(yeses), _both(noes)
            case "=>":
                return _either([noes[0], yeses[1]]), _both([yeses[0], noes[1]])
        ways = [(0, 1), (1, 0)]
        return (
            _both([_either([noes[a], yeses[b]]) for a, b in ways]),
            _either([_both([yeses[a], noes[b]]) for a, b in ways]),
        )

    def clauses(self, formula: Formula) -> list[Disjunction]:
        return [tuple(dict.fromkeys(clause)) for clause in self._convert(formula, True, {})]

    def _domains(self, formula: Quantified) -> list[Sequence[str]]:
        return [self._constants[self.types[variable]] for variable in formula.variables]

    def _convert(self, formula: Formula, sign: bool, values: dict[Var, Term]) -> list[Disjunction]:
        if isinstance(formula, Literal):
            literal = formula.substitute(values) if values else formula
            return [(literal if sign else literal.negated(),)]
        if isinstance(formula, Quantified):
            return self._quantified(formula, sign, values)
        connective, parts = formula
        if connective == "!":
            return self._convert(parts[0], not sign, values)
        if connective == "<=>":
            parts = (Compound("=>", parts), Compound("=>", parts[::-1]))
        signs = [not sign, sign] if connective == "=>" else [sign] * len(parts)
        converted = [self._convert(p, s, values) for p, s in zip(parts, signs, strict=True)]
        if (connective in ("^", "<=>")) == sign:
            return [clause for clauses in converted for clause in clauses]
        return _distribute(converted)

    def _quantified(
        self, formula: Quantified, sign: bool, values: dict[Var, Term]
    ) -> list[Disjunction]:
        def under(terms: Sequence[Term]) -> list[Disjunction]:
            chosen = dict(zip(formula.variables, terms, strict=True))
            return self._convert(formula.body, sign, values | chosen)

        if formula.exists == sign:
            return _distribute([under(row) for row in itertools.product(*self._domains(formula))])
        if not self._hard:
            return under(formula.variables)
        # A hard "for some y, all x" must hold as written, so each y gets its own x.
        fresh = [Var(f" {len(self.types) + n}") for n in range(len(formula.variables))]
        for new, old in zip(fresh, formula.variables, strict=True):
            self.types[new] = self.types[old]
        return under(fresh)


def _distribute(parts: list[list[Disjunction]]) -> list[Disjunction]:
    return [tuple(itertools.chain(*choice)) for choice in itertools.product(*parts)]
