"""Reads queries: predicates, atoms with or without variables, and ground conjunctions."""

from typing import NamedTuple

from musterpoint.common.errors import Place
from musterpoint.mln.syntax.formulas import Call, Compound, Formula, Literal, Var, formula_text
from musterpoint.mln.syntax.model import Model
from musterpoint.mln.syntax.parser import FormulaParser
from musterpoint.mln.syntax.tokens import Cursor, unix_lines

_SEPARATORS = (",", ";", "\n", "")


class Query(NamedTuple):
    literals: tuple[Literal, ...]
    place: Place

    @property
    def is_conjunction(self) -> bool:
        return len(self.literals) > 1 or not self.literals[0].positive

    @property
    def text(self) -> str:
        return " ^ ".join(map(formula_text, self.literals))


def parse_queries(model: Model, text: str, source: str = "query") -> list[Query]:
    """Read items separated by commas, semicolons or line breaks."""
    cursor = Cursor(unix_lines(text), source)
    queries = []
    while not cursor.finished:
        first = cursor.peek()
        if first.text in _SEPARATORS:
            cursor.take()
            continue
        if first.kind == "name" and cursor.peek(1).text in _SEPARATORS:
            arity = len(model.predicate(cursor.take().text, cursor.place(first)).types)
            parts: tuple[Formula, ...] = (
                Literal(first.text, tuple(Var(f"x{n}") for n in range(arity))),
            )
        else:
            formula = FormulaParser(cursor, model.predicates).read()
            joined = isinstance(formula, Compound) and formula.connective == "^"
            parts = formula.parts if isinstance(formula, Compound) and joined else (formula,)
        literals = [_literal(part, model) for part in parts]
        query = Query(tuple(filter(None, literals)), cursor.place(first))
        if None in literals or (
            query.is_conjunction
            and any(isinstance(arg, Var) for literal in query.literals for arg in literal.args)
        ):
            cursor.fail("a query is a predicate, an atom or a conjunction of ground atoms", first)
        if cursor.peek().text not in _SEPARATORS:
            cursor.expected("',' or the end of the line")
        queries.append(query)
    return queries


def _literal(formula: Formula, model: Model) -> Literal | None:
    if isinstance(formula, Compound) and formula.connective == "!":
        inner = _literal(formula.parts[0], model)
        return inner and inner.negated()
    if isinstance(formula, Literal) and formula.predicate in model.predicates:
        return None if any(isinstance(arg, Call) for arg in formula.args) else formula
    return None
