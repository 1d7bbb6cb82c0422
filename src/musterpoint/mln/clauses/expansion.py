"""Resolves the `+` and `*` marks of rules."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from musterpoint.common import limits
from musterpoint.common.errors import LimitError
from musterpoint.mln.clauses.cnf import Constants
from musterpoint.mln.syntax.formulas import (
    Compound,
    Formula,
    Literal,
    Quantified,
    bind,
    formula_text,
    nodes_in,
)
from musterpoint.mln.syntax.model import Model, Rule


class Copy(NamedTuple):
    """One formula of a rule: a sign for each `*`, and `constants` for the `+` variables.

    Copies that differ only in constants share their `pattern`.
    """

    rule: Rule
    position: int
    constants: tuple[str, ...]
    pattern: Formula

    @property
    def formula(self) -> Formula:
        chosen = dict(zip(self.rule.plus, self.constants, strict=True))
        return bind(self.pattern, {**self.rule.blanks, **chosen})

    @property
    def text(self) -> str:
        return formula_text(self.formula)


def expand(model: Model, constants: Constants | None = None) -> list[Copy]:
    """Every copy of every rule. `+` ranges over `constants`, by default the model's."""
    constants = model.constants if constants is None else constants
    copies: list[Copy] = []
    stars_of: dict[int, int] = {}
    for position, rule in enumerate(model.rules):
        if (stars := stars_of.get(id(rule.pattern))) is None:
            stars = stars_of[id(rule.pattern)] = sum(map(_is_star, nodes_in(rule.pattern)))
        if not (stars or rule.plus):
            copies.append(Copy(rule, position, (), rule.pattern))
            continue
        domains = [constants[rule.types[marked]] for marked in rule.plus]
        if len(copies) + (math.prod(map(len, domains)) << stars) > limits.FORMULA_COPIES:
            message = f"its + and * marks take the model past {limits.FORMULA_COPIES:,} formulas"
            raise LimitError(f"cannot expand {rule}: {message}")
        for signs in itertools.product((True, False), repeat=stars):
            pattern = _signed(rule.pattern, iter(signs)) if stars else rule.pattern
            copies += [Copy(rule, position, own, pattern) for own in itertools.product(*domains)]
    return copies


def _is_star(formula: Formula) -> bool:
    return isinstance(formula, Compound) and formula.connective == "*"


def _signed(formula: Formula, signs: Iterator[bool]) -> Formula:
    if isinstance(formula, Literal):
        return formula
    if isinstance(formula, Quantified):
        return formula._replace(body=_signed(formula.body, signs))
    parts = tuple(_signed(part, signs) for part in formula.parts)
    if formula.connective != "*":
        return Compound(formula.connective, parts)
    return parts[0] if next(signs) else Compound("!", parts)
