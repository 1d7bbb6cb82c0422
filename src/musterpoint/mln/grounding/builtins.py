"""Built-in predicates and functions, evaluated on whole columns of a table."""

import math
import operator
import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from musterpoint.common.errors import InputError
from musterpoint.mln.arrays import Array, Bools, Ints, find
from musterpoint.mln.grounding.joins import Columns, Condition, Table
from musterpoint.mln.grounding.world import Domain
from musterpoint.mln.syntax.formulas import Call, Literal, Term, Var, variables_in

_ORDERS = {
    "lessThan": operator.lt,
    "greaterThan": operator.gt,
    "lessThanEq": operator.le,
    "greaterThanEq": operator.ge,
}
_SUMS = {"plus": operator.add, "minus": operator.sub, "times": operator.mul}
_LARGEST = 1e18
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_MOST_LISTED = 1 << 20


def falsity(literal: Literal, domains: Mapping[Var, Domain]) -> Condition:
    """The condition that a built-in literal is false. Division by zero drops the grounding."""
    left, right = literal.args
    if literal.predicate == "=" and not isinstance(left, Var):
        left, right = right, left

    def test(table: Table) -> Bools:
        values = _Values(table, domains)
        holds = values.relation(literal.predicate, left, right)
        return np.asarray((holds != literal.positive) & values.defined)

    def equal_rows() -> Columns:
        assert isinstance(left, Var)
        grid = np.indices(shape).reshape(len(shape), math.prod(shape))
        values = _Values(
            Table(dict(zip(sources, grid, strict=True)), np.ones(grid.shape[1])), domains
        )
        positions = values.positions(right, domains[left])
        values.table.columns[left] = positions
        return values.table.take((positions >= 0) & values.defined).columns

    variables = frozenset(variables_in(literal.args))
    sources = list(dict.fromkeys(variables_in((right,))))
    shape = [len(domains[source]) for source in sources]
    solvable = literal.predicate == "=" and isinstance(left, Var) and left not in sources
    if not solvable or (len(sources) > 1 and math.prod(shape) > _MOST_LISTED):
        return Condition(variables, test)
    if literal.positive:
        return Condition(variables, test, failing=None if isinstance(right, Call) else equal_rows)
    return Condition(variables, test, passing=equal_rows())


@lru_cache(maxsize=64)
def _integers(domain: Domain) -> tuple[Ints, Ints]:
    """The positions of a domain's integers and their values, in order of value."""
    is_integer = np.fromiter(map(bool, map(_INTEGER.fullmatch, domain.names)), bool)
    positions = np.flatnonzero(is_integer)
    values = np.fromiter(map(int, domain.array[positions]), np.int64)
    order = np.argsort(values, kind="stable")
    return positions[order], values[order]


@lru_cache(maxsize=64)
def _translation(source: Domain, target: Domain) -> Ints:
    return target.positions(source.names)


class _Values:
    """Evaluates terms on a table. `defined` turns false on rows that divide by zero."""

    def __init__(self, table: Table, domains: Mapping[Var, Domain]) -> None:
        self.table, self._domains = table, domains
        self.defined = np.ones(table.rows, bool)

    def relation(self, predicate: str, left: Term, right: Term) -> Array:
        if predicate in _ORDERS:
            return np.asarray(_ORDERS[predicate](self._numbers(left), self._numbers(right)))
        if predicate == "substr":
            return np.strings.find(self._inner(right), self._inner(left)) >= 0
        if isinstance(left, Var):
            return np.asarray(
                self.positions(right, self._domains[left]) == self.table.columns[left]
            )
        return np.asarray(self._names(left) == self._names(right))

    def positions(self, term: Term, domain: Domain) -> Ints:
        """Where each value stands in `domain`, or -1."""
        if isinstance(term, str):
            return np.full(self.table.rows, domain.index.get(term, -1))
        if isinstance(term, Var):
            return _translation(self._domains[term], domain)[self.table.columns[term]]
        if term.function == "concat":
            texts = self._inner(term).tolist()
            bare = domain.positions(texts)
            return np.where(bare >= 0, bare, domain.positions(f'"{text}"' for text in texts))
        positions, values = _integers(domain)
        return np.append(positions, -1)[find(values, self._numbers(term))]

    def _names(self, term: Term) -> Array:
        if isinstance(term, str):
            return np.full(self.table.rows, term)
        if isinstance(term, Var):
            return self._domains[term].array[self.table.columns[term]].astype(str)
        if term.function == "concat":
            return np.strings.add(*map(self._inner, term.args))
        return self._numbers(term).astype(str)

    def _inner(self, term: Term) -> Array:
        return np.strings.strip(self._names(term), '"')

    def _numbers(self, term: Term) -> Ints:
        if isinstance(term, Var):
            domain = self._domains[term]
            positions, values = _integers(domain)
            if len(values) == len(domain):
                numbers = np.empty_like(values)
                numbers[positions] = values
                return numbers[self.table.columns[term]]
            names = list(domain.names)
        elif isinstance(term, str):
            if _INTEGER.fullmatch(term):
                return np.full(self.table.rows, int(term))
            names = [term]
        elif term.function == "concat":
            names = self._names(term).tolist()
            if all(map(_INTEGER.fullmatch, names)):
                return np.array(list(map(int, names)), np.int64)
        else:
            return self._arithmetic(term)
        other = next(name for name in names if not _INTEGER.fullmatch(name))
        raise InputError(f"comparisons and arithmetic need integers below 1e18, but meet {other}")

    def _arithmetic(self, call: Call) -> Ints:
        left = self._numbers(call.args[0])
        if call.function == "succ":
            return left + 1
        right = self._numbers(call.args[1])
        if operation := _SUMS.get(call.function):
            if (np.abs(operation(left.astype(float), right)) >= _LARGEST).any():
                raise InputError("a result of its arithmetic is past 1e18")
            return np.asarray(operation(left, right))
        self.defined &= right != 0
        right = np.where(right == 0, 1, right)
        # Alchemy is C++, where division rounds towards zero.
        remainder: Ints = np.fmod(left, right)
        return remainder if call.function == "mod" else (left - remainder) // right
