"""Reads queries: predicates, atoms with or without variables, and ground conjunctions."""

from typing import NamedTuple

from musterpoint.common.errors import Place
from musterpoint.mln.syntax.formulas import Literal, Var, as_literal, formula_text, parts_of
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
        if cursor.peek().text in _SEPARATORS:
            cursor.take()
            continue
        queries.append(_query(model, cursor))
        if cursor.peek().text not in _SEPARATORS:
            cursor.expected("',' or the end of the line")
    return queries


def _query(model: Model, cursor: Cursor) -> Query:
    first, place = cursor.peek(), cursor.place()
    if first.kind == "name" and cursor.peek(1).text in _SEPARATORS:
        arity = len(model.predicate(cursor.take().text, place).types)
        return Query((Literal(first.text, tuple(Var(f"x{n}") for n in range(arity))),), place)
    parts = parts_of(FormulaParser(cursor, model.predicates).read(), "^")
    literals = [one for one in map(as_literal, parts) if one and one.predicate in model.predicates]
    allowed = (str,) if len(parts) > 1 or not all(one.positive for one in literals) else (str, Var)
    plain = all(isinstance(arg, allowed) for literal in literals for arg in literal.args)
    if len(literals) < len(parts) or not plain:
        cursor.fail("a query is a predicate, an atom or a conjunction of ground atoms", first)
    return Query(tuple(literals), place)
